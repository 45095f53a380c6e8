"""The terms that the planner's network, its training and its use in drawing agree on."""

from collections.abc import Sequence
from enum import IntEnum, IntFlag

import numpy as np

from lattegan.world import Thing, World, pack

GLIMPSE = 32  # the side of the canvas as the planner sees it

# A place is one of BINS x BINS cells. They reach past the canvas, where the centre of a cut-off object lies.
BINS, MARGIN = 64, 0.1
SPAN = 1 + 2 * MARGIN
BIN_CENTRES = ((np.arange(BINS) + 0.5) / BINS * SPAN - MARGIN).astype(np.float32)

# An object's age counts the turns since it was edited, and is 0 within that turn. The planner sees their ranks.
UNDATED = -1  # read from a picture, which has no history
RANKS = 12


class Fate(IntFlag):
    """What a turn does to an object that is already there. MOVE and CHANGE combine."""

    KEEP = 0
    MOVE = 1
    CHANGE = 2
    REMOVE = 4


class Remark(IntEnum):
    """What the planner can say about an instruction."""

    UNKNOWN = 0  # it names something that cannot be drawn
    MISSING = 1  # it refers to something that is not in the picture
    IDLE = 2  # it asks for nothing
    AMBIGUOUS = 3
    SEVERAL = 4  # it asks for several of one kind
    CROWDED = 5  # judged for each edit as it is placed; the others are judged from the text and the scene


def pack_aged(scenes: Sequence[Sequence[tuple[Thing, int]]], world: World) -> dict[str, np.ndarray]:
    """The planner's view of scenes of (object, age): `pack`'s arrays, and the ranks of the ages (B, N)."""
    arrays = pack([[thing for thing, _ in scene] for scene in scenes], world)
    ranks = np.zeros_like(arrays["kinds"])
    for row, scene in zip(ranks, scenes, strict=True):
        order = sorted({0, *(age for _, age in scene)} - {UNDATED})
        row[: len(scene)] = [RANKS - 1 if age == UNDATED else min(order.index(age), RANKS - 2) for _, age in scene]
    return {**arrays, "ages": ranks}
