"""The studio's models and open drawings: their caps, and the folder that keeps them between runs."""

import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lattegan.drawing.drawer import Drawer
from lattegan.drawing.drawing import Drawing
from lattegan.errors import LatteganError
from lattegan.studio.easel import Easel
from lattegan.studio.exports import NAME_PATTERN, fresh_name
from lattegan.studio.limits import MEGABYTE, FullError, Limits, NotFoundError, turn_weight
from lattegan.studio.schema import DrawingView
from lattegan.studio.uploads import Summary, summarise, unread_picture

_SAVE_SECONDS = 2.0
_log = logging.getLogger(__name__)


class Workshop:
    """Any thread may call any method. A drawing is found only by its id, and only `delete` removes one."""

    def __init__(self, drawers: Sequence[Drawer], folder: Path, limits: Limits) -> None:
        self.drawers: dict[str, Drawer] = {}
        for drawer in drawers:
            name, count = drawer.name, 1
            while name in self.drawers:  # two run folders may share a name
                name = f"{drawer.name}-{(count := count + 1)}"
            self.drawers[name] = drawer
        self.folder, self.limits = folder, limits
        folder.mkdir(parents=True, exist_ok=True)
        self._easels: dict[str, Easel] = {}
        self._promised_ids: set[str] = set()
        self._promised_memory = 0
        self._accounts = threading.Lock()
        self._disk = threading.Lock()  # so that a deleted drawing is never written or read back

    def drawer(self, model: str | None) -> tuple[str, Drawer]:
        name = next(iter(self.drawers)) if model is None else model
        if name not in self.drawers:
            raise NotFoundError(f"the studio has no model named {name!r}; it has {', '.join(self.drawers)}")
        return name, self.drawers[name]

    def start(self, model: str | None, seed: int, picture: bytes | None = None) -> Easel:
        name, drawer = self.drawer(model)
        image = None if picture is None else unread_picture(picture, self.limits.picture_pixels)
        weight = turn_weight((image or drawer.backend.blank).size)
        with self._room(weight, drawing_id := fresh_name()):
            return self._admit(Easel(drawing_id, name, drawer.start(seed, image), weight, time.monotonic()))

    def open(self, content: bytes, model: str | None) -> Easel:
        """A copy of a drawing.json, to be continued by `model`, or else by its own, or else by the first."""
        summary = summarise(content, self.limits.picture_pixels)
        easel = self._load(fresh_name(), content, summary, model or self._model_of(summary))
        easel.mark_unsaved()
        return easel

    def find(self, drawing_id: str) -> Easel:
        if easel := self._easels.get(drawing_id):
            return easel
        with self._disk:
            return self._easels.get(drawing_id) or self._reopen(drawing_id)

    def tell(self, easel: Easel, instruction: str, alternatives: int, parent: int | None) -> DrawingView:
        weight = turn_weight(easel.drawing.current.picture.size)

        def draw(drawing: Drawing) -> None:
            before, count = drawing.current, len(drawing.all_turns)
            drawing.go_to(before if parent is None else easel.turn(parent))
            try:
                drawing.tell(instruction, alternatives)
            except LatteganError:
                drawing.go_to(before)
                raise
            easel.weight += weight * (len(drawing.all_turns) - count)

        with self._room(weight * (1 + alternatives), easel.id):
            return easel.change(draw)

    def delete(self, drawing_id: str) -> None:
        with self._disk:
            path = self._file(drawing_id) if drawing_id in self._easels else self._kept_file(drawing_id)
            path.unlink(missing_ok=True)
            with self._accounts:
                self._easels.pop(drawing_id, None)

    @contextmanager
    def autosaving(self) -> Iterator[None]:
        """Write each drawing to the folder shortly after it changes, and once more on leaving."""
        leaving = threading.Event()

        def keep_saving() -> None:
            while not leaving.wait(_SAVE_SECONDS / 4):
                self._save(changed_before=time.monotonic() - _SAVE_SECONDS)

        saver = threading.Thread(target=keep_saving, daemon=True)
        saver.start()
        try:
            yield
        finally:
            leaving.set()
            saver.join()
            self._save(changed_before=time.monotonic())

    def _save(self, changed_before: float) -> None:
        with self._accounts:
            easels = list(self._easels.values())
        for easel in easels:
            if easel.unsaved_since is not None and easel.unsaved_since <= changed_before:
                with self._disk:
                    if easel.id in self._easels:
                        self._write(easel)

    def _write(self, easel: Easel) -> None:
        easel.unsaved_since = None  # before the snapshot, so that a later change is not taken as saved
        try:
            easel.snapshot().save(self._file(easel.id))
            easel.warning = None
        except OSError as error:
            warning = f"This drawing could not be written to {self.folder} ({error.strerror}): download it."
            if warning != easel.warning:
                _log.warning("%s: %s", easel.id, warning)
            easel.warning = warning
            easel.mark_unsaved()

    def _file(self, drawing_id: str) -> Path:
        return self.folder / f"{drawing_id}.json"

    def _kept_file(self, drawing_id: str) -> Path:
        if not (re.fullmatch(NAME_PATTERN, drawing_id) and self._file(drawing_id).is_file()):
            raise NotFoundError("there is no such drawing")
        return self._file(drawing_id)

    def _reopen(self, drawing_id: str) -> Easel:
        content = self._kept_file(drawing_id).read_bytes()
        summary = summarise(content, self.limits.picture_pixels)
        model = self._model_of(summary)
        if model is None:  # another model would save over what this one remembers
            raise LatteganError(f"this drawing needs the model {summary.model!r}: restart the studio with it")
        return self._load(drawing_id, content, summary, model)

    def _model_of(self, summary: Summary) -> str | None:
        same_weights = (name for name, drawer in self.drawers.items() if drawer.hash == summary.model_hash)
        return next(same_weights, summary.model if summary.model in self.drawers else None)

    def _load(self, drawing_id: str, content: bytes, summary: Summary, model: str | None) -> Easel:
        name, drawer = self.drawer(model)
        with self._room(summary.weight, drawing_id):
            easel = Easel(drawing_id, name, Drawing.from_json(content, drawer, "that file"), summary.weight)
            try:
                easel.view().model_dump_json()
            except ValueError as error:
                raise LatteganError("that file is damaged (a turn holds a value of the wrong type)") from error
            return self._admit(easel)

    def _admit(self, easel: Easel) -> Easel:
        with self._accounts:
            self._easels[easel.id] = easel
        return easel

    @contextmanager
    def _room(self, memory: int, drawing_id: str) -> Iterator[None]:
        """Promise room while the work runs, so that requests which arrive together cannot pass a cap together."""
        with self._accounts:
            if len({*self._easels, *self._promised_ids, drawing_id}) > self.limits.drawings:
                raise FullError(
                    f"the studio has {self.limits.drawings} drawings open, which is its cap: "
                    "delete one, or restart it (every drawing is kept)"
                )
            used = self._promised_memory + sum(easel.weight for easel in self._easels.values())
            if used + memory > self.limits.memory:
                raise FullError(
                    f"that would pass the studio's {self.limits.memory // MEGABYTE} MB of memory: "
                    "delete a drawing, or restart it with a larger --max-memory (every drawing is kept)"
                )
            self._promised_memory += memory
            self._promised_ids.add(drawing_id)
        try:
            yield
        finally:
            with self._accounts:
                self._promised_memory -= memory
                self._promised_ids.discard(drawing_id)
