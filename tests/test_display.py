"""Drawings and turns in a notebook."""

import io
from html.parser import HTMLParser

import pytest
from PIL import Image

from lattegan import Drawing, Edit, Turn
from lattegan.drawing.display import LARGE, MAX_FRAMES
from lattegan.images import from_data_url

MARKUP = '<script>alert(1)</script><img src="x" onerror="alert(2)">'


class Shown(HTMLParser):
    def __init__(self, thing: Drawing | Turn) -> None:
        super().__init__()
        self.tags: set[str] = set()
        self.pictures: list[Image.Image] = []
        self.text = ""
        self.feed(thing._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "img":
            self.pictures.append(from_data_url(dict(attrs)["src"]))

    def handle_data(self, data):
        self.text += data


def chain(length: int, size: tuple[int, int] = (8, 6)) -> Drawing:
    """Turns as a model with no edits, heat or attention makes them."""
    turns = [Turn(0, None, "", Image.new("RGB", size))]
    for number in range(1, length + 1):
        turns.append(Turn(number, turns[-1], f"step {number}.", Image.new("RGB", size, (number, 0, 0))))
        turns[-2].children.append(turns[-1])
    drawing = Drawing(turns, 0, "plain", "", None)
    drawing.go_to(length)
    return drawing


@pytest.fixture(scope="module")
def branched(iclevr) -> Drawing:
    drawing = iclevr.start()
    drawing.tell_all(iclevr.world.examples[:2])
    drawing.undo()
    drawing.tell("Add a blue cube in front of it on the right", alternatives=2)
    return drawing


def test_a_turn_shows_its_pixels_its_edits_and_its_alternatives(branched):
    turn = branched.current
    shown = Shown(turn)
    assert shown.pictures[0].tobytes() == turn.picture.tobytes()
    assert len(shown.pictures) == 1 + len(turn.alternatives) > 1
    assert turn.instruction in shown.text and "added blue cube" in shown.text
    assert Image.open(io.BytesIO(turn._repr_png_())).tobytes() == turn.picture.tobytes()


def test_a_drawing_shows_every_branch(branched):
    shown = Shown(branched)
    assert shown.pictures[0].tobytes() == branched.image.tobytes()
    assert len(shown.pictures) == 1 + len(branched.all_turns)
    assert all(turn.instruction in shown.text for turn in branched.all_turns)
    assert Image.open(io.BytesIO(branched._repr_png_())).tobytes() == branched.image.tobytes()


def test_a_saved_drawing_looks_the_same_without_a_model(branched, tmp_path):
    branched.save(tmp_path / "drawing.json")
    assert Drawing.open(tmp_path / "drawing.json")._repr_html_() == branched._repr_html_()


def test_text_is_never_markup():
    drawing = chain(2)
    drawing.model = MARKUP
    for turn in drawing.all_turns[1:]:
        turn.instruction, turn.notes, turn.edits = MARKUP, (MARKUP,), (Edit(MARKUP, MARKUP, 0, 0),)
    drawing.undo()
    for shown in (Shown(drawing), Shown(drawing.current)):
        assert shown.tags <= {"div", "img", "b", "details", "summary"}
        assert MARKUP in shown.text


def test_a_drawing_with_no_turns_shows_its_canvas():
    assert Shown(chain(0)).pictures[0].size == (8, 6)


def test_long_drawings_and_large_pictures_keep_a_notebook_small():
    shown = Shown(chain(MAX_FRAMES + 9))
    assert len(shown.pictures) == 1 + MAX_FRAMES
    assert f"the last {MAX_FRAMES} of {MAX_FRAMES + 10}" in shown.text
    assert Shown(chain(1, (2 * LARGE, LARGE)).current).pictures[0].size == (LARGE, LARGE // 2)
