"""Following objects from turn to turn, given only the list of what each picture holds."""

import math
from collections.abc import Sequence
from itertools import count, product

import numpy as np

from lattegan.images import changed_pixels
from lattegan.world import Thing

_NEAR, _AROUND = 0.03, 0.04  # shares of the canvas
_CHANGED = 24  # levels


def _untouched(thing: Thing, changed: np.ndarray) -> bool:
    rows, columns = (
        slice(max(0, int((at - _AROUND) * side)), max(0, int((at + _AROUND) * side)) + 1)
        for at, side in zip((thing.y, thing.x), changed.shape, strict=True)
    )
    return not changed[rows, columns].any()


def identified(
    seen: Sequence[list[Thing]], pictures: Sequence[np.ndarray], started: bool, exact: bool
) -> list[dict[int, Thing]]:
    """The objects of each picture by identity. `seen` has no list for the first, which is blank unless `started`.

    Unless the lists are `exact`, an object whose surroundings a turn left alone stays as it was, listed or not.
    """
    fresh, scenes = count(), list[dict[int, Thing]]()
    for things, before, after in zip(seen, pictures, pictures[1:], strict=False):
        changed = changed_pixels(before, after, _CHANGED)
        if not scenes:
            scenes.append({next(fresh): thing for thing in things if started and _untouched(thing, changed)})
        old, scene, unmatched = scenes[-1], {}, dict(enumerate(things))
        still = {identity: thing for identity, thing in old.items() if not exact and _untouched(thing, changed)}
        pairs = [(math.dist(old[i][1:3], things[n][1:3]), i, n) for i, n in product(old, unmatched)]
        # Standing still comes first, then a change in place, then a move.
        ranked = sorted((far > _NEAR, old[i].kind != things[n].kind, far, i, n) for far, i, n in pairs)
        for moved, other, _, identity, number in ranked:
            if identity not in scene and number in unmatched and not (moved and (other or identity in still)):
                scene[identity] = unmatched.pop(number)
        scenes.append(scene | still | {next(fresh): thing for thing in unmatched.values()})
    return scenes
