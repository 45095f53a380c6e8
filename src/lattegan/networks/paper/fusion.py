"""G_fusion: the ways to join the image map h with the text map u and the words."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lattegan.networks.latte import Latte, Norm, SemanticSynthesis, activated, gate
from lattegan.paper_config import GeneratorSettings


class Text(NamedTuple):
    """What f_text makes of an instruction and its history."""

    sentence: Tensor  # (B, D)
    words: Tensor  # (B, L, D)
    real: Tensor  # (B, L) bool: the words that may be attended to


class Site(NamedTuple):
    """What a fusion block is built for. h and u are (B, settings.latent, side, side)."""

    settings: GeneratorSettings
    side: int
    text: int  # D
    norm: Norm


class Fusion(nn.Module):
    """`forward(h, u, text)` gives (B, outputs, side, side)."""

    outputs: int


class PlainSynthesis(nn.Module):
    """TIRG's gate: Eq. 8 with two plain convolutions as the residual."""

    def __init__(self, width: int, inputs: int, norm: Norm, kernel: int, hidden: int | None = None) -> None:
        super().__init__()
        hidden = hidden or width
        self.guide = activated(norm, inputs, hidden, kernel)
        self.mask = activated(norm, hidden, width, kernel)
        self.residual = nn.Sequential(activated(norm, hidden, hidden, kernel), activated(norm, hidden, width, kernel))
        self.w_gate, self.w_res = nn.Parameter(torch.ones(1)), nn.Parameter(torch.zeros(1))

    def forward(self, h: Tensor, fused: Tensor) -> Tensor:
        guide = self.guide(fused)
        return gate(self.w_gate * h, self.w_res * self.residual(guide), self.mask(guide).sigmoid())


class GatedFusion(Fusion):
    """Figure 4: the Latte module, with either part or both switched off, and then a synthesis module."""

    def __init__(self, site: Site, synthesis: Callable[[int, int, Norm, int], nn.Module] = SemanticSynthesis) -> None:
        super().__init__()
        s, self.outputs = site.settings, site.settings.latent
        self.latte = Latte(
            s.latent,
            site.text,
            site.side,
            site.norm,
            kernel=3,
            heads=s.heads,
            relations=s.relations,
            attention=s.attention,
        )
        self.synthesis = synthesis(s.latent, 2 * s.latent + self.latte.outputs, site.norm, 3)

    def forward(self, h: Tensor, u: Tensor, text: Text) -> Tensor:
        fused = self.latte(h, u, text.words, text.real)
        return self.synthesis(h, fused.contiguous(memory_format=torch.channels_last))


class Concatenation(Fusion):
    """GeNeVA-GAN hands both maps to the decoder."""

    def __init__(self, site: Site) -> None:
        super().__init__()
        self.outputs = 2 * site.settings.latent

    def forward(self, h: Tensor, u: Tensor, text: Text) -> Tensor:
        return torch.cat([h, u], dim=1)


FUSIONS: dict[str, Callable[[Site], Fusion]] = {
    "latte": GatedFusion,
    "tirg": lambda site: GatedFusion(site, PlainSynthesis),
    "concat": Concatenation,
}
