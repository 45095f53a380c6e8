"""Labels for unlabelled data: each tracked object gets a kind from its words, and a size from its pixels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from lattegan.data.dialogue import TrueDialogue
from lattegan.data.discovery.naming import Facet, Name, Naming, describe, name_additions
from lattegan.data.discovery.tracking import Look, track
from lattegan.data.prepared import Split
from lattegan.errors import LatteganError
from lattegan.text.words import split_words
from lattegan.world import Thing, World

_NAMED, _EXEMPLARS = 6000, 60  # additions that the names are learned from; examples kept of each value
_SIZES, _SIZE_ERROR = 6, 0.045  # levels at most; the spread of log size that one level may hold


class Discovery(NamedTuple):
    world: World
    dialogues: list[TrueDialogue]
    forms: list[list[Name]]  # each one's synonyms
    tints: list[list[Name]]


class _Sighting(NamedTuple):
    look: Look
    words: list[str]
    earlier: int | None  # the same object's last sighting


def discover(split: Split, dialogues: Sequence[TrueDialogue], most: int) -> Discovery:
    """The dialogues with discovered objects, of at `most` so many kinds, in place of any labels."""
    sightings: list[_Sighting] = []
    tracks = [_numbered(dialogue, track(split, dialogue), sightings) for dialogue in dialogues]
    added = [row for row, one in enumerate(sightings) if one.words and one.earlier is None][:_NAMED]
    if len(added) < 2:
        raise LatteganError("too few turns of the training split add an object, so there is nothing to learn to paint")
    looks = [sighting.look for sighting in sightings]
    texts = [sightings[row].words for row in added]
    by_form, by_colour, said = name_additions(texts, [looks[row] for row in added], most)
    described = describe(looks)
    if by_colour:
        forms = _classify(by_form, added, described[Facet.FORM], sightings)
        tints, tint_names = _classify(by_colour, added, described[Facet.COLOUR], sightings), by_colour.names
    else:
        forms = _classify(by_form, added, np.hstack(described[: Facet.SIZE]), sightings)
        tints, tint_names = 0 * forms, [[()]]
    sizes, scales = _size_levels(sightings, forms, dict(zip(added, said, strict=True)))
    things = [
        Thing(int(form * len(tint_names) + tint), round(look.x, 4), round(look.y, 4), (int(size),) * (len(scales) > 1))
        for look, form, tint, size in zip(looks, forms, tints, sizes, strict=True)
    ]
    world = replace(
        split.world,
        kinds=tuple(" ".join(tint[0] + form[0]) for form in by_form.names for tint in tint_names),
        traits={"size": tuple(f"{scale:.2f}" for scale in scales)} if len(scales) > 1 else {},
        scales=scales,
        mirror_words=(),
        tints=len(tint_names),
    )
    labelled = []
    for dialogue, rows in zip(dialogues, tracks, strict=True):
        start, *scenes = ({identity: things[row] for identity, row in scene.items()} for scene in rows)
        turns = [turn._replace(things=scene) for turn, scene in zip(dialogue.turns, scenes, strict=True)]
        labelled.append(TrueDialogue(dialogue.name, turns, start))
    return Discovery(world, labelled, by_form.names, tint_names)


def _numbered(dialogue: TrueDialogue, scenes: list[dict[int, Look]], found: list[_Sighting]) -> list[dict[int, int]]:
    """Add each new look to `found`, and give the scenes as rows of it."""
    rows: list[dict[int, int]] = [{}]
    for scene, text in zip(scenes, ["", *(turn.instruction for turn in dialogue.turns)], strict=True):
        rows.append({})
        for identity, look in scene.items():
            row = rows[-2].get(identity)
            if row is None or found[row].look is not look:
                found.append(_Sighting(look, split_words(text), row))
                row = len(found) - 1
            rows[-1][identity] = row
    return rows[1:]


def _classify(naming: Naming, added: list[int], looks: np.ndarray, sightings: list[_Sighting]) -> np.ndarray:
    """The value that each sighting most resembles, of those that its instruction names or that it had before."""
    distances = np.zeros((len(sightings), len(naming.names)))
    for value in range(len(naming.names)):
        exemplars = looks[np.array(added)[naming.labels == value][:_EXEMPLARS]]
        distances[:, value] = np.sort(cdist(looks, exemplars, "sqeuclidean"), axis=1)[:, :4].mean(1)
    stated = {row: label for row, label in zip(added, naming.labels.tolist(), strict=True) if label >= 0}
    values = np.zeros(len(sightings), int)
    for row, (_, words, earlier) in enumerate(sightings):
        allowed = np.array([any(set(name) <= set(words) for name in names) for names in naming.names])
        if earlier is not None:
            allowed[values[earlier]] = True
            distances[row, values[earlier]] *= 0.5
        values[row] = stated.get(row, np.where(allowed | ~allowed.any(), distances[row], np.inf).argmin())
    return values


def _size_levels(
    sightings: list[_Sighting], forms: np.ndarray, said: dict[int, Name]
) -> tuple[np.ndarray, tuple[float, ...]]:
    """Each sighting's level, and the levels' scales: as few as explain the sizes that form and height do not."""
    sizes, whole = (np.array([getattr(one.look, name) for one in sightings]) for name in ("size", "whole"))
    whole |= not whole.any()
    known = np.c_[np.eye(forms.max() + 1)[forms], [one.look.y - 0.5 for one in sightings]]
    # Without the words, a form that is only ever big or huge could not be told from one that is tiny or big.
    spoken = np.array([[said.get(row) == name for name in sorted(set(said.values()))] for row in range(len(sizes))])
    first = sizes - known @ np.linalg.lstsq(np.c_[known, spoken][whole], sizes[whole])[0][: known.shape[1]]
    least, most = np.quantile(first[whole], (0.05, 0.95))
    tolerance = _SIZE_ERROR + 0.5 / np.exp(sizes)  # a box is whole pixels
    for count in range(1, _SIZES + 1):
        rest, steps = first, np.linspace(least, most, count)
        for _ in range(10):
            levels = np.abs(rest[:, None] - steps).argmin(1)
            fit = np.linalg.lstsq(np.c_[known, np.eye(count)[levels]][whole], sizes[whole])[0]
            rest, steps = sizes - known @ fit[:-count], fit[-count:]
        if np.mean((np.abs(rest - steps[levels]) < 2 * tolerance)[whole]) > 0.85:
            break
    for row, (look, _, earlier) in enumerate(sightings):
        if earlier is not None and (not look.whole or abs(rest[row] - rest[earlier]) < 2 * tolerance[row]):
            levels[row] = levels[earlier]
    used = sorted(set(levels.tolist()), key=lambda level: -steps[level])
    scales = tuple(round(float(np.exp(steps[level] - steps[used[0]])), 3) for level in used)
    return np.array([used.index(level) for level in levels]), scales
