"""`lattegan evaluate` and `lattegan evaluate-edits`."""

import json
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lattegan.cli.common import Data, Json, Model, Seed, print_table
from lattegan.drawing.drawer import Drawer
from lattegan.errors import LatteganError
from lattegan.files import write_atomically

Detector = Annotated[
    str | None, Option(help="A detector's name or folder. The default is the shipped one for the world.")
]


def evaluate(
    model: Model,
    data: Data,
    split: str = "val",
    protocol: Annotated[str, Option(help="lattegan or geneva.")] = "lattegan",
    detector: Detector = None,
    restart: Annotated[bool, Option("--restart", help="Start every turn from the last picture alone.")] = False,
    beam: Annotated[int, Option(min=1, max=17, help="Search each dialogue with a beam of this width.")] = 1,
    limit: Annotated[int | None, Option(min=1, help="Score only the first dialogues.")] = None,
    page: Annotated[Path | None, Option(help="Write a new HTML page with the scores and pictures.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Draw every dialogue of a split, free-running, and score the pictures."""
    from lattegan.data.prepared import Dataset
    from lattegan.evaluation import report
    from lattegan.evaluation.rollout import model_artist, roll_out
    from lattegan.evaluation.scores import PROTOCOLS, load_detector, summarise

    if protocol not in PROTOCOLS:
        raise LatteganError(f"no protocol named '{protocol}'; there are {', '.join(PROTOCOLS)}")
    if page and (page.exists() or not page.parent.is_dir()):
        raise LatteganError(f"{page} exists, or its folder does not: choose another name for the page")
    if restart and beam > 1:
        raise LatteganError("--beam needs the whole dialogue, so it cannot go with --restart")
    part, drawer = Dataset(data).split(split), Drawer.load(model)
    judge = load_detector(detector, part.world)
    dialogues = [dialogue for dialogue in part.dialogues if dialogue.turns][:limit]
    rollouts = list(roll_out(model_artist(drawer, part, seed, restart, beam), part, dialogues, judge, 12 * bool(page)))
    scores = summarise(rollouts, part.world, protocol)
    scores |= {"model": drawer.name, "detector": judge.name, "split": split, "restart": restart, "beam": beam}
    scores |= {"data": part.world.description or part.world.name, "supervision": drawer.training["supervision"]}
    if page:
        write_atomically(page, report.page(scores, rollouts, part).encode())
    if as_json:
        print(json.dumps(scores, indent=1))
    else:
        print_table(report.HEADINGS, report.score_rows(scores))
        print(*report.remarks(scores), sep="\n")


def evaluate_edits(
    model: Model,
    cases: Annotated[list[Path] | None, Argument(help="JSON Lines files of written cases.")] = None,
    data: Annotated[Path | None, Option(help="A prepared data folder, whose lessons are scored.")] = None,
    split: str = "val",
    detector: Detector = None,
    as_json: Json = False,
) -> None:
    """Score single instructions: edits, wording and refusals. --json also lists each fault."""
    from lattegan.data.prepared import Dataset
    from lattegan.evaluation.cases import lesson_cases, score_cases, written_cases
    from lattegan.evaluation.scores import load_detector

    if not (cases or data):
        raise LatteganError("give files of cases, or --data")
    drawer = Drawer.load(model)
    sources = [written_cases(drawer, path) for path in cases or ()]
    sources += [lesson_cases(drawer, Dataset(data).split(split))] if data else []
    scores = score_cases(drawer, load_detector(detector, drawer.world), chain(*sources))
    if as_json:
        print(json.dumps(scores, indent=1))
    else:
        print_table(("topic", "cases", "% right"), ((topic, *row.values()) for topic, row in scores["topics"].items()))
