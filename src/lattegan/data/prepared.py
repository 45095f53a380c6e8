"""The prepared format: memory-mapped 128 px frames, and each full-size picture as the PNG of what changed."""

import io
import json
import os
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops
from rich.console import Console
from rich.progress import track

from lattegan.data.dialogue import Dialogue, Source, TrueDialogue, TrueTurn
from lattegan.data.lessons import Lesson, lesson_from_json, lesson_to_json, things_from_json, things_to_json
from lattegan.errors import LatteganError
from lattegan.files import read_stamped, staged_folder, stamped, write_json
from lattegan.images import FRAME, png_bytes, squeeze
from lattegan.world import World

VERSION = 1
MANIFEST, _LESSONS = "data.json", "lessons.jsonl"
_PATCH = np.dtype([("parent", "<i8"), ("left", "<i4"), ("top", "<i4"), ("offset", "<i8"), ("length", "<i8")])


def _stored_size(size: tuple[int, int]) -> tuple[int, int]:
    """A picture with fewer pixels than a frame is stored as it is, and enlarged when it is read."""
    return size if size[0] * size[1] < FRAME**2 else (FRAME, FRAME)


class Frames:
    """A split's frames by number, each (FRAME, FRAME, 3) uint8."""

    def __init__(self, file: Path, count: int, world: World) -> None:
        width, height = _stored_size(world.size)
        self._stored = np.asarray(np.memmap(file, np.uint8, "r", shape=(count, height, width, 3)))

    def __getitem__(self, number: int) -> np.ndarray:
        frame = self._stored[number]
        return frame if frame.shape[:2] == (FRAME, FRAME) else squeeze(Image.fromarray(frame))


class Split:
    """One split of a prepared data set. Frame 0 is the blank canvas."""

    def __init__(self, folder: Path, world: World) -> None:
        self.name, self.world, self._folder = folder.name, world, folder
        try:
            self._patches = np.load(folder / "patches.npy")
            self.frames = Frames(folder / "frames.u8", len(self._patches), world)
            self._pngs = np.memmap(folder / "patches.bin", np.uint8, "r", shape=int(self._patches["length"].sum()))
        except (OSError, ValueError, EOFError) as error:
            raise LatteganError(f"{folder} is damaged; prepare the data again ({error})") from error

    def stream(self) -> Iterator[TrueDialogue]:
        """The dialogues one by one, with none kept in memory."""
        with (self._folder / "dialogues.jsonl").open(encoding="utf-8") as lines:
            yield from (_parse_dialogue(json.loads(line)) for line in lines)

    @cached_property
    def dialogues(self) -> list[TrueDialogue]:
        return list(self.stream())

    @cached_property
    def lessons(self) -> list[Lesson]:
        with (self._folder / _LESSONS).open(encoding="utf-8") as lines:
            return [lesson_from_json(json.loads(line)) for line in lines]

    @property
    def turns(self) -> list[TrueTurn]:
        return [turn for dialogue in self.dialogues for turn in dialogue.turns]

    @cached_property
    def blank(self) -> Image.Image:
        return self._patch(0)

    def picture(self, frame: int, before: Image.Image | None = None) -> Image.Image:
        """A frame at full size. Passing the picture `before` it spares decoding the dialogue so far."""
        later: list[int] = []
        while (parent := int(self._patches["parent"][frame])) >= 0 and not (before and later):
            later.append(frame)
            frame = parent
        picture = before.copy() if before and later else self._patch(frame) if frame else self.blank.copy()
        for frame in reversed(later):
            picture.paste(self._patch(frame), self._patches[frame].item()[1:3])
        return picture

    def origin(self, frame: int) -> Image.Image:
        """The picture that a frame's dialogue started from."""
        while self._patches["parent"][frame] >= 0:
            frame = self._patches["parent"][frame]
        return self.picture(frame)

    def _patch(self, frame: int) -> Image.Image:
        *_, offset, length = self._patches[frame].item()
        return Image.open(io.BytesIO(self._pngs[offset : offset + length].tobytes())).convert("RGB")


class Dataset:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        manifest = read_stamped(self.folder / MANIFEST, "data", VERSION)
        self.world = World.from_json(manifest["world"])
        self.splits: list[str] = list(manifest["splits"])
        self.digest: str = manifest["digest"]

    def split(self, name: str) -> Split:
        if name not in self.splits:
            raise LatteganError(f"{self.folder} has no split '{name}'; it has {', '.join(self.splits)}")
        return Split(self.folder / name, self.world)


def _parse_dialogue(stored: dict) -> TrueDialogue:
    turns = [
        TrueTurn(
            turn["instruction"],
            turn["before"],
            turn["after"],
            things_from_json(turn["things"]),
        )
        for turn in stored["turns"]
    ]
    return TrueDialogue(stored["name"], turns, things_from_json(stored.get("start", [])))


class _Encoded(NamedTuple):
    frame: bytes
    corner: tuple[int, int]
    png: bytes


def _encode(picture: Image.Image, before: Image.Image | None) -> _Encoded:
    box = (0, 0, *picture.size) if before is None else ImageChops.difference(before, picture).getbbox() or (0, 0, 1, 1)
    frame = picture.resize(_stored_size(picture.size), Image.Resampling.BILINEAR)
    return _Encoded(frame.tobytes(), box[:2], png_bytes(picture.crop(box), effort=1))


def _render(blank: Image.Image, make: Callable[[], Dialogue]) -> tuple[Dialogue, list[_Encoded]]:
    dialogue = make()
    pictures = [dialogue.start or blank, *(step.picture for step in dialogue.steps)]
    start = [_encode(dialogue.start, None)] if dialogue.start else []
    return dialogue, start + [_encode(after, before) for before, after in pairwise(pictures)]


def _rendered(blank: Image.Image, jobs: Sequence[Callable[[], Dialogue]]) -> Iterator[tuple[Dialogue, list[_Encoded]]]:
    # Threads are enough: Pillow and the ray tracer release the interpreter lock. Chunks bound the memory.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for first in range(0, len(jobs), 64):
            yield from pool.map(partial(_render, blank), jobs[first : first + 64])


def _write_split(folder: Path, blank: Image.Image, jobs: Sequence[Callable[[], Dialogue]]) -> int:
    """Returns a checksum of the split's text and pictures."""
    folder.mkdir()
    patches = bytearray()
    checksum = 0
    with (
        (folder / "frames.u8").open("wb") as frames,
        (folder / "patches.bin").open("wb") as pngs,
        (folder / "dialogues.jsonl").open("wb") as lines,
    ):

        def add(encoded: _Encoded, parent: int) -> int:
            patches.extend(struct.pack("<qiiqq", parent, *encoded.corner, pngs.tell(), len(encoded.png)))
            frames.write(encoded.frame)
            pngs.write(encoded.png)
            return len(patches) // _PATCH.itemsize - 1

        add(_encode(blank, None), -1)
        console = Console(stderr=True)
        progress = track(
            _rendered(blank, jobs), folder.name, len(jobs), console=console, disable=not console.is_terminal
        )
        for dialogue, encoded in progress:
            before = add(encoded.pop(0), -1) if dialogue.start else 0
            turns = []
            for step, picture in zip(dialogue.steps, encoded, strict=True):
                after = add(picture, before)
                things = things_to_json(step.things)
                turns.append({"instruction": step.instruction, "before": before, "after": after, "things": things})
                before, checksum = after, zlib.crc32(picture.frame, checksum)
            start = {"start": things_to_json(dialogue.start_things)} if dialogue.start_things else {}
            line = json.dumps({"name": dialogue.name, **start, "turns": turns}).encode() + b"\n"
            lines.write(line)
            checksum = zlib.crc32(line, checksum)
    np.save(folder / "patches.npy", np.frombuffer(patches, _PATCH))
    return checksum


def _write_lessons(folder: Path, source: Source) -> int:
    lessons = source.teach(folder.name, Split(folder, source.world).dialogues) if source.teach else ()
    checksum = 0
    with (folder / _LESSONS).open("wb") as file:
        for lesson in lessons:
            file.write(line := json.dumps(lesson_to_json(lesson)).encode() + b"\n")
            checksum = zlib.crc32(line, checksum)
    return checksum


def prepare(source: Source, folder: Path) -> Dataset:
    with staged_folder(folder, MANIFEST) as stage:
        splits = {name: jobs for name, jobs in source.splits.items() if jobs}
        digest = "".join(f"{_write_split(stage / name, source.blank, jobs):08x}" for name, jobs in splits.items())
        digest += "".join(f"{_write_lessons(stage / name, source):08x}" for name in splits)
        manifest = stamped("data", VERSION, world=asdict(source.world), splits=list(splits), digest=digest)
        write_json(stage / MANIFEST, manifest)
    return Dataset(folder)
