"""Drawing whole dialogues, free-running, and seeing what a detector makes of them."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image

from lattegan.data.dialogue import TrueDialogue
from lattegan.data.prepared import Split
from lattegan.drawing.drawer import Drawer
from lattegan.errors import InstructionError, LatteganError
from lattegan.images import changed_pixels, open_picture, squeeze
from lattegan.models.detector import Sighting

Artist = Callable[[TrueDialogue], list[Image.Image | None]]  # a picture for each turn, or None where it refused


class Judge(Protocol):
    """A detector."""

    name: str

    def __call__(self, frames: np.ndarray) -> list[Sighting]: ...


@dataclass(frozen=True)
class Rollout:
    dialogue: TrueDialogue
    true: list[Sighting]
    drawn: list[Sighting]
    refused: int
    changed: int  # pixels of the 128 px frames that the model's turns changed
    truly_changed: int
    pictures: list[Image.Image]  # kept only for the first few dialogues


def model_artist(drawer: Drawer, split: Split, seed: int = 0, restart: bool = False, beam: int = 1) -> Artist:
    """With `restart`, every turn begins a new drawing from the last picture alone."""

    def draw(dialogue: TrueDialogue) -> list[Image.Image | None]:
        start = dialogue.turns[0].before
        drawing = drawer.start(seed + dialogue.turns[0].after, split.picture(start) if start else None)
        if beam > 1:
            with contextlib.suppress(InstructionError):
                return [turn.picture for turn in drawing.tell_all([turn.instruction for turn in dialogue.turns], beam)]
        pictures: list[Image.Image | None] = []
        for turn in dialogue.turns:
            if restart and pictures:
                drawing = drawer.start(seed + turn.after, drawing.current.picture)
            try:
                pictures.append(drawing.tell(turn.instruction).picture)
            except InstructionError:
                pictures.append(None)
        return pictures

    return draw


def guided_artist(drawer: Drawer, split: Split, seed: int = 0) -> Artist:
    """Every turn starts from the true picture before it, which has no history."""

    def draw(dialogue: TrueDialogue) -> list[Image.Image | None]:
        alone = model_artist(drawer, split, seed)
        return [alone(TrueDialogue(dialogue.name, [turn]))[0] for turn in dialogue.turns]

    return draw


def folder_artist(folder: Path, dialogues: Sequence[TrueDialogue]) -> Artist:
    """Pictures that anything drew, found by the dialogue's name and the turn's number, as `draw` writes them."""

    def paths(dialogue: TrueDialogue) -> list[Path]:
        return [folder / dialogue.name / f"turn_{number:02d}.png" for number in range(1, len(dialogue.turns) + 1)]

    if missing := [path for dialogue in dialogues for path in paths(dialogue) if not path.is_file()]:
        raise LatteganError(f"{missing[0]} is missing" + f", and {len(missing) - 1} more pictures" * bool(missing[1:]))
    return lambda dialogue: [open_picture(path) for path in paths(dialogue)]


def roll_out(
    artist: Artist, split: Split, dialogues: Sequence[TrueDialogue], detector: Judge, keep: int
) -> Iterator[Rollout]:
    def one(index: int) -> Rollout:
        dialogue = dialogues[index]
        made = artist(dialogue)
        pictures = [split.picture(dialogue.turns[0].before)]
        for picture in made:  # a refusal leaves the frame unchanged
            pictures.append(picture or pictures[-1])
        true = np.stack([split.frames[n] for n in (dialogue.turns[0].before, *(t.after for t in dialogue.turns))])
        drawn = np.stack([true[0], *map(squeeze, pictures[1:])])
        changes = (int(changed_pixels(frames[:-1], frames[1:]).sum()) for frames in (drawn, true))
        refused = sum(picture is None for picture in made)
        return Rollout(
            dialogue,
            detector(true[1:]),
            detector(drawn[1:]),
            refused,
            next(changes),
            next(changes),
            pictures[1:] * (index < keep),
        )

    with ThreadPoolExecutor(os.cpu_count()) as pool:  # onnxruntime and Pillow release the interpreter lock
        yield from pool.map(one, range(len(dialogues)))
