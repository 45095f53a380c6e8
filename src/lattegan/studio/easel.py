"""One open drawing, made safe to share between threads."""

import copy
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from lattegan.drawing.drawing import Drawing
from lattegan.drawing.turn import Turn
from lattegan.studio.limits import NotFoundError
from lattegan.studio.schema import DrawingView, TurnView


@dataclass(eq=False)
class Easel:
    id: str
    model: str
    drawing: Drawing
    weight: int  # bytes of memory
    unsaved_since: float | None = None
    warning: str | None = None
    # Browsers cache pictures, and after a crash the number of a turn that was never saved is used again.
    edition: str = field(default_factory=lambda: secrets.token_hex(3))
    lock: threading.RLock = field(default_factory=threading.RLock)

    _views: dict[int, TurnView] = field(default_factory=dict)

    def _view_of(self, turn: Turn) -> TurnView:
        """Only a turn's children ever change, so a long drawing is not described afresh at every turn."""
        view = self._views.get(turn.number)
        if view is None or view.children != [child.number for child in turn.children]:
            view = self._views[turn.number] = TurnView.of(turn, self.id, self.edition)
        return view

    def view(self) -> DrawingView:
        with self.lock:
            return DrawingView(
                id=self.id,
                model=self.model,
                seed=self.drawing.seed,
                size=self.drawing.current.picture.size,
                current=self.drawing.current.number,
                turns=list(map(self._view_of, self.drawing.all_turns)),
                warning=self.warning,
            )

    def change(self, action: Callable[[Drawing], object]) -> DrawingView:
        with self.lock:
            action(self.drawing)
            self.mark_unsaved()
            return self.view()

    def mark_unsaved(self) -> None:
        with self.lock:
            self.unsaved_since = self.unsaved_since or time.monotonic()

    def turn(self, number: int) -> Turn:
        if not 0 <= number < len(self.drawing.all_turns):
            raise NotFoundError(f"this drawing has no turn {number}")
        return self.drawing.all_turns[number]

    def snapshot(self) -> Drawing:
        """A copy that shares the pictures, so that encoding a long drawing never holds up its next turn."""
        with self.lock:
            drawing = copy.copy(self.drawing)
            drawing.all_turns = [replace(turn, children=list(turn.children)) for turn in drawing.all_turns]
            return drawing
