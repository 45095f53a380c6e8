"""The files that a drawing can be saved as."""

import io
import math
import secrets
import time
from collections.abc import Callable
from typing import NamedTuple

from PIL import Image

from lattegan.drawing.display import LARGE, shrunk
from lattegan.drawing.drawing import Drawing
from lattegan.images import png_bytes

NAME_PATTERN = r"\d{8}-\d{6}-[0-9a-f]{24}"
_GIF_PIXELS = 64_000_000  # Pillow holds every frame until the last is written
_FRAME_MS, _LAST_FRAME_MS = 800, 2400


class Export(NamedTuple):
    media_type: str
    encode: Callable[[Drawing], bytes]


def fresh_name() -> str:
    """A name for a kept drawing that sorts by date and cannot be guessed."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(12)}"


def _in_256_colours(picture: Image.Image) -> Image.Image:
    """Pillow's default spends the palette on the background, which leaves small objects in bands."""
    return picture.quantize(palette=picture.quantize(method=Image.Quantize.MAXCOVERAGE))


def gif_bytes(drawing: Drawing) -> bytes:
    """The current branch from its starting picture, one frame a turn."""
    turns = [drawing.all_turns[0], *drawing.turns]
    side = min(LARGE, math.isqrt(_GIF_PIXELS // len(turns)))
    frames = (_in_256_colours(shrunk(turn.picture, side)) for turn in turns)
    durations = [_FRAME_MS] * (len(turns) - 1) + [_LAST_FRAME_MS]
    buffer = io.BytesIO()
    next(frames).save(buffer, "GIF", save_all=True, append_images=frames, duration=durations, loop=0)
    return buffer.getvalue()


EXPORTS = {
    "json": Export("application/json", lambda drawing: drawing.to_json().encode()),
    "png": Export("image/png", lambda drawing: png_bytes(drawing.image)),
    "gif": Export("image/gif", gif_bytes),
}
