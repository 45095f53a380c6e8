"""Showing text and pictures in a terminal."""

import base64
import os
from collections.abc import Mapping
from enum import StrEnum

import numpy as np
from PIL import Image

from lattegan.drawing.display import LARGE, shrunk
from lattegan.images import png_bytes

_KITTY_CHUNK = 4096
_MAX_COLUMNS, _MIN_ROWS, _TEXT_ROWS = 96, 8, 5


class Pictures(StrEnum):
    AUTO = "auto"
    KITTY = "kitty"
    ITERM = "iterm"
    BLOCKS = "blocks"
    NONE = "none"


def printable(text: str) -> str:
    """Text without control characters, which a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " if letter.isspace() else "?" for letter in text)


def detect_pictures(environment: Mapping[str, str], coloured: bool) -> Pictures:
    if not coloured:
        return Pictures.NONE
    term = environment.get("TERM", "")
    if "TMUX" in environment or term.startswith(("screen", "tmux")):  # these drop both graphics protocols
        return Pictures.BLOCKS
    if term in ("xterm-kitty", "xterm-ghostty"):
        return Pictures.KITTY
    return Pictures.ITERM if environment.get("TERM_PROGRAM") in ("iTerm.app", "WezTerm") else Pictures.BLOCKS


class Terminal:
    """Rich is imported late, because every command imports this module for `Pictures`."""

    def __init__(self, pictures: Pictures) -> None:
        from rich.console import Console

        self._console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
        coloured = self._console.color_system is not None and not self._console.no_color
        if pictures == Pictures.BLOCKS and not coloured:
            self._console = Console(
                markup=False, emoji=False, highlight=False, soft_wrap=True, color_system="truecolor", no_color=False
            )
        self._pictures = detect_pictures(os.environ, coloured) if pictures == Pictures.AUTO else pictures

    def say(self, text: str, style: str = "") -> None:
        self._console.print(printable(text), style=style)

    def show(self, picture: Image.Image) -> None:
        # A cell is about twice as tall as it is wide, so it holds two square pixels.
        room = min(self._console.width, _MAX_COLUMNS), 2 * max(self._console.height - _TEXT_ROWS, _MIN_ROWS)
        scale = min(room[0] / picture.width, room[1] / picture.height)
        columns, rows = max(1, round(picture.width * scale)), max(1, round(picture.height * scale / 2))
        if self._pictures == Pictures.BLOCKS:
            self._show_blocks(picture.resize((columns, 2 * rows), Image.Resampling.LANCZOS))
        elif self._pictures != Pictures.NONE:
            escapes = _kitty_escapes if self._pictures == Pictures.KITTY else _iterm_escapes
            print(escapes(png_bytes(shrunk(picture, LARGE)), columns), flush=True)

    def _show_blocks(self, picture: Image.Image) -> None:
        from rich.color import Color
        from rich.segment import Segment, Segments
        from rich.style import Style

        pixels, segments = np.asarray(picture).tolist(), []
        for upper, lower in zip(pixels[::2], pixels[1::2], strict=True):
            for top, bottom in zip(upper, lower, strict=True):
                segments.append(Segment("▀", Style(color=Color.from_rgb(*top), bgcolor=Color.from_rgb(*bottom))))
            segments.append(Segment.line())
        self._console.print(Segments(segments), end="")


def _kitty_escapes(png: bytes, columns: int) -> str:
    encoded = base64.b64encode(png).decode()
    escapes = []
    for start in range(0, len(encoded), _KITTY_CHUNK):
        keys = "" if start else f"a=T,f=100,q=2,c={columns},"
        more = int(start + _KITTY_CHUNK < len(encoded))
        escapes.append(f"\x1b_G{keys}m={more};{encoded[start : start + _KITTY_CHUNK]}\x1b\\")
    return "".join(escapes)


def _iterm_escapes(png: bytes, columns: int) -> str:
    return f"\x1b]1337;File=inline=1;size={len(png)};width={columns}:{base64.b64encode(png).decode()}\a"
