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
from accelerate import Accelerator
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, nn

from lattegan.errors import LatteganError
from lattegan.files import write_atomically
from lattegan.images import png_bytes
from lattegan.training.checkpoint import Record, load_checkpoint, read_record, save_checkpoint
from lattegan.training.optimisers import update_average
from lattegan.training.phase import Batch, Phase, Update

CHECKPOINT = "checkpoint.safetensors"
_SAVE_SECONDS = 60.0
_LOG_STEPS = 50


def make_accelerator() -> Accelerator:
    """bf16 where the hardware has it. Emulated bf16 is far slower than fp32."""
    if torch.cuda.is_available():
        bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        bf16 = not torch.backends.mps.is_available() and torch.cpu._is_avx512_bf16_supported()
    accelerator = Accelerator(mixed_precision="bf16" if bf16 else "no")
    if accelerator.num_processes > 1:
        raise LatteganError("training runs in one process; start it without a multi-process launcher")
    return accelerator


def seeded(seed: int, name: str, step: int = 0) -> np.random.Generator:
    """Seed PyTorch, and return a NumPy generator, from the run's seed, the phase and the step alone."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode()), step])
    torch.manual_seed(int(rng.integers(2**63)))
    return rng


def fit(phase: Phase, folder: Path, accelerator: Accelerator, seed: int, seconds: float = math.inf) -> Record:
    """Train for the phase's steps or for `seconds`, whichever ends first, carrying on from any checkpoint.

    Afterwards `phase.network` holds the averaged weights, on the CPU and in eval mode.
    """
    folder.mkdir(exist_ok=True)
    updates = phase.updates(accelerator.device)
    average = copy.deepcopy(phase.network).requires_grad_(False)
    modules = nn.ModuleList([average, *(update.module for update in updates)])
    optimisers = [optimiser for update in updates for optimiser in update.optimisers]
    groups = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
    record = read_record(folder / CHECKPOINT)
    if record.step:
        load_checkpoint(folder / CHECKPOINT, modules, optimisers)

    phase.network.train()
    console, recent = Console(stderr=True), list[dict[str, Tensor]]()
    began, saved = time.monotonic() - record.seconds, record.seconds
    with _interruption() as interrupted, Progress(console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(folder.name, total=1.0)
        while record.progress < 1 and phase.schedule.steps:
            drawn = phase.batch(seeded(seed, folder.name, record.step + 1))
            batch = {name: value.to(accelerator.device) for name, value in drawn.items()}
            for group, rate in groups:
                group["lr"] = rate * min((record.step + 1) / 40, 1.0, (1 - record.progress) / 0.6)
            recent.append(_step(updates, batch, record.progress, accelerator))
            record.step, record.seconds = record.step + 1, time.monotonic() - began
            record.progress = max(record.step / phase.schedule.steps, record.seconds / seconds)
            update_average(average, phase.network, min(phase.schedule.ema, 1 - 10 / (record.step + 9)))

            saving = record.progress >= 1 or record.seconds - saved > _SAVE_SECONDS or interrupted.is_set()
            if saving or record.step % _LOG_STEPS == 0:
                summary = _log(record, recent, folder)
                bar.update(task, completed=record.progress, description=summary)
                if saving and not console.is_terminal:
                    console.print(summary, soft_wrap=True, highlight=False)
            if saving:
                save_checkpoint(folder / CHECKPOINT, modules, optimisers, record)
                _illustrate(phase, batch, record, folder)
                saved = record.seconds
                if interrupted.is_set():
                    raise KeyboardInterrupt
    phase.network.load_state_dict(average.state_dict())
    phase.network.cpu().eval()
    return record


def _step(updates: list[Update], batch: Batch, progress: float, accelerator: Accelerator) -> dict[str, Tensor]:
    seen = {}
    for module, optimisers, objective in updates:
        with accelerator.autocast():
            losses = objective(batch, progress)
        module.zero_grad()
        accelerator.backward(sum(losses.values()))
        for optimiser in optimisers:
            optimiser.step()
        seen |= {name: loss.detach() for name, loss in losses.items()}
    return seen


def _log(record: Record, recent: list[dict[str, Tensor]], folder: Path) -> str:
    """Move the recent losses onto the curve. This runs before every save, so no checkpoint follows a NaN."""
    means = {name: torch.stack([losses[name] for losses in recent]).mean().item() for name in recent[0]}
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
