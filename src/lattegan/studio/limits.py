"""How much the studio takes on, and the ways in which it refuses."""

from dataclasses import dataclass

from lattegan.errors import LatteganError

MEGABYTE = 2**20


@dataclass(frozen=True)
class Limits:
    drawings: int = 200
    memory: int = 2048 * MEGABYTE
    picture_pixels: int = 25_000_000
    picture_bytes: int = 32 * MEGABYTE
    file_bytes: int = 256 * MEGABYTE
    json_bytes: int = 64 * 1024  # holds the longest instruction even with every character escaped


class NotFoundError(LatteganError):
    """No such drawing, turn, model or overlay."""


class FullError(LatteganError):
    """The studio is at its cap of drawings or of memory."""


class TooLargeError(LatteganError):
    """An upload has too many bytes or pixels."""


def turn_weight(size: tuple[int, int]) -> int:
    """Bytes of memory: Pillow takes four a pixel, and a model's state may take as many again."""
    return 8 * size[0] * size[1] + 32 * 1024
