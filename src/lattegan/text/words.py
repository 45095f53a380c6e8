"""Splitting text into words, and numbering them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

MARKERS = ("<teller>", "<drawer>")
PADDING, START, UNKNOWN = 0, 1, 2
_RESERVED = 3
_WORD = re.compile("|".join(MARKERS) + r"|(?:[^\W_]|')+")


def split_words(text: str) -> list[str]:
    """Lower-case words and speaker markers, without punctuation."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'"))


class Vocabulary:
    """The words that a model knows, with how often it saw each. Those known only by their meaning come last, at 0."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        self.counts = dict(counts)
        self.ids = {word: index for index, word in enumerate(self.counts, _RESERVED)}

    @classmethod
    def gather(cls, texts: Iterable[str], least: int, others: Iterable[str] = ()) -> "Vocabulary":
        """The words seen at `least` that often in `texts`, and then the `others`."""
        counts = Counter(word for text in texts for word in split_words(text))
        common = {word: count for word, count in counts.most_common() if count >= least}
        return cls(common | {word: 0 for word in others if word not in common})

    @property
    def frequencies(self) -> np.ndarray:
        """Counts by id."""
        return np.array([10**9] * _RESERVED + list(self.counts.values()))

    def __len__(self) -> int:
        return len(self.ids) + _RESERVED

    def encode(self, words: Sequence[str]) -> list[int]:
        return [START, *(self.ids.get(word, UNKNOWN) for word in words)]


def padded(texts: Sequence[Sequence[int]]) -> np.ndarray:
    ids = np.full((len(texts), max(map(len, texts))), PADDING, np.int64)
    for row, text in zip(ids, texts, strict=True):
        row[: len(text)] = text
    return ids
