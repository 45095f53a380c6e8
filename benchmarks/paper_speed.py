"""Times the paper's model at full size: training in samples a second, and drawing in seconds a turn.

    python benchmarks/paper_speed.py DATA [--model RUN] [--batch 8] [--set KEY=VALUE ...]

Each training variant is also given as a ratio to fp32. Text features are random, since the paper stores them
beforehand. Run it on a quiet machine; bf16 is tried only where the hardware has it.
"""

import argparse
import copy
import resource
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch

from lattegan import Drawer
from lattegan.config import configure
from lattegan.data.prepared import Dataset
from lattegan.networks.paper.text import Recalled
from lattegan.presets import preset
from lattegan.training.checkpoint import Record
from lattegan.training.loop import take_step
from lattegan.training.paper.adversarial import Adversarial
from lattegan.training.paper.examples import Examples
from lattegan.training.paper.generating import Model
from lattegan.training.paper.reading import Reading
from lattegan.training.ranks import Ranks, make_accelerator

WORDS = 25


def seconds_per_step(name: str, bf16: bool, options: argparse.Namespace) -> float:
    """The mean over penalised and plain steps, each weighted by how often it comes."""
    config = configure(preset(name), None, [f"gan.batch={options.batch}", *options.set])
    rng, ranks = np.random.default_rng(0), Ranks()
    if not bf16:
        ranks.autocast = nullcontext

    def feed(rows: np.ndarray) -> dict[str, np.ndarray]:
        shape = (len(rows), WORDS)
        return {"words": rng.standard_normal((*shape, config.text.width)), "real": np.ones(shape, bool)}

    examples = Examples(Dataset(options.data).split("train"), config.canvas)
    phase = Adversarial(examples, Model(config, Reading(Recalled(), feed)))
    updates = phase.updates(ranks.device)
    average = copy.deepcopy(phase.network)

    def timed(penalised: bool, steps: int) -> float:
        began = time.perf_counter()
        for _ in range(steps):
            batch = phase.batch(rng) | {"penalised": torch.full((options.batch,), penalised)}
            losses = take_step(updates, [(ranks.place(phase.load(batch)), 1.0)], 0.0, ranks)
            phase.keep(average, Record(step=1000), ranks)
        losses["kl"].item()  # waits for the device
        return (time.perf_counter() - began) / steps

    timed(True, 1)
    chance = 1 / config.gan.penalty_every
    return sum(share * timed(kind, options.steps) for kind, share in ((True, chance), (False, 1 - chance)) if share)


def seconds_per_turn(model: Path, data: Path) -> float:
    drawing = Drawer.load(model).start()
    instructions = [turn.instruction for turn in Dataset(data).split("train").turns[:6]]
    drawing.tell(instructions[0])
    began = time.perf_counter()
    turns = drawing.tell_all(instructions[1:])
    return (time.perf_counter() - began) / len(turns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, help="a model of the preset `paper`, trained for any number of steps")
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    accelerator = make_accelerator()
    print(f"{accelerator.device}, {torch.get_num_threads()} threads, batch {options.batch}")
    precisions = (False, True) if accelerator.mixed_precision == "bf16" else (False,)
    base = 0.0
    for name, bf16 in ((name, bf16) for name in ("paper", "paper-fast") for bf16 in precisions):
        rate = options.batch / seconds_per_step(name, bf16, options)
        base = base or rate
        print(f"{name}, {'bf16' if bf16 else 'fp32'}: {rate:.2f} samples/s, {rate / base:.2f} times fp32", flush=True)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")
    if options.model:
        print(f"drawing, with the text encoder: {seconds_per_turn(options.model, options.data):.3f} s a turn")


if __name__ == "__main__":
    main()
