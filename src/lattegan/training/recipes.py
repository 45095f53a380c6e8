"""What each preset trains, and the checks that come before."""

from pathlib import Path

from lattegan.config import CompactConfig, DetectorConfig
from lattegan.data.prepared import Dataset
from lattegan.errors import LatteganError
from lattegan.models import folder as model_folder
from lattegan.paper_config import PaperConfig
from lattegan.presets import Config
from lattegan.training import compact, export
from lattegan.training.detecting import Detecting
from lattegan.training.inheriting import Parent
from lattegan.training.labels import labels_of
from lattegan.training.paper import recipe as paper
from lattegan.training.run import Run


def check(config: Config, data: Path) -> None:
    """Refuse what cannot be trained, before a run folder is made for it."""
    if isinstance(config, PaperConfig):
        paper.check(config, Dataset(data).world)
    if isinstance(config, DetectorConfig) and not Dataset(data).world.kinds:
        raise LatteganError(f"a detector learns from object labels, and {data} has none")


def train(
    config: Config,
    data: Path,
    folder: Path,
    *,
    seed: int = 0,
    minutes: float | None = None,
    command: str = "",
    accumulate: int = 1,
    init: str | None = None,
) -> Path:
    """Run every phase, carrying on from whatever `folder` holds, and return the model folder."""
    if init and not isinstance(config, CompactConfig):
        raise LatteganError("--init fine-tunes a compact model, so it needs a compact preset")
    check(config, data)
    parent = Parent(init) if init else None
    run = Run(folder, config, Dataset(data), seed, minutes, command, accumulate, parent.folder.hash if parent else None)
    if not (folder / "model" / model_folder.MANIFEST).exists():
        if isinstance(config, DetectorConfig):
            _detector(run, config)
        elif isinstance(config, PaperConfig):
            paper.train(run, config)
        else:
            compact.train(run, config, parent)
    return folder / "model"


def _detector(run: Run, config: DetectorConfig) -> None:
    world = run.dataset.world
    run.divide({"detector": 1}, reserve=12)
    phase = run.train("detector", lambda: Detecting(config.detector, world, run.split.frames, run.split.dialogues))
    run.finish(model_folder.DETECTOR, world, export.export_detector(phase.network), labels_of(world))
