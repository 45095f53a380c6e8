"""`lattegan studio` in real Chromium."""

import io
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import Browser, Page, expect, sync_playwright

from lattegan import Drawing
from lattegan.images import from_data_url

OTHER = "Add a blue cube in front of it on the right"
MARKUP = '<img src="x" onerror="document.title = 1"><b>bold</b>'
SHOWN_PIXELS = """async (picture) => {
  await picture.decode();
  const canvas = Object.assign(document.createElement("canvas"), {
    width: picture.naturalWidth, height: picture.naturalHeight
  });
  canvas.getContext("2d").drawImage(picture, 0, 0);
  return canvas.toDataURL();
}"""


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def address(browser, tmp_path_factory) -> Iterator[str]:
    command = [sys.executable, "-m", "lattegan", "studio", "--model", "iclevr", "--model", "codraw", "--port", "0"]
    command += ["--folder", str(tmp_path_factory.mktemp("kept"))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


@pytest.fixture
def page(browser, address) -> Iterator[Page]:
    """Every test also checks that no script failed and that nothing was asked of another site."""
    with browser.new_context(viewport={"width": 1200, "height": 800}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: address in request.url or faults.append(request.url))
        page.goto(address)
        settle(page)
        yield page
    assert not faults


def settle(page: Page) -> None:
    expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=30_000)


def say(page: Page, *instructions: str) -> None:
    for instruction in instructions:
        page.get_by_label("Instruction").fill(instruction)
        page.keyboard.press("Enter")
    settle(page)


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()
    settle(page)


def shows(page: Page, picture: Image.Image) -> bool:
    settle(page)
    return from_data_url(page.locator("#picture").evaluate(SHOWN_PIXELS)).tobytes() == picture.tobytes()


def give(page: Page, path: Path) -> None:
    with page.expect_file_chooser() as chooser:
        press(page, "Open…")
    chooser.value.set_files(path)
    settle(page)


def test_turns_candidates_and_branches_survive_a_reload(page, iclevr):
    first, second = iclevr.world.examples[:2]
    expected = iclevr.start()
    expected.tell(first)
    candidate = expected.tell(second, alternatives=3).alternatives[0]
    say(page, first, second)
    assert shows(page, expected.image)
    press(page, "Candidate 2")
    assert shows(page, candidate.picture)
    press(page, "Undo")
    assert shows(page, expected.undo().picture)
    press(page, "Redo")
    assert shows(page, candidate.picture)
    page.locator("#filmstrip button").nth(1).click()
    say(page, OTHER)
    page.get_by_label("Instruction").fill("half a thought")

    page.reload()
    assert shows(page, expected.tell(OTHER).picture)
    expect(page.get_by_label("Instruction")).to_have_value("half a thought")
    expect(page.locator("#filmstrip .label")).to_have_text(["Start", f"1 {first}", f"2 {OTHER}"])
    expect(page.locator("#filmstrip .badge")).to_have_text("2 branches")
    page.locator("#branches button", has_text=second).click()
    assert shows(page, candidate.picture)


def test_a_refusal_is_shown_and_the_text_comes_back(page, iclevr):
    say(page, "?!")
    expect(page.get_by_role("alert")).to_contain_text("empty")
    expect(page.get_by_label("Instruction")).to_have_value("?!")
    say(page, iclevr.world.examples[0])
    expect(page.locator("#error")).to_be_empty()


def test_overlays_light_the_place_and_weigh_the_words(page, iclevr):
    say(page, iclevr.world.examples[0])
    turn = iclevr.start().tell(iclevr.world.examples[0])
    expect(page.locator("#said mark")).to_have_text([word for word, _ in turn.attention])
    weights = page.locator("#said mark").evaluate_all("marks => marks.map(m => +m.style.getPropertyValue('--weight'))")
    assert weights == pytest.approx([weight for _, weight in turn.attention])
    for overlay in ("Where", "Changed"):
        with page.expect_response(lambda response: "heat.png" in response.url or "mask.png" in response.url) as image:
            press(page, overlay)
        image.value.finished()
        lit = Image.open(io.BytesIO(page.locator("#canvas").screenshot())).convert("RGB")
        red, _, blue = lit.getpixel((turn.edits[0].x * lit.width, turn.edits[0].y * lit.height))
        far_red, _, far_blue = lit.getpixel((lit.width // 10, lit.height // 10))
        assert red - blue > 60 and far_red < far_blue
    press(page, "Words")
    expect(page.locator("#said mark")).to_have_count(0)


def test_downloads_and_uploads_round_trip(page, iclevr, tmp_path):
    say(page, *iclevr.world.examples[:2])
    for suffix in ("png", "gif", "json"):
        with page.expect_download() as download:
            press(page, f"Download {suffix.upper()}")
        download.value.save_as(tmp_path / download.value.suggested_filename)
    saved = iclevr.open(tmp_path / "drawing.json")
    assert shows(page, saved.image) and shows(page, Image.open(tmp_path / "drawing.png"))
    assert Image.open(tmp_path / "drawing.gif").n_frames == 3

    press(page, "New")
    assert shows(page, iclevr.start().image)
    give(page, tmp_path / "drawing.json")
    expect(page.locator("#candidates button")).to_have_count(1 + len(saved.current.alternatives))
    say(page, OTHER)
    assert shows(page, saved.tell(OTHER).picture)
    give(page, tmp_path / "drawing.png")
    say(page, OTHER)
    assert shows(page, iclevr.start(image=tmp_path / "drawing.png").tell(OTHER).picture)


def test_changing_model_keeps_the_drawing_until_it_is_deleted(page, iclevr, codraw):
    example = iclevr.world.examples[0]
    say(page, example)
    page.get_by_label("Model").select_option("codraw")
    expect(page.locator("#knows .chips").first.locator("li")).to_have_text(list(codraw.world.kinds))
    expect(page.locator("#knows")).to_contain_text(codraw.world.licence)
    page.locator("#examples button").first.click()
    assert shows(page, codraw.start().tell(codraw.world.examples[0]).picture)

    press(page, "Drawings")
    page.get_by_role("link", name=example).click()
    expect(page.get_by_label("Model")).to_have_value("iclevr")
    assert shows(page, iclevr.start().tell(example).picture)
    press(page, "Drawings")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, f"Delete {example}")
    expect(page.locator("#kept a")).to_have_count(1)
    page.go_back()
    expect(page.locator("#error")).to_contain_text("no such drawing")


def test_the_keyboard_alone_is_enough(page, iclevr):
    expected = iclevr.start()
    first, second = expected.tell(iclevr.world.examples[0]), expected.tell(OTHER, alternatives=3)
    page.keyboard.type(f"{first.instruction}\n{OTHER}\n")
    for keys, turn in [
        ("Control+z", first),
        ("Control+Shift+z", second),
        ("Tab Tab ArrowLeft", first),
        ("Home", expected.all_turns[0]),
        ("End", second),
        ("Tab Tab Tab Enter", second.alternatives[0]),
    ]:
        for key in keys.split():
            page.keyboard.press(key)
        assert shows(page, turn.picture), keys
    expect(page.get_by_label("Candidate 2")).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_label("Instruction")).to_be_focused()


def test_text_stays_text_and_missing_overlays_are_turned_off(page, iclevr, tmp_path):
    drawing = iclevr.start()
    drawing.tell(iclevr.world.examples[0])
    stored = json.loads(drawing.to_json())
    stored["turns"][1] |= {"instruction": MARKUP, "notes": [MARKUP], "heat": None, "attention": [], "edits": []}
    Drawing.from_json(json.dumps(stored)).save(tmp_path / "drawing.json")
    give(page, tmp_path / "drawing.json")
    for overlay in ("Where", "Words"):
        expect(page.get_by_role("button", name=overlay)).to_be_disabled()
    press(page, "Drawings")
    for place in ("#said", "#notes", "#filmstrip", "#kept"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator('img[src="x"]')).to_have_count(0)


def test_a_phone_shows_the_picture_and_the_input_without_sideways_scrolling(page, iclevr):
    page.set_viewport_size({"width": 360, "height": 700})
    say(page, *iclevr.world.examples[:3])
    expect(page.locator("#filmstrip button")).to_have_count(4)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#canvas").bounding_box()["width"] > 320
    for part in ("#canvas", "#composer", "#undo", "nav"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
