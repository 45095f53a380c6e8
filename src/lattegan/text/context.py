"""An instruction with the turns before it, as the arrays that the paper's text encoders read."""

from collections.abc import Callable, Sequence

import numpy as np

from lattegan.text.words import MARKERS, Vocabulary, padded

Context = Sequence[Sequence[str]]  # the words of each turn so far; the last turn is the instruction
Tokeniser = Callable[[Sequence[Context]], dict[str, np.ndarray]]
HISTORY = 32  # turns that are remembered, at most


def _pair(context: Context, vocabulary: Vocabulary) -> tuple[list[str], list[str]]:
    drawer = MARKERS[1]
    opening = [drawer, "ready"] if drawer in vocabulary.ids else ["ready"]
    return [word for turn in context[-HISTORY:-1] for word in turn] or opening, list(context[-1])


def _last(tokens: list[int], count: int) -> list[int]:
    return tokens[max(0, len(tokens) - count) :]


def _pair_arrays(rows: Sequence[tuple[list[int], list[int]]]) -> dict[str, np.ndarray]:
    """From each row's ids and segments. `real` is False on padding."""
    ids, segments = zip(*rows, strict=True)
    return {"ids": padded(ids), "current": padded(segments), "real": padded([[1] * len(row) for row in ids]) > 0}


def word_pieces(stored: str, vocabulary: Vocabulary, limit: int) -> Tokeniser:
    """BERT's pair: [CLS] history [SEP] instruction [SEP]. `stored` is a tokenizer.json."""
    from tokenizers import Tokenizer

    pieces = Tokenizer.from_str(stored)
    pieces.no_padding()
    pieces.no_truncation()
    first, separator = pieces.encode("").ids

    def row(context: Context) -> tuple[list[int], list[int]]:
        history, now = (pieces.encode(" ".join(w), add_special_tokens=False).ids for w in _pair(context, vocabulary))
        now = [*now[: limit - 3], separator]
        history = [first, *_last(history, limit - 2 - len(now)), separator]
        return history + now, [0] * len(history) + [1] * len(now)

    return lambda contexts: _pair_arrays([row(context) for context in contexts])


def whole_words(vocabulary: Vocabulary, limit: int) -> Tokeniser:
    """The small encoder's pair. Its positions are relative, so the instruction stands next to the start token."""

    def row(context: Context) -> tuple[list[int], list[int]]:
        now = vocabulary.encode(context[-1])[:limit]
        latest_first = _pair([*context[-HISTORY:-1][::-1], ()], vocabulary)[0]
        history = vocabulary.encode(latest_first)[: limit - len(now)]
        return now + history, [1] * len(now) + [0] * len(history)

    return lambda contexts: _pair_arrays([row(context) for context in contexts])


def turn_by_turn(vocabulary: Vocabulary) -> Tokeniser:
    """For the recurrent encoder: ids (B, turns, L), padded in both."""

    def arrays(contexts: Sequence[Context]) -> dict[str, np.ndarray]:
        kept = [context[-HISTORY:] for context in contexts]
        most = max(map(len, kept))
        rows = [row for turns in kept for row in [*map(vocabulary.encode, turns), *[[]] * (most - len(turns))]]
        return {"ids": padded(rows).reshape(len(kept), most, -1)}

    return arrays


def tokeniser(encoder: str, vocabulary: Vocabulary, limit: int, pieces: str = "") -> Tokeniser:
    if encoder == "bert":
        return word_pieces(pieces, vocabulary, limit)
    return whole_words(vocabulary, limit) if encoder == "small" else turn_by_turn(vocabulary)
