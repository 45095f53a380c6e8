import json
import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np

from examples import board
from lattegan import Drawing
from lattegan.images import difference

ROOT = Path(__file__).parents[1]
STEPS = {"planner": 220, "painter": 500, "sharpen": 0, "reader": 10}  # in place of minutes, which vary by machine


def test_the_tutorial_draws_pairs_that_its_data_never_shows(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    short = " ".join(f"--set {phase}.steps={steps}" for phase, steps in STEPS.items())
    text = (ROOT / "examples" / "README.md").read_text().replace("--minutes 5", short)
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            monkeypatch.setattr(sys, "argv", arguments)
            runpy.run_path(str(ROOT / arguments[0]), run_name="__main__")
        else:
            assert cli(*arguments)[0] == 0, line

    tokens = [("green", "triangle", "bottom right"), ("red", "star", "center")]
    true = board.render([board.Token(colour, shape, *board.CELLS[cell]) for colour, shape, cell in tokens])
    drawn, objects = Drawing.open("out/board/drawing.json").image, difference(true, board.BLANK) > 0
    assert np.median(difference(drawn, true)[objects]) < 40 and np.mean(difference(drawn, true)[~objects] > 40) < 0.005
    scores = json.loads(cli("evaluate", "--model", "runs/board", "--data", "data/board", "--json")[1])
    assert scores["overlap"] > 70 and scores["error_outside"] < 2 and scores["gap"]["overlap"] > 0
