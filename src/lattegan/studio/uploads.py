"""Sizing up a picture or a drawing.json before its pixels are decoded, since a small file can unpack to gigabytes."""

import base64
import io
from typing import NamedTuple

from PIL import Image

from lattegan.drawing import storage
from lattegan.errors import LatteganError
from lattegan.files import parse_stamped
from lattegan.studio.limits import TooLargeError, turn_weight

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")


class Summary(NamedTuple):
    """What a drawing.json says about itself."""

    model: str
    model_hash: str
    weight: int  # bytes of memory once it is open


def unread_picture(content: bytes, max_pixels: int) -> Image.Image:
    """A picture of which only the header has been read."""
    too_large = TooLargeError(f"a picture may have at most {max_pixels:,} pixels: scale it down")
    try:
        picture = Image.open(io.BytesIO(content), formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError) as error:
        raise LatteganError(f"that cannot be read as a picture ({', '.join(_FORMATS)})") from error
    if picture.width * picture.height > max_pixels:
        raise too_large
    return picture


def summarise(content: bytes, max_pixels: int) -> Summary:
    stored = parse_stamped(content, "drawing", storage.VERSION, "that file")
    try:
        weight = len(content)
        for turn in stored["turns"]:
            for url in filter(None, (turn["image"], turn["heat"])):
                weight += turn_weight(unread_picture(base64.b64decode(url.partition(",")[2]), max_pixels).size)
        return Summary(str(stored["model"]["name"]), str(stored["model"]["hash"]), weight)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise LatteganError(f"that file is damaged ({error!r})") from error
