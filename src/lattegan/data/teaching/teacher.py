"""Composing a lesson: a scene, one to three clauses that edit it, and the scene that they lead to."""

import string
import zlib
from collections.abc import Callable, Iterator
from itertools import chain, islice

from joblib import Parallel, delayed

from lattegan.data.dialogue import TrueDialogue
from lattegan.data.edits import Transition, transitions
from lattegan.data.lessons import Lesson
from lattegan.data.teaching import phrases
from lattegan.data.teaching.places import choose_place
from lattegan.data.teaching.stage import Impossible, Stage, Subject
from lattegan.plan import UNDATED, Remark
from lattegan.text.spelling import english_words
from lattegan.text.words import MARKERS

_PER_DIALOGUE, _HELD_OUT = 18, 3000  # lessons for each training dialogue, and at most for another split
_SHARE = 1000  # dialogues that one process takes at a time
_SLIPS = {"the": ("", "", "the"), "to": ("too", "to"), "of": ("off", "of"), "it's": ("its",), "an": ("a",)}


class Teacher:
    """Each clause method edits the stage and returns its words, or raises Impossible if the stage does not suit it."""

    def __init__(self, subject: Subject, steps: list[Transition], checking: bool) -> None:
        self.subject, self.steps, self.rng, self.checking = subject, steps, subject.rng, checking
        self.words = [word for word in islice(english_words(), 300, 15_000) if len(word) > 3]
        self.clauses: dict[str, tuple[Callable[[Stage], str], float]] = {
            "add": (self.add, 36),
            "remove": (self.remove, 10),
            "move": (self.move, 16),
            "change": (subject.change, subject.changes),
            "unknown": (self.unknown, 9),
            "missing": (self.missing, 14),
        }

    def lesson(self) -> Lesson:
        while True:
            try:
                return self._attempt()
            except Impossible:
                continue

    def _attempt(self) -> Lesson:
        rng, step = self.rng, self.rng.choice(self.steps)
        if rng.random() < 0.05:
            stage, frame = Stage(self.subject, step.before, step.ages, rng), step.turn.before
            topics, text = ["idle"], self.idle(stage)
        elif rng.random() < 0.15 and (retold := self.subject.retell(step)):
            (stage, text), frame, topics = retold, step.turn.before, ["add"]
        else:
            stage, frame = self._stage(step)
            names, weights = list(self.clauses), [weight for _, weight in self.clauses.values()]
            topics = rng.choices(names, weights, k=rng.choices((1, 2, 3), (70, 27, 3))[0])
            text = self.clauses[topics[0]][0](stage)
            for topic in topics[1:]:
                if Remark.IDLE in stage.remarks:
                    raise Impossible
                text += f" {stage.say(phrases.JOINING)} {self.clauses[topic][0](stage)}"
        opening, closing = (stage.say(p) if rng.random() < 0.22 else "" for p in (phrases.OPENING, phrases.CLOSING))
        # A real Teller names what the Drawer missed and goes on, so a marked turn is not refused for that.
        marker = MARKERS[0] if self.subject.markers and "missing" not in topics and rng.random() < 0.15 else ""
        text = " ".join([*marker.split(), *self._roughened(f"{opening} {text} {closing}".split())])
        refused = stage.things == stage.before
        expect = None if not self.checking else {"refused": True} if refused else stage.expectation()
        topic = "several" if len(topics) > 1 else "idle" if Remark.IDLE in stage.remarks else stage.topic or topics[0]
        return Lesson(
            topic, text, frame, stage.before, stage.first_ages, stage.things, tuple(sorted(stage.remarks)), expect
        )

    def _roughened(self, words: list[str]) -> list[str]:
        """People drop small words, mistake them, and put in fillers."""
        rng = self.rng
        if rng.random() < 0.12:
            words = [rng.choice(_SLIPS[word]) if word in _SLIPS and rng.random() < 0.5 else word for word in words]
        if rng.random() < 0.1:
            words.insert(rng.randint(0, len(words)), phrases.say(phrases.FILLER, rng))
        return [word for word in words if word]

    def _stage(self, step: Transition) -> tuple[Stage, int]:
        """A true scene, often thinned out or filled up, and with its history shuffled or forgotten."""
        rng, luck = self.rng, self.rng.random()
        if luck < 0.08:
            return Stage(self.subject, {}, {}, rng), 0
        things = {identity: thing for identity, thing in step.turn.things.items() if luck > 0.3 or rng.random() < 0.6}
        stage = Stage(self.subject, things, dict.fromkeys(things, 1), rng)
        for _ in range(rng.choice((1, 1, 2, 5)) if 0.15 < luck < 0.4 else 0):
            twin = things and rng.random() < self.subject.twins
            kind = rng.choice(list(things.values())).kind if twin else stage.absent_kind()
            stage.put(None, self.subject.fresh(kind, stage))
        order = rng.sample(list(stage.things), len(stage.things))
        undated = len(order) if rng.random() < 0.08 else rng.randint(0, len(order)) if rng.random() < 0.05 else 0
        ages = {identity: UNDATED if index < undated else index + 1 for index, identity in enumerate(order)}
        return Stage(self.subject, stage.things, ages, rng), step.turn.after

    def add(self, stage: Stage) -> str:
        rng = self.rng
        twin = bool(stage.things) and rng.random() < self.subject.twins / 3
        kind = rng.choice(list(stage.things.values())).kind if twin else stage.absent_kind()
        if any(stage.things[identity].kind == kind for identity in stage.edited & stage.things.keys()):
            raise Impossible
        thing, name = self.subject.describe(self.subject.fresh(kind, stage), stage, vague=not twin)
        if twin:
            new = f"{stage.say(phrases.ANOTHER if rng.random() < 0.7 or self.subject.markers else 'a')} {name}"
        elif rng.random() < 0.015:
            new = f"{stage.say(phrases.SEVERAL)} {name}s"
            stage.remarks.add(Remark.SEVERAL)
        else:
            new = stage.some(name)
        # After a clause that did something else, an addition needs a verb of its own.
        switching = bool(stage.edited & stage.before.keys() or stage.remarks & {Remark.MISSING})
        if rng.random() < 0.14:
            stage.put(None, thing)
            return stage.say(phrases.ADD_WITH_VERB if switching else phrases.ADD_ANYWHERE, new=new, where="")
        where, thing = choose_place(stage, thing, None)
        if len(name.split()) > 2 and rng.random() < 0.4:  # "a boy on the left, waving"
            new, where = self.subject.reworded(new, where)
        stage.put(None, thing)
        if switching:
            return stage.say(phrases.ADD_WITH_VERB, new=new, where=where)
        # After "add a cube and", the verb is often left out.
        return (
            f"{new} {where}"
            if len(stage.edited) > 1 and rng.random() < 0.2
            else stage.say(phrases.ADD, new=new, where=where)
        )

    def remove(self, stage: Stage) -> str:
        luck, identities = self.rng.random(), []
        if luck < 0.02 and stage.things and not stage.edited:
            identities, text = list(stage.things), stage.say(phrases.CLEAR)
        elif luck < 0.06 and not stage.edited:
            name, kinds = self.rng.choice(self.subject.groups)
            identities = [identity for identity, thing in stage.things.items() if thing.kind in kinds]
            text = stage.say(phrases.REMOVE, old=stage.say("all the|all|both|the|all of the") + f" {stage.say(name)}s")
        else:
            first, old = stage.refer(unedited=True)
            identities = [first]
            if luck < 0.14:
                second, other = stage.refer(unedited=True, besides=identities, pronoun=False)
                identities, old = [first, second], f"{old} and {other}"
            text = stage.say(phrases.REMOVE, old=old)
        if not identities:
            raise Impossible
        for identity in identities:
            stage.put(identity, None)
        return text

    def move(self, stage: Stage) -> str:
        identity, old = stage.refer(unedited=True)
        where, thing = choose_place(stage, stage.things[identity], identity)
        stage.put(identity, thing)
        if where.endswith(("up", "down", "higher", "lower")) and self.rng.random() < 0.3:
            verb = "raise|lift" if where.endswith(("up", "higher")) else "lower"
            return f"{stage.say(verb)} {old} {stage.say(phrases.MORE)}"
        return stage.say(phrases.MOVE, old=old, where=where)

    def unknown(self, stage: Stage) -> str:
        """Ask for what the world lacks, in the same words as for what it has."""
        scratch, luck = stage.copy(), self.rng.random()
        stage.remarks.add(Remark.UNKNOWN)
        if self.rng.random() < 0.1:
            return stage.say(phrases.BEYOND, old=scratch.refer()[1], noun=self.rng.choice(self.words))
        if luck < 0.15:
            return stage.say(phrases.BECOME, old=scratch.refer()[1], state=stage.say(self.subject.impossible_states))
        new = stage.some(self.subject.foreign(stage))
        if luck < 0.27:
            return stage.say(phrases.REPLACE, old=scratch.refer()[1], new=new)
        if luck < 0.5:
            return stage.say(phrases.ADD_ANYWHERE, new=new)
        where, _ = choose_place(scratch, self.subject.fresh(stage.absent_kind(), scratch), None)
        return stage.say(phrases.ADD, new=new, where=where)

    def missing(self, stage: Stage) -> str:
        """Speak as if one more object were there."""
        scratch = stage.copy()
        ghost = scratch.haunt()
        text = self.rng.choice([self.remove, self.move, self.subject.change, *[self.add] * self.subject.needs_anchors])(
            scratch
        )
        removed = (stage.things.keys() - scratch.things.keys()) - {ghost}
        if ghost not in scratch.mentioned or removed:  # "remove this and that" would be half possible
            raise Impossible
        stage.remarks.add(Remark.MISSING)
        return text

    def idle(self, stage: Stage) -> str:
        stage.remarks.add(Remark.IDLE)
        if stage.things and self.rng.random() < 0.2:
            return stage.say(phrases.COMMENT, old=stage.copy().refer()[1])
        parts = stage.say(phrases.IDLE.replace("$", "_")).split()
        junk = "".join(self.rng.choices(string.ascii_lowercase, k=self.rng.randint(3, 9)))
        return " ".join(self.rng.choice(self.words) if p == "_word" else junk if p == "_junk" else p for p in parts)


def _teach(subject: Subject, dialogues: list[TrueDialogue], seed: int, count: int, checking: bool) -> list[Lesson]:
    subject.seed(seed)
    teacher = Teacher(subject, list(transitions(dialogues)), checking)
    return [teacher.lesson() for _ in range(count if teacher.steps else 0)]


def make_lessons(subject: Subject, seed: int, split: str, dialogues: list[TrueDialogue]) -> Iterator[Lesson]:
    """Only a held-out split's lessons say what to expect. The number of processes changes no lesson."""
    held_out = split != "train"
    shares = [dialogues] if held_out else [dialogues[i : i + _SHARE] for i in range(0, len(dialogues), _SHARE)]
    jobs = (
        delayed(_teach)(
            subject,
            share,
            zlib.crc32(f"{seed} {split} {number}".encode()),
            min(_PER_DIALOGUE * len(share), _HELD_OUT) if held_out else _PER_DIALOGUE * len(share),
            held_out,
        )
        for number, share in enumerate(shares)
    )
    return chain.from_iterable(Parallel(-1 if len(shares) > 1 else 1, return_as="generator")(jobs))
