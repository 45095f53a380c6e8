"""What each preset trains, phase by phase."""

import json
from collections.abc import Sequence
from pathlib import Path

from lattegan.config import CompactConfig, DetectorConfig
from lattegan.data.dialogue import TrueDialogue
from lattegan.data.discovery import discover
from lattegan.data.edits import transitions
from lattegan.data.lessons import Lesson
from lattegan.data.prepared import Dataset
from lattegan.errors import LatteganError
from lattegan.images import png_bytes
from lattegan.models import folder as model_folder
from lattegan.networks.painter import Depth, Geometry, Painter, StyleEncoder
from lattegan.paper_config import PaperConfig
from lattegan.presets import Config
from lattegan.text.words import Vocabulary
from lattegan.training import export, patches
from lattegan.training.detecting import Detecting
from lattegan.training.lexicon import common_words, word_meanings
from lattegan.training.ordering import Ordering, overlaps
from lattegan.training.painting import Painting, Sharpening
from lattegan.training.paper import recipe as paper
from lattegan.training.planning import Planning
from lattegan.training.run import Run
from lattegan.world import World

_ORDERED_FRAMES = 2500


def check(config: Config, data: Path) -> None:
    """Refuse what cannot be trained, before a run folder is made for it."""
    if isinstance(config, PaperConfig):
        paper.check(config, Dataset(data).world)


def train(
    config: Config,
    data: Path,
    folder: Path,
    *,
    seed: int = 0,
    minutes: float | None = None,
    command: str = "",
    accumulate: int = 1,
) -> Path:
    """Run every phase, carrying on from whatever `folder` holds, and return the model folder."""
    check(config, data)
    run = Run(folder, config, Dataset(data), seed, minutes, command, accumulate)
    if not (folder / "model" / model_folder.MANIFEST).exists():
        if isinstance(config, DetectorConfig):
            _detector(run, config)
        elif isinstance(config, PaperConfig):
            paper.train(run, config)
        else:
            _compact(run, config)
    return folder / "model"


def _detector(run: Run, config: DetectorConfig) -> None:
    world = run.dataset.world
    if not world.kinds:
        raise LatteganError(f"a detector learns from object labels, and {run.dataset.folder} has none")
    run.divide({"detector": 1}, reserve=8)
    phase = run.train("detector", lambda: Detecting(config.detector, world, run.split.frames, run.split.turns))
    run.finish(model_folder.DETECTOR, world, export.export_detector(phase.network), _labels_of(world))


def _labels_of(world: World) -> str:
    return ", ".join(["each object's kind", "position", *world.traits])


def _compact(run: Run, config: CompactConfig) -> None:
    split, world, dialogues = run.split, run.dataset.world, run.split.dialogues
    run.divide({"planner": 40, "painter": 32, "sharpen": 3, "depth": 1, "reader": 18}, reserve=40)
    if config.labels and world.kinds:
        lessons = split.lessons if config.planner.lessons else []
        supervision = f"frames and text, with {_labels_of(world)}" + (
            "; lessons in editing and wording" if lessons else ""
        )
    else:
        world, dialogues = discover(split, config.kinds)
        lessons, supervision = (
            [],
            "frames and text alone; objects are model-labelled from the differences between frames",
        )
    files = _planner(run, config, world, dialogues, lessons) | _painter(run, config, world, dialogues)
    turns = [turn for dialogue in dialogues for turn in dialogue.turns]
    reader = run.train("reader", lambda: Detecting(config.reader, world, split.frames, turns))
    files |= export.export_detector(reader.network) | {"blank.png": png_bytes(split.blank, effort=9)}
    run.finish("compact", world, files, supervision)


def _planner(
    run: Run, config: CompactConfig, world: World, dialogues: Sequence[TrueDialogue], extra: Sequence[Lesson]
) -> dict[str, bytes]:
    settings, lessons = config.planner, [*(step.lesson for step in transitions(dialogues)), *extra]
    least = 3 if len(lessons) > 3000 else 1
    vocabulary = Vocabulary.gather(
        (one.instruction for one in lessons), least, common_words() if settings.lexicon else ()
    )
    meanings = word_meanings(vocabulary, settings.lexicon, run.folder / "meanings.safetensors")
    phase = run.train("planner", lambda: Planning(settings, world, vocabulary, meanings, run.split.frames, lessons))
    words = json.dumps(phase.vocabulary.counts, separators=(",", ":")).encode()
    return export.export_planner(phase.network, world) | {"words.json": words}


def _painter(run: Run, config: CompactConfig, world: World, dialogues: Sequence[TrueDialogue]) -> dict[str, bytes]:
    geometry = Geometry(world)
    examples = patches.choose_examples(list(transitions(dialogues)), world, geometry, config.painter.examples)
    patches.measure(geometry, run.split, world, examples)
    cut = patches.cut_patches(geometry, run.split, world, examples)
    first = run.train(
        "painter",
        lambda: Painting(config.painter, world, Painter(world, geometry, config.painter.width), StyleEncoder(), cut),
    )
    run.train("sharpen", lambda: Sharpening(config.sharpen, world, first.painter, first.encoder, cut)).remember_styles()
    fullest = [dialogue.turns[-1] for dialogue in dialogues[:_ORDERED_FRAMES] if dialogue.turns]
    pairs = overlaps(first.painter, run.split, world, fullest)
    depth = run.train("depth", lambda: Ordering(config.depth, world, pairs)).network if pairs else Depth(world)
    return export.export_painter(first.painter, depth, world)
