"""What a family of models must provide in order to draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from PIL import Image

from lattegan.text.words import Vocabulary


@dataclass(frozen=True)
class Edit:
    operation: str  # "add", "remove", "move" or "change"
    name: str
    x: float  # the object's centre, as a share of the canvas
    y: float
    traits: dict[str, str] = field(default_factory=dict)


class State(Protocol):
    """A canvas with whatever the model remembers about it. A state never changes."""

    @property
    def picture(self) -> Image.Image: ...


@dataclass(frozen=True)
class Outcome:
    """One way to follow an instruction."""

    state: State
    edits: tuple[Edit, ...] = ()
    notes: tuple[str, ...] = ()
    score: float = 0.0  # zero, less a penalty that grows with the model's doubt that there was room
    heat: Image.Image | None = None  # grey, of any size, covering the canvas: where the model wanted to draw
    attention: tuple[float, ...] = ()  # a weight for each word, the largest being 1


class Backend(Protocol):
    """One backend serves many drawings and threads, so it keeps nothing between calls."""

    blank: Image.Image
    vocabulary: Vocabulary

    def start(self, picture: Image.Image | None) -> State:
        """The state of a picture with no history, or of the blank canvas."""

    def follow(self, state: Any, words: Sequence[str], rng: np.random.Generator, count: int) -> list[Outcome]:
        """Up to `count` outcomes, the preferred one first. Raises InstructionError if there is none."""

    def dump(self, state: Any) -> Any:
        """What `restore` needs besides the picture, as JSON values."""

    def restore(self, picture: Image.Image, stored: Any) -> State: ...
