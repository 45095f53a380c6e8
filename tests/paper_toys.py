"""A world of coloured blocks, and the paper's presets at a size that learns it in seconds."""

from functools import partial

import numpy as np
import torch
from PIL import Image

from lattegan.config import override
from lattegan.data.dialogue import Dialogue, Source, Step
from lattegan.data.prepared import prepare
from lattegan.images import to_levels
from lattegan.networks.paper.fusion import Text
from lattegan.paper_config import PaperConfig
from lattegan.presets import PRESETS
from lattegan.text.words import Vocabulary
from lattegan.training.loop import seeded
from lattegan.training.paper import reading, recipe
from lattegan.training.paper.examples import Examples
from lattegan.training.paper.generating import Model
from lattegan.training.phase import tensors
from lattegan.training.run import Run
from lattegan.world import Thing, World

FAMILY = [name for name, preset in PRESETS.items() if isinstance(preset.config, PaperConfig)]
COLOURS = {"red": (220, 30, 30), "blue": (30, 30, 220), "white": (255, 255, 255)}
WORLD = World("blocks", (128, 128), tuple(f"{colour} block" for colour in COLOURS))
SCENES = ["red left, blue right", "blue left, white right", "white right, red left"]
BLANK = Image.new("RGB", WORLD.size, (90, 130, 90))
SIZES = {
    "canvas": 32,
    "text": {"width": 16, "word_width": 8, "layers": 1},
    "generator": {"width": 8, "latent": 16, "noise": 2, "condition": 2, "heads": 2},
    "discriminator": {"width": 2},
    "pretrain": {"steps": 2, "batch": 6, "width": 8, "images": ""},
    "explainer": {"steps": 2, "batch": 6, "width": 16},
    "gan": {"steps": 2, "batch": 6},
    "counterfactual": {"steps": 2, "batch": 6},
}


def toy(name="paper", **changes):
    config = override(PRESETS[name].config, SIZES)
    text = {"encoder": "small"} if config.text.encoder == "bert" else {}
    return override(override(config, {"text": text, "warm": {"steps": min(config.warm.steps, 2)}}), changes)


def _dialogue(name, scene):
    picture, things, steps = BLANK, {}, []
    for colour, side in map(str.split, scene.split(",")):
        picture, left = picture.copy(), 0 if side == "left" else 64
        picture.paste(COLOURS[colour], (left, 32, left + 64, 96))
        things = things | {len(things): Thing(list(COLOURS).index(colour), (left + 32) / 128, 0.5)}
        steps.append(Step(f"add a {colour} block on the {side}" + " of it" * (len(things) - 1), picture, things))
    return Dialogue(name, steps)


def blocks(folder, splits=("train", "val")):
    jobs = {split: [partial(_dialogue, f"{split}_{n}", scene) for n, scene in enumerate(SCENES)] for split in splits}
    return prepare(Source(WORLD, BLANK, jobs), folder)


def parts(config, data):
    split = data.split("train")
    return Examples(split, config.canvas), Vocabulary.gather((turn.instruction for turn in split.turns), 1)


def untrained(config, data):
    """The examples, and a model whose text encoder is live."""
    examples, vocabulary = parts(config, data)
    seeded(0, "toy")
    encoder = reading.make_encoder(config.text, vocabulary)
    return examples, Model(config, reading.live(encoder, examples.contexts))


def shaken(model):
    """Several weights start at zero, and would hide what lies behind them."""
    with torch.no_grad():
        for name, weight in model.named_parameters():
            weight += 0.1 * torch.randn_like(weight) * ("embedding" not in name)  # padding's row never moves
    return model


def trained(config, data, folder, accumulate=1):
    """Every phase, and no export."""
    return recipe.train_networks(Run(folder, config, data, 0, None, "", accumulate), config, *parts(config, data))


@torch.no_grad()
def drawn(model, source, rows, z=None, jitter=None):
    """The 8-bit pictures for some turns of the train split, (B, H, W, 3)."""
    sizes, text = model.config.generator, Text(*model.text(**tensors(**model.feed(np.array(rows)))))
    z = torch.zeros(len(rows), sizes.noise) if z is None else z
    jitter = torch.zeros(len(rows), sizes.condition) if jitter is None else jitter
    return to_levels(model.generator(source, text, z, jitter).picture).permute(0, 2, 3, 1)
