import json
import os
import signal

import numpy as np
import pytest
import torch

from lattegan import Drawer, LatteganError
from lattegan.config import CompactConfig, configure, override
from lattegan.data import clipart
from lattegan.data.edits import transitions
from lattegan.data.lessons import Lesson
from lattegan.models.folder import ModelFolder
from lattegan.networks.painter import Geometry, Objects, Painter, StyleEncoder
from lattegan.networks.planner import Scene
from lattegan.plan import pack_aged
from lattegan.text.words import Vocabulary
from lattegan.training import export, patches, recipes
from lattegan.training.checkpoint import read_record
from lattegan.training.detecting import Detecting
from lattegan.training.loop import CHECKPOINT, fit, seeded
from lattegan.training.painting import Painting
from lattegan.training.planning import Planning
from lattegan.training.ranks import Ranks
from lattegan.world import Thing

TOY = override(
    CompactConfig(),
    {
        "planner": {"steps": 12, "batch": 16, "width": 32, "latte_width": 16, "lexicon": ""},
        "painter": {"steps": 12, "batch": 8, "width": 16},
        "sharpen": {"steps": 2, "batch": 4, "width": 2},
        "depth": {"steps": 5},
        "reader": {"steps": 4, "batch": 4, "width": 8},
    },
)


def planning(split):
    lessons = [*(step.lesson for step in transitions(split.dialogues)), *split.lessons]
    vocabulary = Vocabulary.gather((lesson.instruction for lesson in lessons), 1)
    return Planning(TOY.planner, split.world, vocabulary, torch.randn(len(vocabulary), 4), split.frames, lessons)


def painting(split):
    geometry = Geometry(split.world)
    examples = patches.choose_examples(list(transitions(split.dialogues)), split.world, geometry, 48)
    patches.measure(geometry, split, split.world, examples)
    cut = patches.cut_patches(geometry, split, split.world, examples)
    return Painting(TOY.painter, split.world, Painter(split.world, geometry, 16), StyleEncoder(), cut)


def detecting(split):
    return Detecting(TOY.reader, split.world, split.frames, split.dialogues)


@pytest.fixture(params=[planning, painting, detecting])
def build(request, small_iclevr):
    def fresh():
        seeded(0, "test")
        return request.param(small_iclevr.split("train"))

    return fresh


def with_hook(phase, step, hook):
    """Pass the losses of one step through `hook`."""
    losses, steps = phase.losses, iter(range(1, 1000))
    phase.losses = lambda *arguments: (hook if next(steps) == step else dict)(losses(*arguments))
    return phase


def interrupt(losses):
    os.kill(os.getpid(), signal.SIGINT)
    return losses


def test_ctrl_c_saves_and_the_resumed_run_equals_an_unbroken_one(build, tmp_path):
    unbroken, resumed, folders = build(), build(), [tmp_path / name / "phase" for name in "ab"]
    for folder in folders:
        folder.parent.mkdir()
    fit(unbroken, folders[0], Ranks(), 0)
    with pytest.raises(KeyboardInterrupt):
        fit(with_hook(build(), 2, interrupt), folders[1], Ranks(), 0)
    assert read_record(folders[1] / CHECKPOINT).step == 2
    fit(resumed, folders[1], Ranks(), 0)
    torch.testing.assert_close(resumed.network.state_dict(), unbroken.network.state_dict(), rtol=1e-4, atol=1e-5)
    assert {"samples.png", "curves.png"} <= {path.name for path in folders[1].iterdir()}


def test_every_weight_gets_a_gradient(build):
    phase = build()
    phase.network.zero_grad()
    sum(phase.losses(phase.batch(np.random.default_rng(0)), 0.5).values()).backward()
    idle = [name for name, weight in phase.network.named_parameters() if weight.grad is None]
    assert [name for name in idle if not name.startswith("traits.")] == []  # this world has no traits


def test_a_nan_stops_training_and_spares_the_checkpoint(small_iclevr, tmp_path):
    split = small_iclevr.split("train")
    with pytest.raises(KeyboardInterrupt):
        fit(with_hook(detecting(split), 1, interrupt), tmp_path, Ranks(), 0)
    saved = (tmp_path / CHECKPOINT).read_bytes()
    poisoned = with_hook(detecting(split), 1, lambda losses: {k: v * torch.nan for k, v in losses.items()})
    with pytest.raises(LatteganError, match="not finite"):
        fit(poisoned, tmp_path, Ranks(), 0)
    assert (tmp_path / CHECKPOINT).read_bytes() == saved


def test_the_planner_sees_no_padding_and_exports_faithfully():
    import onnxruntime

    world, things = clipart.WORLD, [Thing(18, 0.3, 0.6, (1, 0, 3, 2)), Thing(3, 0.1, 0.1, (0, 1, 0, 0))]
    vocabulary = Vocabulary.gather(["a b c d e f"], 1)
    seeded(0, "test")
    lessons = [Lesson("turn", "a", 0, {}, {}, {})]
    planner = Planning(TOY.planner, world, vocabulary, torch.randn(9, 4), np.zeros(0), lessons).network.eval()
    torch.nn.init.normal_(planner.anchors.opinion.weight, std=0.1)
    ids, glimpses = (
        torch.tensor([[1, 4, 5, 0, 0], [1, 3, 6, 7, 8]]),
        torch.randint(256, (2, 32, 32, 3), dtype=torch.uint8),
    )
    scenes = pack_aged([[(things[0], 1)], [(things[0], 2), (things[1], 1)]], world)
    scene, kinds, changed = (
        Scene(**{k: torch.tensor(v) for k, v in scenes.items()}),
        torch.tensor([18, 5]),
        torch.eye(2) > 0,
    )
    with torch.no_grad():
        text = planner.read(ids)
        decided, placed = planner.decide(text, scene), planner.place(text, scene, glimpses, kinds, changed)

    decide, place = map(onnxruntime.InferenceSession, export.export_planner(planner, world).values())
    alone = pack_aged([[(things[0], 1)]], world)
    words, naming, adds, fates, *_ = decide.run(None, {"ids": ids[:1, :3].numpy(), **alone})
    edit = {"glimpse": glimpses[:1].numpy(), "kind": kinds[:1].numpy(), "changed": np.array([[True]])}
    chances, traits, _, _ = place.run(None, {"words": words, "naming": naming, **edit, **alone})
    np.testing.assert_allclose(adds[0], decided.adds[0].sigmoid(), rtol=0.02)
    np.testing.assert_allclose(fates[0], decided.fates[0, :1].softmax(-1), rtol=0.02)
    np.testing.assert_allclose(chances.ravel(), placed.places[0].flatten().softmax(0), rtol=0.03)
    np.testing.assert_allclose(traits[0], placed.traits[0], atol=0.02)


def test_flip_mirrors_what_the_painter_covers():
    geometry = Geometry(clipart.WORLD)
    geometry.extents[:] = torch.tensor([[-0.1, -0.2], [0.3, 0.2]])
    objects = Objects(torch.tensor([1]), torch.tensor([[0.5, 0.5]]), torch.tensor([[1, 1, 0, 0]]))
    torch.testing.assert_close(geometry(objects)[0], torch.tensor([[0.57, 0.36], [0.29, 0.64]]))


def test_training_without_labels_makes_a_model_and_guards_its_run(small_iclevr, tmp_path):
    config = override(TOY, {"labels": False, "kinds": 6, "planner": {"steps": 60}})
    model = recipes.train(config, small_iclevr.folder, tmp_path / "run")
    drawer = Drawer.load(tmp_path / "run")
    assert 1 <= len(drawer.world.kinds) <= 6 and "model-labelled" in drawer.training["supervision"]
    assert drawer.start().tell("Add a red cube at the center").edits[0].operation == "add"
    assert not any(b"site-packages" in file.read_bytes() for file in model.iterdir())

    made = (model / "model.json").stat().st_mtime_ns
    recipes.train(config, small_iclevr.folder, tmp_path / "run")
    with pytest.raises(LatteganError, match="differs in seed"):
        recipes.train(config, small_iclevr.folder, tmp_path / "run", seed=1)
    with pytest.raises(LatteganError, match="not a run"):
        recipes.train(config, small_iclevr.folder, tmp_path)
    assert (model / "model.json").stat().st_mtime_ns == made


def test_a_trained_detector_scores_a_model(cli, small_iclevr, tmp_path):
    data, sets = small_iclevr.folder, ("--set", "detector.steps=3", "--set", "detector.width=8")
    assert cli("train", "--preset", "detector", "--data", data, "-o", tmp_path / "mine", *sets)[0] == 0
    assert ModelFolder(tmp_path / "mine").training["command"].endswith(" ".join(sets))
    _, printed = cli(
        "evaluate", "--model", "iclevr", "--data", data, "--detector", tmp_path / "mine", "--limit", 2, "--json"
    )
    assert json.loads(printed)["detector"] == "mine"
    assert json.loads(printed)["f1"] < 50  # it has learned nothing, so it must see little


def test_settings_come_from_a_file_and_then_the_command_line(tmp_path):
    (file := tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbf[planner]\r\nsteps = 5\r\nrate = 1\r\n")
    planner = configure(CompactConfig(), file, ["planner.steps=7"]).planner
    assert (planner.steps, planner.rate, planner.batch) == (7, 1.0, CompactConfig().planner.batch)


@pytest.mark.parametrize(
    "bad", ["planner.step=1", "planner=1", "planner.steps=1.5", "planner.batch=0", "labels=1", "x"]
)
def test_a_bad_setting_is_an_error(bad):
    with pytest.raises(LatteganError, match=bad.partition("=")[0]):
        configure(CompactConfig(), None, [bad])
