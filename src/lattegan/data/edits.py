"""What each turn did, from the objects before and after it."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from lattegan.data.dialogue import TrueDialogue, TrueTurn
from lattegan.data.lessons import Lesson
from lattegan.plan import UNDATED, Fate
from lattegan.world import Thing, World

_NUDGE = 0.02  # a shorter move is a slip of the hand, and no instruction's doing


class Transition(NamedTuple):
    turn: TrueTurn
    before: dict[int, Thing]
    ages: dict[int, int]  # turns since each object of `before` was last edited, from 1

    @property
    def added(self) -> list[int]:
        return [identity for identity in self.turn.things if identity not in self.before]

    @property
    def ages_after(self) -> dict[int, int]:
        after = self.turn.things
        kept = {i: age for i, age in self.ages.items() if not fate(self.before[i], after.get(i))}
        return {i: 1 if i not in kept else UNDATED if kept[i] == UNDATED else kept[i] + 1 for i in after}

    @property
    def lesson(self) -> Lesson:
        return Lesson("turn", self.turn.instruction, self.turn.before, self.before, self.ages, self.turn.things)

    @property
    def only_adds_one(self) -> bool:
        return len(self.added) == 1 and self.before.items() <= self.turn.things.items()


def transitions(dialogues: Iterable[TrueDialogue]) -> Iterator[Transition]:
    for dialogue in dialogues:
        before, ages = dialogue.start, dict.fromkeys(dialogue.start, UNDATED)
        for turn in dialogue.turns:
            yield (step := Transition(turn, before, ages))
            before, ages = turn.things, step.ages_after


def fate(old: Thing, new: Thing | None) -> Fate:
    if new is None:
        return Fate.REMOVE
    moved, changed = math.dist(old[1:3], new[1:3]) > _NUDGE, (old.kind, old.traits) != (new.kind, new.traits)
    return Fate(moved * Fate.MOVE | changed * Fate.CHANGE)


def expectation(before: dict[int, Thing], after: dict[int, Thing], world: World) -> dict[str, Any]:
    """The plain differences between two scenes, in the terms that `evaluation.cases` checks."""
    old, new = ({world.kinds[thing.kind]: thing for thing in scene.values()} for scene in (before, after))
    expect: dict[str, Any] = {
        "added": sorted(new.keys() - old),
        "removed": sorted(old.keys() - new),
        "moved": {},
        "traits": {},
    }
    for name in sorted(old.keys() & new):
        right, down = new[name].x - old[name].x, new[name].y - old[name].y
        if max(abs(right), abs(down)) > 2 * _NUDGE:
            expect["moved"][name] = [
                ("left", "right")[right > 0] if abs(right) > abs(down) else ("up", "down")[down > 0]
            ]
        pairs = zip(world.traits.items(), old[name].traits, new[name].traits, strict=True)
        if traits := {trait: values[now] for (trait, values), was, now in pairs if was != now}:
            expect["traits"][name] = traits
    return {key: value for key, value in expect.items() if value}
