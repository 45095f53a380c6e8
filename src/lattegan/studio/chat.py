"""The terminal chat: each line is an instruction or a command."""

import io
import itertools
import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lattegan.drawing.display import describe_edits
from lattegan.drawing.drawing import Drawing
from lattegan.errors import LatteganError
from lattegan.files import write_atomically
from lattegan.images import strip
from lattegan.studio.exports import EXPORTS, fresh_name
from lattegan.studio.terminal import Terminal

_HELP = {
    "/undo, /redo": "step back or forward; an instruction after /undo starts a branch",
    "/turns": "list every turn of every branch",
    "/go N": "go to turn N",
    "/others": "draw the last instruction in other ways",
    "/save [FILE]": "write a .json (every branch), .png or .gif; /save! replaces a file",
    "/model": "what this model knows, with examples",
    "/quit": "leave; unsaved turns are kept",
}
_WITHOUT_SLASH = re.compile(rf"undo|redo|help|quit|exit|save!?( .+\.({'|'.join(EXPORTS)}))?", re.IGNORECASE)
_OTHERS = 3


class Chat:
    def __init__(self, drawing: Drawing, terminal: Terminal, folder: Path) -> None:
        """`folder` takes a drawing that is left with unsaved turns."""
        self._drawing, self._terminal, self._folder = drawing, terminal, folder
        self._saved_turns = len(drawing.all_turns)
        self._last_save: tuple[Path, bytes] | None = None
        self._leaving = False
        self._plain_commands: dict[str, Callable[[], object]] = {
            "undo": lambda: self._show_after(drawing.undo),
            "redo": lambda: self._show_after(drawing.redo),
            "turns": self._list_turns,
            "others": self._offer_others,
            "model": self._describe_model,
            "help": self._help,
            "quit": self._quit,
            "exit": self._quit,
        }

    def run(self) -> None:
        interactive = sys.stdin.isatty()
        if interactive and sys.platform != "win32":
            import readline  # noqa: F401 (importing it gives `input` a history and line editing)
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")
        # A closed terminal leaves as Ctrl+C does.
        endings = (ending for ending in signal.Signals if ending.name in ("SIGTERM", "SIGHUP"))
        handlers = {ending: signal.signal(ending, signal.default_int_handler) for ending in endings}
        try:
            with suppress(EOFError, KeyboardInterrupt):
                self._terminal.say(f"Drawing with {self._drawing.model}. Say what to draw, or /help.", "bold")
                self._show()
                while not self._leaving:
                    self._respond(input("> " if interactive else "").strip())
        finally:
            self._keep_unsaved()
            for ending, handler in handlers.items():
                signal.signal(ending, handler)

    def _respond(self, line: str) -> None:
        try:
            if line.startswith("/") or _WITHOUT_SLASH.fullmatch(line):
                name, _, argument = line.removeprefix("/").partition(" ")
                self._command(name.lower(), argument.strip())
            elif line:
                self._show_after(lambda: self._drawing.tell(line))
        except LatteganError as error:
            self._terminal.say(str(error), "red")

    def _command(self, name: str, argument: str) -> None:
        if name in ("save", "save!"):
            self._save(argument, replace=name == "save!")
        elif name == "go":
            if not re.fullmatch(r"\d{1,9}", argument):
                raise LatteganError("/go needs a turn's number; /turns lists them")
            self._show_after(lambda: self._drawing.go_to(int(argument)))
        elif name not in self._plain_commands:
            raise LatteganError(f"there is no command /{name}; /help lists them")
        elif argument:
            raise LatteganError(f"/{name} takes nothing after it")
        else:
            self._plain_commands[name]()

    def _show_after(self, action: Callable[[], object]) -> None:
        action()
        self._show()

    def _show(self) -> None:
        turn = self._drawing.current
        self._terminal.show(turn.picture)
        self._terminal.say(f"turn {turn.number}: {describe_edits(turn.edits) or turn.instruction or 'start'}", "cyan")
        for note in turn.notes:
            self._terminal.say(note, "yellow")

    def _list_turns(self) -> None:
        branch = set(self._drawing.turns)
        for turn in self._drawing.all_turns:
            mark = "*" if turn is self._drawing.current else " "
            text = f"after {turn.parent.number}: {turn.instruction}" if turn.parent else "start"
            self._terminal.say(f"{mark} {turn.number:>3} {text}", "" if turn in branch or not turn.parent else "dim")

    def _offer_others(self) -> None:
        drawing, turn = self._drawing, self._drawing.current
        if not turn.parent:
            raise LatteganError("give an instruction first")
        if not turn.alternatives:
            drawing.undo()
            try:
                drawing.tell(turn.instruction, _OTHERS)
            finally:
                drawing.go_to(turn)
        # Telling it again repeats the first result as well.
        others = [other for other in turn.alternatives if other.picture != turn.picture]
        if not others:
            raise LatteganError("the model has no other way to draw that")
        numbers = [str(other.number) for other in others]
        self._terminal.show(strip([other.picture for other in others], numbers, columns=_OTHERS))
        self._terminal.say(f"Turns {', '.join(numbers)} are other ways to draw that; /go N takes one.", "cyan")

    def _describe_model(self) -> None:
        assert self._drawing.drawer
        world = self._drawing.drawer.world
        facts = {"trained on": world.description, "draws": ", ".join(world.kinds)}
        facts |= {name: ", ".join(values) for name, values in world.traits.items()} | {"licence": world.licence}
        for name, fact in facts.items():
            if fact:
                self._terminal.say(f"{name}: {fact}")
        for example in world.examples:
            self._terminal.say(f"try: {example}", "cyan")

    def _help(self) -> None:
        for command, purpose in _HELP.items():
            self._terminal.say(f"{command:<14}{purpose}")

    def _quit(self) -> None:
        self._leaving = True

    def _save(self, name: str, replace: bool) -> None:
        try:
            path = Path(name.strip("\"'")).expanduser() if name else self._default_file()
            suffix = path.suffix.lower().removeprefix(".")
            if suffix not in EXPORTS:
                raise LatteganError(f"give a file name that ends in .{', .'.join(EXPORTS)}")
            if path.exists() and not (replace or self._is_last_save(path)):
                raise LatteganError(f"{path} exists: choose another name, or replace it with /save! {path}")
            write_atomically(path, content := EXPORTS[suffix].encode(self._drawing))
        except (OSError, RuntimeError, ValueError) as error:  # the last two: an unknown ~user, a null byte
            raise LatteganError(f"cannot write {name or 'here'}: {getattr(error, 'strerror', error)}") from error
        if suffix == "json":
            self._saved_turns, self._last_save = len(self._drawing.all_turns), (path.resolve(), content)
        self._terminal.say(f"Saved {path}", "green")

    def _is_last_save(self, path: Path) -> bool:
        """Writing over our own untouched save loses nothing, as a drawing only gains turns."""
        return path.is_file() and (path.resolve(), path.read_bytes()) == self._last_save

    def _default_file(self) -> Path:
        if self._last_save and self._is_last_save(self._last_save[0]):
            return self._last_save[0]
        names = (f"drawing-{count}.json" if count > 1 else "drawing.json" for count in itertools.count(1))
        return next(path for path in map(Path, names) if not path.exists())

    def _keep_unsaved(self) -> None:
        if len(self._drawing.all_turns) > self._saved_turns:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._drawing.save(path := self._folder / f"{fresh_name()}.json")
            self._terminal.say(f"The unsaved drawing is kept in {path}", "green")
