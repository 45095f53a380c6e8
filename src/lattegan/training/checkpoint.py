"""A phase's whole state in one safetensors file, replaced atomically."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from lattegan.errors import LatteganError
from lattegan.files import staged_file


@dataclass
class Record:
    step: int = 0
    seconds: float = 0.0
    waited: float = 0.0  # of those seconds, on making batches
    progress: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)  # "step", then mean losses by name


def save_checkpoint(
    path: Path, modules: nn.Module, optimisers: Sequence[torch.optim.Optimizer], record: Record
) -> None:
    state = {f"modules/{key}": value for key, value in modules.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, entries in optimiser.state_dict()["state"].items():
            state |= {f"{number}/{index}/{key}": value for key, value in entries.items()}
    seen = set()
    for key, value in state.items():  # safetensors refuses shared memory, and copying everything would double it
        value = value.detach().cpu().contiguous()
        address = value.untyped_storage().data_ptr()
        state[key] = value.clone() if address in seen else value
        seen.add(address)
    with staged_file(path) as partial:
        try:
            safetensors.torch.save_file(state, partial, {"record": json.dumps(asdict(record))})
        except safetensors.SafetensorError as error:
            raise LatteganError(f"cannot write {path}: {error}") from error


def read_record(path: Path) -> Record:
    if not path.exists():
        return Record()
    try:
        with safetensors.safe_open(path, "pt") as file:
            return Record(**json.loads(file.metadata()["record"]))
    except safetensors.SafetensorError as error:
        raise LatteganError(f"{path} is damaged; delete it to train that phase again") from error


def load_checkpoint(path: Path, modules: nn.Module, optimisers: Sequence[torch.optim.Optimizer]) -> None:
    state = safetensors.torch.load_file(path)
    modules.load_state_dict({key.split("/")[1]: value for key, value in state.items() if key.startswith("modules/")})
    for number, optimiser in enumerate(optimisers):
        weights = [weight for group in optimiser.param_groups for weight in group["params"]]
        for key, value in state.items():
            if key.startswith(f"{number}/"):
                _, index, name = key.split("/")
                weight = weights[int(index)]
                # Fused optimisers need each moment laid out in memory as its weight is.
                restored = torch.empty_like(weight).copy_(value) if name != "step" else value.to(weight.device)
                optimiser.state[weight][name] = restored
