"""A loaded model, which starts drawings and follows instructions for them."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from lattegan.drawing.backend import Backend, Outcome, State
from lattegan.drawing.compact import CompactBackend
from lattegan.drawing.drawing import Drawing
from lattegan.drawing.paper import PaperBackend
from lattegan.drawing.turn import Turn
from lattegan.errors import InstructionError, LatteganError
from lattegan.images import PictureSource, open_picture
from lattegan.limits import MAX_CHARACTERS, MAX_WORDS
from lattegan.models.folder import ModelFolder
from lattegan.text.spelling import Speller
from lattegan.text.words import MARKERS, split_words

_NUMBERING = re.compile(r"^\s*\(?\d+(?:[.):](?!\d)|\t|\s+-\s)")  # "1.", "(2)", "3 - "
BACKENDS: dict[str, Callable[[ModelFolder], Backend]] = {"compact": CompactBackend, "paper": PaperBackend}


class Drawer:
    """One drawer can serve any number of drawings, from any number of threads."""

    def __init__(self, folder: ModelFolder) -> None:
        if folder.family not in BACKENDS:
            raise LatteganError(f"{folder.path} holds a {folder.family} model, which cannot draw")
        self.name, self.hash, self.world, self.training = folder.name, folder.hash, folder.world, folder.training
        self.backend = BACKENDS[folder.family](folder)
        self._speller = Speller(self.backend.vocabulary.counts)

    @classmethod
    def load(cls, model: str | Path = "iclevr") -> "Drawer":
        """Load a shipped model by name, or a model or run folder."""
        return cls(ModelFolder(model))

    def start(self, seed: int = 0, image: PictureSource | None = None) -> Drawing:
        """Begin on the blank canvas, or on `image`, which keeps its size."""
        if seed < 0:
            raise LatteganError(f"the seed must not be negative, and is {seed}")
        state = self.backend.start(None if image is None else open_picture(image, self.backend.blank))
        return Drawing([Turn(0, None, "", state.picture, state=state)], seed, self.name, self.hash, self)

    def open(self, path: str | Path) -> Drawing:
        """Open a saved drawing, to continue it with this model."""
        return Drawing.open(path, self)

    def follow(
        self, state: State, instruction: str, seed: tuple[int, ...], count: int
    ) -> tuple[list[str], list[Outcome]]:
        """The words as they were read, and up to `count` outcomes."""
        if len(instruction) > MAX_CHARACTERS or len(typed := split_words(_NUMBERING.sub("", instruction))) > MAX_WORDS:
            raise InstructionError(
                f"An instruction may have at most {MAX_WORDS} words and {MAX_CHARACTERS} characters."
            )
        if all(word in MARKERS for word in typed):
            raise InstructionError("The instruction is empty: say what to draw.")
        words = [self._speller.correct(word) for word in typed]
        notes = [f'Read "{old}" as "{new}".' for old, new in dict(zip(typed, words, strict=True)).items() if old != new]
        if unknown := [
            word for word in dict.fromkeys(words) if word not in self.backend.vocabulary.ids and word not in MARKERS
        ]:
            notes.append(f"This model does not know: {', '.join(unknown)}.")
        if set(words) <= {*unknown, *MARKERS}:
            example = f' Try "{self.world.examples[0]}".' if self.world.examples else ""
            raise InstructionError(f"This model knows none of those words.{example}")
        words = [word for word in words if word not in MARKERS or word in self.backend.vocabulary.ids]
        outcomes = self.backend.follow(state, words, np.random.default_rng(seed), count)
        return words, [replace(outcome, notes=(*notes, *outcome.notes)) for outcome in outcomes]
