"""The ray tracer behind our rendition of i-CLEVR. It makes training data; no model calls it.

Colours are linear until `_encode`.
"""

import math
from typing import NamedTuple

import numba
import numpy as np
from PIL import Image

from lattegan.data.camera import ABOVE, BACK, COS, FOCAL, HEIGHT, RADIUS, SIN, WIDTH, project

CUBE, SPHERE, CYLINDER = range(3)
_HALF_SIDE, _BEVEL = 0.59, 0.07
_RAYS = 3  # along each side of a pixel

# Key, fill and back light: position, strength on objects, and the share of the floor's light that each gives.
_LIGHTS = np.array([[4.6, -7.2, 8.5, 0.26, 0.34], [-5.5, -0.5, 8.5, 0.02, 0.08], [1.2, 3.2, 7.0, 0.05, 0.26]])
_AMBIENT, _BOUNCE, _SHEEN = 0.135, 0.09, 0.003

_compiled = numba.njit(cache=True, nogil=True, fastmath=True)


class Solid(NamedTuple):
    shape: int
    x: float
    y: float
    angle: float
    colour: tuple[float, float, float]  # 0 to 1, used as reflectance


@_compiled
def _ray(column: float, row: float) -> tuple[float, float, float]:
    right, up = (column - WIDTH / 2) / FOCAL, (HEIGHT / 2 - row) / FOCAL
    length = math.sqrt(1 + right * right + up * up)
    return right / length, (COS + up * SIN) / length, (up * COS - SIN) / length


@_compiled
def _pool(lamp: int, x: float, y: float) -> float:
    """A lamp's relative strength at a place: the key light is aimed at the front, the others at the back."""
    if lamp == 0:
        return 0.35 + 1.5 * math.exp(-((x - 0.5) ** 2) / 30 - (y + 3.5) ** 2 / 12)
    return math.exp(-(x * x) / 14 - (y - 1.0) ** 2 / 9)


@_compiled
def _distance(shape: int, cos: float, sin: float, x: float, y: float, z: float) -> float:
    """Signed distance to a solid standing on the origin."""
    if shape == SPHERE:
        return math.sqrt(x * x + y * y + (z - RADIUS) ** 2) - RADIUS
    if shape == CUBE:
        core = _HALF_SIDE - _BEVEL
        a, b, c = abs(x * cos + y * sin) - core, abs(y * cos - x * sin) - core, abs(z - _HALF_SIDE) - core
    else:
        a, b, c = math.sqrt(x * x + y * y) - RADIUS + _BEVEL, -1.0, abs(z - RADIUS) - RADIUS + _BEVEL
    return math.sqrt(max(a, 0.0) ** 2 + max(b, 0.0) ** 2 + max(c, 0.0) ** 2) + min(max(a, b, c), 0.0) - _BEVEL


@_compiled
def _march(shape: int, cos: float, sin: float, x: float, y: float, column: float, row: float) -> tuple[float, float]:
    """How far along a pixel's ray the solid at (x, y) lies, and the ray's least distance from it (0 for a hit)."""
    dx, dy, dz = _ray(column, row)
    ox, oy, oz = -x, -BACK - y, ABOVE
    nearest = -(ox * dx + oy * dy + (oz - RADIUS) * dz)
    if ox * ox + oy * oy + (oz - RADIUS) ** 2 - nearest * nearest > 1.0:  # outside the bounding ball
        return nearest, 1.0
    along, least = nearest - 1.0, 1.0
    while along < nearest + 1.0:
        gap = _distance(shape, cos, sin, ox + along * dx, oy + along * dy, oz + along * dz)
        if gap < 2e-3:
            return along, 0.0
        along, least = along + max(gap, 0.01), min(least, gap)
    return along, least


@_compiled
def _shade(shape: int, cos: float, sin: float, x: float, y: float, column: float, row: float, along: float) -> float:
    """The light that reaches the solid's surface where a ray hits it."""
    dx, dy, dz = _ray(column, row)
    px, py, pz = along * dx - x, along * dy - BACK - y, along * dz + ABOVE
    here = _distance(shape, cos, sin, px, py, pz)
    nx = _distance(shape, cos, sin, px + 1e-4, py, pz) - here
    ny = _distance(shape, cos, sin, px, py + 1e-4, pz) - here
    nz = _distance(shape, cos, sin, px, py, pz + 1e-4) - here
    length = math.sqrt(nx * nx + ny * ny + nz * nz) + 1e-12
    light = (_AMBIENT - _BOUNCE * min(nz / length, 0.0)) * min(0.55 + pz, 1.0)
    for lamp in range(len(_LIGHTS)):
        lx, ly, lz = _LIGHTS[lamp, 0] - px - x, _LIGHTS[lamp, 1] - py - y, _LIGHTS[lamp, 2] - pz
        reach = math.sqrt(lx * lx + ly * ly + lz * lz)
        facing = max(nx * lx + ny * ly + nz * lz, 0.0) / (length * reach)
        light += _LIGHTS[lamp, 3] * facing * _pool(lamp, px + x, py + y)
    return light


@_compiled
def _floor_light(shape: int, cos: float, sin: float, x: float, y: float, column: float, row: float) -> float:
    """The share of its light that the floor keeps under a pixel, with the solid standing at (x, y)."""
    dx, dy, dz = _ray(column, row)
    px, py = -ABOVE * dx / dz - x, -ABOVE * dy / dz - BACK - y
    if px * px + py * py > 9.0:
        return 1.0
    kept = 1.0
    for lamp in range(len(_LIGHTS)):
        lx, ly, lz = _LIGHTS[lamp, 0] - px - x, _LIGHTS[lamp, 1] - py - y, _LIGHTS[lamp, 2]
        reach = math.sqrt(lx * lx + ly * ly + lz * lz)
        lx, ly, lz = lx / reach, ly / reach, lz / reach
        nearest = -(px * lx + py * ly - RADIUS * lz)
        if px * px + py * py + RADIUS * RADIUS - nearest * nearest > 1.4:
            continue
        # The penumbra is the narrowest angle at which the ray passes the solid.
        clearance, along = 1.0, max(nearest - 1.0, 0.03)
        while along < nearest + 1.0 and clearance > -1.0:
            gap = _distance(shape, cos, sin, px + along * lx, py + along * ly, along * lz)
            clearance = min(clearance, gap / (0.03 + 0.09 * along))
            along += max(gap, 0.06)
        lit = max(clearance, -1.0) * 0.5 + 0.5
        kept -= _LIGHTS[lamp, 4] * min(_pool(lamp, px + x, py + y), 1.0) * (1 - lit * lit * (3 - 2 * lit))
    contact = max(1 - max(_distance(shape, cos, sin, px, py, 0.0), 0.0) / 0.4, 0.0)
    return kept * (1 - 0.3 * contact * contact)


@_compiled
def _encode(linear: float) -> int:
    return int(255 * min(linear, 1.0) ** (1 / 2.2) + 0.5)


@_compiled
def _add(solid: Solid, box: tuple[int, int, int, int], floor: np.ndarray, front: np.ndarray, out: np.ndarray) -> None:
    """Shadow `floor`, put the solid into `front` (premultiplied colour, coverage, distance), and update `out`."""
    shape, x, y, cos, sin = solid.shape, solid.x, solid.y, math.cos(solid.angle), math.sin(solid.angle)
    for row in range(box[1], box[3]):
        for column in range(box[0], box[2]):
            kept = _floor_light(shape, cos, sin, x, y, column + 0.5, row + 0.5)
            along, gap = _march(shape, cos, sin, x, y, column + 0.5, row + 0.5)
            if kept == 1.0 and gap > 0.04:
                continue
            cover, light = 0.0, 0.0
            for ray in range(_RAYS * _RAYS if gap <= 0.04 else 0):
                u, v = column + (ray % _RAYS + 0.5) / _RAYS, row + (ray // _RAYS + 0.5) / _RAYS
                hit, missed_by = _march(shape, cos, sin, x, y, u, v)
                if missed_by == 0.0:
                    cover, along = cover + 1 / _RAYS**2, hit
                    light += _shade(shape, cos, sin, x, y, u, v, hit) / _RAYS**2
            pixel = front[row, column]
            nearer = cover > 0 and along < pixel[4]
            new, old = (1.0, 1 - cover) if nearer else (1 - pixel[3], 1.0)
            pixel[3] = pixel[3] * old + cover * new
            if nearer:
                pixel[4] = along
            for channel in range(3):
                tint = 1 + 0.3 * (solid.colour[channel] - 0.5) * (1 - kept)  # light bounced off the solid
                floor[row, column, channel] *= kept * tint
                pixel[channel] = pixel[channel] * old + (solid.colour[channel] * light + _SHEEN * cover) * new
                out[row, column, channel] = _encode(pixel[channel] + (1 - pixel[3]) * floor[row, column, channel])


def _empty_floor() -> np.ndarray:
    """A grey backdrop, the key light's warm pool in front, and the fill light's cool one on the left."""
    v, u = np.meshgrid((np.arange(HEIGHT) + 0.5) / HEIGHT, (np.arange(WIDTH) + 0.5) / WIDTH, indexing="ij")
    lit = 1 / (1 + np.exp((0.31 - v) / 0.035))
    key = np.exp(-(((u - 0.62) / 0.40) ** 2) - ((v - 1.05) / 0.52) ** 2)
    fill = np.exp(-((u / 0.3) ** 2) - ((v - 0.45) / 0.25) ** 2)
    levels = (
        104.5
        + (lit * (21 - 13 * np.clip((u - 0.6) / 0.4, 0, 1) ** 2))[..., None]
        + key[..., None] * (43, 39, 32)
        + (lit * fill)[..., None] * (0, 2, 7)
    )
    return ((levels / 255) ** 2.2).astype(np.float32)


_FLOOR = _empty_floor()
_BLANK = (255 * _FLOOR ** (1 / 2.2) + 0.5).astype(np.uint8)


class Stage:
    """A floor that solids are added to. Each addition traces only the pixels that it can touch."""

    def __init__(self) -> None:
        self._floor, self._pixels = _FLOOR.copy(), _BLANK.copy()
        self._front = np.zeros((HEIGHT, WIDTH, 5), np.float32)
        self._front[..., 4] = 1e9

    def add(self, solid: Solid) -> None:
        corners = [project(solid.x + a, solid.y + b, z) for a in (-3, 3) for b in (-3, 3) for z in (0, 1.2)]
        pixels = np.clip(np.array(corners), 0, 1) * (WIDTH, HEIGHT)
        (left, top), (right, bottom) = pixels.min(0), np.ceil(pixels.max(0))
        _add(solid, (int(left), int(top), int(right), int(bottom)), self._floor, self._front, self._pixels)

    def picture(self) -> Image.Image:
        return Image.fromarray(self._pixels.copy())
