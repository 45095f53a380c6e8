import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lattegan import LatteganError
from lattegan.data.own.listing import read_listing
from lattegan.data.own.source import OwnData
from lattegan.data.prepared import Dataset
from lattegan.evaluation.changes import compare_change
from lattegan.text.words import split_words

RED, BLUE, SAND = (200, 0, 0), (0, 0, 200), (230, 220, 180)
TURNS = [
    {"instruction": "a red box, on the left", "image": "é/0.png"},
    {"instruction": "and a blue one", "image": "é/1.png"},
]
CSV = 'dialogue,turn,instruction,image\nd,0,,blank.png\nd,1,"a red box, on the left",é/0.png\nd,2,and a blue one,é/1.png\n'
JSONL = json.dumps({"start": "blank.png", "turns": TURNS}, ensure_ascii=False) + "\n"


def scene(*boxes):
    picture = Image.new("RGB", (60, 40), SAND)
    for colour, left in boxes:
        picture.paste(colour, (left, 10, left + 10, 20))
    return picture


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine" / "é").mkdir(parents=True)
    for name, boxes in {"blank": [], "é/0": [(RED, 5)], "é/1": [(RED, 5), (BLUE, 40)]}.items():
        scene(*boxes).save(tmp_path / "mine" / f"{name}.png")
    return tmp_path / "mine"


def listed(folder, *dialogues):
    (folder / "dialogues.jsonl").write_text("\n".join(map(json.dumps, dialogues)))
    return folder / "dialogues.jsonl"


def first_dialogue(listing):
    source = OwnData(listing).source()
    return source, source.splits["train"][0]()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dialogues.jsonl", JSONL),
        ("Dialogues.JSONL", "\ufeff\r\n" + JSONL.replace("\n", "\r\n\r\n").replace("é/", "é\\\\").replace("turns", "Turns")),
        ("dialogues.csv", CSV),
        ("export.csv", "\ufeffMy data;;;\r\n\r\n Dialogue;TURN;Instruction;Image\r\nd;2;and a blue one;é/1.png\r\n;;;\r\nd;1;a red box, on the left;é/0.png\r\nd;0;;blank.png"),
    ],
)  # fmt: skip
def test_listings_as_people_save_them_import_alike(cli, folder, tmp_path, name, text):
    (folder / name).write_bytes(text.encode())
    assert cli("data", "import", folder, "-o", tmp_path / "data")[0] == 0
    split = Dataset(tmp_path / "data").split("train")
    assert [turn.instruction for turn in split.turns] == [turn["instruction"] for turn in TURNS]
    assert split.blank == scene() and split.picture(split.turns[1].after) == scene((RED, 5), (BLUE, 40))
    assert split.frames[1].shape == (128, 128, 3) and (tmp_path / "data/train/frames.u8").stat().st_size == 3 * 7200


def test_check_names_every_problem_with_its_line(cli, folder, tmp_path):
    scene().save(tmp_path / "secret.png")
    (folder / "link.png").symlink_to(tmp_path / "secret.png")
    (folder / "cut.png").write_bytes((folder / "blank.png").read_bytes()[:60])
    images = ["gone.png", "../secret.png", str(tmp_path / "secret.png"), "link.png", "cut.png"]
    listing = listed(
        folder,
        {"turns": TURNS},
        *({"turns": [TURNS[0], {"instruction": "x", "image": image}]} for image in images),
        {"turns": [{"instruction": "word " * 501, "image": "blank.png"}, {"image": "blank.png"}], "split": "spare"},
        {"turns": TURNS * 1001},
    )
    listing.write_text(listing.read_text() + "\n{oops")
    expected = [(2, "not exist"), (3, "outside"), (4, "outside"), (5, "outside"), (6, "cannot be read"), (7, "spare")]
    expected += [(7, "500 words"), (7, "turn 2, instruction: it is missing"), (8, "2000"), (9, "Invalid JSON")]
    for command in (["check", folder], ["import", folder, "-o", tmp_path / "data"]):
        lines = cli("data", *command)[0].splitlines()[1:]
        for line, (number, said) in zip(lines, expected, strict=True):
            assert f"dialogues.jsonl, line {number}: " in line and said in line
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("row", "said"),
    [("d,2,again,blank.png", "also on line 4"), ("d,4,on,blank.png", "skips"), ("d,3,a, b,blank.png", "more cells")],
)
def test_an_unclear_csv_row_is_named(folder, row, said):
    (folder / "a.csv").write_text(CSV + row, encoding="utf-8")
    with pytest.raises(LatteganError, match=said):
        OwnData(folder / "a.csv")


def test_check_draws_a_contact_sheet_and_counts(cli, folder):
    listed(folder, *[{"start": "blank.png", "turns": TURNS}] * 20, {"turns": TURNS[:1], "split": "Test"})
    counts = json.loads(cli("data", "check", folder, "--json")[1])
    assert {name: row["dialogues"] for name, row in counts.items()} == {"train": 18, "val": 2, "test": 1, "all": 21}
    colours = {colour for _, colour in Image.open(folder / "lattegan-contact-sheet.png").getcolors(2**20)}
    assert {RED, BLUE, SAND} <= colours


def test_pictures_of_any_kind_come_out_upright_and_in_colour(folder):
    rotation, layer = Image.Exif(), Image.new("RGBA", (60, 40))
    rotation[0x0112] = 6
    scene((RED, 5)).rotate(90, expand=True).save(folder / "turned.jpg", exif=rotation, quality=95, subsampling=0)
    layer.paste((*RED, 255), (5, 10, 15, 20))
    layer.save(folder / "layer.webp", lossless=True)
    scene((RED, 5)).convert("L").resize((120, 80), 0).save(folder / "grey.png")
    turns = [{"instruction": "x", "image": name} for name in ("turned.jpg", "layer.webp", "grey.png")]
    source, dialogue = first_dialogue(listed(folder, {"start": "blank.png", "turns": turns}))
    wanted = [scene((RED, 5))] * 2 + [scene((RED, 5)).convert("L").convert("RGB")]
    for step, picture in zip(dialogue.steps, wanted, strict=True):
        assert np.abs(np.asarray(step.picture, int) - picture).mean() < 2
    assert source.world.size == (60, 40) and source.world.noise > 2


def test_a_mask_keeps_out_noise_and_must_cover_the_change(folder):
    noisy = np.asarray(scene((RED, 5))) + np.random.default_rng(0).integers(9, size=(40, 60, 3), dtype=np.uint8)
    Image.fromarray(noisy).save(folder / "noisy.png")
    for name, left in (("right.png", 5), ("wrong.png", 40)):
        mask = Image.new("L", (60, 40))
        mask.paste(1, (left, 10, left + 10, 20))
        mask.save(folder / name)
    turn = {"instruction": "x", "image": "noisy.png", "mask": "right.png"}
    _, dialogue = first_dialogue(listed(folder, {"start": "blank.png", "turns": [turn]}))
    assert (np.asarray(dialogue.steps[0].picture) != scene()).any(2).sum() == 100
    with pytest.raises(LatteganError, match="must be white"):
        OwnData(listed(folder, {"start": "blank.png", "turns": [turn | {"mask": "wrong.png"}]}))


@pytest.mark.parametrize("unit", [(1, 1), (60, 40)])
@pytest.mark.parametrize("whole", [True, False])
def test_objects_in_shares_or_pixels_of_the_picture_or_of_the_turn(folder, unit, whole):
    red, blue = ({"name": name, "x": x * unit[0], "y": 0.375 * unit[1]} for name, x in (("Red", 1 / 6), ("blue", 0.75)))
    turns = [TURNS[0] | {"objects": [red]}, TURNS[1] | {"objects": [blue, red][: 1 + whole]}]
    source, dialogue = first_dialogue(listed(folder, {"start": "blank.png", "turns": turns}))
    assert source.world.kinds == ("blue", "red") and not dialogue.start_things
    assert {i: (t.kind, round(60 * t.x)) for i, t in dialogue.steps[1].things.items()} == {0: (1, 10), 1: (0, 45)}


def test_the_blank_canvas_is_found_under_the_first_objects(folder):
    for left in range(0, 50, 10):
        scene((RED, left)).save(folder / f"{left}.png")
    listing = listed(folder, *({"turns": [{"instruction": "x", "image": f"{left}.png"}]} for left in range(0, 50, 10)))
    assert OwnData(listing).source().blank == scene()


texts = st.text(st.characters(exclude_categories=("Cs", "Cc"), include_characters='\n";'), max_size=30)


@given(
    st.lists(st.lists(texts.map(str.strip).filter(split_words), min_size=1, max_size=3), max_size=3),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_both_listings(tmp_path_factory, dialogues, separator):
    folder, table = tmp_path_factory.mktemp("listing"), io.StringIO()
    rows = [(d, t, text, "a.png") for d, turns in enumerate(dialogues) for t, text in enumerate(turns, 1)]
    csv.writer(table, delimiter=separator).writerows([("dialogue", "turn", "instruction", "image"), *rows])
    (folder / "a.csv").write_bytes(table.getvalue().encode())
    lines = ({"turns": [{"instruction": text, "image": "a.png"} for text in turns]} for turns in dialogues)
    (folder / "a.jsonl").write_bytes("\n".join(json.dumps(line, ensure_ascii=False) for line in lines).encode())
    for name in ("a.csv", "a.jsonl"):
        entries, problems = read_listing(folder / name)
        assert not problems and [[turn.instruction for turn in one.parse().turns] for one in entries] == dialogues


keys = st.sampled_from(["turns", "start", "split", "image", "instruction", "objects", "mask", "name", "x", "y"])
values = st.recursive(
    st.none() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner) | st.dictionaries(keys, inner),
    max_leaves=12,
)


@given(values)
def test_any_json_is_refused_by_its_line(tmp_path_factory, value):
    with pytest.raises(LatteganError, match=r"dialogues\.jsonl, line 1: "):
        OwnData(listed(tmp_path_factory.mktemp("junk"), value))


def test_pixel_scores_on_a_case_worked_out_by_hand():
    blank, true, drawn = (np.asarray(scene(*boxes)) for boxes in ([], [(RED, 5)], [(RED, 10)]))
    level = np.abs(np.subtract(RED, SAND)).mean()  # half the box is missed, and as much is drawn beside it
    assert compare_change((blank, true), (blank, drawn), 16) == pytest.approx((level / 2, level * 50 / 2300, 100 / 3))
