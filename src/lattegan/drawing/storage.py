"""drawing.json: every turn of every branch, with its own picture."""

import json
from dataclasses import asdict
from typing import Any, NamedTuple

from lattegan.drawing.backend import Backend, Edit
from lattegan.drawing.turn import Turn
from lattegan.errors import LatteganError
from lattegan.files import parse_stamped, stamped
from lattegan.images import data_url, from_data_url

VERSION = 1


class Saved(NamedTuple):
    turns: list[Turn]
    current: int
    seed: int
    model: str
    model_hash: str


def encode(saved: Saved, backend: Backend | None) -> str:
    turns = [
        {
            "parent": turn.parent.number if turn.parent else None,
            "instruction": turn.instruction,
            "edits": [asdict(edit) for edit in turn.edits],
            "notes": turn.notes,
            "attention": [(word, round(weight, 3)) for word, weight in turn.attention],
            "redo": turn.children[-1].number if turn.children else None,
            "heat": data_url(turn.heat) if turn.heat else None,
            "image": data_url(turn.png),
            "state": {"hash": saved.model_hash, "value": backend.dump(turn.state)}
            if backend and turn.state
            else turn.stored,
        }
        for turn in saved.turns
    ]
    model = {"name": saved.model, "hash": saved.model_hash}
    return json.dumps(stamped("drawing", VERSION, model=model, seed=saved.seed, current=saved.current, turns=turns))


def decode(content: str | bytes, source: object) -> Saved:
    stored = parse_stamped(content, "drawing", VERSION, source)
    try:
        turns: list[Turn] = []
        for entry in stored["turns"]:
            turns.append(_decode_turn(entry, turns))
        for turn, entry in zip(turns, stored["turns"], strict=True):
            turn.children.sort(key=lambda child, redo=entry["redo"]: child.number == redo)  # type: ignore[misc]
        current, seed, model = int(stored["current"]), int(stored["seed"]), stored["model"]
        if not 0 <= current < len(turns) or seed < 0:
            raise ValueError("its current turn or its seed is out of range")
        return Saved(turns, current, seed, str(model["name"]), str(model["hash"]))
    except (LatteganError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise LatteganError(f"{source} is damaged ({error})") from error


def _decode_turn(entry: dict[str, Any], earlier: list[Turn]) -> Turn:
    parent = earlier[entry["parent"]] if earlier else None
    turn = Turn(len(earlier), parent, str(entry["instruction"]), from_data_url(entry["image"]))
    turn.stored = dict(entry["state"] or {})
    turn.edits, turn.notes = tuple(Edit(**edit) for edit in entry["edits"]), tuple(map(str, entry["notes"]))
    turn.heat = from_data_url(entry["heat"]).convert("L") if entry["heat"] else None
    turn.attention = tuple((str(word), float(weight)) for word, weight in entry["attention"])
    if parent:
        if parent.picture.size != turn.picture.size:
            raise ValueError("its pictures differ in size")
        parent.children.append(turn)
    return turn
