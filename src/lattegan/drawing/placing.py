"""From the planner's map of chances to one point."""

import numpy as np
from PIL import Image

from lattegan.plan import BIN_CENTRES, BINS, MARGIN, SPAN

_EDGES = np.linspace(-MARGIN, 1 + MARGIN, BINS + 1)
_LIKELY = 0.25  # of the best cell's chance


def central_point(chances: np.ndarray) -> tuple[float, float]:
    """The median, or the likely cell nearest to it. A sample would often land at an edge and leave no room."""
    x, y = (float(np.interp(0.5, np.r_[0, chances.sum(axis).cumsum()], _EDGES)) for axis in (0, 1))
    distances = (BIN_CENTRES - x) ** 2 + (BIN_CENTRES[:, None] - y) ** 2
    likely = chances >= _LIKELY * chances.max()
    if likely.flat[distances.argmin()]:
        return x, y
    row, column = divmod(int(np.where(likely, distances, np.inf).argmin()), BINS)
    return float(BIN_CENTRES[column]), float(BIN_CENTRES[row])


def other_point(chances: np.ndarray, taken: list[tuple[float, float]]) -> tuple[float, float]:
    """The likely cell furthest from the points already `taken`."""
    distances = np.min([(BIN_CENTRES - x) ** 2 + (BIN_CENTRES[:, None] - y) ** 2 for x, y in taken], axis=0)
    row, column = divmod(int((np.sqrt(distances) * chances * (chances >= _LIKELY * chances.max())).argmax()), BINS)
    return float(BIN_CENTRES[column]), float(BIN_CENTRES[row])


def heat_picture(chances: np.ndarray) -> Image.Image:
    """The part of the map that lies on the canvas, with the best cell white."""
    near, far = MARGIN / SPAN * BINS, (1 + MARGIN) / SPAN * BINS
    grey = Image.fromarray((255 * chances / chances.max()).astype(np.uint8))
    return grey.resize((BINS, BINS), Image.Resampling.BILINEAR, (near, near, far, far))
