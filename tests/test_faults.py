"""Killed processes and full disks."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from examples import board
from lattegan import LatteganError
from lattegan.config import DetectorConfig, override
from lattegan.data.prepared import Dataset
from lattegan.models.folder import ModelFolder
from lattegan.training import loop, recipes
from lattegan.training.checkpoint import read_record

# Runs the command, and kills itself just before its nth rename: the only moments at which the disk's state changes.
KILLED = """
import os, signal, sys
from lattegan.cli import main
left, rename = int(sys.argv.pop(1)), os.replace
def replace(*paths):
    global left
    if (left := left - 1) == 0:
        os.kill(os.getpid(), signal.SIGKILL)
    rename(*paths)
os.replace = replace
main()
"""
SMALL = ("--set", "detector.steps=4", "--set", "detector.width=8", "--set", "detector.batch=4")


def killed(rename, *arguments):
    return subprocess.run([sys.executable, "-c", KILLED, str(rename), *map(str, arguments)]).returncode


@pytest.mark.parametrize("rename", [1, 2, 7, 12])
def test_data_carries_on_after_a_kill(cli, tmp_path, rename):
    board.write(tmp_path / "raw", 4)
    command = "data", "import", tmp_path / "raw", "-o"
    assert killed(rename, *command, tmp_path / "data") == -signal.SIGKILL
    with pytest.raises(LatteganError, match="not a lattegan data folder"):
        Dataset(tmp_path / "data")
    assert cli(*command, tmp_path / "data")[0] == cli(*command, tmp_path / "unbroken")[0] == 0
    assert Dataset(tmp_path / "data").digest == Dataset(tmp_path / "unbroken").digest
    assert "not empty" in cli(*command, tmp_path / "data")[0]


def test_training_carries_on_after_kills(cli, small_iclevr, tmp_path):
    command = "train", "--preset", "detector", "--data", small_iclevr.folder, *SMALL, "-o"
    # Before run.json; before the checkpoint; and with half of the model in place.
    for rename, absent in ((1, "run.json"), (3, "detector/checkpoint.safetensors"), (8, "model/model.json")):
        assert killed(rename, *command, tmp_path / "run") == -signal.SIGKILL
        assert not (tmp_path / "run" / absent).exists()
    assert cli(*command, tmp_path / "run")[0] == cli(*command, tmp_path / "unbroken")[0] == 0
    assert ModelFolder(tmp_path / "run").hash == ModelFolder(tmp_path / "unbroken").hash


def test_a_full_disk_spares_the_last_checkpoint(small_iclevr, tmp_path, monkeypatch):
    config = override(DetectorConfig(), {"detector": {"steps": 4, "width": 8, "batch": 4}})
    checkpoint, sync = tmp_path / "detector" / loop.CHECKPOINT, os.fsync

    def filling(descriptor):
        if checkpoint.exists() and list(checkpoint.parent.glob(".checkpoint*")):
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(loop, "_SAVE_SECONDS", 0.0)
        patch.setattr(os, "fsync", filling)
        recipes.train(config, small_iclevr.folder, tmp_path)
    assert read_record(checkpoint).step == 1 and not list(Path(checkpoint.parent).glob(".*"))
    recipes.train(config, small_iclevr.folder, tmp_path)
    assert read_record(checkpoint).step == 4
