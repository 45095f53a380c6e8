"""The one training loop."""

import copy
import io
import math
import signal
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress
from torch import nn

from lattegan.errors import LatteganError
from lattegan.files import write_atomically
from lattegan.images import png_bytes
from lattegan.training.checkpoint import Record, load_checkpoint, read_record, save_checkpoint
from lattegan.training.phase import Batch, Losses, Phase, Update
from lattegan.training.ranks import Ranks

CHECKPOINT = "checkpoint.safetensors"
_SAVE_SECONDS = 60.0
_SAVE_SHARE = 0.05  # of the time, at most, goes on saving
_LOG_STEPS = 50


def seeded(seed: int, name: str, step: int = 0) -> np.random.Generator:
    """Seed PyTorch, and return a NumPy generator, from the run's seed, the phase and the step alone."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode()), step])
    torch.manual_seed(int(rng.integers(2**63)))
    return rng


def fit(phase: Phase, folder: Path, ranks: Ranks, seed: int, seconds: float = math.inf) -> Record:
    """Train for the phase's steps or for `seconds`, whichever ends first, carrying on from any checkpoint.

    Afterwards `phase.network` holds the averaged weights, on the CPU and in eval mode.
    """
    folder.mkdir(exist_ok=True)
    phase.pieces = ranks.pieces(phase.schedule.batch) if phase.divisible else 1
    updates = phase.updates(ranks.device)
    average = copy.deepcopy(phase.network).requires_grad_(False)
    modules = nn.ModuleList([average, *(update.module for update in updates)])
    optimisers = [optimiser for update in updates for optimiser in update.optimisers]
    groups = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
    record = read_record(folder / CHECKPOINT)
    if record.step:
        load_checkpoint(folder / CHECKPOINT, modules, optimisers)

    phase.network.train()
    console, recent = Console(stderr=True, quiet=not ranks.main), list[Losses]()
    began, due = time.monotonic() - record.seconds, record.seconds + _SAVE_SECONDS
    with _interruption() as interrupted, Progress(console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(folder.name, total=1.0)
        while record.progress < 1 and phase.schedule.steps:
            start = time.monotonic()
            drawn = phase.batch(seeded(seed, folder.name, record.step + 1))
            pieces = [(ranks.place(phase.load(piece)), share) for piece, share in ranks.divide(drawn, phase.pieces)]
            record.waited += time.monotonic() - start
            for group, rate in groups:
                group["lr"] = rate * phase.pace(record)
            recent.append(take_step(updates, pieces, record.progress, ranks))
            record.step, now = record.step + 1, time.monotonic() - began
            # Clocks and signals differ between processes, and all must take the same branches.
            record.seconds, record.progress, overdue, stopping = ranks.largest(
                now, max(record.step / phase.schedule.steps, now / seconds), now > due, interrupted.is_set()
            )
            phase.keep(average, record, ranks)

            saving = record.progress >= 1 or overdue or stopping
            if saving or record.step % _LOG_STEPS == 0:
                summary = _log(record, recent, folder, ranks)
                bar.update(task, completed=record.progress, description=summary)
                if saving and not console.is_terminal:
                    console.print(summary, soft_wrap=True, highlight=False)
            if saving:
                start = time.monotonic()
                ranks.check_equal(modules)
                with ranks.main_first():
                    if ranks.main:
                        save_checkpoint(folder / CHECKPOINT, modules, optimisers, record)
                        _illustrate(phase, pieces[0][0], record, folder)
                due = record.seconds + max(_SAVE_SECONDS, (time.monotonic() - start) / _SAVE_SHARE)
                if stopping or ranks.largest(interrupted.is_set())[0]:
                    raise KeyboardInterrupt
    phase.network.load_state_dict(average.state_dict())
    phase.network.cpu().eval()
    return record


def take_step(updates: list[Update], pieces: list[tuple[Batch, float]], progress: float, ranks: Ranks) -> Losses:
    """Each piece comes with its share of the whole batch, so the gradients add up to that batch's."""
    seen: Losses = {}
    for module, optimisers, objective in updates:
        weights = [weight for weight in module.parameters() if weight.requires_grad]
        for batch, share in pieces:
            with ranks.autocast():
                losses = objective(batch, progress)
            torch.autograd.backward(sum(losses.values(), torch.zeros(())) * share, inputs=weights)
            seen |= {name: seen.get(name, 0) + loss.detach() * share for name, loss in losses.items()}
        ranks.add_up([weight.grad for weight in weights if weight.grad is not None])
        for optimiser in optimisers:
            optimiser.step()
        module.zero_grad()
        ranks.share_statistics(module)
    return seen


def _log(record: Record, recent: list[Losses], folder: Path, ranks: Ranks) -> str:
    """Move the recent losses onto the curve. This runs before every save, so no checkpoint follows a NaN."""
    totals = [torch.stack([losses[name] for losses in recent]).float().mean() for name in recent[0]]
    ranks.add_up(totals)
    means = {name: total.item() for name, total in zip(recent[0], totals, strict=True)}
    recent.clear()
    if not all(map(math.isfinite, means.values())):
        raise LatteganError(f"the loss of {folder} is not finite by step {record.step}; its last checkpoint is intact")
    record.curve.append({"step": record.step, **means})
    terms = " ".join(f"{name} {value:.4g}" for name, value in means.items())
    return f"{folder.name} step {record.step}, {record.seconds:.0f} s: {terms}"


def _illustrate(phase: Phase, batch: Batch, record: Record, folder: Path) -> None:
    from matplotlib.figure import Figure

    phase.network.eval()
    with torch.no_grad():
        sheet = phase.sheet(batch)
    phase.network.train()
    if sheet:
        write_atomically(folder / "samples.png", png_bytes(sheet))
    names = [name for name in record.curve[0] if name != "step"]
    figure, buffer = Figure((3.2 * len(names), 2.6), layout="tight"), io.BytesIO()
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        axes.plot([point["step"] for point in record.curve], [point[name] for point in record.curve])
        axes.set(title=name, xlabel="step")
    figure.savefig(buffer, format="png")
    write_atomically(folder / "curves.png", buffer.getvalue())


@contextmanager
def _interruption() -> Iterator[threading.Event]:
    """Hold Ctrl-C back until the step is whole and saved."""
    event = threading.Event()
    if threading.current_thread() is not threading.main_thread():  # only that thread may handle signals
        yield event
        return
    previous = signal.signal(signal.SIGINT, lambda *_: event.set())
    try:
        yield event
    finally:
        signal.signal(signal.SIGINT, previous)
