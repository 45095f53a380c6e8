"""`lattegan train` and `lattegan presets`."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from lattegan.cli.common import Data, Json, Out, Seed, print_table
from lattegan.config import configure, flattened
from lattegan.presets import PRESETS
from lattegan.presets import preset as named_preset


def train(
    preset: Annotated[str, Option(help="See `lattegan presets`.")],
    data: Data,
    out: Out,
    minutes: Annotated[
        float | None, Option(min=0.01, help="Shorten the phases to fit this time, across resumes.")
    ] = None,
    seed: Seed = 0,
    config: Annotated[Path | None, Option(help="A TOML file of settings.")] = None,
    assignments: Annotated[list[str] | None, Option("--set", help="KEY=VALUE, such as planner.steps=500.")] = None,
) -> None:
    """Run every phase of a preset. Repeat the command to resume. The result is OUT/model."""
    defaults = named_preset(preset)
    settings = configure(defaults, config, assignments or ())
    # The card gets a command that remakes the model, without this machine's paths.
    command = ["lattegan", "train", "--preset", preset, "--data", "DATA", "-o", "RUN"]
    command += ["--seed", str(seed)] * bool(seed) + ["--minutes", str(minutes)] * bool(minutes)
    for key, value in flattened(asdict(settings)).items():
        command += ["--set", f"{key}={json.dumps(value)}"] * (value != flattened(asdict(defaults))[key])

    from lattegan.training import recipes

    print(recipes.train(settings, data, out, seed=seed, minutes=minutes, command=shlex.join(command)))


def presets(as_json: Json = False) -> None:
    """List the presets. With --json, also every setting of each."""
    if as_json:
        print(
            json.dumps(
                {name: {"summary": p.summary, "settings": asdict(p.config)} for name, p in PRESETS.items()}, indent=1
            )
        )
    else:
        print_table(("preset", ""), ((name, preset.summary) for name, preset in PRESETS.items()))
