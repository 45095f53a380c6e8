"""The device, and this process's part among those that a launcher started.

Every process builds the same networks from one seed and draws the same batch, takes its own rows, and adds its
gradients to the others' once an update. There is no wrapper with hooks, so a second derivative needs no care.
"""

import ctypes
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, distributed, nn

from lattegan.errors import LatteganError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from malloc.h
_FEWEST = 2  # samples in a piece; batch norm needs as many


@cache
def has_bf16() -> bool:
    """In hardware. Emulated bf16 is far slower than fp32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return not torch.accelerator.is_available() and torch.cpu._is_avx512_bf16_supported()


def make_accelerator() -> Accelerator:
    # It joins CPU processes only if told `cpu`.
    return Accelerator(mixed_precision="bf16" if has_bf16() else "no", cpu=not torch.accelerator.is_available())


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the system, so that every step would fault all its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**31 - 1)):
            ctypes.CDLL(None).mallopt(option, value)


class Ranks:
    def __init__(self, accumulate: int = 1) -> None:
        _keep_freed_memory()
        accelerator = make_accelerator()
        self.device, self.autocast, self._accumulate = accelerator.device, accelerator.autocast, accumulate
        self.count, self.index = accelerator.num_processes, accelerator.process_index
        self.main = self.index == 0
        # Flags and clocks travel between the CPUs, so that no step waits for a GPU.
        self._hosts: Any = distributed.new_group(backend="gloo") if self.count > 1 else None

    def pieces(self, batch: int) -> int:
        """The pieces in which each process takes its share of a batch."""
        if batch < _FEWEST * self.count:
            raise LatteganError(f"a batch of {batch} is too small for {self.count} processes: each needs {_FEWEST}")
        return min(self._accumulate, batch // (_FEWEST * self.count))

    def divide(self, batch: dict[str, Tensor], pieces: int) -> list[tuple[dict[str, Tensor], float]]:
        """This process's pieces of a batch, each with its share of the whole."""
        if self.count * pieces == 1:
            return [(batch, 1.0)]
        torch.manual_seed(torch.initial_seed() + self.index)  # or every process would draw the same dropout
        size = len(next(iter(batch.values())))
        own = torch.arange(size).tensor_split(self.count * pieces)[self.index :: self.count]
        return [({name: value[rows] for name, value in batch.items()}, len(rows) / size) for rows in own]

    def place(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        if self.device.type == "cuda":  # a copy from ordinary memory would wait for the last step to end
            return {name: value.pin_memory().to(self.device, non_blocking=True) for name, value in batch.items()}
        return {name: value.to(self.device) for name, value in batch.items()}

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by its sum over the processes."""
        if self.count > 1 and tensors:
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            distributed.all_reduce(flat)
            for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(total.view(tensor.shape))

    def share_statistics(self, network: nn.Module) -> None:
        """Average what batch norm remembers, which is the only state that each process's own rows change."""
        if self.count > 1:
            buffers = [
                value for name, value in network.named_buffers() if name.endswith(("running_mean", "running_var"))
            ]
            self.add_up([value.div_(self.count) for value in buffers])

    def largest(self, *values: float) -> list[float]:
        """The maximum of each value over the processes."""
        together = torch.tensor(values, dtype=torch.float64)
        if self.count > 1:
            distributed.all_reduce(together, distributed.ReduceOp.MAX, self._hosts)
        return together.tolist()

    def check_equal(self, network: nn.Module) -> None:
        if self.count > 1:
            state = network.state_dict()
            sums = [value.cpu().double().abs().sum().item() for value in state.values()]
            for name, most, least in zip(state, self.largest(*sums), self.largest(*(-s for s in sums)), strict=True):
                if most + least > 1e-6 * most:
                    raise LatteganError(f"the processes have drifted apart in {name}; the last checkpoint is intact")

    @contextmanager
    def main_first(self) -> Iterator[None]:
        """The other processes wait to enter until the main one has left."""
        if not self.main:
            self.largest(0)
        yield
        if self.main:
            self.largest(0)
