"""The shipped files on small samples that they never trained on. The floors leave room for the samples' size."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lattegan.data import iclevr as iclevr_data
from lattegan.data.codraw import codraw_source
from lattegan.data.prepared import prepare
from lattegan.evaluation.scores import load_detector
from lattegan.images import open_picture, squeeze

CASES = Path(__file__).parents[1] / "benchmarks" / "instructions"
TRUE_CENTRES = {
    "red sphere": (64, 56),
    "brown cube": (50, 41),
    "yellow cylinder": (118, 57),
    "blue sphere": (84, 45),
    "green cube": (64, 89),
}


@pytest.mark.parametrize("turn", [2, 3, 4, 5])
def test_the_detector_is_right_on_true_iclevr_frames(shared, turn):
    frame = squeeze(open_picture(shared / "iclevr" / f"turn_{turn}.png"))
    (sighting,) = load_detector(None, iclevr_data.WORLD)(frame[None])
    found = {iclevr_data.WORLD.kinds[thing.kind]: 128 * np.array(thing[1:3]) for thing in sighting.things()}
    assert found.keys() == set(list(TRUE_CENTRES)[:turn])
    assert all(np.abs(centre - TRUE_CENTRES[name]).max() < 4 for name, centre in found.items())


@pytest.mark.parametrize("options", [[], ["--restart"]])
def test_iclevr_scores(cli, small_iclevr, tmp_path, options):
    page = tmp_path / "page.html"
    _, printed = cli("evaluate", "--model", "iclevr", "--data", small_iclevr.folder, "--page", page, "--json", *options)
    scores = json.loads(printed)
    assert scores["f1"] > 98 and scores["rsim"] > 85 and scores["mask_ratio"] < 2
    assert min(scores["relations_held"].values()) > (80 if options else 95)
    assert page.read_text().count("<img") == 120


def test_codraw_scores(cli, shared, tmp_path):
    source = codraw_source(shared / "codraw" / "dialogues.tar.xz", shared / "codraw" / "clipart")
    prepare(replace(source, splits={"val": source.splits["val"][:100]}, teach=None), tmp_path)
    scores = json.loads(cli("evaluate", "--model", "codraw", "--data", tmp_path, "--json")[1])
    assert scores["f1"] > 91 and scores["rsim"] > 62 and scores["rsim_xy"] > 74 and scores["refused"] < 2


@pytest.mark.parametrize("name", ["iclevr", "codraw"])
def test_peoples_wording_is_followed_and_the_impossible_is_refused(cli, name):
    _, printed = cli("evaluate-edits", "--model", name, *CASES.glob(f"{name}-*-dev.jsonl"), "--json")
    shares = [topic["right"] for topic in json.loads(printed)["topics"].values()]
    assert len(shares) == 2 and min(shares) > 80
