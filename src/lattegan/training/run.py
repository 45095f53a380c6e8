"""A run folder: its settings, which never change, a folder for each phase, and the finished model."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from lattegan.config import flattened
from lattegan.data.prepared import Dataset
from lattegan.errors import LatteganError
from lattegan.files import read_stamped, stamped, write_json
from lattegan.models.folder import write_model
from lattegan.paper_config import PaperConfig
from lattegan.presets import Config
from lattegan.training.checkpoint import read_record
from lattegan.training.loop import CHECKPOINT, fit, seeded
from lattegan.training.phase import Phase
from lattegan.training.ranks import Ranks
from lattegan.world import World

VERSION = 1
MANIFEST = "run.json"
AnyPhase = TypeVar("AnyPhase", bound=Phase)


class Run:
    def __init__(
        self,
        folder: Path,
        config: Config,
        dataset: Dataset,
        seed: int,
        minutes: float | None,
        command: str,
        accumulate: int = 1,
        parent: str | None = None,
    ) -> None:
        """Start a run, or take up the one in `folder` if its settings are these. `parent` is a model's hash."""
        self.folder, self.dataset, self.seed, self.command = folder, dataset, seed, command
        self.split = dataset.split("train")
        self.budget = math.inf if minutes is None else 60 * minutes
        settings = {
            "data": dataset.digest,
            "seed": seed,
            "minutes": minutes,
            "init": parent,
            **flattened(asdict(config)),
        }
        self._manifest = stamped("run", VERSION, settings=settings, setup_seconds=0.0)
        self.ranks = Ranks(accumulate)
        if not isinstance(config, PaperConfig) and (self.ranks.count > 1 or accumulate > 1):
            raise LatteganError("this preset trains in one process on whole batches: drop the launcher or --accumulate")
        with self.ranks.main_first():
            self._claim()
        self._mark = time.monotonic()
        self._shares: dict[str, float] = {}
        self._reserve = 0.0

    def _claim(self) -> None:
        folder, settings = self.folder, self._manifest["settings"]
        if (folder / MANIFEST).exists():
            self._manifest = read_stamped(folder / MANIFEST, "run", VERSION)
            stored = self._manifest["settings"]
            if differing := [key for key in settings | stored if settings.get(key) != stored.get(key)]:
                raise LatteganError(
                    f"{folder} holds a run that differs in {', '.join(differing[:5])}: "
                    "repeat its command, or choose another folder"
                )
        elif folder.exists() and (
            folder.is_file() or any(not entry.name.startswith(".") for entry in folder.iterdir())
        ):
            raise LatteganError(f"{folder} is not empty and is not a run: choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
        self._save()

    def _save(self) -> None:
        if self.ranks.main:
            write_json(self.folder / MANIFEST, self._manifest)

    @property
    def seconds(self) -> float:
        """All the time that the run has taken, across resumes."""
        now = time.monotonic()
        self._manifest["setup_seconds"] += now - self._mark
        self._mark = now
        return self._manifest["setup_seconds"] + sum(
            read_record(path).seconds for path in self.folder.glob(f"*/{CHECKPOINT}")
        )

    def divide(self, shares: Mapping[str, float], reserve: float) -> None:
        """Under --minutes, each phase gets its share of the time left, less `reserve` seconds for the export."""
        self._shares, self._reserve = dict(shares), reserve

    def train(self, name: str, build: Callable[[], AnyPhase]) -> AnyPhase:
        """Build a phase from the run's seed, and train it or load its result."""
        seeded(self.seed, name)
        phase = build()
        earlier = read_record(self.folder / name / CHECKPOINT).seconds
        left = self.budget - self._reserve - self.seconds + earlier
        later = list(self._shares)[list(self._shares).index(name) :]
        self._save()
        allowed = max(left * self._shares[name] / sum(self._shares[other] for other in later), 1.0)
        # The phase's record counts its steps; loading and the last save count as set-up.
        self._mark += fit(phase, self.folder / name, self.ranks, self.seed, allowed).seconds - earlier
        return phase

    def finish(self, family: str, world: World, files: Mapping[str, bytes], supervision: str) -> None:
        training = {"command": self.command, "seconds": round(self.seconds), "supervision": supervision}
        write_model(self.folder / "model", family, world, files, training | {"settings": self._manifest["settings"]})
        self._save()
