"""Scores as rows of text, and as one self-contained page with pictures."""

from collections.abc import Sequence
from html import escape
from typing import Any

from PIL import Image

from lattegan.data.dialogue import TrueDialogue
from lattegan.data.prepared import Split
from lattegan.evaluation import changes
from lattegan.evaluation.scores import METRICS
from lattegan.images import data_url

Drawn = list[tuple[TrueDialogue, list[Image.Image]]]
_DETECTED = dict(zip(METRICS, ("AP", "AR", "F1", "RSIM", "RSIM-xy"), strict=True))
_COMPARED = dict(zip(changes.METRICS, ("error inside", "error outside", "overlap %"), strict=True))
_STYLE = (
    "body{font:15px system-ui;margin:2rem;color:#222}table{border-collapse:collapse;margin:1rem 0}"
    "td,th{padding:.2rem .7rem;text-align:left;vertical-align:top}"
    "img{width:220px}.turns td{max-width:220px;font-size:13px}"
)


def headings(protocol: str) -> dict[str, str]:
    """Each metric's heading, by its key."""
    return _COMPARED if protocol == changes.PROTOCOL else _DETECTED


def score_rows(scores: dict[str, Any]) -> list[list[str]]:
    """The headings, and then the rows."""
    if scores["protocol"] == changes.PROTOCOL:
        named = [(run.replace("_", " "), scores[run]) for run in ("own_output", "true_input", "gap") if run in scores]
    else:
        named = [(f"{name} protocol", row) for name, row in scores["protocols"].items()]
        named += [(f"turn {row['turn']} ({row['frames']} frames)", row) for row in scores["per_turn"]]
        named.append(("detector against labels", scores["detector_against_labels"]))
    metrics = headings(scores["protocol"])
    rows = [[name, *(f"{row[metric]:.2f}" if metric in row else "" for metric in metrics)] for name, row in named]
    return [["", *metrics.values()], *rows]


def remarks(scores: dict[str, Any]) -> list[str]:
    lines = [
        f"{scores['model']} on the {scores['split']} split of {scores['data']}: {scores['dialogues']} dialogues, "
        + ("scored from files" if scores.get("frames") else "free-running")
        + (", each turn restarted from its picture alone." if scores["restart"] else "."),
        f"Supervision: {scores['supervision']}. Refused: {scores['refused']}% of turns.",
    ]
    if scores["protocol"] == changes.PROTOCOL:
        return [*lines, "Errors are in levels of 255, inside and outside the true change. No detector is used."]
    origin = "" if scores.get("inception") else ", which is not the paper's"
    held = ", ".join(f"{axis} {share}%" for axis, share in scores["relations_held"].items())
    lines.append(
        f"Detector: {scores['detector']}{origin}. Changed pixels: {scores['mask_ratio']} times the true change."
    )
    return lines + [f"Stated relations that hold: {held}."] * bool(held)


def _row(cells: Sequence[str], tag: str = "td") -> str:
    return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>"


def page(scores: dict[str, Any], drawn: Drawn, split: Split) -> str:
    parts = [f"<!doctype html><meta charset=utf-8><title>Scores</title><style>{_STYLE}</style><h1>Scores</h1>"]
    parts += [f"<p>{escape(remark)}</p>" for remark in remarks(scores)]
    head, *rows = score_rows(scores)
    parts += ["<table>", _row(head, "th"), *map(_row, rows), "</table>"]
    for dialogue, made in drawn:
        parts.append(f"<h2>{escape(dialogue.name)}</h2><table class=turns>")
        parts.append(_row(["", *(escape(turn.instruction) for turn in dialogue.turns)]))
        for name, pictures in (("true", [split.picture(turn.after) for turn in dialogue.turns]), ("drawn", made)):
            parts.append(_row([name, *(f'<img alt="{name}" src="{data_url(picture)}">' for picture in pictures)]))
        parts.append("</table>")
    return "\n".join(parts)
