"""Objects from pixels alone: what each turn put on the picture, took off it, or both."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, product
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from lattegan.data.dialogue import TrueDialogue
from lattegan.data.prepared import Split
from lattegan.images import difference

_SIDE = 10  # of an object's outline
_FLOOR = 14  # levels: no smaller change is an object
_SQUARE = np.ones((3, 3), bool)

Window = tuple[slice, slice]


class Look(NamedTuple):
    """An object as it appeared in one picture."""

    x: float
    y: float
    size: float  # the log of its box's mean side, in pixels
    colour: np.ndarray  # (3,)
    outline: np.ndarray  # its mask, and the shading inside it, at a fixed size and whatever its colour
    whole: bool  # not cut off by the canvas's edge


@dataclass(frozen=True, eq=False)
class _Piece:
    identity: int
    window: Window
    mask: np.ndarray
    pixels: np.ndarray
    look: Look


def _compose(ground: np.ndarray, pieces: list[_Piece]) -> np.ndarray:
    picture = ground.copy()
    for piece in pieces:
        np.copyto(picture[piece.window], piece.pixels, where=piece.mask[..., None])
    return picture


def _look(mask: np.ndarray, pixels: np.ndarray, window: Window, canvas: tuple[int, ...]) -> Look:
    core = ndimage.binary_erosion(mask, _SQUARE)
    core = core if core.sum() > 3 else mask  # an edge's pixels are mixed with the background
    colour = np.median(pixels[core], axis=0)
    shading = core * np.clip(2 * (pixels.sum(2) - colour.sum()) / (colour.sum() + 150), -1, 1)
    side = max(mask.shape)
    padding = [((side - length) // 2, (side - length + 1) // 2) for length in mask.shape]
    planes = (Image.fromarray(np.pad(plane.astype(np.float32), padding)) for plane in (mask, shading))
    outline = np.ravel([np.asarray(plane.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)) for plane in planes])
    y, x = ((part.start + part.stop) / 2 / length for part, length in zip(window, canvas, strict=False))
    whole = all(part.start > 0 and part.stop < length for part, length in zip(window, canvas, strict=False))
    return Look(x, y, float(np.log(np.mean(mask.shape))), colour, outline, whole)


def _found(strength: np.ndarray, picture: np.ndarray, floor: float) -> Iterator[tuple[Window, np.ndarray, Look]]:
    """The patches of `strength`, each cut at a share of its own contrast, which sheds shadow and ringing."""
    rough = strength > floor
    rows, columns = np.flatnonzero(rough.any(1)), np.flatnonzero(rough.any(0))
    if not len(rows):
        return
    top, left = int(rows[0]), int(columns[0])
    rough = rough[top : rows[-1] + 1, left : columns[-1] + 1]
    labels, _ = ndimage.label(ndimage.maximum_filter(rough, 1 + 2 * max(1, max(strength.shape) // 64)), _SQUARE)
    patches = []
    for number, (down, across) in enumerate(ndimage.find_objects(labels), 1):
        own = strength[top + down.start : top + down.stop, left + across.start : left + across.stop]
        own = own * (labels[down, across] == number)
        mask = own > max(floor, 0.42 * np.percentile(own[own > floor], 85))
        parts, _ = ndimage.label(mask, _SQUARE)
        areas = np.bincount(parts.ravel())
        mask &= areas[parts] >= 0.04 * areas[1:].max()
        ((high, wide),) = ndimage.find_objects(mask.astype(np.uint8))
        first = top + down.start, left + across.start
        window = slice(first[0] + high.start, first[0] + high.stop), slice(first[1] + wide.start, first[1] + wide.stop)
        patches.append((float(own[mask].sum()), window, mask[high, wide]))
    for weight, window, mask in patches:
        if mask.sum() >= 6 and weight > 0.03 * max(patch[0] for patch in patches):
            yield window, mask, _look(mask, picture[window], window, picture.shape)


def _lifted(piece: _Piece, pieces: list[_Piece], ground: np.ndarray, after: np.ndarray, change: np.ndarray) -> bool:
    """Whether the turn took the piece up, rather than leaving it or covering part of it."""
    inner = ndimage.binary_erosion(piece.mask)
    altered = change[piece.window] & (inner := inner if inner.sum() > 3 else piece.mask)
    grown = tuple(slice(max(part.start - 2, 0), part.stop + 2) for part in piece.window)
    if not change[grown].any():
        return False
    beneath = _compose(ground, [other for other in pieces if other is not piece])[piece.window]
    bared = altered & (difference(after[piece.window], beneath) < difference(piece.pixels, beneath) // 2)
    if bared.sum() > 0.1 * inner.sum() or altered.sum() > 0.85 * inner.sum():
        return True
    own = np.zeros(change.shape, bool)
    own[piece.window] = piece.mask
    rim = ndimage.binary_dilation(own[grown], _SQUARE, 2) & ~own[grown]
    return bool(change[grown][rim].sum() > 0.7 * rim.sum())  # it grew


def _put_down(
    lifted: list[_Piece], rest: np.ndarray, after: np.ndarray, reach: np.ndarray, floor: float
) -> list[tuple[Window, np.ndarray, Look]]:
    """What `after` holds beyond the `rest`, within `reach` or where the lifted pieces stood."""
    for piece in lifted:
        reach[piece.window] |= piece.mask
    strength = difference(after, rest) * reach
    # What is faint or thin beside the lifted pieces is noise, a shadow, or the soft edge of something uncovered.
    contrast = min(float(np.median(difference(p.pixels, rest[p.window])[p.mask])) for p in lifted)
    return [
        (window, mask, look)
        for window, mask, look in _found(strength, after, max(floor, min(2 * floor, 0.3 * contrast)))
        if ndimage.binary_erosion(mask, _SQUARE).any() or strength[window][mask].max() > 0.6 * contrast
    ]


def _unlikeness(old: Look, new: Look) -> float:
    """Small for a move, which keeps the looks, and for a change, which keeps the place."""
    looks = np.abs(old.colour - new.colour).max() / 60 + np.square(old.outline - new.outline).sum() / 8
    return float(min(looks + 3 * abs(old.size - new.size), 12 * np.hypot(old.x - new.x, old.y - new.y)))


def track(split: Split, dialogue: TrueDialogue) -> list[dict[int, Look]]:
    """The objects of the start and of each turn, by identity. One that a turn left alone keeps the very same look."""
    picture = split.picture(dialogue.turns[0].before)
    before, ground, fresh = np.asarray(picture), np.asarray(split.blank), count()
    floor = float(max(_FLOOR, split.world.noise))
    if ((strength := difference(before, ground)) > _FLOOR).mean() > 0.4:  # it has a background of its own
        ground, strength = before, 0 * strength
    pieces = [_Piece(next(fresh), w, mask, before[w], look) for w, mask, look in _found(strength, before, floor)]
    scenes = [{piece.identity: piece.look for piece in pieces}]
    for turn in dialogue.turns:
        after = np.asarray(picture := split.picture(turn.after, picture))
        strength = difference(before, after)
        floor = max(_FLOOR, split.world.noise, 4 * float(np.median(strength[::4, ::4])))
        change = strength > max(floor, 0.3 * float(strength.max()))
        lifted = [piece for piece in pieces if _lifted(piece, pieces, ground, after, change)]
        pieces = [piece for piece in pieces if piece not in lifted]
        if lifted:
            found = _put_down(lifted, _compose(ground, pieces), after, strength > floor, floor)
        else:
            found = list(_found(strength, after, floor))
        both = product(enumerate(lifted), enumerate(found))
        pairs = sorted((_unlikeness(piece.look, look), old, new) for (old, piece), (new, (_, _, look)) in both)
        heirs: dict[int, int] = {}
        for cost, old, new in pairs:
            if cost < 1.5 and new not in heirs and lifted[old].identity not in heirs.values():
                heirs[new] = lifted[old].identity
        for index, (window, mask, look) in enumerate(found):
            pieces.append(_Piece(heirs[index] if index in heirs else next(fresh), window, mask, after[window], look))
        scenes.append({piece.identity: piece.look for piece in pieces})
        before = after
    return scenes
