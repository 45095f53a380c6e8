"""`lattegan chat`."""

import base64
import io
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from lattegan import Drawing, LatteganError
from lattegan.cli import app
from lattegan.studio.terminal import Pictures, Terminal, detect_pictures

OTHER = "Add a blue cube in front of it on the right"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LATTEGAN_DRAWINGS", str(tmp_path / "kept"))
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


def chat(*lines: str, options: tuple[str, ...] = ()) -> str:
    return CliRunner().invoke(app, ["chat", *options], input="\n".join(lines), catch_exceptions=False).output


def test_a_chat_draws_and_branches_as_python_does(iclevr):
    first, second = iclevr.world.examples[:2]
    output = chat(first, second, "/undo", "redo", "undo", OTHER, "/turns", "/save a.json", "save a.png", "/save a.gif")
    expected = iclevr.start()
    expected.tell_all([first, second])
    expected.undo()
    expected.tell(OTHER)
    assert Path("a.json").read_text() == expected.to_json()
    assert Image.open("a.png").tobytes() == expected.image.tobytes()
    assert Image.open("a.gif").n_frames == 3
    assert f"*   3 after 1: {OTHER}" in output and f"    2 after 1: {second}" in output
    assert "\x1b" not in output and not Path("kept").exists()


def test_a_saved_drawing_is_continued_with_its_own_model(codraw):
    drawing = codraw.start(seed=3)
    drawing.tell_all(codraw.world.examples[:2])
    drawing.save("old.json")
    chat("/go 1", codraw.world.examples[2], "/save new.json", options=("old.json",))
    drawing.go_to(1)
    drawing.tell(codraw.world.examples[2])
    assert [turn.picture for turn in Drawing.open("new.json").all_turns] == [turn.picture for turn in drawing.all_turns]


def test_a_drawing_by_an_unknown_model_asks_for_it(iclevr):
    drawing = iclevr.start()
    drawing.model = "mine\x1b[2J"
    drawing.save("old.json")
    with pytest.raises(LatteganError, match=r"'mine\?\[2J'.*--model"):
        chat(options=("old.json",))


def test_others_are_offered_and_taken(iclevr):
    output = chat(*iclevr.world.examples[:2], "/others", "/go 4", "/save a.json")
    drawing = Drawing.open("a.json")
    assert re.search(r"Turns 4\b.* are other ways", output)
    assert drawing.current.parent.number == 1 and drawing.current.picture != drawing.all_turns[2].picture


def test_saving_replaces_only_its_own_file_unless_told_to(iclevr):
    first, second = iclevr.world.examples[:2]
    for name in ("drawing.json", "mine.png", "spare.png"):
        Path(name).write_text("mine")
    output = chat(first, "/save", second, "/save", "/save drawing.json", "/save mine.png", "/save! spare.png")
    assert Path("drawing.json").read_text() == Path("mine.png").read_text() == "mine"
    assert output.count("exists") == 2
    assert len(Drawing.open("drawing-2.json").turns) == 2 and not Path("drawing-3.json").exists()
    assert Image.open("spare.png").size == iclevr.world.size


def test_mistakes_are_explained_and_the_chat_goes_on(iclevr):
    mistakes = {
        "/undo": "nothing to undo",
        "/redo": "nothing to redo",
        "/others": "give an instruction first",
        "/go x": "needs a turn's number",
        "/go 9": "no such turn",
        "/undo 2": "takes nothing",
        "/paint": "no command /paint",
        "/save a.txt": "ends in .json",
        "/save nowhere/a.json": "cannot write nowhere/a.json",
        "...": "empty",
    }
    *_, replies = chat(*mistakes, iclevr.world.examples[0], "/quit", OTHER).partition("turn 0: start\n")
    for reply, expected in zip(replies.splitlines(), [*mistakes.values(), "added red sphere", "is kept"], strict=True):
        assert expected in reply


def test_the_model_describes_itself(iclevr):
    output = chat("/model")
    assert all(fact in output for fact in (*iclevr.world.kinds, *iclevr.world.examples, iclevr.world.licence))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP"])
def test_unsaved_turns_outlive_an_interruption(iclevr, ending):
    command = [sys.executable, "-m", "lattegan", "chat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(iclevr.world.examples[0], file=process.stdin, flush=True)
        next(line for line in process.stdout if line.startswith("turn 1"))
        process.send_signal(getattr(signal, ending))
        assert process.wait(30) == 0
        (kept,) = Path("kept").iterdir()
        assert kept.name in process.stdout.read()
    assert [turn.instruction for turn in Drawing.open(kept).turns] == [iclevr.world.examples[0]]


def test_text_from_a_file_cannot_steer_the_terminal(iclevr):
    drawing = iclevr.start()
    drawing.tell(iclevr.world.examples[0])
    stored = json.loads(drawing.to_json())
    stored["turns"][1] |= {"instruction": "\x1b]0;title\x07[bold]:cat:", "notes": ["\x9b2J\ud800"], "edits": []}
    Path("old.json").write_text(json.dumps(stored))
    output = chat("/turns", options=("old.json",))
    assert output.count("?]0;title?[bold]:cat:") == 2 and "?2J?" in output


@pytest.mark.parametrize(
    ("pictures", "payload"), [("kitty", r"\x1b_G[^;]*;([^\x1b]{1,4096})\x1b\\"), ("iterm", r"1337;File=[^:]*:(.*)\x07")]
)
def test_graphics_protocols_carry_the_exact_picture(iclevr, pictures, payload):
    output = chat(iclevr.world.examples[0], options=("--pictures", pictures)).partition("turn 0")[2]
    shown = Image.open(io.BytesIO(base64.b64decode("".join(re.findall(payload, output)))))
    assert shown.tobytes() == iclevr.start().tell(iclevr.world.examples[0]).picture.tobytes()


def test_blocks_hold_two_pixels_a_cell(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "12")
    pixels = np.random.default_rng(0).integers(256, size=(8, 12, 3), dtype=np.uint8)
    Terminal(Pictures.BLOCKS).show(Image.fromarray(pixels))
    cell = r"38;2;(\d+);(\d+);(\d+);48;2;(\d+);(\d+);(\d+)m▀"
    cells = np.array([re.findall(cell, line) for line in capsys.readouterr().out.splitlines()], int)
    assert (cells[..., :3] == pixels[::2]).all() and (cells[..., 3:] == pixels[1::2]).all()


@pytest.mark.parametrize(
    ("environment", "coloured", "expected"),
    [
        ({"TERM": "xterm-kitty"}, True, "kitty"),
        ({"TERM_PROGRAM": "iTerm.app"}, True, "iterm"),
        ({"TERM_PROGRAM": "iTerm.app", "TMUX": "1"}, True, "blocks"),
        ({"TERM": "xterm-256color"}, True, "blocks"),
        ({"TERM": "xterm-kitty"}, False, "none"),
    ],
)
def test_the_terminal_chooses_how_pictures_are_shown(environment, coloured, expected):
    assert detect_pictures(environment, coloured) == expected
