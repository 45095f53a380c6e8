"""Several processes, and several pieces of a batch. Run as a script, this is one rank."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from paper_toys import blocks, shaken, toy, trained, untrained

from lattegan import LatteganError
from lattegan.data.prepared import Dataset
from lattegan.training import loop
from lattegan.training.checkpoint import read_record
from lattegan.training.paper.adversarial import Adversarial
from lattegan.training.ranks import Ranks, has_bf16

# An odd batch divides unevenly. With no pretraining steps there is no batch norm, whose statistics are per process.
CONFIGS = {
    "paper": toy(pretrain={"steps": 0}, gan={"steps": 2, "batch": 5}),
    "pretrained": toy(gan={"steps": 0}),
    "sscr": toy("sscr"),
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return blocks(tmp_path_factory.mktemp("blocks"))


def test_two_ranks_stay_equal_and_train_as_one_does(data, tmp_path):
    launcher = ["torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    command = [sys.executable, "-m", *launcher, "--local-addr=127.0.0.1", __file__, data.folder, tmp_path]
    subprocess.run(command, check=True, timeout=300)
    for name in CONFIGS:
        first, second = (safetensors.torch.load_file(tmp_path / f"{name}.{rank}") for rank in range(2))
        torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert all("drifted apart in weight" in (tmp_path / f"drift.{rank}").read_text() for rank in range(2))

    trained(CONFIGS["paper"], data, tmp_path / "alone")
    one, two = (read_record(tmp_path / run / "gan" / loop.CHECKPOINT).curve[-1] for run in ("alone", "paper"))
    assert two == pytest.approx(one, rel=3e-2 if has_bf16() else 2e-3, abs=1e-2 if has_bf16() else 1e-4)


def test_pieces_add_up_to_the_gradient_of_the_whole_batch(data):
    gradients = []
    for accumulate in (1, 2):
        examples, model = untrained(CONFIGS["paper"], data)
        phase, ranks, seen = Adversarial(examples, shaken(model).eval()), Ranks(accumulate), []
        phase.judge.eval()  # spectral norm's estimate would otherwise advance with each piece
        phase.pieces, ranks.autocast = ranks.pieces(5), torch.enable_grad
        updates = [update._replace(optimisers=[]) for update in phase.updates(torch.device("cpu"))]
        ranks.add_up = lambda tensors, seen=seen: seen.append(torch.cat([tensor.flatten() for tensor in tensors]))
        pieces = ranks.divide(phase.batch(np.random.default_rng(0)), phase.pieces)
        assert len(pieces) == accumulate
        loop.take_step(updates, [(phase.load(piece), share) for piece, share in pieces], 0.0, ranks)
        gradients.append(seen)
    for whole, added in zip(*gradients, strict=True):
        assert (whole - added).norm() < 1e-3 * whole.norm()


def test_the_compact_model_refuses_to_be_divided(cli, data, tmp_path):
    error, _ = cli("train", "--preset", "compact", "--data", data.folder, "-o", tmp_path / "run", "--accumulate", 2)
    assert "whole batches" in error and not (tmp_path / "run").exists()


def one_rank(data, folder):
    ranks = Ranks()
    for name, config in CONFIGS.items():
        model, encoder = trained(config, data, folder / name, accumulate=1)
        state = torch.nn.ModuleList([model.generator, encoder.network]).state_dict()
        safetensors.torch.save_file(state, folder / f"{name}.{ranks.index}")
    torch.manual_seed(ranks.index)
    with pytest.raises(LatteganError) as drift:
        ranks.check_equal(torch.nn.Linear(2, 2))
    (folder / f"drift.{ranks.index}").write_text(str(drift.value))


if __name__ == "__main__":
    one_rank(Dataset(sys.argv[1]), Path(sys.argv[2]))
