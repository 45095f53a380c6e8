"""Tell it what to draw, turn by turn, and it edits the picture."""

from lattegan.drawing.backend import Edit
from lattegan.drawing.drawer import Drawer
from lattegan.drawing.drawing import Drawing
from lattegan.drawing.turn import Turn
from lattegan.errors import InstructionError, LatteganError

__all__ = ["Drawer", "Drawing", "Edit", "InstructionError", "LatteganError", "Turn"]
