"""Running a saved detector, which is also the form of a compact model's reader."""

from typing import NamedTuple

import numpy as np

from lattegan.models.folder import ModelFolder
from lattegan.world import Thing

_BATCH = 16


class Sighting(NamedTuple):
    """What a detector makes of one frame, for each of the K kinds."""

    present: np.ndarray  # (K,) bool
    centres: np.ndarray  # (K, 2)
    traits: np.ndarray  # (K, T)
    sizes: np.ndarray  # (K,): the expected size level, or zero in a world without sizes

    def things(self) -> list[Thing]:
        return [
            Thing(kind, *self.centres[kind].tolist(), tuple(self.traits[kind].tolist()))  # type: ignore[call-arg]
            for kind in np.flatnonzero(self.present).tolist()
        ]


class SavedDetector:
    def __init__(self, folder: ModelFolder) -> None:
        self.name, self.world, self._session = folder.name, folder.world, folder.session("detect")

    def __call__(self, frames: np.ndarray) -> list[Sighting]:
        """(B, 128, 128, 3) uint8."""
        sightings: list[Sighting] = []
        for first in range(0, len(frames), _BATCH):
            chances, centres, logits = self._session.run(None, {"frames": np.asarray(frames[first : first + _BATCH])})
            sizes = np.zeros_like(chances)
            if (size := self.world.trait_index("size")) is not None:
                levels = self.world.split_traits(logits)[size]
                odds = np.exp(levels - levels.max(-1, keepdims=True))
                sizes = odds @ np.arange(odds.shape[-1]) / odds.sum(-1)
            sightings += map(Sighting, chances > 0.5, centres, self.world.likeliest_traits(logits), sizes)
        return sightings
