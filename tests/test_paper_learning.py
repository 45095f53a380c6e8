import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from paper_toys import BLANK, COLOURS, FAMILY, blocks, drawn, parts, toy, trained

from lattegan.images import to_levels
from lattegan.models.folder import ModelFolder
from lattegan.networks.paper import fusion
from lattegan.presets import PRESETS
from lattegan.training.checkpoint import read_record
from lattegan.training.loop import CHECKPOINT

TEXT = {"steps": 50, "rate": 0.02, "optimiser": "muon", "labels": 3.0}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return blocks(tmp_path_factory.mktemp("blocks"), ["train"])


def halves(pictures):
    """The colour nearest to the middle of the left and of the right block: (B, 2)."""
    palette = torch.tensor([*COLOURS.values(), BLANK.getpixel((0, 0))])
    middles = pictures[:, 12:20].unflatten(2, (2, 16))[:, :, :, 4:12].mean((1, 3))
    return (middles[:, :, None] - palette).square().sum(-1).argmin(-1)


def true_and_drawn(config, data, folder):
    model, _ = trained(config, data, folder)
    pairs = parts(config, data)[0].pairs(range(6))
    return to_levels(pairs["target"]).permute(0, 2, 3, 1), drawn(model, pairs["source"], range(6))


@pytest.mark.parametrize("name", [name for name in FAMILY if name not in ("paper-fast", "iclevr-paper")])
def test_each_preset_overfits_a_few_dialogues(name, data, tmp_path):
    """To save steps, this adds the reconstruction loss and drops G's spectral norm. The next test does neither."""
    gan = {"steps": 90, "rate": 5e-3, "encoder_rate": 5e-3, "ema": 0.8, "reconstruction": 30, "penalty_every": 16}
    gan["input_noise"] = 0  # on a canvas of one flat colour, instance norm would make much of it
    explainer = {"steps": 100, "epochs": 100, "rate": 0.01}
    config = toy(name, pretrain=TEXT, gan=gan, explainer=explainer, generator={"spectral": False})
    true, made = true_and_drawn(config, data, tmp_path)
    assert (halves(made) == halves(true)).sum() >= 11  # of 12; leaving the source as it is gives 6
    assert (made - true).abs().mean() < 14  # and 29
    print("MARGIN", name, (halves(made) == halves(true)).sum(), (made - true).abs().mean())
    if config.explainer.weight:  # a guess among its words would score 2.7
        assert read_record(tmp_path / "explainer" / CHECKPOINT).curve[-1]["tokens"] < 1
        assert read_record(tmp_path / "counterfactual" / CHECKPOINT).step == 1


def test_the_papers_losses_alone_teach_what_to_add(data, tmp_path):
    gan = {"steps": 150, "rate": 3e-3, "encoder_rate": 3e-3, "discriminator_rate": 6e-3}
    true, made = true_and_drawn(toy("paper-fast", pretrain=TEXT, gan=gan), data, tmp_path)
    sides = np.arange(6), [0, 1, 0, 1, 1, 0]
    assert (halves(made)[sides] == halves(true)[sides]).sum() >= 5


def test_the_extension_page_works(data, tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "extending.md").read_text()
    monkeypatch.setitem(fusion.FUSIONS, "film", None)  # so that what the page registers is taken out again
    monkeypatch.setitem(PRESETS, "paper-film", None)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    model, _ = trained(toy("paper-film"), data, tmp_path)
    assert isinstance(model.generator.fusion, names["Film"])


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("canvas=50", "multiple of 32"),
        ("generator.widht=8", "unknown setting"),
        ('generator.fusion="sum"', "latte, tirg, concat"),
        ('text.encoder="lstm"', "bert, small, gru"),
        ("generator.heads=7", "generator.latent"),
        ("gan.batch=1", "at least 2"),
        ('text.glove="gone.txt"', "not a file"),
        ("warm.steps=5", "pretrained text encoder"),
    ],
)
def test_a_bad_setting_gets_one_line_and_leaves_no_run(cli, data, tmp_path, setting, said):
    error, _ = cli("train", "--preset", "sscr", "--data", data.folder, "-o", tmp_path / "run", "--set", setting)
    assert said in error and "\n" not in error and not (tmp_path / "run").exists()


def test_the_equation_map_names_code_that_exists():
    root = Path(__file__).parents[1]
    places = re.findall(r"`([\w/]+\.py): (\w+)`", (root / "docs" / "paper.md").read_text())
    assert len(places) > 20
    for file, name in places:
        assert re.search(rf"(def|class) {name}\b", (root / "src" / "lattegan" / file).read_text()), (file, name)


def test_the_shipped_model_draws_far_more_than_the_first_object(cli, small_iclevr):
    """That alone scores F1 58. The floors leave room for the sample's size."""
    scores = json.loads(cli("evaluate", "--model", "iclevr-paper", "--data", small_iclevr.folder, "--json")[1])
    assert scores["f1"] > 83 and scores["rsim"] > 53
    assert sum(file.stat().st_size for file in ModelFolder("iclevr-paper").path.iterdir()) < 12e6
