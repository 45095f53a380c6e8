"""The official files are not at hand. These are built to the same layout."""

import io
import json
import shutil
import zipfile

import h5py
import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torchvision.models import Inception3

from lattegan import LatteganError
from lattegan.data import clipart, iclevr
from lattegan.data.prepared import Dataset
from lattegan.models.official import OfficialDetector
from lattegan.world import Thing

SKY, RED = (68, 226, 230), (200, 30, 10)


def bgr(colour, *shape):
    return np.broadcast_to(np.array(colour[::-1], np.uint8), (*shape, 3))


def write_codraw(path, scenes=(10, 9, 100)):
    with h5py.File(path, "w") as file:
        file["background"] = bgr(SKY, 128, 128)
        for number, scene in enumerate(scenes):
            objects, coords = np.zeros((2, 58), np.int64), np.zeros((2, 58, 3), np.int64)
            objects[:, 3], coords[:, 3], objects[1, 18], coords[1, 18] = 1, (32, 16, 2), 1, (scene, 64, 0)
            group = file.create_group(str(number))
            group.update(images=bgr(RED, 2, 128, 128), objects=objects, coords=coords, scene_id=scene)
            group["utterences"] = np.array(["<teller> small sun", f"<teller> boy {scene}"], h5py.string_dtype())


def test_10_codraw_is_imported_with_its_background_in_rgb(cli, tmp_path):
    write_codraw(tmp_path / "codraw_val.h5")
    assert cli("data", "import", tmp_path, "-o", tmp_path / "out")[0] == 0
    split = Dataset(tmp_path / "out").split("val")
    assert split.blank.getpixel((0, 0)) == tuple(split.frames[0][0, 0]) == SKY and tuple(split.frames[1][0, 0]) == RED
    assert [dialogue.name for dialogue in split.dialogues] == ["val_00009", "val_00010", "val_00100"]
    last = split.dialogues[0].turns[-1]
    assert last.instruction == "<teller> boy 9"
    assert list(last.things.values()) == [
        Thing(3, 0.25, 0.125, (2,)),
        Thing(18, pytest.approx(9 / 128, 1e-2), 0.5, (0,)),
    ]


def test_iclevr_is_imported_by_its_entities_names(cli, tmp_path):
    with h5py.File(tmp_path / "clevr_train.h5", "w") as file:
        entities = [" ".join(kind.split()[::-1]) for kind in reversed(iclevr.WORLD.kinds)]
        file.update(background=bgr(SKY, 240, 320), entities=json.dumps(entities))
        objects, coords = np.zeros((5, 24)), np.zeros((5, 24, 3))
        objects[:, 0], coords[:, 0] = 1, (64, 32, 11.3)
        file.create_group("000007").update(
            images=bgr(RED, 5, 128, 128),
            text=json.dumps(list("abcde")),
            objects=objects,
            coords=coords,
            scene_id="000007",
        )
    assert cli("data", "import", tmp_path / "clevr_train.h5", "-o", tmp_path / "out")[0] == 0
    split = Dataset(tmp_path / "out").split("train")
    (thing,) = split.turns[4].things.values()
    assert (split.world.kinds[thing.kind], thing.x, thing.y) == ("yellow cylinder", 0.5, 0.25)
    assert (split.dialogues[0].name, split.turns[4].instruction) == ("train_000007", "e")
    assert split.blank.size == (128, 128) and split.blank.getpixel((0, 0)) == SKY


@pytest.mark.parametrize(
    ("fault", "said"),
    [("cut", "not as GeNeVA"), ("field", "group 1"), ("length", "differ in length"), ("name", "either")],
)
def test_a_bad_file_gets_one_line_and_no_data_set(cli, tmp_path, fault, said):
    write_codraw(path := tmp_path / ("other.h5" if fault == "name" else "codraw_val.h5"))
    with h5py.File(path, "a") as file:
        del file["1/coords"]
        if fault == "length":
            file["1/coords"] = np.zeros((1, 58, 3), int)
    if fault == "cut":
        path.write_bytes(path.read_bytes()[:1000])
    error, _ = cli("data", "import", tmp_path, "-o", tmp_path / "out")
    assert said in error and "\n" not in error and not (tmp_path / "out" / "data.json").exists()


def test_9_frames_are_paired_by_name_and_none_is_dropped(cli, small_iclevr, tmp_path):
    split = small_iclevr.split("val")
    for dialogue in split.dialogues[:7]:
        (tmp_path / dialogue.name).mkdir()
        for number, turn in enumerate(dialogue.turns, 1):
            Image.fromarray(split.frames[turn.after]).save(tmp_path / dialogue.name / f"turn_{number:02d}.png")
    first, second = (tmp_path / dialogue.name for dialogue in split.dialogues[:2])
    shutil.copytree(second, tmp_path / "a stray folder that sorts first")
    command = ("evaluate", "--frames", tmp_path, "--data", small_iclevr.folder, "--limit", 7, "--json")
    scores = json.loads(cli(*command)[1])
    assert (scores["f1"], scores["rsim"], scores["dialogues"], scores["turns"]) == (100, 100, 7, 35)
    shutil.copytree(second, first, dirs_exist_ok=True)
    assert json.loads(cli(*command)[1])["f1"] < 95
    (second / "turn_05.png").unlink()
    assert cli(*command)[0] == f"error: {second / 'turn_05.png'} is missing"
    assert "either" in cli(*command, "--model", "iclevr")[0]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """Its best_f1 has NumPy's old module name, as one from 2019 does."""
    torch.manual_seed(0)
    network = nn.ModuleDict(
        {
            "inception3": Inception3(512, init_weights=False),
            "detector": nn.Sequential(nn.Linear(512, 256), nn.Linear(256, 58)),
            "localizer": nn.Sequential(nn.Linear(1024, 512), nn.Linear(512, 58 * 3)),
        }
    ).eval()
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):  # so that the picture still matters at the last layer
            nn.init.kaiming_normal_(layer.weight)
    state = {f"module.{key}": value for key, value in network.state_dict().items() if "num_batches" not in key}
    stored = {"state_dict": state, "num_classes": 58, "pretrained": True, "cuda_enabled": True, "epoch": 3}
    path = tmp_path_factory.mktemp("official") / "codraw_inception_best_checkpoint.pth"
    torch.save(stored | {"best_f1": np.float64(0.9)}, buffer := io.BytesIO())
    with zipfile.ZipFile(buffer) as new, zipfile.ZipFile(path, "w") as old:
        for name in new.namelist():
            old.writestr(name, new.read(name).replace(b"numpy._core.multiarray", b"numpy.core.multiarray"))
    return path, network


@torch.no_grad()
def test_the_official_detector_computes_what_geneva_does(checkpoint):
    path, network = checkpoint
    frame = np.random.default_rng(0).integers(256, size=(1, 128, 128, 3), dtype=np.uint8)
    pixels = nn.functional.interpolate(torch.tensor(frame).permute(0, 3, 1, 2) / 255, 299, mode="bilinear")
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    inception, middle = network["inception3"], []
    inception.Mixed_6e.register_forward_hook(lambda module, inputs, output: middle.append(output))
    main = inception((pixels * deviation + mean - 0.5) / 0.5)
    places = network["localizer"](torch.cat([main, inception.AuxLogits(middle[0])], dim=1)).view(58, 3)
    (seen,) = OfficialDetector(path, clipart.WORLD)(frame)
    assert seen.present.tolist() == (network["detector"](main)[0] > 0).tolist() and 0 < seen.present.sum() < 58
    np.testing.assert_allclose(np.c_[seen.centres, seen.sizes / 2], places, rtol=1e-3, atol=1e-4 * places.abs().max())


def test_evaluate_takes_the_official_detector(cli, checkpoint, tmp_path):
    write_codraw(tmp_path / "codraw_val.h5", [1])
    cli("data", "import", tmp_path, "-o", tmp_path / "data")
    (tmp_path / "val_00001").mkdir()
    for number in (1, 2):
        Image.new("RGB", (500, 400), RED).save(tmp_path / "val_00001" / f"turn_0{number}.png")
    _, printed = cli("evaluate", "--frames", tmp_path, "--data", tmp_path / "data", "--detector", checkpoint[0])
    assert f"Detector: {checkpoint[0].name}." in printed and "100.00" in printed


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_wrong_checkpoint_is_refused_and_no_code_in_it_runs(checkpoint, tmp_path):
    torch.save(Payload(tmp_path / "ran"), tmp_path / "code.pth")
    torch.save({"num_classes": 58}, tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    (tmp_path / "cut.pth").write_bytes(checkpoint[0].read_bytes()[:200_000])
    torch.save({"num_classes": 24, "state_dict": {}}, tmp_path / "empty.pth")
    torch.save({"num_classes": 58}, tmp_path / "other.pth")
    faults = {"code": "not loaded", "cut": "cut off", "empty": "not one of", "other": "58 kinds", "gone": "not a file"}
    faults["old"] = "how to convert|58 kinds"  # whether that format is read depends on PyTorch's version
    for name, said in faults.items():
        with pytest.raises(LatteganError, match=said):
            OfficialDetector(tmp_path / f"{name}.pth", iclevr.WORLD)
    assert not (tmp_path / "ran").exists()
