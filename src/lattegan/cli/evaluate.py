"""`lattegan evaluate` and `lattegan evaluate-edits`."""

import json
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lattegan.cli.common import Data, Json, Model, Seed, print_table
from lattegan.drawing.drawer import Drawer
from lattegan.errors import LatteganError
from lattegan.files import write_atomically

if TYPE_CHECKING:
    from lattegan.evaluation.report import Drawn
    from lattegan.evaluation.rollout import Artist, Judge

Detector = Annotated[
    str | None, Option(help="A detector's name or folder. The default is the shipped one for the world.")
]
AnyDetector = Annotated[
    str | None, Option(help="A detector's name or folder, or an official .pth file. The default is the shipped one.")
]
Protocol = Annotated[
    str | None, Option(help="lattegan, geneva or pixels. The default is lattegan if there is a detector.")
]
Limit = Annotated[int | None, Option(min=1, help="Score only the first dialogues.")]
Scored = tuple[dict[str, Any], "Drawn"]


class Scoring:
    """A split, a protocol and a detector, all checked before anything is drawn."""

    def __init__(self, data: Path, split: str, protocol: str | None, detector: str | None, limit: int | None) -> None:
        from lattegan.data.prepared import Dataset
        from lattegan.evaluation import changes
        from lattegan.evaluation.scores import PROTOCOLS, load_detector, shipped_detector

        if protocol not in (*PROTOCOLS, changes.PROTOCOL, None):
            raise LatteganError(f"no protocol named '{protocol}'; there are {', '.join(PROTOCOLS)} and pixels")
        self.split = Dataset(data).split(split)
        self.dialogues = list(islice((dialogue for dialogue in self.split.stream() if dialogue.turns), limit))
        self.protocol = protocol or (
            PROTOCOLS[0] if detector or shipped_detector(self.split.world) else changes.PROTOCOL
        )
        self.official = detector is not None and detector.endswith(".pth")
        self.judge: Judge | None = None
        if self.protocol == changes.PROTOCOL:
            if detector:
                raise LatteganError("the pixels protocol uses no detector: drop --detector")
        elif self.official:
            from lattegan.models.official import OfficialDetector

            self.judge = OfficialDetector(Path(str(detector)), self.split.world)
        else:
            self.judge = load_detector(detector, self.split.world)

    def of_model(self, drawer: Drawer, seed: int = 0, restart: bool = False, beam: int = 1, keep: int = 0) -> Scored:
        from lattegan.evaluation.rollout import guided_artist, model_artist

        facts = {"model": drawer.name, "supervision": drawer.training["supervision"], "restart": restart, "beam": beam}
        return self._score(
            model_artist(drawer, self.split, seed, restart, beam), guided_artist(drawer, self.split, seed), facts, keep
        )

    def of_frames(self, folder: Path, keep: int) -> Scored:
        from lattegan.evaluation.rollout import folder_artist

        facts = {"model": str(folder), "supervision": "not known", "restart": False, "beam": 1, "frames": True}
        return self._score(folder_artist(folder, self.dialogues), None, facts, keep)

    def _score(self, artist: "Artist", guided: "Artist | None", facts: dict[str, Any], keep: int) -> Scored:
        from lattegan.evaluation.changes import score_changes
        from lattegan.evaluation.rollout import roll_out
        from lattegan.evaluation.scores import summarise

        world = self.split.world
        if self.judge:
            rollouts = list(roll_out(artist, self.split, self.dialogues, self.judge, keep))
            scores, pictures = summarise(rollouts, world, self.protocol), [one.pictures for one in rollouts[:keep]]
        else:
            scores, pictures = score_changes(self.split, self.dialogues, artist, guided, keep)
        scores |= facts | {"detector": self.judge and self.judge.name, "inception": self.official}
        scores |= {"split": self.split.name, "data": world.description or world.name}
        return scores, list(zip(self.dialogues, pictures, strict=False))


def evaluate(
    data: Data,
    model: Annotated[str | None, Option(help="A shipped model's name, or a model or run folder.")] = None,
    frames: Annotated[Path | None, Option(help="In place of a model, its pictures: DIALOGUE/turn_01.png ...")] = None,
    split: str = "val",
    protocol: Protocol = None,
    detector: AnyDetector = None,
    restart: Annotated[bool, Option("--restart", help="Start every turn from the last picture alone.")] = False,
    beam: Annotated[int, Option(min=1, max=17, help="Search each dialogue with a beam of this width.")] = 1,
    limit: Limit = None,
    page: Annotated[Path | None, Option(help="Write a new HTML page with the scores and pictures.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Draw every dialogue of a split, free-running, and score the pictures."""
    from lattegan.evaluation import report

    if (model is None) == (frames is None):
        raise LatteganError("give either --model or --frames")
    if frames and (restart or beam > 1):
        raise LatteganError("--restart and --beam are ways to draw, so they cannot go with --frames")
    if page and (page.exists() or not page.parent.is_dir()):
        raise LatteganError(f"{page} exists, or its folder does not: choose another name for the page")
    if restart and beam > 1:
        raise LatteganError("--beam needs the whole dialogue, so it cannot go with --restart")
    scoring, keep = Scoring(data, split, protocol, detector, limit), 12 * bool(page)
    if frames:
        scores, drawn = scoring.of_frames(frames, keep)
    else:
        scores, drawn = scoring.of_model(Drawer.load(str(model)), seed, restart, beam, keep)
    if page:
        write_atomically(page, report.page(scores, drawn, scoring.split).encode())
    if as_json:
        print(json.dumps(scores, indent=1))
    else:
        headings, *rows = report.score_rows(scores)
        print_table(headings, rows)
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
