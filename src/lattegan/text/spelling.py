"""Mending typos towards a known set of words, without ever changing a valid English word."""

from collections.abc import Mapping
from functools import cache, cached_property
from importlib.resources import files
from typing import Any


@cache
def english_words() -> dict[str, None]:
    """An ordered set, commonest first."""
    lines = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig")
    return dict.fromkeys(lines.split()[::2])


class Speller:
    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts = counts

    @cached_property
    def _index(self) -> Any:
        # Built at the first typo: most drawings never need it.
        from symspellpy import SymSpell

        index = SymSpell(max_dictionary_edit_distance=2)
        for word, count in self._counts.items():
            if count and word.isalpha():
                index.create_dictionary_entry(word, count)
        return index

    def correct(self, word: str) -> str:
        if word in self._counts or len(word) < 3 or not word.isalpha() or word in english_words():
            return word
        from symspellpy import Verbosity

        # Two edits turn a short word into almost any other.
        found = self._index.lookup(word, Verbosity.TOP, max_edit_distance=1 if len(word) < 6 else 2)
        return str(found[0].term) if found else word
