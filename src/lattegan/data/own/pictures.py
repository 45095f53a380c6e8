"""Opening the pictures that a listing names, and finding the blank canvas among them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from lattegan.errors import LatteganError
from lattegan.images import changed_pixels, open_picture

_LOSSY = (".jpg", ".jpeg", ".webp")
LOSSY_NOISE, SURELY_DRAWN = 24, 64  # changes, in levels


def lossy(name: str) -> bool:
    return name.lower().endswith(_LOSSY)


class Album:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()

    def open(self, name: str, backdrop: Image.Image | None = None) -> Image.Image:
        try:
            path = (self._folder / name.replace("\\", "/")).resolve()
            found = path.is_file()
        except (OSError, ValueError, RuntimeError) as error:
            raise LatteganError(f"{name[:80]!r} is not a usable file name") from error
        if not path.is_relative_to(self._folder):
            raise LatteganError(f"{name} is outside the data's folder")
        if not found:
            raise LatteganError(f"{name} does not exist")
        return open_picture(path, backdrop, name)

    def mask(self, name: str, size: tuple[int, int]) -> Image.Image:
        """White where the file is neither black nor transparent."""
        levels = np.asarray(self.open(name, Image.new("RGB", (1, 1))).resize(size, Image.Resampling.NEAREST)).max(2)
        return Image.fromarray(levels > levels.max() // 4)


def fitted(picture: Image.Image, size: tuple[int, int]) -> Image.Image:
    return picture.resize(size, Image.Resampling.BICUBIC, reducing_gap=3.0)


def common_background(pictures: Sequence[Image.Image]) -> Image.Image:
    """What the pictures share under their objects; or, where they share little, the most typical of them."""
    stack = np.stack([np.asarray(picture) for picture in pictures])
    median = np.sort(stack, axis=0)[len(stack) // 2]
    differing = changed_pixels(stack, median[None], LOSSY_NOISE)
    if np.median(differing.mean((1, 2))) > 0.5:
        return pictures[int(differing.mean((1, 2)).argmin())]
    # Where most pictures hold an object, as in a centre that every dialogue starts with, the median is no guide.
    colour = np.median(median.reshape(-1, 3), axis=0).astype(np.uint8)
    plain, settled = ~changed_pixels(median, colour, 4), differing.mean(0) < 0.3
    if plain[settled].sum() > 0.98 * settled.sum():
        median[~settled] = colour
    return Image.fromarray(median)
