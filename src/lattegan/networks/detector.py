"""Finds objects in a frame. One copy scores pictures; another, trained apart, reads a user's picture into layers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lattegan.images import FRAME, to_signed

CELLS = FRAME // 8


def _unit(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Detector(nn.Module):
    """Each kind gets a softmax over the cells and "absent"; a head then reads offset and traits at one cell."""

    def __init__(self, kinds: int, trait_counts: Sequence[int], width: int) -> None:
        super().__init__()
        self.trait_counts = list(trait_counts)
        self.stem = nn.Sequential(_unit(48, width, 1), _unit(width, width), _unit(width, 2 * width, stride=2))
        self.fine = _unit(2 * width, 2 * width)
        self.down = _unit(2 * width, 3 * width, stride=2)
        self.coarse = nn.ModuleList(_unit(3 * width, 3 * width) for _ in range(2))
        self.up = _unit(3 * width, 2 * width, 1)
        self.merge = _unit(2 * width, 3 * width)
        self.heat = nn.Conv2d(3 * width, kinds, 1)
        self.kind = nn.Embedding(kinds, 4 * width)
        self.project = nn.Linear(3 * width, 4 * width)
        self.head = nn.Sequential(
            nn.ReLU(), nn.Linear(4 * width, 4 * width), nn.ReLU(), nn.Linear(4 * width, 2 + sum(trait_counts))
        )
        nn.init.constant_(self.heat.bias, -8.0)  # type: ignore[arg-type]

    def look(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """(B, H, W, 3) levels -> features (B, cells, C) and logits (B, K, cells)."""
        side = FRAME // 4
        patches = frames.reshape(-1, side, 4, side, 12).transpose(2, 3).reshape(-1, side, side, 48)
        fine = self.stem(to_signed(patches.float()).permute(0, 3, 1, 2))
        fine = fine + self.fine(fine)
        coarse = self.down(fine)
        for block in self.coarse:
            coarse = coarse + block(coarse)
        features = self.merge(fine + F.interpolate(self.up(coarse), scale_factor=2.0))
        return features.flatten(2).transpose(1, 2), self.heat(features).flatten(2).float()

    def read(self, features: Tensor, kinds: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """The centre (..., 2) and the trait logits of each kind, from the features (..., C) of its cell."""
        out = self.head(self.project(features) + self.kind(kinds)).float()
        corner = torch.stack([cells % CELLS, cells // CELLS], dim=-1)
        return (corner + 0.5 + out[..., :2]) / CELLS, out[..., 2:]

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For every kind: the chance that it is there (B, K), its centre (B, K, 2), and its trait logits."""
        features, logits = self.look(frames)
        cells = logits.argmax(-1)
        chosen = features.gather(1, cells[..., None].expand(-1, -1, features.shape[-1]))
        centres, traits = self.read(chosen, torch.arange(logits.shape[1], device=cells.device), cells)
        return logits.logsumexp(-1).sigmoid(), centres, traits
