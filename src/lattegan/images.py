"""Reading, converting and laying out pictures."""

import base64
import io
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from lattegan.errors import LatteganError
from lattegan.limits import MAX_PIXELS

FRAME = 128  # the side of the square that the benchmark scores

Box = tuple[int, int, int, int]  # left, top, right, bottom
Pixels = Any  # a NumPy array or a tensor
PictureSource = Image.Image | Path | str | IO[bytes]


def to_signed(pixels: Pixels) -> Pixels:
    """0..255 to -1..1, as the paper does it."""
    return pixels / 128 - 1


def to_levels(signed: Pixels) -> Pixels:
    """-1..1 to whole numbers in 0..255. Clipping comes before any cast, or white would wrap to black."""
    return ((signed + 1) * 128).round().clip(0, 255)


def open_picture(source: PictureSource, backdrop: Image.Image | None = None, name: object = None) -> Image.Image:
    """An upright RGB copy of a picture. Transparent parts show `backdrop`, or white."""
    name = name or (source if isinstance(source, Path | str) else "the picture")
    try:
        picture = source if isinstance(source, Image.Image) else Image.open(source)
        if picture.width * picture.height > MAX_PIXELS:
            raise LatteganError(f"{name} has more than {MAX_PIXELS // 10**6} million pixels")
        picture = ImageOps.exif_transpose(picture)
    except FileNotFoundError as error:
        raise LatteganError(f"{name} does not exist") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise LatteganError(f"{name} cannot be read as a picture") from error
    if picture.mode.startswith("I;16"):  # Pillow's own conversion clips 16-bit grey
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    under = backdrop.resize(picture.size) if backdrop else Image.new("RGB", picture.size, "white")
    return Image.alpha_composite(under.convert("RGBA"), picture.convert("RGBA")).convert("RGB")


def squeeze(picture: Image.Image) -> np.ndarray:
    """The benchmark's frame of a picture: (FRAME, FRAME, 3) uint8."""
    return np.asarray(picture.resize((FRAME, FRAME), Image.Resampling.BILINEAR))


def difference(before: Image.Image | np.ndarray, after: Image.Image | np.ndarray) -> np.ndarray:
    """The largest change of any channel: (..., H, W) uint8."""
    first, second = np.asarray(before), np.asarray(after)
    apart = np.maximum(first, second) - np.minimum(first, second)
    return np.maximum(np.maximum(apart[..., 0], apart[..., 1]), apart[..., 2])


def changed_pixels(before: Image.Image | np.ndarray, after: Image.Image | np.ndarray, above: int = 0) -> np.ndarray:
    """Where any channel differs by more than `above` levels: (..., H, W) bool."""
    return difference(before, after) > above


def png_bytes(picture: Image.Image, effort: int = 3) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=effort)
    return buffer.getvalue()


def data_url(picture: Image.Image | bytes) -> str:
    """Of a picture, or of the bytes of a PNG file."""
    png = picture if isinstance(picture, bytes) else png_bytes(picture)
    return "data:image/png;base64," + base64.b64encode(png).decode()


def from_data_url(url: str) -> Image.Image:
    return open_picture(io.BytesIO(base64.b64decode(url.partition(",")[2])))


def strip(pictures: Sequence[Image.Image], captions: Sequence[str] = (), columns: int = 5) -> Image.Image:
    """Pictures in rows, each at most 320 px wide, with a caption below it."""
    width = min(pictures[0].width, 320)
    height = max(1, min(round(pictures[0].height * width / pictures[0].width), 640))
    gap, line = 8, 17
    wrapped = [textwrap.wrap(text, max(width // 7, 8), max_lines=5, placeholder=" ...") for text in captions]
    cell = (width + gap, height + gap + line * max(map(len, wrapped), default=0) + gap * bool(wrapped))
    columns = min(columns, len(pictures))
    sheet = Image.new("RGB", (cell[0] * columns + gap, cell[1] * -(-len(pictures) // columns) + gap), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for index, picture in enumerate(pictures):
        left, top = gap + cell[0] * (index % columns), gap + cell[1] * (index // columns)
        sheet.paste(picture.resize((width, height), Image.Resampling.BICUBIC), (left, top))
        for row, text in enumerate(wrapped[index] if wrapped else ()):
            pen.text((left, top + height + 5 + line * row), text, fill="#222", font=font)
    return sheet
