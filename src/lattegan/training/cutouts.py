"""Objects cut out of the frames that added them, so that a detector also meets them in unusual places."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from lattegan.data.edits import Transition
from lattegan.data.prepared import Frames
from lattegan.images import FRAME, changed_pixels
from lattegan.world import Thing

_KEPT = 12  # of each kind with each set of traits
_FAINT, _OPAQUE = 12, 100  # changes, in levels


class Cutout(NamedTuple):
    thing: Thing
    corner: np.ndarray  # left and top
    colour: np.ndarray  # (H, W, 3), times its opacity
    through: np.ndarray  # (H, W, 1): the share of the background that shows


def _cut(step: Transition, frames: Frames) -> Cutout | None:
    """None unless the object was added whole, on bare background."""
    before, after = frames[step.turn.before], frames[step.turn.after]
    mask = Image.fromarray(changed_pixels(before, after, _FAINT))
    box = mask.getbbox()
    if not box or min(box) == 0 or max(box) == FRAME:
        return None
    window = slice(box[1] - 1, box[3] + 1), slice(box[0] - 1, box[2] + 1)
    if any(
        box[0] - 2 < FRAME * t.x < box[2] + 2 and box[1] - 2 < FRAME * t.y < box[3] + 2 for t in step.before.values()
    ):
        return None
    if changed_pixels(before[window], frames[0][window], _FAINT).mean() > 0.02:
        return None
    before, after = before[window].astype(np.float32), after[window].astype(np.float32)
    core = np.asarray(mask.convert("L").filter(ImageFilter.MinFilter(3)))[window][..., None] > 0
    through = ~core * (1 - np.abs(after - before).max(2, keepdims=True) / _OPAQUE).clip(0, 1)
    return Cutout(step.turn.things[step.added[0]], np.array(box[:2]) - 1, after - through * before, through)


class Cutouts:
    def __init__(self, steps: Iterable[Transition], frames: Frames) -> None:
        groups: dict[tuple, list[Cutout]] = defaultdict(list)
        for step in (step for step in steps if step.only_adds_one):
            thing = step.turn.things[step.added[0]]
            if len(group := groups[thing.kind, thing.traits]) < _KEPT and (cutout := _cut(step, frames)):
                group.append(cutout)
        self._all = [cutout for group in groups.values() for cutout in group]
        # A kind with many sets of traits has more to learn, though not in proportion.
        sets = np.bincount([kind for (kind, _), group in groups.items() if group])
        worth = [sets[kind] ** -0.45 / len(group) for (kind, _), group in groups.items() for _ in group]
        self._bounds = np.cumsum(worth)

    def paste(self, frame: np.ndarray, things: list[Thing], count: int, rng: np.random.Generator) -> None:
        """Add up to `count` objects to the frame and to its list. None covers the centre of another."""
        for luck, x, y in rng.random((count * bool(self._all), 3)):
            thing, corner, colour, through = self._all[np.searchsorted(self._bounds, luck * self._bounds[-1])]
            shift = np.round(FRAME * np.array([x - thing.x, y - thing.y]) * 0.96).astype(int)
            (left, top), (height, width, _) = corner + shift, colour.shape
            covered = ((int(FRAME * t.y) - top, int(FRAME * t.x) - left) for t in things)
            if any(0 <= row < height and 0 <= column < width and through[row, column] < 0.5 for row, column in covered):
                continue
            target = frame[max(top, 0) : top + height, max(left, 0) : left + width]
            part = np.s_[max(-top, 0) : FRAME - top, max(-left, 0) : FRAME - left]
            if target.shape == colour[part].shape and target.size:
                target[:] = (colour[part] + through[part] * target + 0.5).clip(0, 255)
                things.append(thing._replace(x=thing.x + shift[0] / FRAME, y=thing.y + shift[1] / FRAME))
