"""Which words of an instruction name the object that it added, and whether each tells its form or its colour.

A word that names a property predicts the looks of what its instructions add. No word is known beforehand.
"""

from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from lattegan.data.discovery.tracking import Look

Name = tuple[str, ...]
_WORDS, _COMPARED = 400, 150  # words tried; examples of each name that are compared
_GAP = 2  # other words within one phrase, as in "a circle that is red"


class Facet(IntEnum):
    FORM = 0
    COLOUR = 1
    SIZE = 2


class Naming(NamedTuple):
    """The values of one facet."""

    names: list[list[Name]]  # each one's synonyms, the commonest first
    labels: np.ndarray  # for each addition; -1 where its words do not say


class Names(NamedTuple):
    forms: Naming
    colours: Naming | None  # None unless nearly every addition states both; each whole name is then a form
    sizes: list[Name]  # what each addition says of its size


def describe(looks: Sequence[Look]) -> list[np.ndarray]:
    """A matrix for each facet, with a total variance near 1, less what the place explains, such as perspective."""
    colours = np.array([look.colour for look in looks])
    anchors = colours[:: max(1, len(colours) // 64)]
    facets = (
        np.array([look.outline for look in looks]),
        np.exp(-cdist(colours, anchors, "sqeuclidean") / 45**2),  # grey is then as distinct as red
        np.array([[look.size] for look in looks]),
    )
    trend = np.array([[1, look.x - 0.5, look.y - 0.5] for look in looks])
    rests = [facet - trend @ np.linalg.lstsq(trend, facet)[0] for facet in facets]
    return [rest / np.sqrt(max(rest.var(0).sum(), least)) for rest, least in zip(rests, (1.5, 1, 0.05), strict=True)]


def _telling(texts: Sequence[list[str]], facets: list[np.ndarray], places: np.ndarray) -> dict[str, np.ndarray]:
    """The words that predict looks, by matching pursuit, with how far each shifts every facet."""
    counts = Counter(word for text in texts for word in set(text))
    words = [word for word, count in counts.most_common(_WORDS) if 3 <= count < 0.97 * len(texts)]
    if not words:
        return {}
    bags = list(map(set, texts))
    spoken = np.array([[word in bag for bag in bags] for word in words], float)
    times = spoken.sum(1)
    found: dict[str, np.ndarray] = {}
    shifts = np.array([np.square(spoken @ facet / times[:, None]).sum(1) for facet in facets]).T
    sums = [spoken @ facet for facet in facets]
    together = spoken @ spoken.T
    for _ in words:
        left = np.array([np.square(total / times[:, None]).sum(1) for total in sums]).T
        # Chance alone shifts a mean by 1 / times, and far more steadily in many dimensions than in one.
        gains = (left * times[:, None] * (left > (0.015, 0.03, 0.06)) / (7, 9, 25)).max(1)
        if gains[best := int(gains.argmax())] < 1:
            break
        # A word for one spot, such as "center", shifts the looks a little by way of the light and the angle there.
        if shifts[best].max() > 0.3 or places[spoken[best] > 0].var(0).sum() > 0.15 * places.var(0).sum():
            partners = together[best] > 0.9 * np.maximum(times, times[best])  # "dark" and "violet" may never part
            found |= {words[index]: shifts[index] for index in np.flatnonzero(partners)}
        sums = [total - np.outer(together[best], total[best] / times[best]) for total in sums]
    return found


def _facets_of(texts: Sequence[list[str]], shifts: dict[str, np.ndarray]) -> dict[str, Facet]:
    """The head of a run of telling words speaks most purely of outline, as "cube" in "big red cube"."""
    led, used = Counter[str](), Counter[str]()
    for text in texts:
        for run in (list(run) for telling, run in groupby(text, shifts.__contains__) if telling):
            used.update(run)
            led[max(run, key=lambda word: shifts[word][Facet.FORM] / shifts[word].sum())] += 1
    heads = [word for word, (form, colour, _) in shifts.items() if 2 * led[word] > used[word] and colour < 6 * form]
    return {word: Facet.FORM if word in heads else Facet(int(shift.argmax())) for word, shift in shifts.items()}


def _phrases(text: list[str], facets: dict[str, Facet]) -> list[Name]:
    phrases: list[list[str]] = []
    last = -_GAP - 2
    for index, word in enumerate(text):
        if word in facets:
            repeats = bool(phrases) and facets[word] in map(facets.get, phrases[-1])
            if index - last > _GAP + 1 or (repeats and (index - last > 1 or facets[phrases[-1][-1]] != facets[word])):
                phrases.append([])
            phrases[-1].append(word)
            last = index
    return [tuple(phrase) for phrase in phrases]


def _choose(options: list[list[Name]], looks: np.ndarray, words: list[str]) -> list[Name]:
    """The phrase of each instruction that best explains its object, by expectation-maximisation.

    A phrase's looks are the sum of its words', and being first or last has a learned prior.
    """
    flat = [(row, rank, phrase) for row, phrases in enumerate(options) for rank, phrase in enumerate(phrases)]
    if not flat:
        return [()] * len(options)
    rows = np.array([row for row, _, _ in flat])
    seats = np.array([(rank > 0) + 2 * (rank < len(options[row]) - 1) for row, rank, _ in flat])
    design = np.array([[True, *(word in phrase for word in words)] for _, _, phrase in flat], float)
    weights = 1 / np.bincount(rows)[rows] ** 2
    for _ in range(8):
        weighted = design.T * weights
        effects = np.linalg.solve(weighted @ design + np.eye(len(weighted)), weighted @ looks[rows])
        errors = np.square(design @ effects - looks[rows]).sum(1)
        prior = (np.bincount(seats, weights, 4) + 0.01) / (np.bincount(seats, minlength=4) + 1)
        logits = np.log(prior[seats]) - 8 * np.log(errors + 0.2 * np.average(errors, weights=weights) + 1e-9)
        weights = np.exp(logits) / np.bincount(rows, np.exp(logits))[rows]
    best = {flat[index][0]: flat[index][2] for index in weights.argsort()}
    return [best.get(row, ()) for row in range(len(options))]


def _values(said: list[Name], looks: np.ndarray, most: int) -> Naming:
    """Names are synonyms if an example's nearest neighbour is about as often of the one as of the other."""
    counts = Counter(filter(None, said))
    names = [name for name, count in counts.most_common(3 * most) if count >= max(2, 0.02 * max(counts.values()))]
    rows = {name: [row for row, one in enumerate(said) if one == name][:_COMPARED] for name in names}
    leader = {name: name for name in names}
    for first, second in combinations(names, 2):
        if leader[first] == first and leader[second] == second:
            size = min(len(rows[first]), len(rows[second]))
            both = looks[rows[first][:size] + rows[second][:size]]
            distances = cdist(both, both, "sqeuclidean") + np.diag(np.full(2 * size, np.inf))
            nearest = distances <= distances.min(1, keepdims=True) + 1e-9
            alike = (np.arange(2 * size) < size)[:, None] == (np.arange(2 * size) < size)
            if ((nearest & alike).sum(1) / nearest.sum(1)).mean() < 0.68:
                leader[second] = first
    leaders = sorted([name for name in names if leader[name] == name][:most])
    number = {name: leaders.index(leader[name]) for name in names if leader[name] in leaders}
    return Naming(
        [[name for name in names if leader[name] == one] for one in leaders],
        np.array([number.get(name, -1) for name in said]),
    )


def name_additions(texts: Sequence[list[str]], looks: Sequence[Look], most: int) -> Names:
    described = describe(looks)
    facets = _facets_of(texts, _telling(texts, described, np.array([look[:2] for look in looks])))
    chosen = _choose([_phrases(text, facets) for text in texts], np.hstack(described), list(facets))

    def part(*wanted: Facet) -> list[Name]:
        return [tuple(word for word in phrase if facets[word] in wanted) for phrase in chosen]

    forms, colours = part(Facet.FORM), part(Facet.COLOUR)
    if np.mean([bool(form and colour) for form, colour in zip(forms, colours, strict=True)]) > 0.7:
        by_form, by_colour = (
            _values(forms, described[Facet.FORM], most),
            _values(colours, described[Facet.COLOUR], most),
        )
        if 0 < len(by_form.names) * len(by_colour.names) <= most:
            return Names(by_form, by_colour, part(Facet.SIZE))
    whole = _values(part(Facet.FORM, Facet.COLOUR), np.hstack(described[: Facet.SIZE]), most)
    nameless = Naming([[("object",)]], np.zeros(len(texts), int))
    return Names(whole if whole.names else nameless, None, part(Facet.SIZE))
