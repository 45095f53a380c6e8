import json

import pytest

from examples import board
from lattegan import Drawer, InstructionError

PLAIN = ("--set", 'planner.lexicon=""', "--set", "planner.batch=24")


def test_fine_tuning_on_unlabelled_pictures_adds_words_and_keeps_the_rest(cli, iclevr, small_iclevr, tmp_path):
    split, lines = small_iclevr.split("train"), []
    for dialogue in split.dialogues:
        for turn in dialogue.turns:
            split.picture(turn.after).save(tmp_path / f"{turn.after}.png")
        turns = [
            {"instruction": t.instruction.replace("cube", "würfel"), "image": f"{t.after}.png"} for t in dialogue.turns
        ]
        lines.append(json.dumps({"start": "blank.png", "turns": turns}))
    split.blank.save(tmp_path / "blank.png")
    (tmp_path / "dialogues.jsonl").write_text("\n".join(lines))
    assert cli("data", "import", tmp_path, "-o", tmp_path / "data")[0] == 0
    command = "train", "--preset", "compact", "--data", tmp_path / "data", "-o", tmp_path / "run", *PLAIN
    assert cli(*command, "--init", "iclevr", "--set", "planner.steps=100")[0] == 0

    with pytest.raises(InstructionError):
        iclevr.start().tell("Add a würfel at the center")
    drawing = Drawer.load(tmp_path / "run").start()
    assert [edit.name for edit in drawing.tell("Add a red würfel at the center").edits] == ["red cube"]
    assert [edit.operation for edit in drawing.tell("get rid of the crimson box").edits] == ["remove"]
    assert "differs in init" in cli(*command, "--set", "planner.steps=100")[0]


def test_another_world_starts_from_the_weights_and_the_licence(cli, tmp_path):
    board.write(tmp_path / "raw", 40)
    cli("data", "import", tmp_path / "raw", "-o", tmp_path / "data")
    steps = [part for phase in ("planner", "painter", "sharpen", "reader") for part in ("--set", f"{phase}.steps=2")]
    command = "train", "--data", tmp_path / "data", "-o", tmp_path / "run", "--init"
    assert "needs a compact model" in cli(*command, "iclevr-paper", "--preset", "compact")[0]
    assert "needs a compact preset" in cli(*command, "codraw", "--preset", "iclevr-paper")[0]
    assert cli(*command, "codraw", "--preset", "compact", *PLAIN, *steps)[0] == 0
    drawer = Drawer.load(tmp_path / "run")
    assert "red circle" in drawer.world.kinds and "CC BY-NC" in drawer.world.licence
    assert {"triangle", "jenny"} <= drawer.backend.vocabulary.ids.keys()
