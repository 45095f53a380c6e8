"""The ten faults of the released LatteGAN and GeNeVA code, as docs/paper.md numbers them.

Faults 9 and 10 are in the official files' handling, and are tested in test_official.py.
"""

import json
import os
import signal
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.torch
import torch
from paper_toys import blocks, drawn, parts, shaken, toy, trained, untrained
from PIL import Image
from torch import nn

from lattegan import Drawer, Drawing, InstructionError, LatteganError
from lattegan.drawing.paper import truncated_normal
from lattegan.images import to_levels, to_signed
from lattegan.networks.paper.blocks import Adaptive, InstanceNorm
from lattegan.networks.paper.spectral import fold
from lattegan.training import recipes
from lattegan.training.checkpoint import read_record
from lattegan.training.loop import CHECKPOINT
from lattegan.training.paper import reading
from lattegan.training.paper.adversarial import Adversarial
from lattegan.training.paper.generating import Model
from lattegan.training.paper.pretraining import Pretraining

FIRST, SECOND = "add a red block on the left", "add a blue block on the right of it"
FAST = {"steps": 6, "rate": 0.03, "encoder_rate": 0.03}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return blocks(tmp_path_factory.mktemp("blocks"), ("train", "val", "test"))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    """A tiny BERT in the form of the real one."""
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("bert")
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        "add",
        "a",
        "red",
        "blue",
        "white",
        "block",
        "on",
        "the",
        "left",
        "right",
        "of",
        "it",
        "read",
        "##y",
    ]
    BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(words), initializer_range=0.5, **sizes)).save_pretrained(folder)
    return {"encoder": "bert", "model": str(folder)}


@pytest.fixture(scope="module", params=["paper", "sscr"])
def run(request, data, bert, tmp_path_factory):
    """A finished run, its saved model, and its networks rebuilt from the checkpoints."""
    config = toy(request.param, gan=FAST, text=bert if request.param == "paper" else {})
    folder = tmp_path_factory.mktemp("run")
    drawer = Drawer.load(recipes.train(config, data.folder, folder))
    model, encoder = trained(config, data, folder)
    return SimpleNamespace(config=config, folder=folder, drawer=drawer, model=model, encoder=encoder)


def torch_dialogue(model, examples):
    """The first dialogue, free-running on 8-bit frames, with the noise that a drawing of seed 0 has."""
    frames, sizes = [torch.tensor(np.array(examples.picture(0)))[None].float()], model.config.generator
    for turn in range(2):
        rng = np.random.default_rng((0, turn))
        z = torch.tensor(truncated_normal(rng, sizes.noise, sizes.truncation))[None]
        jitter = torch.tensor(rng.standard_normal((1, sizes.condition), np.float32))
        frames.append(drawn(model, to_signed(frames[-1]).permute(0, 3, 1, 2), [turn], z, jitter))
    return torch.cat(frames[1:]).numpy()


def saved_dialogue(drawer):
    return np.array([turn.image for turn in drawer.start().tell_all([FIRST, SECOND])], float)


@pytest.mark.parametrize("encoder", ["bert", "small", "gru"])
def test_1_a_picture_does_not_depend_on_its_batch(encoder, data, bert):
    examples, model = untrained(toy(text=bert if encoder == "bert" else {"encoder": encoder}), data)
    shaken(model).eval()
    rows = [0, 3, 4, 1]  # short and long texts, with and without history
    together = drawn(model, examples.pairs(rows)["source"], rows)
    alone = torch.cat([drawn(model, examples.pairs([row])["source"], [row]) for row in rows])
    assert (together - alone).abs().max() <= 1 < (together[0] - together[2]).abs().max()


def test_2_white_does_not_wrap_to_black():
    assert to_levels(torch.tensor([-1.01, -1.0, 0.999, 1.0, 1.01])).to(torch.uint8).tolist() == [0, 0, 255, 255, 255]


def test_3_what_is_scored_is_the_saved_average(run, data):
    """Scoring has only the model folder. Here that is shown to hold the averaged networks, over a whole dialogue."""
    examples, _ = parts(run.config, data)
    fold(run.model.generator)
    assert np.abs(saved_dialogue(run.drawer) - torch_dialogue(run.model, examples)).mean() < 1


def test_3_the_image_encoder_is_averaged_with_the_rest(data, tmp_path):
    model, _ = trained(toy(gan=FAST), data, tmp_path)
    state = safetensors.torch.load_file(tmp_path / "gan" / CHECKPOINT)
    for name, weight in model.generator.encoder.named_parameters():
        assert torch.equal(weight, state[f"modules/0.generator.encoder.{name}"])
        assert not torch.equal(weight, state[f"modules/2.encoder.{name}"])


def test_4_spectral_norm_is_estimated_afresh_and_eval_mode_draws_the_same(data):
    examples, model = untrained(toy(), data)
    shaken(model).eval()  # as with an average, the stored singular vectors are now those of other weights
    fold(model.generator)
    layers = [layer for layer in model.generator.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    norms = torch.stack([torch.linalg.matrix_norm(layer.weight.flatten(1), 2) for layer in layers])
    assert len(layers) > 30 and (norms - 1).abs().max() < 0.05
    source = examples.pairs([1])["source"]
    assert (drawn(model.eval(), source, [1]) - drawn(model.train(), source, [1])).abs().max() <= 1


def test_5_the_text_encoders_epoch_is_chosen_on_val(data, tmp_path, monkeypatch):
    losses, seen = iter([3.0, 1.0, 2.0]), []

    def held_out_loss(phase, examples, ranks):
        seen.append((examples.split.name, phase.network.text.encoder.norm.bias.detach().clone()))
        return next(losses)

    monkeypatch.setattr(Pretraining, "_held_out_loss", held_out_loss)
    _, encoder = trained(toy(pretrain={"epochs": 3, "steps": 99}, gan={"steps": 0}), data, tmp_path)
    assert [name for name, _ in seen] == ["val"] * 3
    assert [torch.equal(bias, encoder.network.encoder.norm.bias) for _, bias in seen] == [False, True, False]


def test_6_adain_starts_with_scale_one_and_shift_zero():
    x = 3 * torch.randn(2, 5, 4, 4) + 1
    torch.testing.assert_close(Adaptive(InstanceNorm, 7, 5)(x, torch.randn(2, 7)), nn.functional.instance_norm(x))


def test_7_noise_does_not_build_up_in_stored_frames(data):
    examples, model = untrained(toy(), data)
    phase = Adversarial(examples, model)
    piece = phase.batch(np.random.default_rng(0))
    clean = examples.pairs(piece["rows"].numpy())["target"].clone()
    noises = [phase.load(piece)["target"] - clean for _ in range(3)]
    assert torch.equal(noises[0], noises[2])
    assert noises[0].min() >= 0 and 0.99 / 64 < noises[0].max() < 1.01 / 64


@pytest.mark.parametrize("name", ["iclevr-paper", "sscr"])  # between them, every phase
def test_8_a_run_resumes_exactly(name, data, tmp_path, monkeypatch):
    config = toy(name, gan={"steps": 3, "penalty_every": 1})
    unbroken, _ = trained(config, data, tmp_path / "a")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Adversarial, "pace", lambda *_: os.kill(os.getpid(), signal.SIGINT) or 1.0)
        trained(config, data, tmp_path / "b")
    assert read_record(tmp_path / "b" / "gan" / CHECKPOINT).step == 1
    resumed, _ = trained(config, data, tmp_path / "b")
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=1e-6)


def test_8_starting_again_deletes_nothing(run, data):
    before = {path: path.read_bytes() for path in run.folder.rglob("*") if path.is_file() and path.name != "run.json"}
    recipes.train(run.config, data.folder, run.folder)
    with pytest.raises(LatteganError, match="differs in"):
        recipes.train(toy("tirg"), data.folder, run.folder)
    assert len(before) > 8 and all(path.read_bytes() == content for path, content in before.items())


def test_bert_reads_the_pair_and_the_stored_features_are_its_output(data, bert, tmp_path):
    config = toy(text=bert, gan={"steps": 0})
    model, encoder = trained(config, data, tmp_path)
    examples, _ = parts(config, data)
    arrays = encoder.tokenise(examples.contexts[:2])
    names = {index: word for word, index in json.loads(encoder.pieces)["model"]["vocab"].items()}
    texts = [" ".join(names[i] for i in ids[real]) for ids, real in zip(arrays["ids"], arrays["real"], strict=True)]
    assert texts == [f"[CLS] read ##y [SEP] {FIRST} [SEP]", f"[CLS] {FIRST} [SEP] {SECOND} [SEP]"]
    stored = model.feed(np.array([0, 1]))
    assert stored["real"].sum(1).tolist() == [len(text.split()) + 2 for text in (FIRST, SECOND)]
    live = Model(config, reading.live(encoder, examples.contexts))
    text = live.text(**{name: torch.tensor(value) for name, value in arrays.items()})
    np.testing.assert_allclose(stored["words"][stored["real"]], text.words[text.real].detach(), atol=3e-3)


def test_it_draws_like_any_model(run, cli, tmp_path):
    assert cli("draw", "--model", run.folder, "-o", tmp_path, FIRST)[0] == 0
    continued = run.drawer.open(tmp_path / "drawing.json").tell(SECOND, alternatives=1)
    assert np.array_equal(continued.image, saved_dialogue(run.drawer)[1])
    assert not np.array_equal(continued.image, continued.alternatives[0].image)
    with pytest.raises(InstructionError, match="none of those words"):
        run.drawer.start().tell("elephant parade")
    assert not any(b"site-packages" in file.read_bytes() for file in (run.folder / "model").iterdir())


def test_a_picture_of_ones_own_keeps_its_size_through_saving(run):
    drawing = run.drawer.start(image=Image.new("RGB", (90, 50), "gray"))
    drawing.tell(FIRST + " on the left" * 160)
    reopened = Drawing.from_json(drawing.to_json(), run.drawer)
    pictures = [one.tell(SECOND + " on the left" * 160).image for one in (drawing, reopened)]
    assert pictures[0].size == (90, 50) and pictures[0].tobytes() == pictures[1].tobytes()


def test_noise_is_truncated_and_not_clipped():
    values = truncated_normal(np.random.default_rng(0), 5000, 2.0)
    assert 1.9 < np.abs(values).max() < 2 and values.std() == pytest.approx(0.88, abs=0.03)
