"""GeNeVA's official HDF5 files as a source. Every picture in them is BGR, the background too."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from PIL import Image

from lattegan.data import clipart, iclevr
from lattegan.data.dialogue import Dialogue, Source, Step
from lattegan.errors import LatteganError
from lattegan.images import FRAME, squeeze
from lattegan.world import Thing, World

_FILE = re.compile(r"(codraw|clevr)_(train|val|test)\.h5")
_WORLDS = {
    "clevr": replace(iclevr.WORLD, size=(FRAME, FRAME), description="i-CLEVR, from GeNeVA's HDF5 files", licence=""),
    "codraw": replace(
        clipart.WORLD,
        size=(FRAME, FRAME),
        traits={"size": clipart.WORLD.traits["size"]},  # flip, pose and face are not stored
        mirror_words=(),
        description="CoDraw, from GeNeVA's HDF5 files",
    ),
}


@contextmanager
def _opened(path: Path, group: str = "/") -> Iterator[Any]:
    where = path if group == "/" else f"{path}, group {group},"
    try:
        with h5py.File(path, "r") as file:
            yield file[group]
    except (OSError, LookupError, ValueError, TypeError, AttributeError) as error:
        raise LatteganError(f"{where} is not as GeNeVA writes it: {' '.join(str(error).split())}") from error


def _text(value: bytes | str) -> str:
    return value.decode() if isinstance(value, bytes) else value


def _picture(stored: np.ndarray) -> Image.Image:
    if stored.dtype != np.uint8 or stored.shape[2:] != (3,):
        raise ValueError(f"a picture is {stored.dtype} of shape {stored.shape}")
    return Image.fromarray(squeeze(Image.fromarray(np.ascontiguousarray(stored[..., ::-1]))))


def _kinds(file: Any, world: World) -> list[int]:
    """Our number for each of the file's classes. i-CLEVR's are named there, as "shape colour"."""
    if "entities" not in file:
        return list(range(len(world.kinds)))
    names = [" ".join(name.split()[::-1]) for name in json.loads(_text(file["entities"][()]))]
    if sorted(names) != sorted(world.kinds):
        raise ValueError(f"its entities are not the {len(world.kinds)} of {world.name}")
    return [world.kinds.index(name) for name in names]


def _things(present: np.ndarray, coordinates: np.ndarray, kinds: Sequence[int], world: World) -> dict[int, Thing]:
    things = {}
    for kind, there, (x, y, third) in zip(kinds, present, coordinates.tolist(), strict=True):
        if there:
            if not np.isfinite(x + y) or (world.traits and third not in (0, 1, 2)):
                raise ValueError(f"the {world.kinds[kind]} has an impossible position or size")
            things[kind] = Thing(kind, x / FRAME, y / FRAME, (int(third),) if world.traits else ())
    return things


def _dialogue(path: Path, key: str, name: str, kinds: Sequence[int], world: World) -> Dialogue:
    with _opened(path, key) as group:
        texts = json.loads(_text(group["text"][()])) if "text" in group else group["utterences"][()]
        columns = [texts, *(group[field][()] for field in ("images", "objects", "coords"))]
        if len(set(map(len, columns))) > 1:
            raise ValueError("its text, images, objects and coords differ in length")
        steps = [
            Step(_text(text), _picture(image), _things(present, coordinates, kinds, world))
            for text, image, present, coordinates in zip(*columns, strict=True)
        ]
    return Dialogue(name, steps)


def official_source(path: Path) -> Source:
    """`path` is one file, or the folder of one data set's files. A dialogue is named by its split and scene id."""
    if not path.exists():
        raise LatteganError(f"{path} does not exist")
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    found = {match.groups(): file for file in files if (match := _FILE.fullmatch(file.name))}
    if len(sets := {name for name, _ in found}) != 1:
        raise LatteganError(
            f"{path} must hold dialogues.jsonl, a CSV file, or either codraw_SPLIT.h5 or clevr_SPLIT.h5"
        )
    world, digits = _WORLDS[name := sets.pop()], 6 if name == "clevr" else 5
    splits: dict[str, Any] = {}
    for (_, split), file in found.items():
        with _opened(file) as root:
            blank, kinds = _picture(root["background"][()]), _kinds(root, world)
            scenes = sorted((int(g["scene_id"][()]), key) for key, g in root.items() if isinstance(g, h5py.Group))
            if not scenes or len(dict(scenes)) < len(scenes):
                raise ValueError("it has no dialogues, or two with one scene_id")
        splits[split] = [partial(_dialogue, file, key, f"{split}_{n:0{digits}d}", kinds, world) for n, key in scenes]
    return Source(world, blank, splits)
