"""CoDraw as a source: reading the raw dialogues, and merging their rounds into the benchmark's turns."""

import json
import re
import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from lattegan.data.clipart import WORLD, Outlines, Piece, Renderer, parse_scene
from lattegan.data.dialogue import Dialogue, Source, Step, TrueDialogue
from lattegan.data.edits import expectation, transitions
from lattegan.data.lessons import Lesson
from lattegan.data.teaching.park import ParkTeacher
from lattegan.data.teaching.teacher import make_lessons
from lattegan.errors import LatteganError
from lattegan.text.spelling import Speller, english_words
from lattegan.text.words import MARKERS, split_words
from lattegan.world import Thing

_NAME = re.compile(r"(train|val|test)_\w+")
_PLEASANTRIES = frozenset({"hi", "done", "ok", "alright", "okay", "thanks", "bye", "hello"})
_COMMON = 50  # a word this frequent is meant, even if no dictionary has it


class RawTurn(NamedTuple):
    words: list[str]
    pieces: list[Piece]
    corrections: list["Correction"]  # the rounds after it that altered the picture and added nothing


class Correction(NamedTuple):
    words: list[str]
    before: list[Piece]
    after: list[Piece]


def _json_files(path: Path) -> Iterator[tuple[str, bytes]]:
    """Archives are read in memory and never unpacked, so a member's name cannot reach the disk."""
    if path.is_dir():
        yield from ((file.as_posix(), file.read_bytes()) for file in sorted(path.rglob("*.json")))
    elif path.suffix.lower() == ".json":
        yield path.as_posix(), path.read_bytes()
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            yield from ((name, zipped.read(name)) for name in zipped.namelist() if name.endswith(".json"))
    else:
        with tarfile.open(path) as archive:
            for member in archive:
                if member.isfile() and member.name.endswith(".json") and (file := archive.extractfile(member)):
                    yield member.name, file.read()


def read_turns(path: Path) -> dict[str, list[RawTurn]]:
    """Every dialogue in the official JSON file, a folder or an archive, by name."""
    if not path.exists():
        raise LatteganError(f"{path} does not exist")
    dialogues = {}
    where = str(path)
    try:
        for where, content in _json_files(path):
            stem = PurePosixPath(where).stem
            if stem.startswith("."):  # macOS puts "._name.json" companions in archives
                continue
            stored = json.loads(content)
            found = {stem: stored} if "dialog" in stored else stored.get("data", {})
            for name, dialogue in found.items():
                where = name
                if not _NAME.fullmatch(name):
                    raise ValueError("its name must start with train_, val_ or test_")
                dialogues[name] = rounds_to_turns(dialogue["dialog"])
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise LatteganError(f"{path} is not a JSON file, a folder or a whole archive") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise LatteganError(f"{where} is not a CoDraw dialogue: {cause}") from error
    if not dialogues:
        raise LatteganError(f"{path} holds no CoDraw dialogues")
    return dict(sorted(dialogues.items()))


def rounds_to_turns(rounds: list[dict[str, Any]]) -> list[RawTurn]:
    """A round closes a turn only if the number of placed pieces rose; otherwise its text joins the next turn."""
    turns: list[RawTurn] = []
    pending: list[str] = []
    before: list[Piece] = []
    for round_ in rounds:
        said = []
        for marker, message in zip(MARKERS, (round_["msg_t"], round_["msg_d"]), strict=True):
            words = split_words(message)
            if message.strip() and not (len(words) == 1 and words[0] in _PLEASANTRIES):
                said += [marker, *(word for word in words if word not in _PLEASANTRIES)]
        pending += said
        pieces = parse_scene(round_["abs_d"])
        if len(pieces) > len(before) and pending:
            turns.append(RawTurn(pending, pieces, []))
            pending = []
        elif turns and said and pieces and pieces != before:
            turns[-1].corrections.append(Correction(said, before, pieces))
        before = pieces
    return turns


def _identified(pieces: list[Piece]) -> dict[int, Thing]:
    """A kind names its object from frame to frame; the rare second copy gets a number of its own."""
    things: dict[int, Thing] = {}
    for thing in (piece.thing for piece in pieces):
        identity = thing.kind
        while identity in things:
            identity += len(WORLD.kinds)
        things[identity] = thing
    return things


def _dialogue(name: str, turns: list[RawTurn], renderer: Renderer, correct: Callable[[str], str]) -> Dialogue:
    steps = [Step(" ".join(map(correct, t.words)), renderer.render(t.pieces), _identified(t.pieces)) for t in turns]
    return Dialogue(name, steps)


def _lessons(
    raw: dict[str, list[RawTurn]],
    correct: Callable[[str], str],
    outlines: Outlines,
    split: str,
    dialogues: list[TrueDialogue],
) -> Iterator[Lesson]:
    """The real corrections, which the benchmark's turns drop, and then made-up lessons."""
    for dialogue in dialogues:
        for step, turn in zip(transitions([dialogue]), raw[dialogue.name], strict=True):
            for words, old, new in turn.corrections:
                before, after = _identified(old), _identified(new)
                ages = {identity: step.ages_after.get(identity, 1) for identity in before}
                lesson = Lesson("correction", " ".join(map(correct, words)), step.turn.after, before, ages, after)
                if expect := expectation(before, after, WORLD):
                    yield lesson._replace(expect=expect)
    yield from make_lessons(ParkTeacher(WORLD, transitions(dialogues), outlines), 0, split, dialogues)


def codraw_source(dialogues: Path, clipart: Path) -> Source:
    renderer = Renderer(clipart)
    raw = read_turns(dialogues)
    # Only training text teaches the speller, so nothing of a held-out split reaches a model.
    counts = Counter(word for name in raw if name.startswith("train") for turn in raw[name] for word in turn.words)
    trusted = {word: count for word, count in counts.items() if count >= _COMMON or word in english_words()}
    correct = cache(Speller(trusted).correct)
    splits: dict[str, Any] = {"train": [], "val": [], "test": []}
    for name, turns in raw.items():
        splits[name.partition("_")[0]].append(partial(_dialogue, name, turns, renderer, correct))
    return Source(WORLD, renderer.blank, splits, partial(_lessons, raw, correct, Outlines(renderer)))
