import json
import subprocess
import sys

import pytest
from PIL import Image

from lattegan import Drawing

CENTRE, BEHIND = "Add a red sphere at the center", "Add a brown cube behind it on the left"


def test_draw_writes_its_files_without_the_training_packages(tmp_path):
    blocked = (
        "import sys; sys.modules.update(torch=None, numba=None, fastapi=None); from lattegan.cli import main; main()"
    )
    subprocess.run([sys.executable, "-c", blocked, "draw", "-o", tmp_path, CENTRE, BEHIND], check=True)
    assert {path.name for path in tmp_path.iterdir()} == {"turn_01.png", "turn_02.png", "strip.png", "drawing.json"}
    assert Drawing.open(tmp_path / "drawing.json").image.tobytes() == Image.open(tmp_path / "turn_02.png").tobytes()
    ended = subprocess.run([sys.executable, "-c", blocked, "data", "iclevr", "-o", tmp_path / "d"], capture_output=True)
    assert ended.returncode == 1 and b".[train]" in ended.stderr


def test_a_script_as_windows_saves_it_draws_the_same(cli, tmp_path):
    (tmp_path / "é.txt").write_bytes(f"\ufeff1. {CENTRE}.\r\n\r\n2) {BEHIND.upper()}\r\n".encode())
    cli("draw", "-o", tmp_path / "a", "--script", tmp_path / "é.txt")
    cli("draw", "-o", tmp_path / "b", CENTRE, BEHIND)
    assert (tmp_path / "a" / "turn_02.png").read_bytes() == (tmp_path / "b" / "turn_02.png").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([""], "empty"),
        ([], "give an instruction"),
        (["--script", "gone.txt"], "gone.txt"),
        (["--image", "gone.png", CENTRE], "gone.png does not exist"),
        (["--image", __file__, CENTRE], "cannot be read as a picture"),
        (["--model", "nope", CENTRE], "codraw"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, tmp_path, arguments, said):
    error, _ = cli("draw", "-o", tmp_path / "out", *arguments)
    assert said in error and "\n" not in error and not (tmp_path / "out").exists()


def test_force_replaces_only_the_earlier_drawing(cli, tmp_path):
    cli("draw", "-o", tmp_path, CENTRE, BEHIND)
    (tmp_path / "turn_1_mine.png").write_text("mine")
    assert "--force" in cli("draw", "-o", tmp_path, CENTRE)[0]
    assert "--force" in cli("data", "iclevr", "-o", tmp_path)[0]
    assert "would replace" in cli("draw", "-o", tmp_path, "--force", "--image", tmp_path / "turn_01.png", BEHIND)[0]
    assert cli("draw", "-o", tmp_path, "--force", CENTRE)[0] == 0
    assert sorted(path.name for path in tmp_path.glob("turn*")) == ["turn_01.png", "turn_1_mine.png"]


def test_data_check_counts(cli, small_iclevr):
    train = json.loads(cli("data", "check", small_iclevr.folder, "--json")[1])["train"]
    assert (train["dialogues"], train["turns"], train["turns_per_dialogue"]["sd"]) == (30, 150, 0)
