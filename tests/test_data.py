import json
import tarfile
import zipfile
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lattegan import LatteganError
from lattegan.data import camera, clipart, iclevr
from lattegan.data.codraw import codraw_source, read_turns, rounds_to_turns
from lattegan.data.dialogue import Dialogue, Source, Step
from lattegan.data.prepared import Dataset, prepare
from lattegan.images import changed_pixels, squeeze
from lattegan.text.spelling import Speller
from lattegan.text.words import split_words
from lattegan.world import World

SUN, DOG, HIDDEN = "s_3s.png,0,3,0,40,30.5,2,0", "a_2s.png,1,2,4,200,300,0,1", "a_1s.png,2,1,4,-10000,7,0,0"
ROUNDS = [
    {"msg_t": "Hi", "msg_d": "ok", "abs_d": ""},
    {"msg_t": "A small sun, top left.", "msg_d": "ok where?", "abs_d": f"2,{SUN},{HIDDEN},"},
    {"msg_t": "lower", "msg_d": "", "abs_d": "1," + SUN.replace("30.5", "90")},
    {"msg_t": "big dog", "msg_d": "done", "abs_d": f"2,{SUN},{DOG}"},
    {"msg_t": "all good", "msg_d": "", "abs_d": f"2,{SUN},{DOG}"},
]
COORDINATE = st.floats(-500, 900)
PIECE = st.builds(
    clipart.Piece,
    st.sampled_from(sorted(clipart.SPRITES)),
    COORDINATE,
    COORDINATE,
    st.integers(0, 2),
    st.integers(0, 1),
)


@given(st.lists(PIECE, max_size=6), st.sampled_from(["", ","]))
def test_scene_strings_round_trip(pieces, ending):
    fields = [f"{p.sprite},0,0,0,{p.x},{p.y},{p.size},{p.flip}" for p in pieces]
    assert clipart.parse_scene(",".join([str(len(pieces)), *fields, HIDDEN]) + ending) == pieces


@pytest.mark.parametrize("scene", ["1,s_3s.png,0,3", "1,../x.png,0,0,0,1,1,0,0", "1,s_3s.png,0,0,0,nan,1,0,0"])
def test_malformed_scenes_are_refused(scene):
    with pytest.raises(ValueError):
        clipart.parse_scene(scene)


def test_a_turn_closes_only_when_the_count_rises():
    first, second = rounds_to_turns(ROUNDS)
    assert " ".join(first.words) == "<teller> a small sun top left <drawer> where"
    assert " ".join(second.words) == "<teller> lower <teller> big dog"
    assert [correction.words for correction in first.corrections] == [["<teller>", "lower"]]


def test_one_file_a_folder_and_archives_read_alike(tmp_path):
    (folder := tmp_path / "output").mkdir()
    (file := folder / "train_00001.json").write_text(json.dumps({"dialog": ROUNDS}), encoding="utf-8-sig")
    (tmp_path / "all.json").write_text(json.dumps({"count": 1, "data": {"train_00001": {"dialog": ROUNDS}}}))
    with tarfile.open(tmp_path / "a.tar.xz", "w:xz") as tar, zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        tar.add(file, "../train_00001.json")
        zipped.write(file, file.name)
    for name in ("output", "all.json", "a.tar.xz", "a.zip"):
        assert read_turns(tmp_path / name) == {"train_00001": rounds_to_turns(ROUNDS)}


def test_a_broken_dialogue_is_named(tmp_path):
    (tmp_path / "val_00007.json").write_text(json.dumps({"dialog": [{"msg_t": "sun"}]}))
    with pytest.raises(LatteganError, match=r"val_00007.*msg_d"):
        read_turns(tmp_path)


def test_real_codraw_has_the_published_counts(shared):
    dialogues = read_turns(shared / "codraw" / "dialogues.tar.xz")
    train = [turns for name, turns in dialogues.items() if name.startswith("train")]
    assert (len(train), len(dialogues)) == (7989, 8991)
    assert sum(map(len, train)) == pytest.approx(34051, abs=5)
    assert np.mean([len(turn.words) for turns in train for turn in turns]) == pytest.approx(23.05, abs=0.1)


def test_codraw_draws_small_before_large_on_the_true_background(shared):
    renderer = clipart.Renderer(shared / "codraw" / "clipart")
    true = np.asarray(Image.open(shared / "codraw" / "clipart" / "background.png").convert("RGB"), int)
    assert np.abs(true - renderer.blank).max() <= 1
    tent, ball = clipart.Piece("p_5s.png", 250, 250, 0, 0), clipart.Piece("t_3s.png", 230, 270, 0, 0)
    small, alone, large = (renderer.render([tent, *rest]) for rest in ([ball._replace(size=2)], [], [ball]))
    assert not changed_pixels(small, alone, above=16).any() and changed_pixels(large, alone, above=16).sum() > 2000


def test_codraw_is_prepared_with_corrections_and_made_up_lessons(shared, tmp_path):
    (tmp_path / "train_1.json").write_text(json.dumps({"dialog": ROUNDS}))
    split = prepare(codraw_source(tmp_path, shared / "codraw" / "clipart"), tmp_path / "data").split("train")
    assert [sorted(turn.things) for turn in split.turns] == [[3], [3, 22]]
    assert (split.lessons[0].topic, split.lessons[0].expect) == ("correction", {"moved": {"sun": ["down"]}})
    assert len(split.lessons) > 10


def test_iclevr_matches_table_one():
    rng = np.random.default_rng(0)
    texts = [split_words(text) for _ in range(1500) for text, _, _ in iclevr.sample_scene(rng)]
    lengths = np.array([len(words) for words in texts])
    assert (len({word for words in texts for word in words}), lengths.min(), lengths.max()) == (25, 6, 23)
    assert (lengths.mean(), lengths.std()) == pytest.approx((14.99, 5.69), abs=0.25)


@given(st.floats(-4, 4), st.floats(-4, 4))
def test_the_camera_inverts(x, y):
    assert camera.to_floor(*camera.project(x, y)) == pytest.approx((x, y), abs=1e-6)


def test_iclevr_is_seeded(tmp_path):
    digests = [
        prepare(iclevr.iclevr_source(s, {"train": 2}), tmp_path / str(i)).digest for i, s in enumerate((1, 1, 2))
    ]
    assert digests[0] == digests[1] != digests[2]


def test_lessons_change_the_scene_unless_they_are_refused(small_iclevr):
    lessons = small_iclevr.split("val").lessons
    assert {"add", "remove", "move", "colour", "shape", "unknown", "missing", "idle"} <= {one.topic for one in lessons}
    for lesson in lessons:
        assert (lesson.before == lesson.after) == (lesson.expect == {"refused": True})
        assert not set("{}|$") & set(lesson.instruction)


def test_prepared_pictures_come_back_exactly(tmp_path):
    rng = np.random.default_rng(0)
    blank, start, other = (Image.fromarray(rng.integers(256, size=(30, 50, 3), dtype=np.uint8)) for _ in range(3))
    marked = start.copy()
    marked.paste("red", (5, 6, 9, 12))
    first = Dialogue("é", [Step("one", marked), Step("same", marked), Step("two", other)], start)
    jobs = [partial(lambda made: made, made) for made in (first, Dialogue("b", [Step("x", other)]))]
    split = prepare(Source(World("w", (50, 30)), blank, {"train": jobs}), tmp_path).split("train")
    pairs = [(split.picture(turn.before), split.picture(turn.after)) for turn in split.turns]
    assert pairs == [(start, marked), (marked, marked), (marked, other), (blank, other)]
    assert np.array_equal(split.frames[split.turns[0].after], squeeze(marked))
    (tmp_path / "train" / "frames.u8").write_bytes(b"cut")
    with pytest.raises(LatteganError, match="damaged"):
        Dataset(tmp_path).split("train")


def test_spelling_mends_typos_and_spares_english():
    speller = Speller({"cube": 9, "sphere": 9, "cylinder": 9})
    typed = ["cbue", "cylindre", "cone", "tube", "xqzzy"]
    assert [speller.correct(word) for word in typed] == ["cube", "cylinder", "cone", "tube", "xqzzy"]
