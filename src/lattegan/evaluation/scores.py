"""Scores over a split, under the paper's protocol or GeNeVA's."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from lattegan.data.dialogue import TrueTurn
from lattegan.errors import LatteganError
from lattegan.evaluation.metrics import harmonic_mean, precision_recall_f1, relational_similarity
from lattegan.evaluation.relations import stated_relations
from lattegan.evaluation.rollout import Rollout
from lattegan.models.detector import SavedDetector, Sighting
from lattegan.models.folder import DETECTOR, SHIPPED, ModelFolder
from lattegan.world import World

PROTOCOLS = ("lattegan", "geneva")
METRICS = ("ap", "ar", "f1", "rsim", "rsim_xy")


def shipped_detector(world: World) -> str | None:
    name = f"{world.name}-{DETECTOR}"
    return name if (SHIPPED / name).is_dir() and ModelFolder(name).world.kinds == world.kinds else None


def load_detector(name: str | None, world: World) -> SavedDetector:
    """The named detector, or the shipped one for this world."""
    if name is None and (name := shipped_detector(world)) is None:
        raise LatteganError(
            f"no detector ships for {world.name}: train one with --preset detector, and pass --detector"
        )
    folder = ModelFolder(name)
    if folder.family != DETECTOR or folder.world.kinds != world.kinds:
        raise LatteganError(f"{name} is not a detector for the objects of {world.name}")
    return SavedDetector(folder)


def _frame_scores(true: Sighting, drawn: Sighting, world: World) -> tuple[float, ...]:
    """One frame's METRICS."""
    official = [
        np.c_[one.centres[:, 0], one.sizes / 2] if world.rsim_axis == "size" else one.centres for one in (true, drawn)
    ]
    return (
        *precision_recall_f1(true.present, drawn.present),
        relational_similarity(true.present, drawn.present, *official),
        relational_similarity(true.present, drawn.present, true.centres, drawn.centres),
    )


def _percent(values: Any) -> float:
    return round(100 * float(np.mean(values)), 2)


def _against_labels(seen: Sighting, turn: TrueTurn) -> tuple[float, float, float]:
    labelled = np.isin(np.arange(len(seen.present)), [thing.kind for thing in turn.things.values()])
    return precision_recall_f1(labelled, seen.present)


def summarise(rollouts: Sequence[Rollout], world: World, protocol: str) -> dict[str, Any]:
    """The chosen protocol's METRICS at the top level, from 0 to 100, and everything else beside them."""
    tables = [np.array([_frame_scores(*pair, world) for pair in zip(r.true, r.drawn, strict=True)]) for r in rollouts]
    every, last = np.concatenate(tables).mean(0), np.mean([table[-1] for table in tables], axis=0)
    rows = {"lattegan": (*every[:3], *last[3:]), "geneva": (*last[:2], harmonic_mean(*last[:2]), *last[3:])}
    protocols = {name: dict(zip(METRICS, map(_percent, row), strict=True)) for name, row in rows.items()}
    per_turn = []
    for index in range(max(map(len, tables))):
        frames = np.array([table[index] for table in tables if len(table) > index])
        per_turn.append(
            {"turn": index + 1, "frames": len(frames), **dict(zip(METRICS, map(_percent, frames.T), strict=True))}
        )
    own = np.array([_against_labels(*pair) for r in rollouts for pair in zip(r.true, r.dialogue.turns, strict=True)])
    relations = defaultdict(list)
    for rollout in rollouts if world.name == "iclevr" else ():
        for axis, holds in stated_relations(
            [t.instruction for t in rollout.dialogue.turns], rollout.drawn, world.kinds
        ):
            relations[axis].append(holds)
    return {
        **protocols[protocol],
        "protocol": protocol,
        "protocols": protocols,
        "per_turn": per_turn,
        "detector_against_labels": dict(zip(METRICS, map(_percent, own.T), strict=False)),
        "relations_held": {axis: _percent(held) for axis, held in relations.items()},
        "refused": _percent(sum(r.refused for r in rollouts) / len(own)),
        "mask_ratio": round(sum(r.changed for r in rollouts) / max(1, sum(r.truly_changed for r in rollouts)), 2),
        "dialogues": len(rollouts),
        "turns": len(own),
    }
