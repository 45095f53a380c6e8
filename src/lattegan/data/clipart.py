"""CoDraw's scenes: the scene string, and the renderer that makes true frames from the clip art."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from lattegan.errors import LatteganError
from lattegan.world import Thing, World

_GROUPS = {
    "s": "helicopter,hot-air balloon,cloud,sun,lightning cloud,rain cloud,rocket,airplane",
    "p": "spring bee,slide,sandbox,grill,swing,tent,table,pine tree,oak tree,apple tree",
    "hb0": "boy",
    "hb1": "girl",
    "a": "bear,cat,dog,duck,owl,snake",
    "c": "cap,crown,chef's hat,pirate hat,winter hat,propeller hat,witch's hat,viking helmet,glasses,sunglasses",
    "e": "pie,pizza,hot dog,ketchup,mustard,hamburger,drink",
    "t": "baseball,bucket,beach ball,basketball,soccer ball,tennis ball,football,frisbee,bat,balloons,glove,shovel,"
    "racket,kite,campfire",
}
_KINDS = [(prefix, index, name) for prefix, names in _GROUPS.items() for index, name in enumerate(names.split(","))]
_POSES = ("arms out", "arms up", "kicking", "running", "cross-legged", "sitting", "waving")
_FACES = ("angry", "laughing", "smiling", "sad", "surprised")
_UNPLACED = -10000

WORLD = World(
    name="codraw",
    size=(500, 400),
    kinds=tuple(name for _, _, name in _KINDS),
    traits={"size": ("large", "medium", "small"), "flip": ("no", "yes"), "pose": _POSES, "face": _FACES},
    scales=(1.0, 0.7, 0.49),
    mirror_words=("left", "right"),
    rsim_axis="size",
    description="CoDraw (Kim, Kitaev, Chen, Rohrbach, Zhang, Tian, Batra and Parikh), "
    "drawn with the clip art of Abstract Scenes (Zitnick and Parikh)",
    licence="CC BY-NC 4.0, inherited from CoDraw. The licence of the clip art is unknown.",
    examples=(
        "big sun in the top left corner",
        "medium apple tree on the right, top cut off",
        "a happy girl running right, on the left side of the grass",
        "she is wearing a pirate hat",
        "a small dog in the middle of the grass facing left",
    ),
)

# Sprite file -> kind, pose, face.
SPRITES = {
    f"{prefix}_{index + look}s.png": (kind, *divmod(look, len(_FACES)))
    for kind, (prefix, index, _) in enumerate(_KINDS)
    for look in range(len(_POSES) * len(_FACES) if prefix.startswith("hb") else 1)
}


class Piece(NamedTuple):
    sprite: str
    x: float
    y: float
    size: int
    flip: int

    @property
    def thing(self) -> Thing:
        kind, pose, face = SPRITES[self.sprite]
        return Thing(kind, self.x / WORLD.size[0], self.y / WORLD.size[1], (self.size, self.flip, pose, face))


def parse_scene(scene: str) -> list[Piece]:
    """The placed pieces of a scene string. Raises ValueError, with the cause, for a malformed one."""
    fields = scene.strip().removesuffix(",").split(",")[1:]
    if len(fields) % 8:
        raise ValueError(f"a scene has 8 fields for each piece, and this has {len(fields)} in all")
    pieces = []
    for first in range(0, len(fields), 8):
        sprite, _, _, _, x, y, size, flip = fields[first : first + 8]
        if float(x) == _UNPLACED:
            continue
        piece = Piece(sprite, float(x), float(y), int(size), int(flip))
        if sprite not in SPRITES:
            raise ValueError(f"no such sprite: {sprite!r}")
        if piece.size not in (0, 1, 2) or piece.flip not in (0, 1) or not math.isfinite(piece.x + piece.y):
            raise ValueError(f"{sprite} has an impossible position, size or flip")
        pieces.append(piece)
    return pieces


def blank_canvas() -> Image.Image:
    rows = np.arange(WORLD.size[1])
    sky = np.stack([np.interp(rows, (62, 178), ends) for ends in ((68, 185), (226, 222), (230, 222))], axis=-1)
    column = np.where(rows[:, None] < 191, sky.round(), (89, 163, 84)).astype(np.uint8)
    return Image.fromarray(np.repeat(column[:, None], WORLD.size[0], axis=1))


def _draw_order(piece: Piece) -> tuple[int, int, int]:
    kind = SPRITES[piece.sprite][0]
    group = 0 if WORLD.kinds[kind] == "sun" else 1 if _KINDS[kind][0] == "s" else 2
    return group, -piece.size, kind


class Renderer:
    def __init__(self, clipart: Path) -> None:
        missing = [name for name in SPRITES if not (clipart / name).is_file()]
        if missing:
            raise LatteganError(f"{clipart} is not the Pngs folder of Abstract Scenes: it has no {missing[0]}")
        self.blank = blank_canvas()
        self.sprites = {}
        for name in SPRITES:
            sprite = Image.open(clipart / name).convert("RGBA")
            for size, scale in enumerate(WORLD.scales):
                sides = round(sprite.width * scale), round(sprite.height * scale)
                scaled = sprite.resize(sides, Image.Resampling.LANCZOS)
                self.sprites[name, size, 0], self.sprites[name, size, 1] = scaled, ImageOps.mirror(scaled)

    def render(self, pieces: Iterable[Piece]) -> Image.Image:
        picture = self.blank.copy()
        for piece in sorted(pieces, key=_draw_order):
            sprite = self.sprites[piece.sprite, piece.size, piece.flip]
            picture.paste(sprite, (round(piece.x - sprite.width / 2), round(piece.y - sprite.height / 2)), sprite)
        return picture


class Outlines:
    """For an object: its half width and half height as shares of the canvas, and its place in the drawing order."""

    def __init__(self, renderer: Renderer) -> None:
        pieces = sorted(
            (Piece(name, 0, 0, size, 0) for name, size, flip in renderer.sprites if not flip), key=_draw_order
        )
        self._table = {
            (*SPRITES[p.sprite], p.size): (
                *(np.divide(renderer.sprites[p.sprite, p.size, 0].size, WORLD.size) / 2),
                rank,
            )
            for rank, p in enumerate(pieces)
        }

    def __call__(self, thing: Thing) -> tuple[float, ...]:
        size, _, pose, face = thing.traits
        return self._table[thing.kind, pose, face, size]
