"""Scores that need no labels and no detector: how the drawn change compares with the true one, pixel by pixel."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from PIL import Image

from lattegan.data.dialogue import TrueDialogue
from lattegan.data.prepared import Split
from lattegan.evaluation.rollout import Artist
from lattegan.images import changed_pixels, squeeze

PROTOCOL = "pixels"
METRICS = ("error_inside", "error_outside", "overlap")
_VISIBLE = 16  # levels; a smaller change is not counted as one


def compare_change(true: Sequence[np.ndarray], drawn: Sequence[np.ndarray], above: int) -> tuple[float, ...]:
    """METRICS for one turn, from the frames (before, after) of each. An error over no pixels is NaN."""
    truly, made = changed_pixels(true[0], true[1], above), changed_pixels(drawn[0], drawn[1], above)
    error = np.abs(true[1].astype(np.int16) - drawn[1]).mean(-1)
    inside, outside = (float(error[part].mean()) if part.any() else np.nan for part in (truly, ~truly))
    either = (truly | made).sum()
    return inside, outside, 100 * (truly & made).sum() / either if either else 100.0


def score_changes(
    split: Split, dialogues: Sequence[TrueDialogue], own: Artist, guided: Artist | None, keep: int
) -> tuple[dict[str, Any], list[list[Image.Image]]]:
    """`own` draws each turn on its last picture, and `guided` on the true one. Also gives the first `keep` drawings."""
    above = max(_VISIBLE, split.world.noise)

    def one(index: int) -> tuple[list[tuple[float, ...]], list[tuple[float, ...]], int, list[Image.Image]]:
        turns = dialogues[index].turns
        true = [(split.frames[turn.before], split.frames[turn.after]) for turn in turns]
        pictures, made = [split.picture(turns[0].before)], own(dialogues[index])
        for picture in made:
            pictures.append(picture or pictures[-1])
        drawn = list(map(squeeze, pictures))
        free = [compare_change(pair, drawn[turn : turn + 2], above) for turn, pair in enumerate(true)]
        helped = [
            compare_change(pair, (pair[0], squeeze(picture) if picture else pair[0]), above)
            for pair, picture in zip(true, guided(dialogues[index]) if guided else (), strict=False)
        ]
        return free, helped, made.count(None), pictures[1:] * (index < keep)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        frees, helps, refusals, pictures = zip(*pool.map(one, range(len(dialogues))), strict=True)
    runs = {"own_output": _means(frees)} | ({"true_input": _means(helps)} if guided else {})
    if guided:
        runs["gap"] = {name: round(runs["own_output"][name] - runs["true_input"][name], 2) for name in METRICS}
    turns = sum(map(len, frees))
    totals = {"refused": round(100 * sum(refusals) / turns, 2), "dialogues": len(dialogues), "turns": turns}
    return {**runs["own_output"], "protocol": PROTOCOL, **runs, **totals}, list(pictures[:keep])


def _means(dialogues: Sequence[list[tuple[float, ...]]]) -> dict[str, float]:
    table = np.ma.masked_invalid([row for rows in dialogues for row in rows])
    return dict(zip(METRICS, table.mean(0).filled(0).round(2).tolist(), strict=True))
