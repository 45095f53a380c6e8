"""Lessons made from a discovered world's own turns: the same edits on other kinds, and requests to refuse."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from lattegan.data.discovery.labelling import Discovery
from lattegan.data.discovery.naming import Name
from lattegan.data.edits import transitions
from lattegan.data.lessons import Lesson
from lattegan.plan import Remark
from lattegan.text.spelling import english_words
from lattegan.text.words import split_words
from lattegan.world import Thing

_LESSONS, _COPIES = 60_000, 30  # in all, and of one turn, at most
_REFUSED = 0.12


def _interchangeable(values: np.ndarray, places: np.ndarray) -> bool:
    """Whether the values say nothing of where an object goes. A sun that keeps to the sky cannot swap with a tree."""
    centred = places - places.mean(0)
    explained = sum(np.square(centred[values == value].sum(0)) / (values == value).sum() for value in set(values))
    return bool(np.all(explained < (0.04 + 2 * len(set(values)) / len(values)) * np.square(centred).sum(0)))


class _Renamer:
    def __init__(self, names: list[list[Name]], free: bool) -> None:
        self.names, self.free = [[" ".join(name) for name in synonyms] for synonyms in names], free
        self.values = {name: value for value, synonyms in enumerate(self.names) for name in synonyms if name}
        choices = "|".join(map(re.escape, sorted(self.values, key=len, reverse=True))) or "(?!)"
        self.pattern = re.compile(rf"(?<!\S)(?:{choices})(?!\S)")

    def shuffled(self, text: str, rng: random.Random) -> tuple[str, Sequence[int]]:
        """The text with the values permuted, and what each became."""
        if not self.free:
            return text, range(len(self.names))
        order = rng.sample(range(len(self.names)), len(self.names))
        return self.pattern.sub(lambda found: rng.choice(self.names[order[self.values[found[0]]]]), text), order


def vary(found: Discovery, seed: int) -> Iterator[Lesson]:
    """Swapping names in the words and the labels alike teaches combinations that the data never shows."""
    rng, tints = random.Random(seed), found.world.tints
    steps = list(transitions(found.dialogues))
    added = np.array([step.turn.things[identity][:3] for step in steps for identity in step.added])
    kinds = added[:, 0].astype(int)
    by_form = _Renamer(found.forms, _interchangeable(kinds // tints, added[:, 1:]))
    by_tint = _Renamer(found.tints, _interchangeable(kinds % tints, added[:, 1:]))
    texts = [" ".join(split_words(step.turn.instruction)) for step in steps]
    spoken = {word for text in texts for word in text.split()}
    strangers = [word for word in islice(english_words(), 30, 15_000) if word not in spoken]
    for index in range(min(_LESSONS, _COPIES * len(steps))):
        lesson = steps[index % len(steps)].lesson
        text, forms = by_form.shuffled(texts[index % len(steps)], rng)
        text, colours = by_tint.shuffled(text, rng)
        before, after = (
            {i: t._replace(kind=forms[t.kind // tints] * tints + colours[t.kind % tints]) for i, t in scene.items()}
            for scene in (lesson.before, lesson.after)
        )
        lesson = lesson._replace(topic="varied", instruction=text, before=before, after=after)
        yield _refused(lesson, (by_form, by_tint), found, strangers, rng) if rng.random() < _REFUSED else lesson


def _refused(
    lesson: Lesson, renamers: tuple[_Renamer, _Renamer], found: Discovery, strangers: list[str], rng: random.Random
) -> Lesson:
    text, before, luck = lesson.instruction, lesson.before, rng.random()

    def refusal(text: str, scene: dict[int, Thing], remark: Remark) -> Lesson:
        return lesson._replace(instruction=text, before=scene, after=scene, remarks=(remark,))

    by_form, by_tint = renamers
    forms, colours = ({one.values[name] for name in one.pattern.findall(text)} for one in renamers)
    tints = found.world.tints
    edited = [thing for identity, thing in before.items() if lesson.after.get(identity) != thing]
    if luck < 0.4 and len(edited) == 1:
        form, tint = divmod(edited[0].kind, tints)
        if form in forms and (tints == 1 or tint in colours):  # it was named in full, and now it is not there
            return refusal(text, {i: t for i, t in before.items() if t.kind != edited[0].kind}, Remark.MISSING)
    pattern = (by_tint if colours and rng.random() < 0.4 else by_form).pattern
    if luck < 0.8 and (named := list(pattern.finditer(text))):
        start, end = rng.choice(named).span()
        return refusal(text[:start] + rng.choice(strangers) + text[end:], before, Remark.UNKNOWN)
    return refusal(
        " ".join(rng.choices(strangers[: rng.choice((300, 15_000))], k=rng.randint(1, 6))), before, Remark.IDLE
    )
