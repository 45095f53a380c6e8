"""The painter's examples: an added object, with the frames before and after it, and its measured extent."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from lattegan.data.edits import Transition
from lattegan.data.prepared import Split
from lattegan.errors import LatteganError
from lattegan.images import changed_pixels
from lattegan.networks.painter import THUMBNAIL, Geometry, Objects
from lattegan.world import Thing, World, pack

CLEAR = 36  # a change of more levels than this is surely the object itself


class Patch(NamedTuple):
    thing: Thing
    corner: tuple[int, int]  # left and top of `pixels` on the canvas
    pixels: np.ndarray  # (H, W, 7) uint8: before, after, and 1 where an earlier object may hide this one
    thumbnail: np.ndarray
    hidden: float  # the share of the object's box that is off the canvas or behind something


def as_objects(things: Sequence[Thing], world: World) -> Objects:
    arrays = pack([things], world)
    return Objects(*(torch.from_numpy(arrays[name][0]) for name in Objects._fields))


def choose_examples(
    steps: Sequence[Transition], world: World, geometry: Geometry, most: int
) -> list[tuple[Transition, Thing]]:
    """Additions, as many of each look as of any other, and set `geometry.looks` to the looks that they show.

    A turn that does more than add one object is used only for a look that never comes alone.
    """
    additions = [(step, step.turn.things[identity]) for step in steps for identity in step.added]
    if not additions:
        raise LatteganError("no turn of the training split adds an object, so there is nothing to learn to paint")
    groups = defaultdict(list)
    variants = geometry.variant(as_objects([thing for _, thing in additions], world)).tolist()
    for variant, addition in zip(variants, additions, strict=True):
        groups[variant].append(addition)
    looks = geometry.looks.view(len(world.kinds), -1)
    for look, variant in sorted(enumerate(groups), key=lambda entry: len(groups[entry[1]])):
        looks[variant // geometry.variants] = look  # an unseen variant gets its kind's commonest look
    geometry.looks[list(groups)] = torch.arange(len(groups))
    share = math.ceil(most / len(groups))
    return [one for group in groups.values() for one in ([a for a in group if a[0].only_adds_one] or group)[:share]]


def _frames(split: Split, step: Transition) -> tuple[Image.Image, Image.Image]:
    before = split.picture(step.turn.before)
    return before, split.picture(step.turn.after, before)


def measure(geometry: Geometry, split: Split, world: World, examples: Sequence[tuple[Transition, Thing]]) -> None:
    """Set the perspective and each kind's extent from what its additions changed."""
    by_form = defaultdict(list)
    for step, thing in examples:
        by_form[world.form(thing.kind)].append((step, thing))
    things, boxes = [], []
    for step, thing in (example for group in by_form.values() for example in group[:: max(1, len(group) // 80)]):
        if box := Image.fromarray(changed_pixels(*_frames(split, step), world.noise)).getbbox():
            things.append(thing)
            boxes.append(np.reshape(box, (2, 2)) / world.size)
    if not things:
        raise LatteganError("no added object changes its picture, so there is nothing to learn to paint")
    objects, corners = as_objects(things, world), torch.tensor(np.array(boxes), dtype=torch.float32)
    whole = ((corners > 0) & (corners < 1)).flatten(1).all(1)

    heights = ((corners[:, 1, 1] - corners[:, 0, 1]) / geometry.stretch(objects)[:, 1]).log()
    points = torch.stack([objects.centres[:, 1], heights], dim=1)[whole]
    forms = objects.kinds // world.tints
    for form in by_form:
        same = forms[whole] == form
        points[same] -= points[same].mean(0)
    slope = float(points.prod(1).sum() / (points[:, 0].square().sum() + 0.05))
    geometry.perspective[0] = slope if abs(slope) > 0.3 else 0.0  # less is noise from cut-off and hidden objects

    reach = ((corners - objects.centres[:, None]) / geometry.stretch(objects)[:, None]).sort(1).values
    margin = 3 / torch.tensor(world.size)
    for kind in range(len(world.kinds)):
        own = reach[forms == world.form(kind)] if world.form(kind) in forms else reach
        geometry.extents[kind] = torch.stack(
            [own[:, 0].quantile(0.003, 0) - margin, own[:, 1].quantile(0.997, 0) + margin]
        )


def cut_patches(
    geometry: Geometry, split: Split, world: World, examples: Sequence[tuple[Transition, Thing]]
) -> list[Patch]:
    corners = geometry(as_objects([thing for _, thing in examples], world)).sort(1).values.numpy() * world.size
    patches = []
    for (step, thing), (first, last) in zip(examples, corners, strict=True):
        full = (*np.floor(first).astype(int).tolist(), *np.ceil(last).astype(int).tolist())
        left, top, right, bottom = box = tuple(np.clip(full, 0, world.size * 2).tolist())
        if left == right or top == bottom:
            continue
        pictures = _frames(split, step)
        before, after, blank = (np.asarray(picture.crop(box)) for picture in (*pictures, split.origin(step.turn.after)))
        doubtful = changed_pixels(before, blank, max(CLEAR // 2, world.noise)) & ~changed_pixels(
            before, after, world.noise
        )
        thumbnail = np.asarray(pictures[1].crop(full).resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BILINEAR))
        hidden = 1 - (~doubtful).sum() / ((full[2] - full[0]) * (full[3] - full[1]))
        patches.append(Patch(thing, (left, top), np.dstack([before, after, doubtful]), thumbnail, float(hidden)))
    return patches
