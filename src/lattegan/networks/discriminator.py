"""The Text-Conditioned U-Net discriminator, Eq. 10-11. At width 64 it is the paper's."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

Resample = Literal["down", "up", "keep"]


def normed(layer: nn.Conv2d | nn.Linear, spectral: bool = True) -> nn.Module:
    """Initialise a layer orthogonally, and give it spectral norm."""
    if layer.weight.is_meta:  # it is only being counted, and both steps are slow there
        return layer
    nn.init.orthogonal_(layer.weight)
    return spectral_norm(layer) if spectral else layer


class Block(nn.Module):
    """A pre-activation residual block with spectral norm."""

    def __init__(
        self, inputs: int, outputs: int, resample: Resample, first: bool = False, spectral: bool = True
    ) -> None:
        super().__init__()
        self.resample = resample
        self.body = nn.Sequential(
            nn.Identity() if first else nn.ReLU(),
            normed(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), spectral),
            nn.ReLU(),
            normed(nn.Conv2d(outputs, outputs, 3, padding=1, bias=False), spectral),
        )
        self.shortcut = (
            normed(nn.Conv2d(inputs, outputs, 1, bias=False), spectral) if inputs != outputs else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        x = F.interpolate(x, scale_factor=2.0) if self.resample == "up" else x
        x = self.body(x) + self.shortcut(x)
        return F.avg_pool2d(x, 2, ceil_mode=True) if self.resample == "down" else x


class Verdict(NamedTuple):
    score: Tensor  # (B,): d_global
    added: Tensor  # (B, K): logits of the kinds that were added


class UNetDiscriminator(nn.Module):
    """Pictures are (B, 3, H, W), with sides that are multiples of 16. `encode` once, then ask either head."""

    def __init__(
        self, width: int, text: int, kinds: int, block: Callable[..., Block] = Block, local: bool = True
    ) -> None:
        super().__init__()
        w, self.local = width, local
        self.encoder = nn.ModuleList([block(3, w, "down", True), block(w, 2 * w, "down"), block(2 * w, 4 * w, "down")])
        self.pool = nn.Sequential(
            block(4 * w, 8 * w, "down"), block(8 * w, 16 * w, "down"), block(16 * w, 16 * w, "keep"), nn.ReLU()
        )
        self.score = normed(nn.Linear(16 * w, 1))
        self.projection: nn.Module = nn.Linear(text, 16 * w)
        self.auxiliary = nn.Sequential(normed(nn.Linear(16 * w, 4 * w)), nn.ReLU(), normed(nn.Linear(4 * w, kinds)))
        if not local:
            return
        self.bottom = nn.Sequential(block(4 * w, 8 * w, "down"), block(8 * w, 4 * w, "up"))
        self.decoder = nn.ModuleList([block(8 * w, 2 * w, "up"), block(4 * w, w, "up"), block(2 * w, w, "up")])
        self.pixels = nn.Sequential(nn.ReLU(), normed(nn.Conv2d(w, 1, 1)))

    def encode(self, picture: Tensor) -> list[Tensor]:
        """D_enc, at each of its three scales."""
        features = [picture]
        for block in self.encoder:
            features.append(block(features[-1]))
        return features[1:]

    def judge_pixels(self, target: list[Tensor]) -> Tensor:
        """Eq. 10: d_local, (B, 1, H, W)."""
        x = self.bottom(target[-1])
        for block, skip in zip(self.decoder, reversed(target), strict=True):
            x = block(torch.cat([x, skip], dim=1))
        return self.pixels(x)

    def judge_change(self, change: Tensor, sentence: Tensor) -> Verdict:
        """Eq. 11, where `change` is the target's coarsest features minus the source's.

        Several sentences for each sample, (S, B, D), give scores (S, B) for the cost of one.
        """
        pooled = self.pool(change).sum((2, 3))
        return Verdict(self.score(pooled)[:, 0] + (self.projection(sentence) * pooled).sum(-1), self.auxiliary(pooled))
