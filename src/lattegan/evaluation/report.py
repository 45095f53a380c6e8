"""Scores as rows of text, and as one self-contained page with pictures."""

from collections.abc import Sequence
from html import escape
from typing import Any

from lattegan.data.prepared import Split
from lattegan.evaluation.rollout import Rollout
from lattegan.evaluation.scores import METRICS
from lattegan.images import data_url

HEADINGS = ("", "AP", "AR", "F1", "RSIM", "RSIM-xy")
_STYLE = (
    "body{font:15px system-ui;margin:2rem;color:#222}table{border-collapse:collapse;margin:1rem 0}"
    "td,th{padding:.2rem .7rem;text-align:left;vertical-align:top}"
    "img{width:220px}.turns td{max-width:220px;font-size:13px}"
)


def score_rows(scores: dict[str, Any]) -> list[list[str]]:
    named = [(f"{name} protocol", row) for name, row in scores["protocols"].items()]
    named += [(f"turn {row['turn']} ({row['frames']} frames)", row) for row in scores["per_turn"]]
    named.append(("detector against labels", scores["detector_against_labels"]))
    return [[name, *(f"{row[metric]:.2f}" if metric in row else "" for metric in METRICS)] for name, row in named]


def remarks(scores: dict[str, Any]) -> list[str]:
    origin = "" if scores.get("inception") else ", which is not the paper's"
    held = ", ".join(f"{axis} {share}%" for axis, share in scores["relations_held"].items())
    return [
        f"{scores['model']} on the {scores['split']} split of {scores['data']}: {scores['dialogues']} dialogues, "
        + ("scored from files" if scores.get("frames") else "free-running")
        + (", each turn restarted from its picture alone." if scores["restart"] else "."),
        f"Detector: {scores['detector']}{origin}. Supervision: {scores['supervision']}.",
        f"Refused: {scores['refused']}% of turns. Changed pixels: {scores['mask_ratio']} times the true change.",
        *([f"Stated relations that hold: {held}."] if held else []),
    ]


def _row(cells: Sequence[str], tag: str = "td") -> str:
    return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>"


def page(scores: dict[str, Any], rollouts: Sequence[Rollout], split: Split) -> str:
    parts = [f"<!doctype html><meta charset=utf-8><title>Scores</title><style>{_STYLE}</style><h1>Scores</h1>"]
    parts += [f"<p>{escape(remark)}</p>" for remark in remarks(scores)]
    parts += ["<table>", _row(HEADINGS, "th"), *map(_row, score_rows(scores)), "</table>"]
    for rollout in (rollout for rollout in rollouts if rollout.pictures):
        turns = rollout.dialogue.turns
        parts += [
            f"<h2>{escape(rollout.dialogue.name)}</h2><table class=turns>",
            _row(["", *(escape(t.instruction) for t in turns)]),
        ]
        for name, pictures in (("true", [split.picture(turn.after) for turn in turns]), ("drawn", rollout.pictures)):
            parts.append(_row([name, *(f'<img alt="{name}" src="{data_url(picture)}">' for picture in pictures)]))
        parts.append("</table>")
    return "\n".join(parts)
