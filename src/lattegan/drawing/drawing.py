"""A drawing: a tree of turns, and a place in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

from lattegan.drawing import storage
from lattegan.drawing.backend import Outcome, State
from lattegan.drawing.display import drawing_html
from lattegan.drawing.turn import Turn
from lattegan.errors import InstructionError, LatteganError
from lattegan.files import write_atomically
from lattegan.images import strip
from lattegan.limits import MAX_TURNS

if TYPE_CHECKING:
    from lattegan.drawing.drawer import Drawer

MAX_ALTERNATIVES = 16


class _Path(NamedTuple):
    score: float
    state: State
    steps: tuple[tuple[list[str], Outcome], ...]


class Drawing:
    """Get one from `Drawer.start`, `Drawer.open` or `Drawing.open`. Telling after an undo makes a branch."""

    def __init__(self, turns: list[Turn], seed: int, model: str, model_hash: str, drawer: "Drawer | None") -> None:
        self.all_turns, self.seed, self.model, self.model_hash = turns, seed, model, model_hash
        self.current, self.drawer = turns[0], drawer

    @property
    def turns(self) -> list[Turn]:
        """The turns that lead to the current picture, without the starting one."""
        turns, turn = [], self.current
        while turn.parent:
            turns.append(turn)
            turn = turn.parent
        return turns[::-1]

    @property
    def image(self) -> Image.Image:
        return self.current.image

    def tell(self, instruction: str, alternatives: int = 0) -> Turn:
        """Follow an instruction. Up to `alternatives` other results wait in `turn.alternatives`, for `go_to`."""
        self._check_room(1 + alternatives, alternatives + 1)
        drawer, state, notes = self._resume()
        words, outcomes = drawer.follow(state, instruction, (self.seed, len(self.turns)), 1 + alternatives)
        turns = [self._add(self.current, instruction, words, outcome, notes) for outcome in outcomes]
        return self.go_to(turns[0])

    def tell_all(self, instructions: Sequence[str], beam: int = 1) -> list[Turn]:
        """Follow a whole script, or none of it. A `beam` above 1 looks for placements that leave later turns room."""
        self._check_room(len(instructions), beam)
        drawer, state, notes = self._resume()
        paths = [_Path(0.0, state, ())]
        for index, instruction in enumerate(instructions):
            longer, refusals = [], []
            for path in paths:
                try:
                    words, outcomes = drawer.follow(path.state, instruction, (self.seed, len(self.turns) + index), beam)
                except InstructionError as error:
                    refusals.append(error)
                    continue
                # An alternative must earn its place: the preferred outcome wins unless it ends in trouble.
                for rank, outcome in enumerate(outcomes):
                    score = path.score + outcome.score - 0.2 * bool(rank)
                    longer.append(_Path(score, outcome.state, (*path.steps, (words, outcome))))
            if not longer:
                raise InstructionError(f"instruction {index + 1}: {refusals[0]}")
            paths = sorted(longer, key=lambda path: -path.score)[: beam * beam]
        turns: list[Turn] = []
        for instruction, (words, outcome) in zip(instructions, paths[0].steps, strict=True):
            turns.append(self.go_to(self._add(self.current, instruction, words, outcome, () if turns else notes)))
        return turns

    def undo(self) -> Turn:
        if not self.current.parent:
            raise LatteganError("there is nothing to undo")
        return self.go_to(self.current.parent)

    def redo(self) -> Turn:
        if not self.current.children:
            raise LatteganError("there is nothing to redo")
        return self.go_to(self.current.children[-1])

    def go_to(self, turn: Turn | int) -> Turn:
        """Make any turn of any branch, given itself or by number, the current one."""
        number = turn if isinstance(turn, int) else turn.number
        if not 0 <= number < len(self.all_turns) or turn not in (number, self.all_turns[number]):
            raise LatteganError(f"this drawing has no such turn: {turn!r}")
        self.current = step = self.all_turns[number]
        while step.parent:  # so that redo retraces this branch
            step.parent.children.remove(step)
            step.parent.children.append(step)
            step = step.parent
        return self.current

    def strip(self) -> Image.Image:
        """The current branch as a captioned row of pictures."""
        turns = self.turns or [self.current]
        return strip([turn.picture for turn in turns], [turn.instruction for turn in turns])

    def to_json(self) -> str:
        backend = self.drawer.backend if self.drawer else None
        return storage.encode(
            storage.Saved(self.all_turns, self.current.number, self.seed, self.model, self.model_hash), backend
        )

    def save(self, path: str | Path) -> None:
        write_atomically(Path(path), self.to_json().encode())

    @classmethod
    def from_json(
        cls, content: str | bytes, drawer: "Drawer | None" = None, source: object = "the drawing"
    ) -> "Drawing":
        """No model runs, so the pictures are as they were saved. Continuing needs a `drawer`."""
        saved = storage.decode(content, source)
        model, model_hash = (drawer.name, drawer.hash) if drawer else (saved.model, saved.model_hash)
        drawing = cls(saved.turns, saved.seed, model, model_hash, drawer)
        drawing.go_to(saved.current)
        return drawing

    @classmethod
    def open(cls, path: str | Path, drawer: "Drawer | None" = None) -> "Drawing":
        if not Path(path).is_file():
            raise LatteganError(f"{path} is not a file")
        return cls.from_json(Path(path).read_bytes(), drawer, path)

    def __repr__(self) -> str:
        return f"Drawing({self.model!r}, seed={self.seed}, turns={len(self.turns)}, current={self.current!r})"

    def _repr_html_(self) -> str:
        return drawing_html(self)

    def _repr_png_(self) -> bytes:
        return self.current._repr_png_()

    def _check_room(self, turns: int, width: int) -> None:
        if not 1 <= width <= MAX_ALTERNATIVES + 1:
            raise LatteganError(
                f"ask for 0 to {MAX_ALTERNATIVES} alternatives, or a beam of 1 to {MAX_ALTERNATIVES + 1}"
            )
        if len(self.all_turns) + turns > MAX_TURNS + 1:
            raise LatteganError(f"a drawing may have at most {MAX_TURNS} turns; start a new one from this picture")

    def _resume(self) -> tuple["Drawer", State, tuple[str, ...]]:
        """The current turn's state, rebuilt if it came from a file, with a note if some of it was lost."""
        if not self.drawer:
            raise LatteganError(
                f'to continue this drawing, open it with a model: Drawer.load("{self.model}").open(...)'
            )
        turn, backend = self.current, self.drawer.backend
        if turn.state:
            return self.drawer, turn.state, ()
        if not turn.stored or turn.stored.get("hash") != self.drawer.hash:
            return (
                self.drawer,
                backend.start(turn.picture),
                ("Other weights drew this picture, so it was read afresh.",),
            )
        try:
            turn.state = backend.restore(turn.picture, turn.stored["value"])
        except (KeyError, TypeError, ValueError) as error:
            raise LatteganError(f"turn {turn.number} of the saved drawing is damaged ({error})") from error
        return self.drawer, turn.state, ()

    def _add(self, parent: Turn, instruction: str, words: list[str], outcome: Outcome, notes: tuple[str, ...]) -> Turn:
        turn = Turn(
            len(self.all_turns), parent, instruction, outcome.state.picture, outcome.edits, notes + outcome.notes
        )
        turn.heat, turn.state = outcome.heat, outcome.state
        turn.attention = tuple(zip(words, outcome.attention, strict=False))
        self.all_turns.append(turn)
        parent.children.append(turn)
        return turn
