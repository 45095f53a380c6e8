"""The paper's Table 1, for any prepared data set."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lattegan.data.dialogue import TrueDialogue
from lattegan.data.prepared import Dataset
from lattegan.text.words import split_words


def _spread(values: Sequence[int]) -> dict[str, float]:
    array = np.array(values or [0])
    return {
        "mean": round(float(array.mean()), 2),
        "sd": round(float(array.std()), 2),
        "max": int(array.max()),
        "min": int(array.min()),
    }


def _describe(dialogues: Sequence[TrueDialogue]) -> dict[str, Any]:
    texts = [split_words(turn.instruction) for dialogue in dialogues for turn in dialogue.turns]
    return {
        "dialogues": len(dialogues),
        "turns": len(texts),
        "turns_per_dialogue": _spread([len(dialogue.turns) for dialogue in dialogues]),
        "tokens_per_turn": _spread([len(words) for words in texts]),
        "vocabulary": len({word for words in texts for word in words}),
    }


def table_one(dataset: Dataset) -> dict[str, dict[str, Any]]:
    """Statistics for each split, and for `all` of them together."""
    splits = {name: dataset.split(name).dialogues for name in dataset.splits}
    splits["all"] = [dialogue for dialogues in splits.values() for dialogue in dialogues]
    return {name: _describe(dialogues) for name, dialogues in splits.items()}
