"""Turns and drawings as HTML for notebooks. It has no script or style sheet, since notebook viewers strip both."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from PIL import Image

from lattegan.drawing.backend import Edit
from lattegan.images import data_url

if TYPE_CHECKING:
    from lattegan.drawing.drawing import Drawing
    from lattegan.drawing.turn import Turn

LARGE, SMALL = 800, 160  # longest sides; a notebook stores every picture that it shows
MAX_FRAMES = 30
_DONE = {"add": "added", "remove": "removed", "move": "moved", "change": "changed"}
_FAINT = "opacity:.7;font-size:12px"


def shrunk(picture: Image.Image, side: int) -> Image.Image:
    """A copy that fits in a square. A picture that already fits keeps its pixels."""
    scale = min(1, side / max(picture.size))
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    return picture.resize(size, Image.Resampling.BICUBIC, reducing_gap=3)


def describe_edits(edits: Sequence[Edit]) -> str:
    return ", ".join(f"{_DONE.get(str(edit.operation), edit.operation)} {edit.name}" for edit in edits)


def turn_html(turn: "Turn") -> str:
    others = _frames("Alternatives", turn.alternatives)
    return _block(_figure(turn) + others)


def drawing_html(drawing: "Drawing") -> str:
    branch = [drawing.all_turns[0], *drawing.turns]
    shown = set(branch)
    others = [turn for turn in drawing.all_turns if turn not in shown]
    html = _figure(drawing.current)
    html += _frames(f"{drawing.model}, seed {drawing.seed}", branch)
    if others:
        summary = f'<summary style="{_FAINT};cursor:pointer">Turns on other branches: {len(others)}</summary>'
        html += f"<details>{summary}{_frames('', others, with_parents=True)}</details>"
    return _block(html)


def _block(html: str) -> str:
    # The classes stop MathJax from typesetting an instruction that holds dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.4;overflow-wrap:anywhere">{html}</div>'


def _picture(turn: "Turn", side: int) -> str:
    source = data_url(shrunk(turn.picture, side))
    return f'<img src="{source}" alt="Turn {turn.number}" style="display:block;max-width:100%;border-radius:6px">'


def _figure(turn: "Turn") -> str:
    remarks = filter(None, (describe_edits(turn.edits), *turn.notes))
    lines = "".join(f'<div style="{_FAINT}">{escape(remark)}</div>' for remark in remarks)
    return f'{_picture(turn, LARGE)}<div style="margin:6px 0 10px">{escape(turn.instruction)}{lines}</div>'


def _frames(title: str, turns: Sequence["Turn"], with_parents: bool = False) -> str:
    if not turns:
        return ""
    if len(turns) > MAX_FRAMES:
        title += f" (the last {MAX_FRAMES} of {len(turns)})"
    cells = []
    for turn in turns[-MAX_FRAMES:]:
        label = f"{turn.number}, after {turn.parent.number}" if with_parents and turn.parent else turn.number
        caption = f"<b>{label}</b> {escape(turn.instruction) if turn.parent else 'start'}"
        cells.append(f'<div style="width:{SMALL}px;font-size:12px">{_picture(turn, SMALL)}{caption}</div>')
    row = f'<div style="display:flex;flex-wrap:wrap;gap:10px;margin:4px 0 10px">{"".join(cells)}</div>'
    return f'<div style="{_FAINT}">{escape(title)}</div>{row}'
