"""Labels for unlabelled data: each turn's changed pixels are an object, and a phrase of its instruction is its kind.

A patch alone is a poor guide to its kind, since light, angle and neighbours vary. So the patches are grouped by the
phrase that follows some cue word, and the cue whose groups explain most of the patches' variance is taken.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from lattegan.data.dialogue import TrueDialogue, TrueTurn
from lattegan.data.prepared import Split
from lattegan.errors import LatteganError
from lattegan.images import FRAME, changed_pixels
from lattegan.text.words import split_words
from lattegan.world import Thing, World

_CHANGED = 8  # levels
_SIDE, _LONGEST, _CUES = 12, 3, 4  # of a patch; words in a phrase; cues at most


def discover(split: Split, most: int) -> tuple[World, list[TrueDialogue]]:
    """The dialogues with discovered objects, of at `most` so many kinds, in place of any labels; and their world."""
    turns, centres, reaches = [], [], []
    for turn in split.turns:
        mask = changed_pixels(split.frames[turn.before], split.frames[turn.after], _CHANGED)
        if mask.any():
            points = np.stack(np.divmod(np.flatnonzero(mask), FRAME)[::-1], axis=1)
            turns.append(turn)
            centres.append(points.mean(0) + 0.5)
            reaches.append(np.ptp(points, axis=0) / 2 + 1)
    if not turns:
        raise LatteganError("no turn of the training split changes its picture")
    reach, places = np.percentile(reaches, 75, axis=0), np.array(centres) / FRAME
    patches = np.stack([_patch(split, turn, centre, reach) for turn, centre in zip(turns, centres, strict=True)])
    # Take away what the place explains, such as perspective and light.
    trend = np.polynomial.polynomial.polyvander2d(places[:, 0] - 0.5, places[:, 1] - 0.5, [2, 2])
    patches = patches - trend @ np.linalg.lstsq(trend, patches)[0]

    groups = name_groups([split_words(turn.instruction) for turn in turns], patches, most)
    means = np.stack([patches[members].mean(0) for members in groups.values()])
    kinds = (np.square(means).sum(1) - 2 * patches @ means.T).argmin(1)  # a turn with no known phrase goes by its looks
    for kind, members in enumerate(groups.values()):
        kinds[members] = kind
    found = {
        turn.after: Thing(int(kind), x, y) for turn, kind, (x, y) in zip(turns, kinds, places.tolist(), strict=True)
    }
    world = replace(split.world, kinds=tuple(groups), traits={}, scales=(1.0,), mirror_words=())
    return world, [_labelled(dialogue, found) for dialogue in split.dialogues]


def _patch(split: Split, turn: TrueTurn, centre: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The changed pixels' colours, on grey."""
    before, after = split.frames[turn.before], split.frames[turn.after]
    left, top, right, bottom = np.r_[centre - reach, centre + reach].round().astype(int).tolist()
    pictures = [Image.fromarray(frame).crop((left, top, right, bottom)) for frame in (before, after)]
    patch = Image.new("RGB", pictures[1].size, "gray")
    patch.paste(pictures[1], mask=Image.fromarray(changed_pixels(pictures[0], pictures[1], _CHANGED)))
    return np.asarray(patch.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR), np.float32).ravel()


def name_groups(texts: Sequence[list[str]], patches: np.ndarray, most: int) -> dict[str, list[int]]:
    """Turns by the phrase that names their object. Further cues are sought among the turns that the first lacks."""
    groups: dict[str, list[int]] = {}
    left, noise = set(range(len(texts))), patches.var(0).sum()

    def gain(members: list[int]) -> float:
        """The variance that a group's mean explains, less twice what chance would."""
        return float(np.square(patches[members].sum(0)).sum() / len(members) - 2 * noise)

    for _ in range(_CUES):
        candidates: dict[tuple[str, int], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index in sorted(left):
            words = ["", *texts[index]]
            for cue in dict.fromkeys(words[:-1]):
                after = words[words.index(cue) + 1 :]
                for length in range(1, _LONGEST + 1):
                    candidates[cue, length][" ".join(after[:length])].append(index)
        best_gain, best = 0.0, {}
        for (_, length), phrases in candidates.items():
            gains = {phrase: gain(members) for phrase, members in phrases.items() if len(members) > 1}
            # A longer phrase must explain clearly more, and must not need more kinds than there is room for.
            kept = sorted((phrase for phrase in gains if gains[phrase] > 0), key=gains.__getitem__)[::-1][
                : most - len(groups)
            ]
            if (total := 0.9**length * sum(gains[phrase] for phrase in kept)) > best_gain:
                best_gain, best = total, {phrase: phrases[phrase] for phrase in sorted(kept)}
        if not best:
            break
        for phrase, members in best.items():
            groups.setdefault(phrase, []).extend(members)
            left -= set(members)
    return groups or {"object": sorted(left)}


def _labelled(dialogue: TrueDialogue, found: dict[int, Thing]) -> TrueDialogue:
    things: dict[int, Thing] = {}
    turns = []
    for turn in dialogue.turns:
        things = things | ({turn.after: found[turn.after]} if turn.after in found else {})
        turns.append(turn._replace(things=things))
    return TrueDialogue(dialogue.name, turns)
