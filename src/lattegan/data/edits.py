"""What each turn did, from the objects before and after it."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lattegan.data.prepared import TrueDialogue, TrueTurn
from lattegan.world import Thing

_NUDGE = 0.02  # a shorter move is a slip of the hand, and no instruction's doing


class Transition(NamedTuple):
    turn: TrueTurn
    before: dict[int, Thing]
    ages: dict[int, int]  # turns since each object of `before` was last edited, from 1

    @property
    def added(self) -> list[int]:
        return [identity for identity in self.turn.things if identity not in self.before]

    @property
    def removed(self) -> list[int]:
        return [identity for identity in self.before if identity not in self.turn.things]

    @property
    def changed(self) -> list[int]:
        pairs = ((identity, old, self.turn.things.get(identity, old)) for identity, old in self.before.items())
        return [i for i, old, new in pairs if old.traits != new.traits or math.dist(old[1:3], new[1:3]) > _NUDGE]

    @property
    def only_adds_one(self) -> bool:
        return len(self.added) == 1 and self.before.items() <= self.turn.things.items()


def transitions(dialogues: Iterable[TrueDialogue]) -> Iterator[Transition]:
    for dialogue in dialogues:
        before: dict[int, Thing] = {}
        ages: dict[int, int] = {}
        for turn in dialogue.turns:
            yield (step := Transition(turn, before, ages))
            fresh = {*step.added, *step.changed}
            before, ages = turn.things, {i: 1 if i in fresh else ages[i] + 1 for i in turn.things}
