"""What every phase that trains the generator shares: its inputs, its noise and its sample sheet."""

import numpy as np
import torch
from PIL import Image
from torch import nn

from lattegan.images import strip, to_levels
from lattegan.networks.paper.fusion import Text
from lattegan.networks.paper.generator import Generated, Generator
from lattegan.networks.paper.spectral import normalised_once
from lattegan.paper_config import Epochs, PaperConfig
from lattegan.training.paper.examples import Examples, TurnPhase, prefixed, under
from lattegan.training.paper.reading import Reading
from lattegan.training.phase import Batch, tensors

_SHOWN = 4


class Model(nn.Module):
    """The generator with its source of text. `hints` (turns, 2) stand for the first numbers of z in training."""

    def __init__(self, config: PaperConfig, reading: Reading, hints: np.ndarray | None = None) -> None:
        super().__init__()
        self.config, self.feed, self.hints = config, reading.feed, hints
        self.generator, self.text = Generator(config), reading.network


class Generating(TurnPhase):
    network: Model

    def __init__(self, settings: Epochs, examples: Examples, model: Model) -> None:
        super().__init__(settings, examples)
        self.network, self.config = model, model.config

    def load(self, piece: Batch) -> Batch:
        rows, sizes = piece["rows"].numpy(), self.config.generator
        batch, side = self.examples.pairs(rows), self.config.canvas
        streams = [np.random.default_rng(seed) for seed in piece["seeds"].tolist()]
        normal = np.array([rng.standard_normal(sizes.noise + sizes.condition) for rng in streams])
        if self.network.hints is not None:
            normal[:, :2] = self.network.hints[rows]
        uniform = torch.from_numpy(np.array([rng.random((2, side, side, 3), np.float32) for rng in streams]))
        for name, noise in zip(("source", "target"), uniform.permute(1, 0, 4, 2, 3), strict=True):
            batch[name] = batch[name] + self.config.gan.input_noise * noise  # Appendix B
        noises = tensors(z=normal[:, : sizes.noise], jitter=normal[:, sizes.noise :])
        return batch | noises | prefixed("text/", self.network.feed(rows))

    def read(self, batch: Batch, prefix: str = "text/") -> Text:
        return self.network.text(**under(prefix, batch))

    def generate(self, batch: Batch, text: Text) -> Generated:
        """The text side never learns from the generator's losses."""
        with normalised_once(self.network.generator):
            return self.network.generator(
                batch["source"], Text(*(part.detach() for part in text)), batch["z"], batch["jitter"]
            )

    def sheet(self, batch: Batch) -> Image.Image:
        """Threes: the true source, the true target, and the generated target."""
        frames = torch.stack([batch["source"], batch["target"], self.generate(batch, self.read(batch)).picture], dim=1)
        pixels = to_levels(frames[:_SHOWN].flatten(0, 1)).to("cpu", torch.uint8).permute(0, 2, 3, 1).numpy()
        return strip([Image.fromarray(one).resize((160, 160)) for one in pixels], columns=6)
