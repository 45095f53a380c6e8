"""Checking every dialogue of a listing in one pass, and then serving them as a source."""

import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pydantic import ValidationError

from lattegan.data.dialogue import Dialogue, Source, Step
from lattegan.data.identities import identified
from lattegan.data.own.listing import Entry, ListedDialogue, Problems, read_listing
from lattegan.data.own.pictures import LOSSY_NOISE, SURELY_DRAWN, Album, common_background, fitted, lossy
from lattegan.errors import LatteganError
from lattegan.images import changed_pixels
from lattegan.world import Thing, World

LONGEST_SIDE, MOST_KINDS = 512, 500
_SAMPLED, _HELD_OUT = 41, 10  # dialogues that give the blank canvas; one in so many is held out
_SHARES = 2.0  # no larger x or y in the whole listing: they are shares of the picture, not pixels


@dataclass
class Survey:
    """What the checks found, in one dialogue or in all."""

    problems: Problems = field(default_factory=list)
    sizes: Counter[tuple[int, int]] = field(default_factory=Counter)
    names: Counter[str] = field(default_factory=Counter)
    splits: list[str | None] = field(default_factory=list)
    unlabelled: list[int] = field(default_factory=list)  # lines
    furthest: float = 0.0  # of any x or y
    lossy: bool = False
    repeats: bool = False  # some turn lists an object that it left alone, so the lists are of whole pictures

    def include(self, other: "Survey") -> None:
        self.problems += other.problems
        self.sizes.update(other.sizes)
        self.names.update(other.names)
        self.splits += other.splits
        self.unlabelled += other.unlabelled
        self.furthest, self.lossy = max(self.furthest, other.furthest), self.lossy or other.lossy
        self.repeats |= other.repeats


def _survey(album: Album, entry: Entry) -> Survey:
    try:
        listed = entry.parse()
    except ValidationError as error:
        return Survey(entry.explain(error))
    found = Survey(splits=[listed.split])

    def opened(name: str, line: int, where: str, backdrop: Image.Image | None = None) -> Image.Image | None:
        try:
            picture = album.open(name, backdrop)
        except LatteganError as error:
            found.problems.append((line, f"{where}: {error}"))
            return None
        found.sizes[picture.size] += 1
        found.lossy |= lossy(name)
        return picture

    before = start = opened(listed.start, entry.line, "start") if listed.start else None
    for index, turn in enumerate(listed.turns):
        line, where = entry.line_of(index), f"turn {index + 1}"
        after = opened(turn.image, line, where, start)
        if turn.mask and opened(turn.mask, line, where) and before and after:
            drawn = changed_pixels(fitted(before, after.size), after, SURELY_DRAWN)
            if (drawn & ~np.asarray(album.mask(turn.mask, after.size))).sum() > 0.25 * drawn.sum():
                found.problems.append((line, f"{where}: {turn.mask} must be white wherever {turn.image} changes"))
        found.names.update(one.name for one in turn.objects or ())
        found.furthest = max([found.furthest, *(max(one.x, one.y) for one in turn.objects or ())])
        before = after
    found.repeats = any(one in (b.objects or ()) for a, b in pairwise(listed.turns) for one in a.objects or ())
    found.unlabelled = [entry.line] * any(turn.objects is None for turn in listed.turns)
    return found


class OwnData:
    """Raises LatteganError, with a line for each problem, unless every dialogue can be used."""

    def __init__(self, listing: Path) -> None:
        self._listing, self._album = listing, Album(listing.parent)
        self._entries, problems = read_listing(listing)
        self._found = found = Survey(problems)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for first in range(0, len(self._entries), 256):
                for one in pool.map(partial(_survey, self._album), self._entries[first : first + 256]):
                    found.include(one)
        if found.problems:
            lines = [f"{listing}, line {line}: {what}" for line, what in sorted(found.problems, key=lambda p: p[0])]
            raise LatteganError("\n".join([f"{len(lines)} problems in the data:"] * (len(lines) > 1) + lines))
        if not self._entries:
            raise LatteganError(f"{listing} lists no dialogues")
        if len(found.names) > MOST_KINDS:
            raise LatteganError(f"{listing} names {len(found.names)} kinds of object; the most is {MOST_KINDS}")
        ((usual, _),) = found.sizes.most_common(1)
        width, height = (max(2, round(side * min(1, LONGEST_SIDE / max(usual)))) for side in usual)
        self._size = width, height
        self._kinds = {} if found.unlabelled else {name: kind for kind, name in enumerate(sorted(found.names))}
        self.notices = []
        if odd := sum(n for (w, h), n in found.sizes.items() if abs(w / h * usual[1] / usual[0] - 1) > 0.02):
            self.notices.append(
                f"{odd} pictures differ in shape from the rest, and are stretched to {width} x {height}"
            )
        if found.names and found.unlabelled:
            self.notices.append(f"no objects are used, since a turn on line {found.unlabelled[0]} does not list any")

    @cached_property
    def _splits(self) -> dict[str, list[Entry]]:
        given = self._found.splits
        free = [index for index, split in enumerate(given) if split is None]
        held_out = set() if "val" in given or len(free) < 2 else set(free[::-_HELD_OUT])
        splits: dict[str, list[Entry]] = {"train": [], "val": [], "test": []}
        for index, (entry, split) in enumerate(zip(self._entries, given, strict=True)):
            splits[split or ("val" if index in held_out else "train")].append(entry)
        return {name: entries for name, entries in splits.items() if entries}

    def instructions(self) -> dict[str, Iterator[list[str]]]:
        return {
            name: ([turn.instruction for turn in entry.parse().turns] for entry in entries)
            for name, entries in self._splits.items()
        }

    def source(self) -> Source:
        trained = next(iter(self._splits.values()))
        sample = [entry.parse() for entry in trained[:: -(-len(trained) // _SAMPLED)]]
        firsts = [one.start for one in sample if one.start] or [one.turns[0].image for one in sample]
        blank = common_background([fitted(self._album.open(name), self._size) for name in firsts])
        make = self._dialogue
        splits: dict[str, Any] = {
            name: [partial(make, entry, number, name, blank) for number, entry in enumerate(entries)]
            for name, entries in self._splits.items()
        }
        world = World(
            name=(name := self._listing.resolve().parent.name),
            size=self._size,
            kinds=tuple(self._kinds),
            description=f"the pictures in {name}",
            examples=tuple(turn.instruction for turn in max(sample[:8], key=lambda one: len(one.turns)).turns[:6]),
            noise=LOSSY_NOISE if self._found.lossy else World.noise,
        )
        return Source(world, blank, splits)

    def _dialogue(self, entry: Entry, index: int, split: str, blank: Image.Image) -> Dialogue:
        listed = entry.parse()
        start = fitted(self._album.open(listed.start), self._size) if listed.start else blank
        pictures, sizes = [start], []
        for turn in listed.turns:
            sizes.append((picture := self._album.open(turn.image, start)).size)
            picture = fitted(picture, self._size)
            if turn.mask:
                picture = Image.composite(picture, pictures[-1], self._album.mask(turn.mask, self._size))
            pictures.append(picture)
        scenes = [{}] * len(pictures) if not self._kinds else self._scenes(listed, pictures, sizes, start != blank)
        steps = list(map(Step, (turn.instruction for turn in listed.turns), pictures[1:], scenes[1:]))
        return Dialogue(f"{split}_{index:05d}", steps, None if start == blank else start, scenes[0])

    def _scenes(
        self, listed: ListedDialogue, pictures: list[Image.Image], sizes: list[tuple[int, int]], started: bool
    ) -> list[dict[int, Thing]]:
        units = sizes if self._found.furthest > _SHARES else [(1, 1)] * len(sizes)
        seen = [
            [Thing(self._kinds[one.name], one.x / width, one.y / height) for one in turn.objects or ()]
            for turn, (width, height) in zip(listed.turns, units, strict=True)
        ]
        return identified(seen, [np.asarray(picture) for picture in pictures], started, self._found.repeats)
