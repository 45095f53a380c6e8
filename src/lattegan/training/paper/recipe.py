"""The phases of the paper's family, in order."""

import json
from pathlib import Path

from lattegan.errors import LatteganError
from lattegan.images import png_bytes
from lattegan.networks.paper.fusion import FUSIONS
from lattegan.paper_config import PaperConfig
from lattegan.text.words import Vocabulary
from lattegan.training.loop import seeded
from lattegan.training.paper import export, reading
from lattegan.training.paper.adversarial import Adversarial
from lattegan.training.paper.counterfactual import Counterfactual
from lattegan.training.paper.examples import Examples
from lattegan.training.paper.explaining import Explaining
from lattegan.training.paper.generating import Model
from lattegan.training.paper.pretraining import Pretraining
from lattegan.training.paper.warming import Warming, placement_hints
from lattegan.training.run import Run
from lattegan.world import World

FAMILY = "paper"


def check(config: PaperConfig, world: World) -> None:
    config.check()
    if config.generator.fusion not in FUSIONS:
        raise LatteganError(f"setting 'generator.fusion' must be one of {', '.join(FUSIONS)}")
    if (config.warm.hints or config.pretrain.labels) and not world.kinds:
        raise LatteganError(f"warm.hints and pretrain.labels need object labels, and {world.name} has none")
    if config.text.glove and not Path(config.text.glove).is_file():
        raise LatteganError(f"text.glove names {config.text.glove}, which is not a file")
    if config.text.encoder == "bert":
        reading.check_bert(config.text)


def train(run: Run, config: PaperConfig) -> None:
    examples = Examples(run.split, config.canvas)
    vocabulary = Vocabulary.gather((turn.instruction for turn in run.split.turns), least=1)
    model, encoder = train_networks(run, config, examples, vocabulary)
    if not run.ranks.main:
        return
    drawing = {"encoder": config.text.encoder, "tokens": config.text.tokens, "words": vocabulary.counts}
    drawing |= {key: getattr(config.generator, key) for key in ("noise", "condition", "truncation")}
    files = export.export_text(encoder) | export.export_generator(model.generator, config)
    files |= {"paper.json": json.dumps(drawing).encode(), "blank.png": png_bytes(examples.picture(0), effort=9)}
    run.finish(FAMILY, run.dataset.world, files, _supervision(config, run.dataset.world))


def train_networks(
    run: Run, config: PaperConfig, examples: Examples, vocabulary: Vocabulary
) -> tuple[Model, reading.Encoder]:
    pretrained, explained = config.text.encoder != "gru", config.explainer.weight > 0
    shares = {
        "pretrain": 8 * pretrained,
        "warm": 400 * bool(config.warm.steps),
        "explainer": 8 * explained,
        "gan": 80,
        "counterfactual": 2 * explained,
    }
    run.divide({name: share for name, share in shares.items() if share}, reserve=60)
    seeded(run.seed, "text")
    encoder = reading.make_encoder(config.text, vocabulary)
    text = reading.live(encoder, examples.contexts)
    if pretrained:
        held_out = Examples(run.dataset.split("val"), config.canvas) if "val" in run.dataset.splits else None
        run.train("pretrain", lambda: Pretraining(config, examples, held_out, encoder))
        text = reading.frozen(encoder, examples.contexts, config.text.width, run.folder / "features", run.ranks)
    seeded(run.seed, "generator")
    model = Model(config, text, placement_hints(examples, text) if config.warm.hints else None)
    if config.warm.steps:
        run.train("warm", lambda: Warming(examples, model))
    explaining = run.train("explainer", lambda: Explaining(config, examples, vocabulary)) if explained else None
    if explaining:
        explaining.freeze()
    run.train("gan", lambda: Adversarial(examples, model, explaining))
    if explaining:
        model.text = encoder.network  # swapped instructions have no stored features
        model.feed = reading.live(encoder, examples.contexts).feed
        run.train("counterfactual", lambda: Counterfactual(examples, model, explaining, encoder.tokenise))
    return model, encoder


def _supervision(config: PaperConfig, world: World) -> str:
    parts = {
        "frames and text": True,
        "each object's kind, for the auxiliary head": world.kinds and config.gan.auxiliary,
        "each added object's kind and position, in pretraining the text encoder": config.pretrain.labels,
        "a warm start by reconstruction": config.warm.steps,
        "each added object's position as a hint in z, in training only": config.warm.hints,
        "a reconstruction loss beside the adversarial ones": config.gan.reconstruction,
    }
    return "; ".join(part for part, used in parts.items() if used)
