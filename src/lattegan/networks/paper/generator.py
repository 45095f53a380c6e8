"""The generator of section 4.1, image encoder included, and the discriminator that goes with it."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lattegan.config import override
from lattegan.networks.discriminator import UNetDiscriminator, normed
from lattegan.networks.latte import Norm, activated
from lattegan.networks.paper.blocks import NORMS, Adaptive, FusedBlock, make_leaky, strided_encoder
from lattegan.networks.paper.fusion import FUSIONS, Site, Text
from lattegan.paper_config import GeneratorSettings, PaperConfig

_Block = partial(FusedBlock, spectral=False)  # the generator gives every layer its spectral norm at once


class Generated(NamedTuple):
    picture: Tensor  # (B, 3, H, W) in -1..1
    mean: Tensor  # of the conditioning augmentor, for Eq. 22
    log_variance: Tensor


def _image_encoder(settings: GeneratorSettings, norm: Norm) -> nn.Module:
    """G_image."""
    w, latent = settings.width, settings.latent
    if settings.encoder == "strided":
        return strided_encoder(w, latent).append(norm(latent))
    down = partial(_Block, resample="down", norm=norm)
    return nn.Sequential(down(3, w, first=True), down(w, 2 * w), down(2 * w, latent))


class TextMap(nn.Module):
    """G_text: c and z become the map u. It starts from 4 x 4 or more, so a small canvas has fewer enlargements."""

    def __init__(self, settings: GeneratorSettings, side: int, adaptive: Norm) -> None:
        super().__init__()
        wide, enlargements = 2 * settings.latent, (side >= 8) + (side >= 16)
        self.shape = (wide, side >> enlargements, side >> enlargements)
        self.linear = nn.Linear(settings.condition + settings.noise, wide * self.shape[1] ** 2)
        self.blocks = nn.ModuleList(
            _Block(wide, outputs, "up" if enlargements >= least else "keep", norm=adaptive)
            for outputs, least in ((wide, 2), (settings.latent, 1))
        )

    def forward(self, c: Tensor, z: Tensor, sentence: Tensor) -> Tensor:
        u = self.linear(torch.cat([c, z], dim=1)).unflatten(1, self.shape).contiguous(memory_format=torch.channels_last)
        for block in self.blocks:
            u = block(u, sentence)
        return u


class Generator(nn.Module):
    def __init__(self, config: PaperConfig) -> None:
        super().__init__()
        settings, side, text = config.generator, config.canvas // 8, config.text.width
        norm, w = NORMS[settings.norm], settings.width
        adaptive = partial(Adaptive, norm, text)
        self.encoder = _image_encoder(settings, norm)
        self.augmentor = nn.Linear(text, 2 * settings.condition)  # F_CA
        self.text_map = TextMap(settings, side, adaptive)
        self.fusion = FUSIONS[settings.fusion](Site(settings, side, text, norm))
        widths = ((self.fusion.outputs, 4 * w), (4 * w, 2 * w), (2 * w, w))
        self.decoder = nn.ModuleList(_Block(*pair, "up", norm=adaptive) for pair in widths)  # G_dec
        self.pixels = activated(norm, w, 3, 3, bias=True)
        make_leaky(self, settings.leak)
        in_blocks = {layer for block in self.modules() if isinstance(block, FusedBlock) for layer in block.modules()}
        for layer in [layer for layer in self.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]:
            if layer not in in_blocks:
                normed(layer, spectral=False)
            if settings.spectral:
                nn.utils.parametrizations.spectral_norm(layer)

    def forward(self, source: Tensor, text: Text, z: Tensor, jitter: Tensor) -> Generated:
        """`z` and `jitter`, the augmentor's noise, are standard normal. Nothing is drawn at random here."""
        mean, log_variance = self.augmentor(text.sentence).float().chunk(2, dim=1)
        u = self.text_map(mean + jitter * (log_variance / 2).exp(), z, text.sentence)
        x = self.fusion(self.encoder(source), u, text)
        for block in self.decoder:
            x = block(x, text.sentence)
        return Generated(self.pixels(x).float().tanh(), mean, log_variance)


def make_discriminator(config: PaperConfig, kinds: int) -> UNetDiscriminator:
    settings, text = config.discriminator, config.text.width
    judge = UNetDiscriminator(settings.width, text, max(kinds, 1), FusedBlock, settings.unet)
    hidden = [layer for _ in range(settings.projection - 1) for layer in (nn.Linear(text, text), nn.ReLU())]
    judge.projection = nn.Sequential(*hidden, judge.projection)
    make_leaky(judge, settings.leak)
    return judge


def parameter_counts(config: PaperConfig, kinds: int = 24) -> dict[str, int]:
    """With the image encoder and without the text encoder. No memory is taken."""
    config = override(config, {"generator": {"spectral": False}})  # which adds no parameter
    with torch.device("meta"):
        networks = {"generator": Generator(config), "discriminator": make_discriminator(config, kinds)}
    return {f"{name}_parameters": sum(p.numel() for p in network.parameters()) for name, network in networks.items()}
