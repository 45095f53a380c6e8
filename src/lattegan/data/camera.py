"""i-CLEVR's camera. Axes: x to its right, y away from it along the floor, z up."""

import math
from typing import Any

WIDTH, HEIGHT = 320, 240
FOCAL = WIDTH * 35 / 32
BACK, ABOVE = 9.9, 5.34  # it looks at the origin
COS, SIN = BACK / math.hypot(BACK, ABOVE), ABOVE / math.hypot(BACK, ABOVE)
RADIUS = 0.6  # of a sphere, and so the height of every object's centre


def project(x: Any, y: Any, z: float = RADIUS) -> tuple[Any, Any]:
    """Where a point, or an array of them, shows, as a share of the frame's width and height."""
    depth = (y + BACK) * COS - (z - ABOVE) * SIN
    up = (y + BACK) * SIN + (z - ABOVE) * COS
    return 0.5 + FOCAL * x / depth / WIDTH, 0.5 - FOCAL * up / depth / HEIGHT


def to_floor(u: Any, v: Any) -> tuple[Any, Any]:
    """Where an object stands, given where its centre shows."""
    right, up = (u - 0.5) * WIDTH / FOCAL, (0.5 - v) * HEIGHT / FOCAL
    depth = (ABOVE - RADIUS) / (SIN - up * COS)
    return right * depth, (COS + up * SIN) * depth - BACK
