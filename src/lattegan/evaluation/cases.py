"""Single instructions with an expected outcome, judged by a detector: edits, wording and refusals."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lattegan.data.prepared import Split
from lattegan.drawing.backend import State
from lattegan.drawing.compact import CompactBackend
from lattegan.drawing.drawer import Drawer
from lattegan.errors import InstructionError, LatteganError
from lattegan.files import read_text
from lattegan.images import squeeze
from lattegan.models.detector import SavedDetector
from lattegan.plan import UNDATED
from lattegan.world import Thing, World

_WAYS = {
    "left": (0, -1),
    "right": (0, 1),
    "above": (1, -1),
    "below": (1, 1),
    "up": (1, -1),
    "down": (1, 1),
    "top": (1, -1),
    "bottom": (1, 1),
}
_MOVED = 0.01  # of the canvas; the detector's own error is below this


class Case(NamedTuple):
    topic: str
    state: State | None  # None if its set-up was refused
    instruction: str
    expect: dict[str, Any]


def _lies(way: str, thing: Thing, of: tuple[float, ...], by: float = 0.0) -> bool:
    if way == "middle":
        return abs(thing.x - 0.5) < 1 / 6
    axis, sign = _WAYS[way]
    return sign * (thing[1:3][axis] - of[axis]) > by


def fault(expect: dict[str, Any], before: dict[str, Thing], after: dict[str, Thing], world: World) -> str | None:
    """The first way in which the objects seen `after` miss what was expected, or None."""
    wanted = (before.keys() | expect.get("added", ())) - set(expect.get("removed", ()))
    if wanted != after.keys():
        return f"missing {sorted(wanted - after.keys())}, extra {sorted(after.keys() - wanted)}"
    try:
        for name, way, other in expect.get("relations", ()):
            if not _lies(way, after[name], after[other][1:3]):
                return f"{name} is not {way} of {other}"
        for name, ways in expect.get("regions", {}).items():
            if not all(_lies(way, after[name], (0.5, 0.5)) for way in ways):
                return f"{name} is not at the {' '.join(ways)}"
        for name, ways in expect.get("moved", {}).items():
            if not all(_lies(way, after[name], before[name][1:3], _MOVED) for way in ways):
                return f"{name} did not move {' and '.join(ways)}"
        for name, traits in expect.get("traits", {}).items():
            if not traits.items() <= world.named_traits(after[name]).items():
                return f"{name} is not {traits}"
    except KeyError as unseen:
        return f"{unseen} was not seen"
    return None


def judge(drawer: Drawer, detector: SavedDetector, case: Case) -> str | None:
    """What went wrong, or None."""
    if case.state is None:
        return "its set-up was refused"
    try:
        _, (outcome,) = drawer.follow(case.state, case.instruction, (0,), 1)
    except InstructionError as error:
        return None if case.expect.get("refused") else f"refused: {error}"[:70]
    if case.expect.get("refused"):
        return "it was not refused"
    seen = detector(np.stack([squeeze(state.picture) for state in (case.state, outcome.state)]))
    before, after = ({detector.world.kinds[thing.kind]: thing for thing in sighting.things()} for sighting in seen)
    return fault(case.expect, before, after, detector.world)


def written_cases(drawer: Drawer, path: Path) -> Iterator[Case]:
    """A JSON Lines file of "setup" instructions, an "instruction" and what to "expect"."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            stored = json.loads(line)
            setup, instruction, expect = (
                list(stored.get("setup", ())),
                str(stored["instruction"]),
                dict(stored["expect"]),
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise LatteganError(
                f"{path}, line {number}: not a case with an instruction and expect ({error!r})"
            ) from error
        drawing = drawer.start(number)
        try:
            drawing.tell_all(setup)
            yield Case(path.stem, drawing.current.state, instruction, expect)
        except InstructionError:
            yield Case(path.stem, None, instruction, expect)


def lesson_cases(drawer: Drawer, split: Split) -> Iterator[Case]:
    """A split's lessons on scenes that the model paints; or, where they have no history, on the true frame."""
    if not isinstance(drawer.backend, CompactBackend) or drawer.world.kinds != split.world.kinds:
        raise LatteganError("edits are scored only for a compact model that was trained on this world's labels")
    scenes = {turn.after: turn.things for turn in split.turns}
    for lesson in (lesson for lesson in split.lessons if lesson.expect):
        assert lesson.expect
        if UNDATED not in lesson.ages.values():
            state = drawer.backend.arrange(
                [(thing, lesson.ages[identity]) for identity, thing in lesson.before.items()]
            )
            yield Case(lesson.topic, state, lesson.instruction, lesson.expect)
        elif set(lesson.ages.values()) == {UNDATED} and scenes.get(lesson.frame) == lesson.before:
            yield Case("uploaded", drawer.backend.start(split.picture(lesson.frame)), lesson.instruction, lesson.expect)


def score_cases(drawer: Drawer, detector: SavedDetector, cases: Iterable[Case]) -> dict[str, Any]:
    verdicts, faults = defaultdict(list), []
    for case in cases:
        wrong = judge(drawer, detector, case)
        verdicts[case.topic].append(wrong is None)
        if wrong:
            faults.append({"topic": case.topic, "instruction": case.instruction, "fault": wrong})
    topics = {
        topic: {"cases": len(right), "right": round(100 * float(np.mean(right)), 1)}
        for topic, right in sorted(verdicts.items())
    }
    return {"topics": topics, "faults": faults}
