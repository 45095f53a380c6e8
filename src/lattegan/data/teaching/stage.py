"""The scene that a lesson edits, the ways to refer to its objects, and what a world must tell the teacher."""

import copy
import random
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any

import numpy as np

from lattegan.data.edits import Transition, expectation
from lattegan.data.teaching import phrases
from lattegan.plan import UNDATED, Remark
from lattegan.world import Thing, World


class Impossible(Exception):
    """The clause does not suit the scene; the teacher tries again."""


class Subject(ABC):
    """A world's words and geometry. Strings are patterns for `phrases.say`."""

    names: list[str]  # for each kind
    groups: list[tuple[str, set[int]]]  # vaguer names, with the kinds that each covers
    words: dict[str, str]  # for "above" and "below" another, "up" and "down", and the "top", "bottom" and "middle"
    impossible_states: str
    twins: float  # how readily a scene holds two of a kind
    markers: bool  # whether its instructions may carry speaker markers
    needs_anchors: int  # how many times as often as each edit, an addition is placed by a missing object
    middle_spread: float  # how far from the horizon "the middle" may be
    changes: int  # the weight of lessons that change an object
    horizon: float  # the row that parts top from bottom
    regional: float  # the share of places that are given by a part of the picture
    two_relations: float  # the share of relations that a second one follows

    def __init__(self, world: World) -> None:
        self.world, self.rng, self.arrays = world, random.Random(0), np.random.default_rng(0)

    def seed(self, seed: int) -> None:
        self.rng, self.arrays = random.Random(seed), np.random.default_rng(seed)

    @abstractmethod
    def outlines(self, thing: Thing, points: np.ndarray) -> np.ndarray:
        """(N, 3): the thing's half width, half height and nearness to the eye, if it stood at each point."""

    @abstractmethod
    def spots(self, kind: int) -> np.ndarray:
        """(N, 2): a fresh sample of where this kind tends to be."""

    @abstractmethod
    def discomfort(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(N,): zero where an object can stand among the `others`, and growing with the overlap or the overhang."""

    @abstractmethod
    def describe(self, thing: Thing, stage: "Stage", vague: bool) -> tuple[Thing, str]:
        """A noun phrase for a new object, with no article, and the object with any traits that the phrase gave it."""

    @abstractmethod
    def change(self, stage: "Stage") -> str:
        """A clause that changes an object's kind or traits."""

    @abstractmethod
    def foreign(self, stage: "Stage") -> str:
        """A noun phrase for something that this world lacks."""

    def level(self, points: np.ndarray) -> np.ndarray:
        """Points on the world's own axes, scaled like the picture's."""
        return points

    def traits(self, kind: int) -> tuple[int, ...]:
        return ()

    def pronouns(self, kind: int) -> tuple[str, str] | None:
        """A person's object and possessive pronouns."""
        return None

    def reworded(self, new: str, where: str) -> tuple[str, str]:
        """A long noun phrase and its place, with the end of the phrase moved after the place."""
        return new, where

    def retell(self, step: Transition) -> "tuple[Stage, str] | None":
        """A true addition in new words, for placements that are too fine to make up."""
        return None

    def riders(self, things: dict[int, Thing], identity: int, new: Thing) -> dict[int, Thing]:
        """What goes along when an object becomes `new`, such as its hat, and where each ends up."""
        return {}

    def hiding(self, thing: Thing, points: np.ndarray, others: Collection[Thing]) -> np.ndarray:
        """(N,): the largest share of the thing's box, or of another's, that would be covered if it stood there."""
        if not others:
            return np.zeros(len(points))
        centres = np.array([other[1:3] for other in others])
        theirs = np.concatenate([self.outlines(*pair) for pair in zip(others, centres[:, None], strict=True)])
        own = self.outlines(thing, points)[:, None]
        sides = np.minimum(
            own[..., :2] + theirs[:, :2] - np.abs(points[:, None] - centres), 2 * np.minimum(own, theirs)[..., :2]
        ).clip(0)
        behind = np.where(own[..., 2] < theirs[:, 2], own[..., 0] * own[..., 1], theirs[:, 0] * theirs[:, 1])
        return (sides[..., 0] * sides[..., 1] / (4 * behind)).max(1)

    def fresh(self, kind: int, stage: "Stage") -> Thing:
        points, thing = self.spots(kind)[:60], Thing(kind, 0, 0, self.traits(kind))
        cost = self.discomfort(points, stage.centres()) + 0.1 * self.hiding(thing, points, stage.things.values())
        x, y = points[cost.argmin()].round(4).tolist()
        return thing._replace(x=x, y=y)


class Stage:
    def __init__(self, subject: Subject, things: dict[int, Thing], ages: dict[int, int], rng: random.Random) -> None:
        self.subject, self.rng = subject, rng
        self.before, self.first_ages = things, ages
        self.things = dict(things)
        self.recency = {identity: -1e9 if age == UNDATED else -age for identity, age in ages.items()}
        self.edited: set[int] = set()
        self.mentioned: set[int] = set()
        self.remarks: set[int] = set()
        self.stated: dict[str, Any] = {"relations": [], "regions": {}, "moved": {}, "traits": {}}
        self.checkable, self.topic = True, ""
        self._ghost: int | None = None

    def copy(self) -> "Stage":
        other = copy.copy(self)
        for name in ("things", "recency", "edited", "mentioned", "remarks"):
            setattr(other, name, getattr(self, name).copy())
        other.stated = {key: value.copy() for key, value in self.stated.items()}
        return other

    def say(self, pattern: str, **slots: str) -> str:
        return phrases.say(pattern, self.rng, **slots)

    def some(self, name: str) -> str:
        article = self.say("$a|$a|$a|$a|$a|$a|$a||||one|{a new|some}", a="an" if name[0] in "aeiou" else "a")
        return f"{article} {name}".strip()

    def name(self, thing: Thing) -> str:
        return self.subject.world.kinds[thing.kind]

    def centres(self, besides: int | None = None) -> np.ndarray:
        return np.array([thing[1:3] for i, thing in self.things.items() if i != besides]).reshape(-1, 2)

    def absent_kind(self, among: Collection[int] = ()) -> int:
        present = {thing.kind for scene in (self.before, self.things) for thing in scene.values()}
        absent = [kind for kind in among or range(len(self.subject.names)) if kind not in present]
        if not absent:
            raise Impossible
        return self.rng.choice(absent)

    def put(self, identity: int | None, thing: Thing | None) -> int:
        """Add an object (no `identity`), alter one, or remove one (no `thing`)."""
        identity = max([999, *self.things, *self.before]) + 1 if identity is None else identity
        if thing and identity in self.things:
            for rider, moved in self.subject.riders(self.things, identity, thing).items():
                if rider not in self.edited:
                    self.things[rider] = moved
                    self.mentioned.add(rider)
        self.edited.add(identity)
        self.recency[identity] = len(self.edited)
        if thing:
            self.things[identity] = thing
        else:
            del self.things[identity]
        return identity

    def haunt(self) -> int:
        """Add an object that the next reference will name. Often it resembles one that is really there."""
        related = [kinds for _, kinds in self.subject.groups if any(t.kind in kinds for t in self.things.values())]
        kind = self.absent_kind(self.rng.choice(related) if related and self.rng.random() < 0.5 else ())
        self._ghost = self.put(None, self.subject.fresh(kind, self))
        self.edited.remove(self._ghost)
        self.recency[self._ghost] = -2e9
        return self._ghost

    def refer(
        self,
        unedited: bool = False,
        besides: Collection[int | None] = (),
        pronoun: bool = True,
        kinds: Collection[int] = (),
    ) -> tuple[int, str]:
        """Pick an object and name it. A name that fits several means the latest of them."""
        allowed = [
            identity
            for identity, thing in self.things.items()
            if identity not in besides
            and not (unedited and identity in self.edited | self.mentioned)
            and (not kinds or thing.kind in kinds)
        ]
        if not allowed:
            raise Impossible
        haunted = self._ghost in allowed and self._ghost not in self.mentioned and self.rng.random() < 0.8
        if pronoun and self.rng.random() < 0.27 and not self._after_a_loss():
            latest = self._latest(list(self.things))
            if latest in allowed and (not haunted or len(self.things) == 1):
                self.mentioned.add(latest)
                person = self.subject.pronouns(self.things[latest].kind)
                return latest, self.say(person[0] if person and self.rng.random() < 0.8 else phrases.LATEST)
        kind = self.things[self._ghost if haunted and self._ghost else self.rng.choice(allowed)].kind
        name, covered = self.subject.names[kind], {kind}
        if (groups := [group for group in self.subject.groups if kind in group[1]]) and self.rng.random() < 0.3:
            name, covered = self.rng.choice(groups)
        fitting = [identity for identity, thing in self.things.items() if thing.kind in covered]
        identity = self._latest(fitting)
        if identity is None or identity not in allowed or (haunted and len(fitting) > 1):
            raise Impossible
        if len(fitting) > 1:
            self.remarks.add(Remark.AMBIGUOUS)
        self.mentioned.add(identity)
        if pronoun and (person := self.subject.pronouns(kind)) and self.rng.random() < 0.15:
            return identity, self.say(person[0])
        return identity, self.say(f"{{the|the|the|the|the|that|}} {{{name}}}")

    def _after_a_loss(self) -> bool:
        """After a clause that removed something, or was refused, "it" would be unclear."""
        return bool(self.edited - self.things.keys() or self.remarks & {Remark.UNKNOWN, Remark.MISSING})

    def _latest(self, identities: list[int]) -> int | None:
        ranked = sorted(identities, key=lambda identity: -self.recency[identity])
        return None if len(ranked) > 1 and self.recency[ranked[0]] == self.recency[ranked[1]] else ranked[0]

    def _in_sight(self) -> bool:
        """Whether every object, before and after, has its centre on the canvas and half its box clear of any other."""
        return all(
            0 < thing.x < 1
            and 0 < thing.y < 1
            and self.subject.hiding(thing, np.array([thing[1:3]]), scene[:index])[0] < 0.5
            for scene in (list(self.before.values()), list(self.things.values()))
            for index, thing in enumerate(scene)
        )

    def expectation(self) -> dict[str, Any] | None:
        """What the words state, or None where a detector that finds one of each kind could not check it."""
        twins = any(len({thing.kind for thing in scene.values()}) < len(scene) for scene in (self.before, self.things))
        if twins or not self.checkable or Remark.CROWDED in self.remarks or not self._in_sight():
            return None
        found = expectation(self.before, self.things, self.subject.world)
        expect = {key: found.get(key) for key in ("added", "removed")} | self.stated
        return {key: value for key, value in expect.items() if value}
