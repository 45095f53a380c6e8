"""What every source of data yields, and what it becomes once prepared."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from PIL import Image

from lattegan.data.lessons import Lesson
from lattegan.world import Thing, World


@dataclass(frozen=True)
class Step:
    """One turn: the instruction, the true picture after it, and all that the picture holds."""

    instruction: str
    picture: Image.Image
    things: dict[int, Thing] = field(default_factory=dict)  # by an identity that lasts through the dialogue


@dataclass(frozen=True)
class Dialogue:
    name: str
    steps: Sequence[Step]
    start: Image.Image | None = None  # None is the world's blank canvas
    start_things: dict[int, Thing] = field(default_factory=dict)


class TrueTurn(NamedTuple):
    instruction: str
    before: int  # frame numbers
    after: int
    things: dict[int, Thing]  # all that the frame `after` holds


@dataclass(frozen=True)
class TrueDialogue:
    name: str
    turns: list[TrueTurn]
    start: dict[int, Thing] = field(default_factory=dict)  # what the first picture already holds


@dataclass(frozen=True)
class Source:
    """Dialogues are made on demand, so they can be rendered in parallel and need not fit in memory."""

    world: World
    blank: Image.Image
    splits: dict[str, Sequence[Callable[[], Dialogue]]]
    teach: Callable[[str, list[TrueDialogue]], Iterable[Lesson]] | None = None  # a prepared split's lessons
