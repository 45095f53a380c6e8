"""The paper's Table 1, for any data set."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from lattegan.text.words import split_words


def _spread(counts: Counter[int]) -> dict[str, float]:
    values, weights = np.array([*counts.items()] or [(0, 1)]).T
    mean = float(np.average(values, weights=weights))
    deviation = float(np.average((values - mean) ** 2, weights=weights)) ** 0.5
    return {"mean": round(mean, 2), "sd": round(deviation, 2), "max": int(values.max()), "min": int(values.min())}


class _Tally:
    def __init__(self) -> None:
        self.turns, self.tokens, self.words = Counter[int](), Counter[int](), set[str]()

    def add(self, texts: list[list[str]]) -> None:
        self.turns[len(texts)] += 1
        self.tokens.update(map(len, texts))
        self.words.update(*texts)

    def row(self) -> dict[str, Any]:
        return {
            "dialogues": self.turns.total(),
            "turns": self.tokens.total(),
            "turns_per_dialogue": _spread(self.turns),
            "tokens_per_turn": _spread(self.tokens),
            "vocabulary": len(self.words),
        }


def table_one(splits: Mapping[str, Iterable[Iterable[str]]]) -> dict[str, dict[str, Any]]:
    """Statistics of each split's dialogues, given as their instructions, and of `all` of them together."""
    tallies = {name: _Tally() for name in (*splits, "all")}
    for name, dialogues in splits.items():
        for texts in ([split_words(instruction) for instruction in dialogue] for dialogue in dialogues):
            tallies[name].add(texts)
            tallies["all"].add(texts)
    return {name: tally.row() for name, tally in tallies.items()}
