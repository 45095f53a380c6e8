"""One picture in a drawing's history."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from PIL import Image

from lattegan.drawing.backend import Edit, State
from lattegan.drawing.display import LARGE, shrunk, turn_html
from lattegan.images import changed_pixels, png_bytes


@dataclass(eq=False, repr=False)
class Turn:
    """An instruction and its result. Turn 0 is the starting picture, and has no instruction."""

    number: int  # its index in `Drawing.all_turns`
    parent: "Turn | None"
    instruction: str
    picture: Image.Image  # shared with the model's state; `image` is the copy to work on
    edits: tuple[Edit, ...] = ()
    notes: tuple[str, ...] = ()
    heat: Image.Image | None = None  # grey, of any size, covering the canvas: where the model wanted to draw
    attention: tuple[tuple[str, float], ...] = ()  # each word as it was read, with a weight up to 1
    children: list["Turn"] = field(default_factory=list)  # the one that redo leads to is last
    state: State | None = None  # None until a turn from a file is continued
    stored: dict[str, Any] | None = None  # the state as it was saved, with the hash of the weights that it is for

    @property
    def image(self) -> Image.Image:
        return self.picture.copy()

    @cached_property
    def png(self) -> bytes:
        """The picture as a PNG file, encoded once however often the drawing is saved."""
        return png_bytes(self.picture)

    @property
    def mask(self) -> Image.Image:
        """White where the picture differs from the one before. Every other pixel is identical."""
        return Image.fromarray(changed_pixels((self.parent or self).picture, self.picture)).convert("L")

    @property
    def alternatives(self) -> list["Turn"]:
        """The other results of the same instruction on the same picture."""
        siblings = self.parent.children if self.parent else []
        others = (turn for turn in siblings if turn is not self and turn.instruction == self.instruction)
        return sorted(others, key=lambda turn: turn.number)

    def __repr__(self) -> str:
        return f"Turn({self.number}, {self.instruction!r})"

    def _repr_html_(self) -> str:
        return turn_html(self)

    def _repr_png_(self) -> bytes:
        return png_bytes(shrunk(self.picture, LARGE))
