"""The settings of the paper's family of models. The defaults are the paper's."""

import math
from dataclasses import dataclass, replace
from typing import Self

from lattegan.config import Schedule
from lattegan.errors import LatteganError

UNLIMITED = 10**9


@dataclass(frozen=True)
class Epochs(Schedule):
    """A phase that ends after `epochs` passes' worth of turns, or after `steps` if that is sooner."""

    steps: int = UNLIMITED
    batch: int = 64
    rate: float = 1e-4
    decay: float = 0.0
    ema: float = 0.0
    epochs: int = 400

    def over(self, turns: int) -> Self:
        """With `steps` as it is for a split of so many turns."""
        return replace(self, steps=min(self.steps, math.ceil(self.epochs * turns / self.batch)))


@dataclass(frozen=True)
class TextSettings:
    encoder: str = "bert"  # or "small", a transformer from scratch, or "gru", which learns through the discriminator
    width: int = 768
    model: str = "google-bert/bert-base-uncased"  # bert: a Hugging Face name, or a folder
    tokens: int = 512  # bert and small: the oldest history beyond this is dropped
    layers: int = 2  # small
    glove: str = ""  # gru: a text file of word vectors; "" learns them
    word_width: int = 300  # gru
    sentence_rate: float = 3e-3  # gru
    dialogue_rate: float = 3e-4  # gru
    clip: float = 50.0  # gru: the longest gradient


@dataclass(frozen=True)
class PretrainSettings(Epochs):
    """Eq. 12."""

    batch: int = 32
    epochs: int = 50
    encoder_rate: float = 2e-5
    optimiser: str = "adam"  # or "muon", the compact model's optimiser and schedule, at `rate` throughout
    width: int = 512
    images: str = "resnet18.a1_in1k"  # f_image, by its name in timm; "" compares pooled pixels
    checked: int = 10_000  # turns of the val split that choose the best epoch
    labels: float = 0.0  # not in the paper: the weight of reading the added kinds and their place off the sentence


@dataclass(frozen=True)
class GeneratorSettings:
    width: int = 64  # of the outermost blocks
    latent: int = 512  # of h, u, r and g
    noise: int = 100  # of z
    condition: int = 256  # of c
    fusion: str = "latte"  # a key of `networks.paper.fusion.FUSIONS`
    relations: bool = True  # Eq. 1-4
    attention: bool = True  # Eq. 5-7
    heads: int = 8
    encoder: str = "residual"  # or "strided"
    norm: str = "instance"  # or "batch"
    spectral: bool = True
    leak: float = 0.0  # the slope of ReLU below zero
    truncation: float = 2.0  # when drawing, the bound on each number of z


@dataclass(frozen=True)
class DiscriminatorSettings:
    width: int = 64
    unet: bool = True  # Eq. 10
    projection: int = 1  # layers
    leak: float = 0.0


@dataclass(frozen=True)
class WarmSettings(Epochs):
    """Not in the paper: the generator first learns to reproduce the true frames."""

    steps: int = 0
    batch: int = 16
    rate: float = 3e-3
    ema: float = 0.99
    chain: int = 1  # later in the phase, so many turns in a row are drawn each on the last one's result
    hints: bool = False  # in training, two numbers of z say where the true object went


@dataclass(frozen=True)
class GanSettings(Epochs):
    """Eq. 13-22. `rate` is the generator's."""

    ema: float = 0.999
    encoder_rate: float = 1e-4  # of the image encoder
    discriminator_rate: float = 4e-4
    auxiliary: float = 10.0  # beta
    gamma: float = 20.0
    kl: float = 1.0  # alpha
    input_noise: float = 1 / 64
    target: str = "added"  # the kinds that the generator is asked for by the auxiliary head, or "present"
    auxiliary_on_fakes: bool = False  # whether the discriminator's auxiliary loss covers generated pairs too
    penalty_every: int = 1  # not in the paper above 1: Eq. 21 on one step in so many, by chance, so much the heavier
    reconstruction: float = 0.0  # not in the paper: the weight of the warm start's loss


@dataclass(frozen=True)
class ExplainerSettings(Epochs):
    """SSCR's explainer. A weight of 0 leaves it out, and the counterfactual phase with it."""

    batch: int = 32
    epochs: int = 20
    rate: float = 1e-3
    width: int = 256
    weight: float = 0.0


@dataclass(frozen=True)
class PaperConfig:
    canvas: int = 128
    text: TextSettings = TextSettings()
    generator: GeneratorSettings = GeneratorSettings()
    discriminator: DiscriminatorSettings = DiscriminatorSettings()
    pretrain: PretrainSettings = PretrainSettings()
    warm: WarmSettings = WarmSettings()
    explainer: ExplainerSettings = ExplainerSettings()
    gan: GanSettings = GanSettings()
    counterfactual: Epochs = Epochs(batch=32, epochs=1)

    def check(self) -> None:
        """Refuse settings that have the right type and still make no model."""
        generator, text = self.generator, self.text
        choices = {
            "text.encoder": (text.encoder, ("bert", "small", "gru")),
            "pretrain.optimiser": (self.pretrain.optimiser, ("adam", "muon")),
            "generator.encoder": (generator.encoder, ("residual", "strided")),
            "generator.norm": (generator.norm, ("instance", "batch")),
            "gan.target": (self.gan.target, ("added", "present")),
        }
        rules = {
            f"'{key}' must be one of {', '.join(known)}": value in known for key, (value, known) in choices.items()
        }
        phases = (self.pretrain, self.warm, self.explainer, self.gan, self.counterfactual)
        rules |= {
            "'canvas' must be a multiple of 32": self.canvas % 32 == 0,
            "'generator.latent' must be a multiple of twice generator.heads": not generator.latent
            % (2 * generator.heads),
            "'generator.truncation' must be at least 0.01": generator.truncation >= 0.01,
            "'text.width' must be a multiple of 4": text.width % 4 == 0,
            "'text.tokens' must be at least 8": text.tokens >= 8,
            "'text.glove' is read only by the gru encoder": not text.glove or text.encoder == "gru",
            "'batch' must be at least 2 in every phase": all(phase.batch >= 2 for phase in phases),
            "'warm.steps' and 'warm.hints' need a pretrained text encoder, bert or small": text.encoder != "gru"
            or not (self.warm.steps or self.warm.hints),
            "'warm.hints' needs generator.noise of at least 2": not self.warm.hints or generator.noise >= 2,
        }
        for rule, kept in rules.items():
            if not kept:
                raise LatteganError(f"setting {rule}")
