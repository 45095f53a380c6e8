"""Three made-up worlds, each with a judge, for measuring how well unlabelled data is learned.

    python -m benchmarks.own_worlds write WORLD FOLDER
    python -m benchmarks.own_worlds judge WORLD MODEL

The judge sees only pixels. A turn is right if, of all that the world can draw, the object asked for best fits what
appeared, it is in a right place, and nothing else differs from the generator's own picture. It is also faithful if no
object's own box has a wrong patch of 3 x 3 pixels. Drawing is free-running, so an earlier fault fails later turns
too. About a third of the objects are pairs that training never showed.
"""

import math
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageDraw
from scipy import ndimage

from examples import board
from examples.board import CELLS, COLOURS, SHAPES, Token
from lattegan import Drawer, InstructionError
from lattegan.images import difference

WAYS = {"left of": (-1, 0), "right of": (1, 0), "above": (0, -1), "below": (0, 1)}
NIGHT = Image.new("RGB", (200, 150), (24, 26, 38))
RADII = {"tiny": 6, "small": 14, "huge": 34}
ITEMS = {  # ellipses and polygons in a unit box
    "house": [("#d9b98a", -0.8, -0.2, 0.8, -0.2, 0.8, 1, -0.8, 1), ("#b02a20", -1, -0.2, 0, -1, 1, -0.2)],
    "pine": [("#4a2a10", -0.15, 0.5, 0.15, 0.5, 0.15, 1, -0.15, 1), ("#06401c", -0.7, 0.6, 0, -1, 0.7, 0.6)],
    "pond": [("#2a6fe0", -1, -0.6, 1, 0.6), ("#a8dcff", -0.6, -0.35, 0.1, 0)],
    "flower": [("#ff7ac8", -1, -0.4, 1, 0.4), ("#ff7ac8", -0.4, -1, 0.4, 1), ("#ffe930", -0.35, -0.35, 0.35, 0.35)],
    "mushroom": [("#fff6e6", -0.3, 0, 0.3, 0, 0.35, 1, -0.35, 1), ("#e01818", -1, -1, 1, 0.2)],
}


def near(place, token, tokens, text):
    return math.dist(place, token[2:4]) < 0.05


def relation_turn(tokens, rng, pairs):
    colour, shape = rng.choice([pair for pair in pairs if pair not in {token[:2] for token in tokens}])
    name = f"{rng.choice(('add a', 'place a', 'now a'))} {colour} {shape}"
    if not tokens:
        return f"{name} in the middle", None, Token(colour, shape, rng.gauss(0.5, 0.01), rng.gauss(0.5, 0.01), 10)
    while True:
        anchor, way, far = rng.choice([tokens[-1], *tokens]), rng.choice(list(WAYS)), rng.uniform(0.18, 0.26)
        x, y = (at + step * far + rng.uniform(-0.02, 0.02) for at, step in zip(anchor[2:4], WAYS[way], strict=True))
        if min(x, y) > 0.09 and max(x, y) < 0.91 and all(math.dist((x, y), t[2:4]) > 0.17 for t in tokens):
            other = "it" if anchor is tokens[-1] and rng.random() < 0.8 else f"the {anchor.colour} {anchor.shape}"
            text = f"{name} {way} {other}" if rng.random() < 0.8 else f"{way} {other}, {name}"
            return text, None, Token(colour, shape, x, y, 10)


def related(place, token, tokens, text):
    """Within 30 degrees of the stated direction, and clear of the others."""
    if not tokens:
        return near(place, token, tokens, text)
    anchor = next((one for one in tokens if f"the {one.colour} {one.shape}" in text), tokens[-1])
    offset, way = np.subtract(place, anchor[2:4]), next(WAYS[name] for name in WAYS if name in text)
    return offset @ way > 0.866 * np.linalg.norm(offset) and all(math.dist(place, t[2:4]) > 0.1 for t in tokens)


@cache
def lawn():
    noise = np.random.default_rng(0).normal(size=(240, 320, 3)) * (0.5, 1, 0.4)
    texture = sum(ndimage.gaussian_filter(noise, (blur, blur, 1)) * gain for blur, gain in ((0.7, 50), (5, 300)))
    return Image.fromarray((texture + np.array((120, 160, 90))).clip(0, 255).astype(np.uint8))


def render_garden(tokens):
    picture = lawn().resize((640, 480), Image.Resampling.NEAREST)
    for size, item, x, y, _ in tokens:
        for colour, *numbers in ITEMS[item]:
            points = np.reshape(numbers, (-1, 2)) * 2 * RADII[size] + (640 * x, 480 * y)
            pen = ImageDraw.Draw(picture)
            (pen.ellipse if len(points) == 2 else pen.polygon)(points.ravel().tolist(), colour)
    return picture.reduce(2)


def garden_turn(tokens, rng, pairs):
    cell = rng.choice([name for name, at in CELLS.items() if all(math.dist(at, t[2:4]) > 0.1 for t in tokens)])
    size, item = rng.choice(pairs)
    x, y = (at + rng.uniform(-0.02, 0.02) for at in CELLS[cell])
    text = rng.choice((f"put a {size} {item} at the {cell}", f"in the {cell} there is a {size} {item}"))
    return text, None, Token(size, item, x, y)


class World(NamedTuple):
    next_turn: Callable
    render: Callable
    pairs: list
    unseen: set
    placed: Callable = near
    suffix: str = "png"


TOKENS = list(product(COLOURS, SHAPES))
WORLDS = {
    "relations": World(relation_turn, partial(board.render, blank=NIGHT, outline=None), TOKENS, board.UNSEEN, related),
    "board": World(board.next_turn, board.render, TOKENS, board.UNSEEN),
    "garden": World(
        garden_turn, render_garden, list(product(RADII, ITEMS)), {("huge", "flower"), ("tiny", "house")}, suffix="jpg"
    ),
}


def located(world, before, picture, kept, new):
    """`new` where it best fits what appeared, unless another object of the world fits there better."""
    appeared = (difference(picture, world.render(kept)) > 45) & (difference(picture, before) > 20)
    appeared = ndimage.binary_opening(appeared, np.ones((2, 2)))
    patches, count = ndimage.label(ndimage.binary_dilation(appeared, iterations=2))
    if not count:
        return None
    left, top, right, bottom = Image.fromarray(patches == np.bincount(patches[appeared]).argmax()).getbbox()

    @cache
    def misfit(token):
        return int(difference(picture, world.render([*kept, token])).sum(dtype=int))

    new = new._replace(x=(left + right) / 2 / picture.width, y=(top + bottom) / 2 / picture.height)
    for step in (2, 1, 0.5):  # pixels
        moves = ((0, 0), *((step * x / picture.width, step * y / picture.height) for x, y in WAYS.values()))
        new = min((new._replace(x=new.x + x, y=new.y + y) for x, y in moves), key=misfit)
    rivals = (Token(*pair, *new[2:]) for pair in world.pairs if pair[0] == new[0] or pair[1] == new[1])
    return new if min(rivals, key=misfit) == new else None


def wrong_patches(world, picture, tokens):
    """Whether the picture has a wrong patch outside the objects' boxes, and whether it has one anywhere."""
    wrong = ndimage.binary_erosion(difference(picture, world.render(tokens)) > 45, np.ones((3, 3)))
    anywhere = wrong.any()
    for token in tokens if anywhere else ():
        left, top, right, bottom = ImageChops.difference(world.render([token]), world.render([])).getbbox() or (0,) * 4
        wrong[top:bottom, left:right] = False
    return wrong.any(), anywhere


def judge(world, drawer, dialogues=100):
    rng, rows = random.Random(1), []
    for _ in range(dialogues):
        drawing, tokens, seen, intact = drawer.start(), [], [], True
        for _ in range(5):
            text, old, new = world.next_turn(tokens, rng, world.pairs + 3 * sorted(world.unseen))
            # `seen` holds each token where the model put it, and `tokens` where the generator would have.
            kept, before = [one for one, token in zip(seen, tokens, strict=True) if token != old], drawing.image
            with suppress(InstructionError):
                drawing.tell(text)
            found = new and located(world, before, drawing.image, kept, new)
            intact &= not new or bool(found and world.placed(found[2:4], new, kept, text))
            tokens = [token for token in (*tokens, new) if token not in (None, old)]
            seen = kept + [found or new] * bool(new)
            stray, flawed = wrong_patches(world, drawing.image, seen)
            rows.append((intact and not stray, intact and not flawed, (new or old)[:2] in world.unseen))
    right, faithful, unseen = np.array(rows).T
    shares = {"right": right, "right on unseen pairs": right[unseen], "faithful": faithful}
    return {name: (round(100 * float(part.mean()), 1), len(part)) for name, part in shares.items()}


def main(action, name, path):
    world = WORLDS[name]
    if action == "write":
        pairs = [pair for pair in world.pairs if pair not in world.unseen]
        board.write(Path(path), 600, world.next_turn, world.render, pairs, world.suffix)
    else:
        for name, (share, turns) in judge(world, Drawer.load(path)).items():
            print(f"{name}: {share}% of {turns} turns")


if __name__ == "__main__":
    main(*sys.argv[1:])
