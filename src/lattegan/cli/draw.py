"""`lattegan draw`."""

import re
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lattegan.cli.common import Force, Model, Out, Seed
from lattegan.drawing.drawer import Drawer
from lattegan.errors import LatteganError
from lattegan.files import read_text, refuse_occupied, staged_folder
from lattegan.images import png_bytes

_SAVED = "drawing.json"


def draw(
    out: Out,
    instructions: Annotated[list[str] | None, Argument(help="One for each turn, after those of the script.")] = None,
    model: Model = "iclevr",
    seed: Seed = 0,
    image: Annotated[Path | None, Option(help="A picture to start from.")] = None,
    script: Annotated[Path | None, Option(help="A text file with one instruction a line.")] = None,
    beam: Annotated[int, Option(help="Try this many placements a turn, to leave later turns room.")] = 1,
    force: Force = False,
) -> None:
    """Draw a dialogue: a picture for each turn, a strip of them all, and drawing.json."""
    lines = [line.strip() for line in read_text(script).splitlines() if line.strip()] if script else []
    lines += instructions or []
    if not lines:
        raise LatteganError(f"{script} holds no instructions" if script else "give an instruction, or a --script")
    refuse_occupied(out, force)
    if image and image.resolve().parent == out.resolve() and re.fullmatch(r"turn_\d+\.png|strip\.png", image.name):
        raise LatteganError(f"writing to {out} would replace {image}: choose another folder")
    drawing = Drawer.load(model).start(seed, image)
    turns = drawing.tell_all(lines, beam)
    earlier = set(out.glob("turn_[0-9]*.png")) if (out / _SAVED).exists() else set()
    with staged_folder(out, _SAVED) as stage:
        for number, turn in enumerate(turns, 1):
            (stage / (name := f"turn_{number:02d}.png")).write_bytes(turn.png)
            earlier.discard(out / name)
            for note in turn.notes:
                print(f"turn {number}: {note}", file=sys.stderr)
        (stage / "strip.png").write_bytes(png_bytes(drawing.strip()))
        drawing.save(stage / _SAVED)
    for path in earlier:  # the tail of a longer drawing would pass for part of this one
        if path.stem.removeprefix("turn_").isdigit():
            path.unlink()
    print(out / "strip.png")
