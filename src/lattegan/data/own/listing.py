"""Reading the list of dialogues, from JSON Lines or CSV. Nothing here opens a picture."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, StringConstraints, ValidationError, model_validator

from lattegan.errors import LatteganError
from lattegan.files import read_text
from lattegan.limits import MAX_CHARACTERS, MAX_TURNS, MAX_WORDS
from lattegan.text.words import split_words

_COLUMNS = ("dialogue", "turn", "instruction", "image")
_SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "dev": "val"}
_SPLITS["test"] = "test"
_TITLE_LINES = 20

Problems = list[tuple[int, str]]  # a line of the listing, and what is wrong there


def _worded(text: str) -> str:
    if not 0 < len(split_words(text)) <= MAX_WORDS:
        raise ValueError(f"it must have 1 to {MAX_WORDS} words")
    return text


def _split_named(name: str) -> str:
    if name.lower() not in _SPLITS:
        raise ValueError(f"'{name}' is not train, val or test")
    return _SPLITS[name.lower()]


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CHARACTERS)]


class _Entry(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("it must be a JSON object")
        return {key.strip().lower(): value for key, value in given.items() if value not in ("", None)}


class ListedObject(_Entry):
    name: Annotated[Text, AfterValidator(lambda name: " ".join(name.lower().split()))]
    x: FiniteFloat
    y: FiniteFloat


class ListedTurn(_Entry):
    instruction: Annotated[Text, AfterValidator(_worded)]
    image: Text
    mask: Text | None = None
    objects: list[ListedObject] | None = None


class ListedDialogue(_Entry):
    start: Text | None = None
    split: Annotated[Text, AfterValidator(_split_named)] | None = None
    turns: list[ListedTurn] = Field(min_length=1, max_length=MAX_TURNS)


class Entry(NamedTuple):
    """One dialogue, kept as text, since parsed it would take ten times the memory."""

    text: str
    line: int
    turn_lines: tuple[int, ...] = ()  # where each turn has a line of its own

    def line_of(self, turn: int) -> int:
        return self.turn_lines[turn] if self.turn_lines else self.line

    def parse(self) -> ListedDialogue:
        return ListedDialogue.model_validate_json(self.text)

    def explain(self, error: ValidationError) -> Problems:
        problems = []
        for fault in error.errors():
            place, line = list(fault["loc"]), self.line
            if place[:1] == ["turns"] and place[1:]:
                line, place[:2] = self.line_of(int(place[1])), [f"turn {int(place[1]) + 1}"]
            cause = "it is missing or empty" if fault["type"] == "missing" else fault["msg"]
            cause = cause.removeprefix("Value error, ").replace(" at line 1 column", " at column")
            problems.append((line, ": ".join([", ".join(map(str, place))] * bool(place) + [cause])))
        return problems


def find_listing(path: Path) -> Path | None:
    """`path` itself, or the listing in that folder: the one named dialogues, or else the only one."""
    files = [file for file in (path.iterdir() if path.is_dir() else [path]) if not file.name.startswith(".")]
    found = sorted(file for file in files if file.suffix.lower() in (".jsonl", ".csv", ".tsv") and file.is_file())
    found = [file for file in found if file.stem.lower() == "dialogues"] or found
    if len(found) > 1:
        raise LatteganError(f"{path} holds both {found[0].name} and {found[1].name}: give the path of one")
    return found[0] if found else None


def read_listing(file: Path) -> tuple[list[Entry], Problems]:
    problems: Problems = []
    text = read_text(file)
    if file.suffix.lower() == ".jsonl":
        return [Entry(line, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()], problems
    try:
        return list(_grouped(_rows(text, file, problems), problems)), problems
    except csv.Error as error:
        raise LatteganError(f"{file} is not CSV: {error}") from error


def _rows(text: str, file: Path, problems: Problems) -> Iterator[tuple[int, dict[str, str]]]:
    """The header is the first line that names every column, under any usual separator. Titles may precede it."""
    stream = io.StringIO(text)
    for above in range(1, _TITLE_LINES + 1):
        line = stream.readline()
        for separator in ",;\t|":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            header = [cell.strip().lower() for cell in cells]
            if not set(_COLUMNS) <= set(header):
                continue
            if twice := [name for name in header if name and header.count(name) > 1]:
                raise LatteganError(f"{file}, line {above}: two columns are named {twice[0]}")
            reader, number = csv.reader(stream, delimiter=separator, skipinitialspace=True), above + 1
            for cells in reader:
                cells = [cell.strip() for cell in cells]
                if any(cells[len(header) :]):
                    problems.append((number, f"it has more cells than the header; quote text that holds '{separator}'"))
                elif any(cells) and [cell.lower() for cell in cells] != header:
                    yield number, dict(zip(header, cells, strict=False))
                number = above + reader.line_num + 1
            return
    raise LatteganError(f"{file} has no header with the columns {', '.join(_COLUMNS)}")


def _grouped(rows: Iterator[tuple[int, dict[str, str]]], problems: Problems) -> Iterator[Entry]:
    dialogues: dict[str, dict[int, tuple[int, str]]] = defaultdict(dict)
    for line, row in rows:
        name, turn = row.get("dialogue", ""), row.get("turn", "").removesuffix(".0")
        if not name or not turn.isdecimal() or len(turn) > 9:
            problems.append((line, f"it needs a dialogue and a whole turn number, and has '{name}' and '{turn}'"))
        elif int(turn) in dialogues[name]:
            problems.append((line, f"turn {turn} of dialogue {name} is also on line {dialogues[name][int(turn)][0]}"))
        else:
            dialogues[name][int(turn)] = line, json.dumps(row)
    for name, numbered in dialogues.items():
        numbers = sorted(numbered)
        lines, turns = [numbered[n][0] for n in numbers], [json.loads(numbered[n][1]) for n in numbers]
        if numbers[-1] - min(numbers[0], 1) >= len(numbers):
            problems.append((lines[0], f"dialogue {name} skips a turn: it has {', '.join(map(str, numbers[:20]))}"))
        if len({turn["split"].lower() for turn in turns if turn.get("split")}) > 1:
            problems.append((lines[0], f"dialogue {name} is in more than one split"))
        dialogue = {key: next((turn[key] for turn in turns if turn.get(key)), "") for key in ("start", "split")}
        opening = numbers[0] == 0 and not turns[0].get("instruction")  # such a row holds the starting picture
        dialogue["start"] = turns[0].get("image") if opening else dialogue["start"]
        listed = [{key: turn.get(key) for key in ("instruction", "image", "mask")} for turn in turns[opening:]]
        yield Entry(json.dumps(dialogue | {"turns": listed}), lines[0], tuple(lines[opening:]))
