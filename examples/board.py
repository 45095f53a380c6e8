"""Write a small world to learn from: tokens on a board, which are added, removed, moved and recoloured.

    python examples/board.py FOLDER [DIALOGUES]

Three pairs of colour and shape never occur, so you can see the model draw what it was not shown.
"""

import json
import math
import random
import sys
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw

COLOURS = {
    "red": (220, 50, 47),
    "green": (60, 160, 70),
    "blue": (45, 100, 220),
    "yellow": (240, 200, 30),
    "purple": (150, 70, 190),
    "orange": (245, 130, 30),
}
SHAPES = {"circle": [1] * 40, "triangle": [1.15] * 3, "diamond": [1.1] * 4, "star": [1.2, 0.55] * 5}  # corners' reach
UNSEEN = {("green", "triangle"), ("red", "star"), ("purple", "circle")}
CELLS = {
    f"{row} {column}".replace("middle center", "center"): (0.2 + 0.3 * x, 0.2 + 0.3 * y)
    for y, row in enumerate(("top", "middle", "bottom"))
    for x, column in enumerate(("left", "center", "right"))
}
BLANK = Image.new("RGB", (128, 128), (238, 232, 218))


class Token(NamedTuple):
    colour: str
    shape: str
    x: float  # as a share of the picture
    y: float
    radius: float = 12  # pixels


def corners(shape, radius):
    turn = 2 * math.pi / len(SHAPES[shape])
    points = [(r * math.sin(i * turn), -r * math.cos(i * turn)) for i, r in enumerate(SHAPES[shape])]
    middle = (min(y for _, y in points) + max(y for _, y in points)) / 2
    return [(radius * x, radius * (y - middle)) for x, y in points]


def render(tokens, blank=BLANK, outline=(40, 40, 40)):
    picture = blank.resize((3 * blank.width, 3 * blank.height), Image.Resampling.NEAREST)
    for colour, shape, x, y, radius in tokens:
        points = [(x * picture.width + dx, y * picture.height + dy) for dx, dy in corners(shape, 3 * radius)]
        ImageDraw.Draw(picture).polygon(points, COLOURS[colour], outline, 3 if outline else 1)
    return picture.reduce(3)


def next_turn(tokens, rng, pairs):
    """An instruction, the token that it takes away, and the one that it puts down. Either may be None."""
    present = {token[:2] for token in tokens}
    cell = rng.choice([name for name, at in CELLS.items() if all(math.dist(at, t[2:4]) > 0.1 for t in tokens)])
    action = rng.choice(("add", "add", "remove", "move", "recolour")) if tokens else "add"
    if action == "add":
        new = Token(*rng.choice([pair for pair in pairs if pair not in present]), *CELLS[cell])
        return f"{rng.choice(('add', 'put', 'draw'))} a {new.colour} {new.shape} in the {cell}", None, new
    old = rng.choice(tokens)
    name = f"the {old.colour} {old.shape}"
    colours = [colour for colour, shape in pairs if shape == old.shape and (colour, shape) not in present]
    if action == "move":
        return f"move {name} to the {cell}", old, old._replace(x=CELLS[cell][0], y=CELLS[cell][1])
    if action == "recolour" and colours:
        new = old._replace(colour=rng.choice(colours))
        return f"{rng.choice(('make', 'paint'))} {name} {new.colour}", old, new
    return f"{rng.choice(('remove', 'delete', 'take away'))} {name}", old, None


def write(folder, dialogues, next_turn=next_turn, render=render, pairs=None, suffix="png"):
    rng, pairs = random.Random(0), pairs or [(c, s) for c in COLOURS for s in SHAPES if (c, s) not in UNSEEN]
    folder.mkdir(parents=True)
    render([]).save(folder / f"blank.{suffix}")
    with (folder / "dialogues.jsonl").open("w") as lines:
        for number in range(dialogues):
            tokens, turns = [], []
            for turn in range(5):
                instruction, old, new = next_turn(tokens, rng, pairs)
                tokens = [token for token in (*tokens, new) if token not in (None, old)]
                render(tokens).save(folder / (image := f"{number}_{turn}.{suffix}"))
                turns.append({"instruction": instruction, "image": image})
            print(json.dumps({"start": f"blank.{suffix}", "turns": turns}), file=lines)


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 600)
