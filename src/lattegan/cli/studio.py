"""`lattegan studio`."""

import signal
from pathlib import Path
from typing import Annotated

from typer import Option, get_app_dir, launch

from lattegan.drawing.drawer import Drawer
from lattegan.errors import LatteganError
from lattegan.models.folder import shipped_models
from lattegan.studio.limits import MEGABYTE, Limits

Folder = Annotated[Path, Option(envvar="LATTEGAN_DRAWINGS", help="Where drawings are kept without being asked.")]
DRAWINGS = Path(get_app_dir("lattegan")) / "drawings"


def studio(
    models: Annotated[
        list[str] | None,
        Option("--model", help="A shipped model's name, or a folder. Repeat it for more; the default is all shipped."),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8128,
    folder: Folder = DRAWINGS,
    max_drawings: Annotated[int, Option(min=1, help="Refuse to have more drawings open.")] = Limits.drawings,
    max_memory: Annotated[int, Option(min=1, help="Megabytes for open drawings.")] = Limits.memory // MEGABYTE,
    browser: Annotated[bool, Option("--browser", help="Open the page in your browser.")] = False,
) -> None:
    """Draw in your browser. The server answers only on this computer."""
    from lattegan.studio.server import create_server, listen
    from lattegan.studio.workshop import Workshop

    drawers = [Drawer.load(model) for model in dict.fromkeys(models or shipped_models())]
    if not drawers:
        raise LatteganError("this install has no shipped models: pass --model")
    with listen(port) as listener:
        server = create_server(Workshop(drawers, folder, Limits(max_drawings, max_memory * MEGABYTE)))
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, server.handle_exit)  # closing the terminal saves, as Ctrl+C does
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        print(f"The studio is at {address}\nDrawings are kept in {folder}\nPress Ctrl+C to stop.", flush=True)
        if browser:
            launch(address)
        server.run([listener])
