import json
from dataclasses import asdict

import numpy as np
import pytest
import torch
from paper_toys import FAMILY, blocks, drawn, shaken, toy, untrained

from lattegan import LatteganError
from lattegan.config import flattened, override
from lattegan.networks.discriminator import Block
from lattegan.networks.paper.blocks import FusedBlock
from lattegan.networks.paper.generator import Generator
from lattegan.presets import PAPER, preset
from lattegan.text.context import tokeniser
from lattegan.text.words import Vocabulary
from lattegan.training import objectives
from lattegan.training.paper.adversarial import Adversarial
from lattegan.training.paper.counterfactual import Swaps
from lattegan.training.paper.reading import word_vectors

NO_LATTE = {"generator.relations": False, "generator.attention": False}
NO_UNET = {"discriminator.unet": False}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return blocks(tmp_path_factory.mktemp("blocks"))


def test_the_sizes_are_the_papers(cli):
    listed = json.loads(cli("presets", "--json")[1])
    assert round(listed["paper"]["generator_parameters"] / 1e6, 1) == 74.0
    assert round(listed["paper"]["discriminator_parameters"] / 1e6, 1) == 46.2
    sizes = {name: (listed[name]["generator_parameters"], listed[name]["discriminator_parameters"]) for name in FAMILY}
    assert sizes["paper-fast"] == sizes["paper"] and sizes["sscr"] == sizes["geneva-gan"]
    assert len(set(sizes.values())) == len(sizes) - 2  # every other switch reaches a network


@pytest.mark.parametrize(
    ("name", "base", "changes"),
    [
        ("paper-no-latte", "paper", NO_LATTE),
        ("paper-no-unet", "paper", NO_UNET),
        ("paper-no-latte-no-unet", "paper", NO_LATTE | NO_UNET),
        ("paper-no-relations", "paper", {"generator.relations": False}),
        ("paper-no-attention", "paper", {"generator.attention": False}),
        ("tirg", "paper", NO_LATTE | NO_UNET | {"generator.fusion": "tirg"}),
        ("paper-fast", "paper", {"gan.penalty_every": 16}),
        ("sscr", "geneva-gan", {"explainer.weight": 1.0}),
    ],
)
def test_an_ablation_differs_in_just_its_settings(name, base, changes):
    own, others = (flattened(asdict(preset(one))) for one in (name, base))
    assert dict(own.items() - others.items()) == changes


def test_geneva_gan_has_its_own_weights_on_iclevr():
    weights = [(gan.auxiliary, gan.gamma) for gan in (preset("sscr", world).gan for world in ("iclevr", "codraw"))]
    assert weights == [(5, 2), (10, 20)] and preset("paper", "iclevr") == PAPER


@pytest.mark.parametrize("resample", ["down", "up", "keep"])
@pytest.mark.parametrize("outputs", [4, 6])
def test_the_fused_block_computes_the_plain_one(resample, outputs):
    plain, fused = shaken(Block(4, outputs, resample)).eval(), FusedBlock(4, outputs, resample).eval()
    fused.load_state_dict(plain.state_dict())
    x = torch.randn(2, 4, 6, 8)
    torch.testing.assert_close(fused(x), plain(x), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", FAMILY)
def test_every_weight_gets_a_gradient(name, data):
    examples, model = untrained(toy(name, gan={"penalty_every": 1}, discriminator={"width": 4}), data)
    phase = Adversarial(examples, shaken(model))
    batch = phase.load(phase.batch(np.random.default_rng(0)))
    for network, losses in ((phase.judge, phase.discriminator_losses), (model.generator, phase.losses)):
        names, weights = zip(*network.named_parameters(), strict=True)
        gradients = torch.autograd.grad(sum(losses(batch, 0.0).values()), weights)
        # While every hinge is active, the real and fake terms cancel in the last biases.
        idle = {name for name, gradient in zip(names, gradients, strict=True) if not gradient.any()}
        assert idle <= {"score.bias", "pixels.1.bias"}


@pytest.mark.parametrize("name", ["paper", "geneva-gan"])
def test_the_losses_are_the_papers_equations(name, data):
    """Written out plainly, with a full pass of the discriminator for each pair."""
    examples, model = untrained(toy(name), data)
    phase = Adversarial(examples, shaken(model).eval())
    judge, batch = shaken(phase.judge).eval(), phase.load(phase.batch(np.random.default_rng(0)))
    got = phase.discriminator_losses(batch, 0.0) | phase.losses(batch, 0.0)

    text, source, target = phase.read(batch), batch["source"], batch["target"].clone().requires_grad_()
    fake, mean, log_variance = model.generator(source, text, batch["z"], batch["jitter"])

    def verdict(before, after):
        return judge.judge_change(judge.encode(after)[-1] - judge.encode(before)[-1], text.sentence)

    def bce(logits, kinds):
        return -(kinds * logits.sigmoid().log() + (1 - kinds) * (-logits).sigmoid().log()).mean()

    real, made, wrong = verdict(source, target), verdict(source, fake), verdict(source.roll(-1, 0), target.roll(-1, 0))
    slope = torch.autograd.grad(real.score.sum(), target)[0]
    normal = torch.distributions.Normal
    geneva = name == "geneva-gan"
    wanted = {
        "d_global": (1 - real.score).relu().mean() + ((1 + made.score).relu() + (1 + wrong.score).relu()).mean() / 2,
        "d_auxiliary": 10 * (bce(real.added, batch["added"]) + geneva * bce(made.added, batch["added"])),
        "penalty": 20 / 2 * slope.square().sum() / len(slope),
        "g_adversarial": -made.score.mean(),
        "g_auxiliary": 10 * bce(made.added, batch["present" if geneva else "added"]),
        "kl": torch.distributions.kl_divergence(normal(mean, (log_variance / 2).exp()), normal(0, 1)).mean(),
    }
    if not geneva:
        on_real, on_fake = (judge.judge_pixels(judge.encode(picture)) for picture in (target, fake))
        wanted["d_local"] = (1 - on_real).relu().mean() + (1 + on_fake).relu().mean()
        wanted["g_adversarial"] = wanted["g_adversarial"] - on_fake.mean()
    torch.testing.assert_close(got, wanted, rtol=1e-3, atol=1e-6)


def test_the_lazy_penalty_is_rare_and_heavy(data):
    examples, model = untrained(toy("paper-fast"), data)
    phase = Adversarial(examples, model.eval())
    batches = [phase.batch(np.random.default_rng(seed)) for seed in range(800)]
    penalised = [batch for batch in batches if batch["penalised"].all()]
    assert 30 < len(penalised) < 70
    batch, judge = phase.load(penalised[0]), phase.judge.eval()
    target = batch["target"].clone().requires_grad_()
    change = judge.encode(target)[-1] - judge.encode(batch["source"])[-1]
    usual = objectives.gradient_penalty(judge.judge_change(change, phase.read(batch).sentence).score, target, 20)
    torch.testing.assert_close(phase.discriminator_losses(batch, 0.0)["penalty"], 16 * usual)


def test_a_step_runs_in_bf16_and_stays_near_fp32(data):
    examples, model = untrained(toy(), data)
    phase = Adversarial(examples, model)
    batch, results = phase.load(phase.batch(np.random.default_rng(0))), []
    for enabled in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled):
            results.append(phase.discriminator_losses(batch, 0.0) | phase.losses(batch, 0.0))
        sum(results[-1].values()).backward()
    torch.testing.assert_close(*results, atol=0.05, rtol=0.1)


@pytest.mark.parametrize("canvas", [64, 96, 160])
def test_any_canvas_is_drawn_at_its_size(canvas, data):
    examples, model = untrained(toy(canvas=canvas), data)
    assert drawn(model, examples.pairs([0])["source"], [0]).shape == (1, canvas, canvas, 3)


def test_the_text_map_starts_from_four_by_four():
    with torch.device("meta"):
        assert Generator(override(PAPER, {"generator": {"spectral": False}})).text_map.shape == (1024, 4, 4)


def test_a_long_history_loses_its_oldest_words_first():
    vocabulary = Vocabulary.gather(["old new now"], 1)
    arrays = tokeniser("small", vocabulary, 8)([[["old"] * 50, ["new"] * 3, ["now", "now"]]])
    old, new, now = (vocabulary.ids[word] for word in ("old", "new", "now"))
    assert arrays["ids"].tolist() == [[1, now, now, 1, new, new, new, old]]
    assert arrays["current"].tolist() == [[1, 1, 1, 0, 0, 0, 0, 0]]


def test_glove_vectors_are_read_and_a_wrong_file_is_refused(tmp_path):
    (file := tmp_path / "glove.txt").write_text("the 9 9\nred 0.5 -1\nred . . 7 7\n")
    vocabulary, text = Vocabulary.gather(["red block"], 1), toy("sscr", text={"glove": str(file)}).text
    assert word_vectors(override(text, {"word_width": 2}), vocabulary)[vocabulary.ids["red"]].tolist() == [0.5, -1]
    for width, said in ((8, "line 2"), (1, "no vector of 1 numbers")):
        with pytest.raises(LatteganError, match=said):
            word_vectors(override(text, {"word_width": width}), vocabulary)


def test_counterfactuals_swap_within_a_sort():
    words = ["add", "a", "red", "cube", "in", "front", "of", "it"]
    swap = Swaps(["red cube", "blue ball", "green ball"], Vocabulary.gather([*words, "blue ball behind"], 1))
    made = {" ".join(swap(words, np.random.default_rng(seed))) for seed in range(200)}
    every = {
        f"add a {c} {s} {r} it" for c in ("red", "blue") for s in ("cube", "ball") for r in ("in front of", "behind")
    }
    assert made == every - {" ".join(words)}
    assert swap(["add", "it"], np.random.default_rng(0)) == ["add", "it"]
