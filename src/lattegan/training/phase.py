"""What the loop needs to know about one phase of training."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from lattegan.config import Schedule
from lattegan.training.checkpoint import Record
from lattegan.training.optimisers import optimisers_for, update_average
from lattegan.training.ranks import Ranks

Batch = dict[str, Tensor]
Losses = dict[str, Tensor]


class Update(NamedTuple):
    """Each step lowers the sum of `losses(batch, progress)` by changing `module`."""

    module: nn.Module
    optimisers: list[torch.optim.Optimizer]
    losses: Callable[[Batch, float], Losses]


class Phase(ABC):
    network: nn.Module  # the phase's result is this network's moving average
    schedule: Schedule
    divisible = False  # True if a batch has one row a sample, and each loss is a mean over the rows
    pieces = 1  # set by the loop: the pieces in which this process takes its share of a batch

    @abstractmethod
    def batch(self, rng: np.random.Generator) -> Batch:
        """Draw a batch. All its randomness comes from `rng`, so a resumed run sees the same ones."""

    @abstractmethod
    def losses(self, batch: Batch, progress: float) -> Losses:
        """Weighted loss terms by name. `progress` runs from 0 to 1."""

    def updates(self, device: torch.device) -> list[Update]:
        return [Update(self.network.to(device), optimisers_for(self.network, self.schedule), self.losses)]

    def load(self, piece: Batch) -> Batch:
        """What the losses need for some rows of a batch. Each process loads only its own rows."""
        return piece

    def pace(self, record: Record) -> float:
        """The factor on every learning rate."""
        return min((record.step + 1) / 40, 1.0, (1 - record.progress) / 0.6)

    def keep(self, result: nn.Module, record: Record, ranks: Ranks) -> None:
        """After each step, bring the copy of the network that will be the phase's result up to date."""
        update_average(result, self.network, min(self.schedule.ema, 1 - 10 / (record.step + 9)))

    def sheet(self, batch: Batch) -> Image.Image | None:
        """A picture of what the network makes of a batch."""
        return None


def tensors(**arrays: np.ndarray) -> Batch:
    """Arrays as tensors, with floats in single precision."""
    return {
        name: torch.from_numpy(np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else None))
        for name, array in arrays.items()
    }
