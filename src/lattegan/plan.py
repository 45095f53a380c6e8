"""The terms that the planner's network, its training and its use in drawing agree on."""

from collections.abc import Sequence

import numpy as np

from lattegan.world import Thing, World, pack

KEEP, REMOVE, CHANGE = range(3)  # what a turn does to an object that is already there
GLIMPSE = 32  # the side of the canvas as the planner sees it
OLDEST = 5  # an object's age is the number of turns since it was last edited, up to this

# A place is one of BINS x BINS cells. They reach past the canvas, where the centre of a cut-off object lies.
BINS, MARGIN = 64, 0.1
SPAN = 1 + 2 * MARGIN
BIN_CENTRES = ((np.arange(BINS) + 0.5) / BINS * SPAN - MARGIN).astype(np.float32)


def pack_aged(scenes: Sequence[Sequence[tuple[Thing, int]]], world: World) -> dict[str, np.ndarray]:
    """The planner's view of scenes of (object, age): `pack`'s arrays, and ages (B, N)."""
    arrays = pack([[thing for thing, _ in scene] for scene in scenes], world)
    ages = np.zeros_like(arrays["kinds"])
    ages[arrays["real"]] = [min(age, OLDEST) for scene in scenes for _, age in scene]
    return {**arrays, "ages": ages}
