"""`lattegan train` and `lattegan presets`."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Option

from lattegan.cli.common import Data, Json, Out, Seed, print_table
from lattegan.config import configure, flattened
from lattegan.paper_config import PaperConfig
from lattegan.presets import PRESETS, Config, Preset
from lattegan.presets import preset as named_preset

Minutes = Annotated[float | None, Option(min=0.01, help="Shorten the phases to fit this time, across resumes.")]
ConfigFile = Annotated[Path | None, Option(help="A TOML file of settings.")]
Assignments = Annotated[list[str] | None, Option("--set", help="KEY=VALUE, such as planner.steps=500.")]
Accumulate = Annotated[int, Option(min=1, help="Take each batch in this many pieces, to save memory.")]


class Choice(NamedTuple):
    """A preset with the user's changes, for one data set."""

    preset: str
    data: Path
    defaults: Config
    settings: Config

    @classmethod
    def of(cls, preset: str, data: Path, file: Path | None, assignments: Sequence[str]) -> "Choice":
        from lattegan.data.prepared import Dataset

        configure(named_preset(preset), file, assignments)  # a mistyped setting is reported before missing data
        defaults = named_preset(preset, Dataset(data).world.name)
        return cls(preset, data, defaults, configure(defaults, file, assignments))

    def train(self, out: Path, seed: int, minutes: float | None, accumulate: int, init: str | None = None) -> Path:
        from lattegan.training import recipes

        # The card gets a command that remakes the model, without this machine's paths.
        command = ["lattegan", "train", "--preset", self.preset, "--data", "DATA", "-o", "RUN"]
        command += ["--seed", str(seed)] * bool(seed) + ["--minutes", str(minutes)] * bool(minutes)
        command += ["--init", Path(init).name] if init else []
        for key, value in flattened(asdict(self.settings)).items():
            command += ["--set", f"{key}={json.dumps(value)}"] * (value != flattened(asdict(self.defaults))[key])
        return recipes.train(
            self.settings,
            self.data,
            out,
            seed=seed,
            minutes=minutes,
            command=shlex.join(command),
            accumulate=accumulate,
            init=init,
        )


def train(
    preset: Annotated[str, Option(help="See `lattegan presets`.")],
    data: Data,
    out: Out,
    minutes: Minutes = None,
    seed: Seed = 0,
    config: ConfigFile = None,
    assignments: Assignments = None,
    accumulate: Accumulate = 1,
    init: Annotated[str | None, Option(help="A compact model to fine-tune: a shipped name or a folder.")] = None,
) -> None:
    """Run every phase of a preset. Repeat the command to resume. The result is OUT/model."""
    print(Choice.of(preset, data, config, assignments or ()).train(out, seed, minutes, accumulate, init))


def _described(preset: Preset) -> dict[str, Any]:
    counts = {}
    if isinstance(preset.config, PaperConfig):
        from lattegan.networks.paper.generator import parameter_counts

        counts = parameter_counts(preset.config)
    return {"summary": preset.summary, **counts, "settings": asdict(preset.config), "by_data": preset.worlds}


def presets(as_json: Json = False) -> None:
    """List the presets. With --json, also every setting of each, and the sizes of the paper's family (24 kinds)."""
    if as_json:
        print(json.dumps({name: _described(preset) for name, preset in PRESETS.items()}, indent=1))
    else:
        print_table(("preset", ""), ((name, preset.summary) for name, preset in PRESETS.items()))
