"""The official Inception checkpoints as a detector. This alone among the detectors runs in PyTorch."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lattegan.errors import LatteganError
from lattegan.models.detector import Sighting
from lattegan.networks.paper.inception import InceptionDetector
from lattegan.world import World

_BATCH = 16


def _read(path: Path) -> Any:
    """Tensors and plain values only. `best_f1` may be a NumPy scalar, under the module name of NumPy 1 or 2."""
    scalar = np.float64(0).__reduce__()[0]
    allowed: list[Any] = [scalar, (scalar, "numpy.core.multiarray.scalar"), np.dtype]
    allowed += [type(np.dtype(kind)) for kind in (np.float32, np.float64, np.int64)]
    if not path.is_file():
        raise LatteganError(f"{path} is not a file")
    try:
        with torch.serialization.safe_globals(allowed):
            return torch.load(path, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, ValueError, OSError) as error:
        if "_use_new_zipfile_serialization" in str(error):  # recent versions refuse the older format outright
            raise LatteganError(
                f"{path} is not in the format of PyTorch 1.6 and later, so this PyTorch will not read it safely: "
                "docs/paper.md shows how to convert an official checkpoint"
            ) from error
        raise LatteganError(f"{path} is cut off, or holds more than tensors and numbers; it was not loaded") from error


class OfficialDetector:
    def __init__(self, path: Path, world: World) -> None:
        self.name, self.world, stored = path.name, world, _read(path)
        try:
            if (kinds := stored["num_classes"]) != len(world.kinds):
                raise LatteganError(f"{path} detects {kinds} kinds of object, and {world.name} has {len(world.kinds)}")
            network = InceptionDetector(len(world.kinds))
            network.load_state_dict({key.removeprefix("module."): value for key, value in stored["state_dict"].items()})
        except (LookupError, TypeError, AttributeError, RuntimeError) as error:
            raise LatteganError(f"{path} is not one of GeNeVA's Inception checkpoints") from error
        self._device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        self._network = network.to(self._device).eval()

    @torch.no_grad()
    def __call__(self, frames: np.ndarray) -> list[Sighting]:
        """(B, 128, 128, 3) uint8. It sees no traits."""
        sightings: list[Sighting] = []
        for part in torch.tensor(frames).split(_BATCH):
            chances, places = (output.cpu().numpy() for output in self._network(part.to(self._device)))
            sizes = 2 * places[..., 2:].sum(-1)  # zero where there is no third coordinate
            sightings += map(Sighting, chances > 0.5, places[..., :2], np.zeros((*chances.shape, 0), int), sizes)
        return sightings
