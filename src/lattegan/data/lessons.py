"""Lessons: single turns beyond the benchmark's, such as edits and impossible requests, with no new picture."""

from typing import Any, NamedTuple

from lattegan.world import Thing


class Lesson(NamedTuple):
    topic: str  # such as "remove", "impossible" or "correction"
    instruction: str
    frame: int  # a frame of the split that shows `before`, or nearly
    before: dict[int, Thing]
    ages: dict[int, int]
    after: dict[int, Thing]
    remarks: tuple[int, ...] = ()  # of plan.Remark
    expect: dict[str, Any] | None = None  # what a right picture shows; see docs/evaluation.md


def things_to_json(things: dict[int, Thing]) -> list[list[Any]]:
    return [[identity, *thing] for identity, thing in things.items()]


def things_from_json(stored: list[list[Any]]) -> dict[int, Thing]:
    return {identity: Thing(kind, x, y, tuple(traits)) for identity, kind, x, y, traits in stored}


def lesson_to_json(lesson: Lesson) -> dict[str, Any]:
    scenes = {"before": things_to_json(lesson.before), "after": things_to_json(lesson.after)}
    return lesson._asdict() | scenes | {"ages": [lesson.ages[identity] for identity in lesson.before]}


def lesson_from_json(stored: dict[str, Any]) -> Lesson:
    before = things_from_json(stored["before"])
    ages = dict(zip(before, stored["ages"], strict=True))
    return Lesson(**stored)._replace(before=before, after=things_from_json(stored["after"]), ages=ages)
