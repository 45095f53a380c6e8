"""`lattegan chat`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lattegan.cli.common import Seed
from lattegan.cli.studio import DRAWINGS, Folder
from lattegan.drawing.drawer import Drawer
from lattegan.drawing.drawing import Drawing
from lattegan.errors import LatteganError
from lattegan.models.folder import shipped_models
from lattegan.studio.terminal import Pictures, Terminal, printable


def chat(
    saved: Annotated[Path | None, Argument(help="A drawing.json to continue.")] = None,
    model: Annotated[
        str | None, Option(help="A shipped model's name, or a folder. The default is the drawing's own, or iclevr.")
    ] = None,
    seed: Seed = 0,
    image: Annotated[Path | None, Option(help="A picture to start from.")] = None,
    pictures: Annotated[Pictures, Option(help="How to show pictures in the terminal.")] = Pictures.AUTO,
    folder: Folder = DRAWINGS,
) -> None:
    """Draw in the terminal, one instruction a line."""
    from lattegan.studio.chat import Chat

    if saved and (image or seed):
        raise LatteganError("a saved drawing has its own starting picture and seed: leave out --image and --seed")
    try:
        drawing = _continued(saved, model) if saved else Drawer.load(model or "iclevr").start(seed, image)
    except LatteganError as error:  # it may quote the file
        raise LatteganError(printable(str(error))) from error
    Chat(drawing, Terminal(pictures), folder).run()


def _continued(saved: Path, model: str | None) -> Drawing:
    name = model or Drawing.open(saved).model
    if not model and name not in shipped_models():
        raise LatteganError(f"{saved} was drawn by '{name}', which is not a shipped model: pass its folder as --model")
    return Drawer.load(name).open(saved)
