"""What the loop needs to know about one phase of training."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from lattegan.config import Schedule
from lattegan.training.optimisers import optimisers_for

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

    @abstractmethod
    def batch(self, rng: np.random.Generator) -> Batch:
        """Draw a batch. All its randomness comes from `rng`, so a resumed run sees the same ones."""

    @abstractmethod
    def losses(self, batch: Batch, progress: float) -> Losses:
        """Weighted loss terms by name. `progress` runs from 0 to 1."""

    def updates(self, device: torch.device) -> list[Update]:
        return [Update(self.network.to(device), optimisers_for(self.network, self.schedule), self.losses)]

    def sheet(self, batch: Batch) -> Image.Image | None:
        """A picture of what the network makes of a batch."""
        return None


def tensors(**arrays: np.ndarray) -> Batch:
    """Arrays as tensors, with floats in single precision."""
    return {
        name: torch.from_numpy(np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else None))
        for name, array in arrays.items()
    }
