"""`lattegan compare`."""

import json
import os
from statistics import mean, stdev
from typing import Annotated, Any

from typer import Option

from lattegan.cli.common import Data, Json, Out, print_table
from lattegan.cli.evaluate import AnyDetector, Limit, Protocol, Scoring
from lattegan.cli.train import Accumulate, Assignments, Choice, ConfigFile, Minutes
from lattegan.drawing.drawer import Drawer
from lattegan.errors import LatteganError
from lattegan.files import write_json


def compare(
    presets: Annotated[list[str], Option("--preset", help="Give this once for each row.")],
    data: Data,
    out: Out,
    seeds: Annotated[int, Option(min=1, help="Train each preset from so many seeds.")] = 5,
    minutes: Minutes = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    accumulate: Accumulate = 1,
    split: str = "val",
    protocol: Protocol = None,
    detector: AnyDetector = None,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """Train presets over seeds, and print each one's mean scores and their deviation. Repeat the command to resume."""
    from lattegan.config import DetectorConfig
    from lattegan.evaluation.report import headings
    from lattegan.training import recipes

    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise LatteganError(f"compare runs in one process; launch `train` into {out}/PRESET/seed_N, and then compare")
    if split == "train":
        raise LatteganError("compare scores a split that was not trained on: choose val or test")
    # Everything that can be refused is, before hours go into the first run.
    scoring = Scoring(data, split, protocol, detector, limit)
    choices = [Choice.of(name, data, config, assignments or ()) for name in dict.fromkeys(presets)]
    for choice in choices:
        if isinstance(choice.settings, DetectorConfig):
            raise LatteganError(f"the preset '{choice.preset}' does not draw, so it cannot be compared")
        recipes.check(choice.settings, data)

    rows: dict[str, Any] = {}
    metrics = headings(scoring.protocol)
    for choice in choices:
        folders = [out / choice.preset / f"seed_{seed}" for seed in range(seeds)]
        drawers = (Drawer.load(choice.train(run, seed, minutes, accumulate)) for seed, run in enumerate(folders))
        runs = [scoring.of_model(drawer)[0] for drawer in drawers]
        rows[choice.preset] = {metric: _spread([run[metric] for run in runs]) for metric in metrics}
        rows[choice.preset]["supervision"] = runs[0]["supervision"]
    facts = {key: runs[0][key] for key in ("data", "split", "dialogues", "protocol", "detector")} | {"seeds": seeds}
    write_json(out / "compare.json", result := {**facts, "presets": rows})
    if as_json:
        print(json.dumps(result, indent=1))
        return
    cells = ([name, *(_cell(row[metric]) for metric in metrics)] for name, row in rows.items())
    print_table(["", *metrics.values()], cells)
    print("; ".join(f"{key}: {value}" for key, value in facts.items()) + "; free-running.")
    print(*(f"{name} learned from {row['supervision']}." for name, row in rows.items()), sep="\n")


def _spread(values: list[float]) -> dict[str, Any]:
    """The sample standard deviation, which one seed does not have."""
    return {"mean": round(mean(values), 2), "sd": round(stdev(values), 2) if values[1:] else None, "runs": values}


def _cell(spread: dict[str, Any]) -> str:
    return f"{spread['mean']:.2f}" + ("" if spread["sd"] is None else f" +- {spread['sd']:.2f}")
