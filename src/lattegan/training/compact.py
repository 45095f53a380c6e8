"""The phases of the compact model, in order."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from lattegan.config import CompactConfig
from lattegan.data.dialogue import TrueDialogue
from lattegan.data.discovery.labelling import discover
from lattegan.data.discovery.variations import vary
from lattegan.data.edits import transitions
from lattegan.data.lessons import Lesson
from lattegan.images import png_bytes
from lattegan.networks.painter import Depth, Geometry, Painter, StyleEncoder
from lattegan.text.words import Vocabulary
from lattegan.training import export, patches
from lattegan.training.detecting import Detecting
from lattegan.training.inheriting import PICTURE_FILES, Parent
from lattegan.training.labels import labels_of
from lattegan.training.lexicon import common_words, word_meanings
from lattegan.training.ordering import Ordering, overlaps
from lattegan.training.painting import Painting, Sharpening
from lattegan.training.planning import Planning
from lattegan.training.run import Run
from lattegan.world import World

FAMILY = "compact"
_ORDERED_FRAMES = 2500
_UNLABELLED, _UNLABELLED_A_MINUTE = 8000, 250  # dialogues that are labelled by a model, at most
_EXAMPLES_A_SECOND = 8  # of a short budget, since cutting them out takes time too
_SHARES = {"painter": 23, "sharpen": 2, "depth": 1, "reader": 12, "planner": 62}
_GENTLE = 0.1  # of the planner's rate, where the parent already knows the world


class Material(NamedTuple):
    world: World
    dialogues: Sequence[TrueDialogue]
    lessons: Sequence[Lesson]
    supervision: str
    known: bool = False  # the parent model already paints this world


def train(run: Run, config: CompactConfig, parent: Parent | None) -> None:
    material = _material(run, config, parent)
    # The planner goes last and takes all the time that is left, since it gains most from more.
    run.divide(_SHARES, reserve=35)
    if parent and material.known:
        files = {name: parent.folder.read(name) for name in PICTURE_FILES}
    else:
        files = _painter(run, config, material, parent) | _reader(run, config, material, parent)
        files["blank.png"] = png_bytes(run.split.blank, effort=9)
    files |= _planner(run, config, material, parent)
    world, supervision = material.world, material.supervision
    if parent:
        supervision += f"; fine-tuned from {parent.folder.name}, which had {parent.folder.training['supervision']}"
        licence = f"That of its data, and that of {parent.folder.name}: {parent.world.licence or 'not stated'}"
        world = replace(world, licence=world.licence if world.licence == parent.world.licence else licence)
    run.finish(FAMILY, world, files, supervision)


def _material(run: Run, config: CompactConfig, parent: Parent | None) -> Material:
    split, world = run.split, run.dataset.world
    lessons = split.lessons if config.labels and config.planner.lessons else []
    supervision = f"frames and text, with {labels_of(world)}" + "; lessons in editing and wording" * bool(lessons)
    if config.labels and parent and (world.kinds, world.traits) == (parent.world.kinds, parent.world.traits):
        return Material(parent.world, split.dialogues, lessons, supervision, known=True)
    most = max(_UNLABELLED_A_MINUTE * 3, int(min(_UNLABELLED, _UNLABELLED_A_MINUTE * run.budget / 60)))
    some = list(islice((dialogue for dialogue in split.stream() if dialogue.turns), most))
    if config.labels and parent and (read := parent.label(split, some)):
        own = replace(parent.world, name=world.name, description=world.description, examples=world.examples)
        return Material(own, read, [], f"frames and text; objects are model-labelled by {parent.folder.name}", True)
    if config.labels and world.kinds:
        return Material(world, split.dialogues, lessons, supervision)
    found = discover(split, some, config.kinds)
    print(f"found in {len(some)} dialogues: {', '.join(found.world.kinds)}", file=sys.stderr)
    supervision = f"frames and text of {len(some)} dialogues alone; objects are model-labelled from frame differences"
    return Material(
        found.world, found.dialogues, list(vary(found, run.seed)) * bool(config.planner.lessons), supervision
    )


def _planner(run: Run, config: CompactConfig, material: Material, parent: Parent | None) -> dict[str, bytes]:
    settings, world = config.planner, material.world
    lessons = [*(step.lesson for step in transitions(material.dialogues)), *material.lessons]
    least = 3 if len(lessons) > 3000 else 1
    texts = (one.instruction for one in lessons)
    vocabulary = Vocabulary.gather(texts, least, common_words() if settings.lexicon else ())
    vocabulary = parent.vocabulary(vocabulary) if parent else vocabulary
    meanings = word_meanings(vocabulary, settings.lexicon, run.folder / "meanings.safetensors")
    meanings = parent.meanings(vocabulary, meanings) if parent else meanings

    def build() -> Planning:
        phase = Planning(settings, world, vocabulary, meanings, run.split.frames, lessons)
        if parent:
            parent.pass_planner(phase.network, world, vocabulary)
            phase.restraint = _GENTLE if material.known else 1.0
        return phase

    planner = run.train("planner", build).network
    words = json.dumps(vocabulary.counts, separators=(",", ":")).encode()
    return export.export_planner(planner, world) | {"words.json": words}


def _painter(run: Run, config: CompactConfig, material: Material, parent: Parent | None) -> dict[str, bytes]:
    world, geometry = material.world, Geometry(material.world)
    most = int(min(config.painter.examples, max(1000, _EXAMPLES_A_SECOND * run.budget)))
    examples = patches.choose_examples(list(transitions(material.dialogues)), world, geometry, most)
    patches.measure(geometry, run.split, world, examples)
    cut = patches.cut_patches(geometry, run.split, world, examples)

    def build() -> Painting:
        painter = Painter(world, geometry, config.painter.width)
        if parent:
            parent.pass_painter(painter)
        return Painting(config.painter, world, painter, StyleEncoder(), cut)

    first = run.train("painter", build)
    run.train("sharpen", lambda: Sharpening(config.sharpen, world, first.painter, first.encoder, cut)).remember_styles()
    fullest = [dialogue.turns[-1] for dialogue in material.dialogues[:_ORDERED_FRAMES] if dialogue.turns]
    pairs = overlaps(first.painter, run.split, world, fullest)
    depth = run.train("depth", lambda: Ordering(config.depth, world, pairs)).network if pairs else Depth(world)
    return export.export_painter(first.painter, depth, world)


def _reader(run: Run, config: CompactConfig, material: Material, parent: Parent | None) -> dict[str, bytes]:
    def build() -> Detecting:
        phase = Detecting(config.reader, material.world, run.split.frames, material.dialogues)
        if parent:
            parent.pass_reader(phase.network)
        return phase

    return export.export_detector(run.train("reader", build).network)
