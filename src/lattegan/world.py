"""What can be drawn: the kinds of object, their traits, and one object on a canvas."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


class Thing(NamedTuple):
    """One object. `x` and `y` are its centre as a share of the canvas, and may lie outside 0 to 1."""

    kind: int
    x: float
    y: float
    traits: tuple[int, ...] = ()  # an index into the values of each of the world's traits


@dataclass(frozen=True)
class World:
    """The facts about a data set that its models and scores depend on.

    Two trait names are geometric: `size` scales an object by `scales`, and `flip` mirrors it.
    Every other trait selects a different look.
    """

    name: str
    size: tuple[int, int]  # width, height
    kinds: tuple[str, ...] = ()  # empty where the data has no labels
    traits: dict[str, tuple[str, ...]] = field(default_factory=dict)
    scales: tuple[float, ...] = (1.0,)
    mirror_words: tuple[str, ...] = ()  # swapping these two words describes the mirrored picture
    rsim_axis: str = "y"  # RSIM's second axis: "y" or "size"
    description: str = ""
    licence: str = ""
    examples: tuple[str, ...] = ()
    tints: int = 1  # the kinds come in runs of this many, which are one form in each tint
    noise: int = 2  # a pixel that changes by no more levels than this has not been drawn on

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "World":
        fields: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()
        }
        fields["traits"] = {name: tuple(values) for name, values in stored["traits"].items()}
        return cls(**fields)

    @property
    def parts(self) -> list[str]:
        """The words that several kinds' names share, such as "red" and "cube". The empty one keeps the list filled."""
        counts = Counter(word for kind in self.kinds for word in set(kind.split()))
        return ["", *sorted(word for word, count in counts.items() if count > 1)]

    def form(self, kind: int) -> int:
        """Kinds of one form differ only in tint, so they are painted alike."""
        return kind // self.tints

    @property
    def trait_counts(self) -> tuple[int, ...]:
        return tuple(len(values) for values in self.traits.values())

    def trait_index(self, name: str) -> int | None:
        return list(self.traits).index(name) if name in self.traits else None

    def named_traits(self, thing: Thing) -> dict[str, str]:
        return {name: values[index] for (name, values), index in zip(self.traits.items(), thing.traits, strict=True)}

    def split_traits(self, logits: np.ndarray) -> list[np.ndarray]:
        """A network's trait logits, which lie end to end on the last axis, as one array for each trait."""
        return np.split(logits, np.cumsum(self.trait_counts, dtype=int), axis=-1)[:-1]

    def likeliest_traits(self, logits: np.ndarray) -> np.ndarray:
        best = [part.argmax(-1) for part in self.split_traits(logits)]
        return np.stack(best, axis=-1) if best else np.zeros((*logits.shape[:-1], 0), int)


def pack(scenes: Sequence[Sequence[Thing]], world: World) -> dict[str, np.ndarray]:
    """kinds (B, N), centres (B, N, 2), traits (B, N, T), and which of them are real (B, N)."""
    table = np.zeros((len(scenes), max(1, *map(len, scenes)), 4 + len(world.traits)), np.float32)
    for row, things in zip(table, scenes, strict=True):
        if things:
            row[: len(things)] = [(1, thing.kind, thing.x, thing.y, *thing.traits) for thing in things]
    whole = table.astype(np.int64)
    return {"kinds": whole[..., 1], "centres": table[..., 2:4], "traits": whole[..., 4:], "real": table[..., 0] > 0}
