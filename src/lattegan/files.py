"""Writing files and folders whole or not at all, and reading our own versioned JSON."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lattegan.errors import LatteganError

_MOVING = ".lattegan-unfinished"  # left by a command that was killed as it put its files in place


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a scratch file that replaces `path` on success."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with staged_file(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, indent=1).encode() + b"\n")


def stamped(form: str, version: int, **fields: Any) -> dict[str, Any]:
    return {"format": f"lattegan-{form}", "version": version, **fields}


def parse_stamped(content: bytes | str, form: str, version: int, source: object) -> dict[str, Any]:
    """Parse JSON made by `stamped`, refusing a cut-off, foreign or newer one by the name `source`."""
    try:
        value = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise LatteganError(f"{source} is damaged or is not JSON: {error}") from error
    if not isinstance(value, dict) or value.get("format") != f"lattegan-{form}":
        raise LatteganError(f"{source} is not a lattegan {form} file")
    if not isinstance(value.get("version"), int) or value["version"] > version:
        raise LatteganError(
            f"{source} has format version {value.get('version')}, and this lattegan reads up to {version}: upgrade it"
        )
    return value


def read_stamped(path: Path, form: str, version: int) -> dict[str, Any]:
    if not path.is_file():
        raise LatteganError(f"{path.parent} is not a lattegan {form} folder: it has no {path.name}")
    return parse_stamped(path.read_bytes(), form, version, path)


@contextmanager
def staged_folder(folder: Path, manifest: str) -> Iterator[Path]:
    """Yield a scratch folder whose entries move into `folder` on success.

    The manifest goes last, so a folder that has one is whole. Entries with other names are left alone.
    """
    stage = folder / ".partial"
    shutil.rmtree(stage, ignore_errors=True)
    stage.mkdir(parents=True)
    try:
        yield stage
        (folder / _MOVING).touch()
        (folder / manifest).unlink(missing_ok=True)
        files = [path for path in stage.rglob("*") if path.is_file()]
        for path in sorted(files, key=lambda path: path == stage / manifest):
            target = folder / path.relative_to(stage)
            target.parent.mkdir(exist_ok=True)
            path.replace(target)
        (folder / _MOVING).unlink()
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def refuse_occupied(folder: Path, force: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise LatteganError(f"{folder} is a file; the output must be a folder")
    force |= (folder / _MOVING).exists()
    if not force and folder.is_dir() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise LatteganError(f"{folder} is not empty: choose another folder, or pass --force to write into it")


def read_text(path: Path) -> str:
    """A user's UTF-8 text file, with or without a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise LatteganError(f"{path} is not UTF-8 text: save it as UTF-8") from error
