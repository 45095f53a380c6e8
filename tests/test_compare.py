import json

import pytest

from lattegan.cli.compare import _cell, _spread

SETTINGS = """
canvas = 32
text = {encoder = "gru", width = 8, word_width = 4}
generator = {width = 2, latent = 4, heads = 1, noise = 2, condition = 2, fusion = "concat", encoder = "strided"}
discriminator = {width = 2}
gan = {steps = 1, batch = 2}
"""


def test_compare_trains_each_seed_scores_it_and_resumes(cli, small_iclevr, tmp_path):
    (tmp_path / "toy.toml").write_text(SETTINGS)
    data, out = ("--data", small_iclevr.folder, "--limit", 2), tmp_path / "out"
    command = ("compare", "--preset", "geneva-gan", "--config", tmp_path / "toy.toml", "-o", out, *data)
    result = json.loads(cli(*command, "--seeds", 2, "--json")[1])
    assert result == json.loads((out / "compare.json").read_text())
    assert (result["detector"], result["split"], result["seeds"]) == ("iclevr-detector", "val", 2)
    models = [out / "geneva-gan" / f"seed_{seed}" / "model" for seed in range(2)]
    settings = [json.loads((model / "model.json").read_text())["training"]["settings"] for model in models]
    assert [(one["seed"], one["gan.gamma"]) for one in settings] == [(0, 2), (1, 2)]  # i-CLEVR's own gamma
    alone = json.loads(cli("evaluate", "--model", models[1], *data, "--json")[1])
    assert result["presets"]["geneva-gan"]["f1"]["runs"][1] == alone["f1"]

    made = (models[0] / "model.json").stat().st_mtime_ns
    _, printed = cli(*command, "--seeds", 2)
    assert "geneva-gan" in printed and "+-" in printed and "our rendition of i-CLEVR" in printed
    assert (models[0] / "model.json").stat().st_mtime_ns == made


def test_a_cell_is_the_mean_and_the_sample_deviation():
    assert [_cell(_spread(values)) for values in ([70, 72, 77], [70])] == ["73.00 +- 3.61", "70.00"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--preset", "nope"], "no preset named"),
        (["--preset", "detector"], "does not draw"),
        (["--preset", "compact", "--set", "canvas=64"], "unknown setting"),
        (["--set", "canvas=50"], "multiple of 32"),
        (["--split", "train"], "not trained on"),
        (["--split", "test"], "no split"),
    ],
)
def test_compare_refuses_before_it_trains_anything(cli, small_iclevr, tmp_path, arguments, said):
    error, _ = cli("compare", "--preset", "sscr", "--data", small_iclevr.folder, "-o", tmp_path / "out", *arguments)
    assert said in error and not (tmp_path / "out").exists()
