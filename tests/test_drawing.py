import json
import shutil

import numpy as np
import pytest
from PIL import Image

from lattegan import Drawer, Drawing, InstructionError, LatteganError
from lattegan.models.folder import SHIPPED, shipped_models

CENTRE, BEHIND = "Add a red sphere at the center", "Add a brown cube behind it on the left"


def done(turn):
    return [(edit.operation, edit.name) for edit in turn.edits]


def test_pictures_have_the_worlds_size_and_change_only_around_the_edit(drawer):
    drawing = drawer.start()
    for instruction in drawer.world.examples:
        before, turn = np.asarray(drawing.image), drawing.tell(instruction)
        allowed = Image.new("1", drawer.world.size)
        for layer in turn.state.layers[-len(turn.edits) :]:
            allowed.paste(1, layer.box)
        changed = (np.asarray(turn.image) != before).any(-1)
        assert changed.any() and not changed[~np.asarray(allowed)].any()
        assert np.array_equal(np.asarray(turn.mask) > 0, changed)


def test_case_punctuation_and_numbering_change_no_pixel(iclevr):
    pictures = [iclevr.start().tell(text).image for text in (CENTRE, f"1. {CENTRE.upper()}.", f"(12) {CENTRE}!")]
    assert pictures[0] == pictures[1] == pictures[2]


def test_a_seed_repeats_and_another_turns_the_cube(iclevr):
    pictures = [iclevr.start(seed).tell("Add a red cube at the center").image.tobytes() for seed in (0, 0, 1, 2, 3)]
    assert pictures[0] == pictures[1] and len(set(pictures)) > 1


def test_what_is_behind_goes_behind_and_comes_back_whole(iclevr):
    drawing = iclevr.start()
    blank, sphere = drawing.image, drawing.tell(CENTRE)
    cube = drawing.tell("Add a blue cube behind it")
    assert cube.edits[0].y < sphere.edits[0].y
    top = (slice(88, 105), slice(155, 165))  # of the sphere, where the cube would show
    assert np.abs(np.asarray(cube.image, int)[top] - np.asarray(sphere.image)[top]).max() <= 3
    assert drawing.tell("remove it").image == sphere.image
    assert drawing.tell("delete the ball").image == blank


def test_moving_and_changing_keep_the_rest_of_an_object(codraw):
    drawing = codraw.start()
    (first,) = drawing.tell("a small surprised girl running on the left side of the grass").edits
    assert (first.name, first.traits["face"], first.traits["pose"]) == ("girl", "surprised", "running")
    (moved,) = drawing.tell("move her to the right").edits
    assert moved.x > first.x and moved.traits == first.traits
    (changed,) = drawing.tell("make her sad").edits
    assert (changed.x, changed.y, changed.traits) == (moved.x, moved.y, {**first.traits, "face": "sad"})


def test_a_hat_goes_along_with_its_wearer(codraw):
    drawing = codraw.start()
    (boy,), (hat,) = (turn.edits for turn in drawing.tell_all(["a boy on the left", "he is wearing a pirate hat"]))
    moved = {edit.name: edit.x for edit in drawing.tell("move the boy to the right side").edits}
    assert moved["boy"] > boy.x + 0.2 and moved["pirate hat"] - moved["boy"] == pytest.approx(hat.x - boy.x, abs=0.04)


def test_a_second_cube_can_be_added_and_the_cube_is_then_the_latest(iclevr):
    drawing = iclevr.start()
    drawing.tell("Add a red cube at the center")
    second = drawing.tell("add another red cube to the left of it")
    turn = drawing.tell("make the cube blue")
    assert done(second) == [("add", "red cube")] and done(turn) == [("change", "blue cube")]
    assert turn.edits[0].x == second.edits[0].x and "latest" in turn.notes[0]


@pytest.mark.parametrize(
    ("instruction", "reason"),
    [
        ("  ", "empty"),
        ("add a red cone", "cannot draw"),
        ("remove the green cube", "not in the picture"),
        ("how are you?", "no change"),
        ("Пова Бевуву", "none of those words"),
        ("cube " * 600, "at most"),
    ],
)
def test_an_impossible_instruction_says_why_and_changes_nothing(iclevr, instruction, reason):
    drawing = iclevr.start()
    turn = drawing.tell(CENTRE)
    with pytest.raises(InstructionError, match=reason):
        drawing.tell(instruction)
    with pytest.raises(InstructionError, match="instruction 2"):
        drawing.tell_all([BEHIND, instruction])
    assert drawing.current is turn and len(drawing.all_turns) == 2


def test_respelling_and_partial_work_are_noted(iclevr):
    assert iclevr.start().tell("add a red sphree").notes == ('Read "sphree" as "sphere".',)
    turn = iclevr.start().tell("add a red cube and add a giraffe")
    assert done(turn) == [("add", "red cube")] and "left out" in turn.notes[0]


def test_branches_and_alternatives_survive_a_file(iclevr, tmp_path):
    drawing = iclevr.start(3)
    first, second = drawing.tell(CENTRE), drawing.tell(BEHIND, alternatives=2)
    assert len({turn.image.tobytes() for turn in (second, *second.alternatives)}) == 3
    drawing.go_to(second.alternatives[0])
    assert drawing.undo() is first
    drawing.save(tmp_path / "d.json")

    viewed, opened = Drawing.open(tmp_path / "d.json"), iclevr.open(tmp_path / "d.json")
    assert [turn.image for turn in viewed.all_turns] == [turn.image for turn in drawing.all_turns]
    assert opened.redo().number == drawing.redo().number == second.alternatives[0].number
    assert opened.tell("move it forward").image == drawing.tell("move it forward").image
    with pytest.raises(LatteganError, match="open it with a model"):
        viewed.tell(BEHIND)


def test_a_drawing_from_other_weights_is_continued_from_its_picture(iclevr):
    drawing = iclevr.start()
    drawing.tell(CENTRE)
    continued = Drawing.from_json(drawing.to_json().replace(iclevr.hash, "older"), iclevr)
    turn = continued.tell(BEHIND)
    assert json.loads(continued.to_json())["turns"][1]["state"]["hash"] == "older"  # kept for those weights
    assert done(turn) == [("add", "brown cube")] and "read afresh" in turn.notes[0]


@pytest.mark.parametrize(
    ("key", "value", "said"), [("version", 99, "upgrade"), ("turns", [], "damaged"), ("format", 1, "not a")]
)
def test_a_damaged_or_newer_drawing_is_refused(iclevr, key, value, said):
    with pytest.raises(LatteganError, match=said):
        Drawing.from_json(json.dumps(json.loads(iclevr.start().to_json()) | {key: value}))


@pytest.mark.parametrize("size", [(320, 240), (128, 128), (900, 700)])
def test_an_uploaded_picture_keeps_its_size_and_can_be_edited(iclevr, size):
    source = iclevr.start()
    alone, _ = source.tell(CENTRE), source.tell("Add a blue cube in front of it on the right")
    turn = iclevr.start(image=source.image.resize(size)).tell("remove the blue cube")
    assert turn.image.size == size
    assert np.abs(np.asarray(turn.image, int) - np.asarray(alone.image.resize(size))).max() < 25


def test_pictures_are_read_upright_and_over_the_blank_canvas(iclevr, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (40, 20)).save(tmp_path / "turned.jpg", exif=exif)
    Image.fromarray(np.full((8, 8), 0x8000, np.uint16)).save(tmp_path / "deep.png")
    assert iclevr.start(image=tmp_path / "turned.jpg").image.size == (20, 40)
    assert iclevr.start(image=tmp_path / "deep.png").image.getpixel((0, 0)) == (128, 128, 128)
    assert iclevr.start(image=Image.new("RGBA", (320, 240))).image == iclevr.start().image


def test_a_cut_off_model_is_refused_by_name(tmp_path):
    shutil.copytree(SHIPPED / "iclevr", tmp_path / "m")
    (tmp_path / "m" / "paint.onnx").write_bytes(b"\x08")
    with pytest.raises(LatteganError, match=r"paint\.onnx"):
        Drawer.load(tmp_path / "m")
    with pytest.raises(LatteganError, match="cannot draw"):
        Drawer.load("iclevr-detector")


@pytest.mark.parametrize("name", shipped_models())
def test_shipped_models_are_small_and_have_cards(name):
    assert sum(file.stat().st_size for file in (SHIPPED / name).iterdir()) <= 12e6
    assert Drawer.load(name).world.licence in (SHIPPED / name / "README.md").read_text()
