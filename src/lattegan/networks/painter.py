"""The compact model's painter: one object in, colour and opacity out, at any resolution.

A convolutional generator sketches the object as a coarse grid of features. Each look adds a learned grid of fine
features. A small network then shades every pixel from the features under it, so edges stay crisp at any size.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lattegan.networks.grids import line_weights
from lattegan.networks.planner import trait_indicators
from lattegan.world import World

STYLE, STYLES = 3, 8  # numbers in a style; styles remembered for each look
THUMBNAIL = 32
FINE, _CHANNELS = 64, 8


class Objects(NamedTuple):
    kinds: Tensor  # (B,)
    centres: Tensor  # (B, 2)
    traits: Tensor  # (B, T)


class Geometry(nn.Module):
    """Where an object reaches and which look it has. The buffers are measured from the training frames."""

    extents: Tensor
    perspective: Tensor
    looks: Tensor
    scales: Tensor
    strides: Tensor

    def __init__(self, world: World) -> None:
        super().__init__()
        self.size, self.flip, self.tints = world.trait_index("size"), world.trait_index("flip"), world.tints
        counts = [1 if index in (self.size, self.flip) else count for index, count in enumerate(world.trait_counts)]
        self.variants = math.prod(counts)
        strides = [math.prod(counts[:index]) * (count > 1) for index, count in enumerate(counts)]
        self.register_buffer("strides", torch.tensor(strides, dtype=torch.long), persistent=False)
        self.register_buffer("scales", torch.tensor(world.scales), persistent=False)
        self.register_buffer("extents", torch.zeros(len(world.kinds), 2, 2))  # two corners, from the centre
        self.register_buffer("perspective", torch.zeros(1))  # log scale per unit of y
        self.register_buffer("looks", torch.zeros(len(world.kinds) * self.variants, dtype=torch.long))

    def variant(self, objects: Objects) -> Tensor:
        """A number for each combination of a form with its traits, other than size and flip."""
        first = objects.kinds // self.tints * self.variants
        return first + (objects.traits * self.strides).sum(1) if self.variants > 1 else first

    def stretch(self, objects: Objects) -> Tensor:
        """(B, 2): from an object's own axes to the canvas's. Negative x mirrors."""
        scale = (self.perspective * (objects.centres[:, 1] - 0.5)).exp()
        if self.size is not None:
            scale = scale * self.scales[objects.traits[:, self.size]]
        return torch.stack([scale if self.flip is None else scale * (1 - 2 * objects.traits[:, self.flip]), scale], 1)

    def forward(self, objects: Objects) -> Tensor:
        """(B, 2, 2): where the first and last corner of each object's grid fall on the canvas."""
        return objects.centres[:, None] + self.extents[objects.kinds] * self.stretch(objects)[:, None]


class Painter(nn.Module):
    styles: Tensor
    enlarge: Tensor

    def __init__(self, world: World, geometry: Geometry, width: int) -> None:
        super().__init__()
        looks = int(geometry.looks.max()) + 1
        self.geometry, self.trait_counts, self.code_width = geometry, world.trait_counts, 2 * width
        self.look = nn.Embedding(looks, 2 * width)
        self.setting = nn.Linear(2 + STYLE + sum(self.trait_counts), 2 * width)
        self.code = nn.Sequential(nn.SiLU(), nn.Linear(2 * width, 2 * width), nn.SiLU())
        self.seed = nn.Linear(2 * width, 8 * 8 * width)
        self.sketch = nn.Sequential(
            nn.GroupNorm(1, width),
            nn.Conv2d(width, 4 * width, 3, padding=1),
            nn.SiLU(),
            nn.PixelShuffle(2),
            nn.Conv2d(width, width, 3, padding=1),
            nn.SiLU(),
            nn.Conv2d(width, 4 * _CHANNELS, 3, padding=1),
            nn.PixelShuffle(2),
        )
        self.detail = nn.Embedding(looks, FINE * _CHANNELS * FINE)
        nn.init.zeros_(self.detail.weight)
        self.first, self.tone = nn.Linear(2 * _CHANNELS, 32, bias=False), nn.Linear(2 * width, 32)
        self.second, self.last = nn.Linear(32, 16), nn.Linear(16, 4 + (world.tints > 1))
        # Tints enter last and linearly, so a form can be painted in a tint that it was never seen in.
        self.tint = nn.Parameter(torch.zeros(world.tints, 3, 1, 1)) if world.tints > 1 else None
        self.register_buffer("styles", torch.zeros(looks, STYLES, STYLE))
        self.register_buffer("enlarge", line_weights((torch.arange(FINE) + 0.5) / FINE, 32), persistent=False)

    def look_of(self, objects: Objects) -> Tensor:
        return self.geometry.looks[self.geometry.variant(objects)]

    def describe(self, objects: Objects, style: Tensor) -> Tensor:
        traits = [trait_indicators(objects.traits, self.trait_counts)] if self.trait_counts else []
        setting = self.setting(torch.cat([4 * (objects.centres - 0.5), style, *traits], dim=1))
        return self.code(self.look(self.look_of(objects)) + 2 * setting)

    def forward(self, objects: Objects, style: Tensor, columns: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Colour in -1..1 (B, 3, H, W) and opacity (B, 1, H, W), at canvas `columns` (B, W) and `rows` (B, H)."""
        code = self.describe(objects, style)
        coarse = self.sketch(self.seed(code).unflatten(1, (8, 8, -1)).permute(0, 3, 1, 2))
        fine = self.detail(self.look_of(objects)).unflatten(1, (_CHANNELS, FINE, FINE))
        with torch.autocast(columns.device.type, enabled=False):  # bf16 cannot address a pixel
            corners = self.geometry(objects)
            u, v = (
                (at - corners[:, :1, axis]) / (corners[:, 1:, axis] - corners[:, :1, axis])
                for axis, at in enumerate((columns, rows))
            )
            across, down = line_weights(u, FINE), line_weights(v, FINE)
            inside = ((v - 0.5).abs() < 0.5)[:, None, :, None].float() * ((u - 0.5).abs() < 0.5)[:, None, None].float()
        features = torch.cat(
            [_sample(fine, across, down), _sample(coarse, across @ self.enlarge, down @ self.enlarge)], 1
        )
        hidden = (self.first.weight @ features.flatten(2) + self.tone(code)[..., None]).relu()
        hidden = (self.second.weight @ hidden + self.second.bias[:, None]).relu()
        out = (self.last.weight @ hidden + self.last.bias[:, None]).float().unflatten(2, features.shape[2:])
        colour = out[:, :3]
        if self.tint is not None:
            colour = colour + (1 + out[:, 4:]) * 4 * self.tint[objects.kinds % len(self.tint)]
        return colour, (3 * out[:, 3:4]).sigmoid() * inside


def _sample(grid: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """(B, C, S, S) with weights (B, W, S) and (B, H, S) -> (B, C, H, W)."""
    return ((down[:, None] @ grid).flatten(1, 2) @ across.transpose(1, 2)).unflatten(1, (_CHANNELS, -1))


class StyleEncoder(nn.Sequential):
    """Training only: reads what the labels leave open, such as a cube's rotation, from the true patch."""

    def __init__(self) -> None:
        super().__init__(
            nn.Conv2d(3, 16, 4, 2, 1),
            nn.SiLU(),
            nn.Conv2d(16, 24, 4, 2, 1),
            nn.GroupNorm(1, 24),
            nn.SiLU(),
            nn.Conv2d(24, 32, 4, 2, 1),
            nn.SiLU(),
            nn.Flatten(),
            nn.Linear(32 * (THUMBNAIL // 8) ** 2, 64),
            nn.SiLU(),
            nn.Linear(64, 2 * STYLE),
        )

    def encode(self, thumbnails: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 3, H, W) in -1..1 -> mean and log variance. Each channel is standardised, which hides the colour."""
        mean, log_variance = self(F.instance_norm(thumbnails)).float().chunk(2, dim=1)
        return mean, log_variance - 4


class Depth(nn.Module):
    """Of two objects, the one with the larger depth score is in front."""

    def __init__(self, world: World) -> None:
        super().__init__()
        self.size = world.trait_index("size")
        self.by_kind, self.by_size = (
            nn.Parameter(torch.zeros(count)) for count in (len(world.kinds), len(world.scales))
        )
        self.by_row = nn.Parameter(torch.zeros(1))

    def forward(self, objects: Objects) -> Tensor:
        score = self.by_kind[objects.kinds] + 10 * self.by_row * objects.centres[:, 1]
        return 5 * (score if self.size is None else score + 2 * self.by_size[objects.traits[:, self.size]])
