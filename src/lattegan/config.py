"""Settings, as frozen dataclasses, and changing them by dotted key."""

import math
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from lattegan.errors import LatteganError
from lattegan.files import read_text


@dataclass(frozen=True)
class Schedule:
    """One phase of training. The rate warms up, holds, and falls linearly to zero over the last 60%."""

    steps: int
    batch: int
    rate: float
    decay: float = 0.02  # weight decay
    ema: float = 0.99


@dataclass(frozen=True)
class DetectorSettings(Schedule):
    width: int = 32
    pasted: float = 0.5  # the share of frames onto which objects from other frames are pasted


@dataclass(frozen=True)
class PlannerSettings(Schedule):
    width: int = 128
    layers: int = 2
    latte_width: int = 48
    relations: bool = True  # Eq. 1-4
    attention: bool = True  # Eq. 5-7
    lexicon: str = "sentence-transformers/all-MiniLM-L6-v2"  # gives words their meanings; "" starts from nothing
    lessons: float = 0.6  # the share of batches that come from the data's lessons, if it has any


@dataclass(frozen=True)
class PainterSettings(Schedule):
    width: int = 32
    examples: int = 9000  # pairs of frames kept in memory, shared evenly among the looks


@dataclass(frozen=True)
class SharpenSettings(Schedule):
    width: int = 8  # of the discriminator's first block
    weight: float = 0.002  # of the adversarial loss, beside the painter's own


@dataclass(frozen=True)
class CompactConfig:
    labels: bool = True  # False ignores the data's object labels, and discovers objects as if it had none
    kinds: int = 200  # the most that may be discovered
    planner: PlannerSettings = PlannerSettings(steps=8000, batch=64, rate=2e-3, decay=0.1, ema=0.998)
    painter: PainterSettings = PainterSettings(steps=5000, batch=32, rate=3e-3, decay=0.0)
    sharpen: SharpenSettings = SharpenSettings(steps=200, batch=16, rate=1e-4, decay=0.0)
    depth: Schedule = Schedule(steps=1500, batch=512, rate=1e-2, decay=0.0)
    reader: DetectorSettings = DetectorSettings(steps=2500, batch=32, rate=4e-3)


@dataclass(frozen=True)
class DetectorConfig:
    detector: DetectorSettings = DetectorSettings(steps=8000, batch=32, rate=4e-3, width=48)


Settings = TypeVar("Settings")
_MAY_BE_ZERO = {"decay", "ema", "lessons", "pasted", "weight", "steps"}
_MAY_BE_ZERO |= {"auxiliary", "gamma", "input_noise", "kl", "labels", "leak", "reconstruction"}  # of PaperConfig


def override(settings: Settings, changes: Mapping[str, Any], prefix: str = "") -> Settings:
    """A copy of `settings` with the nested `changes` applied. An unknown key or a wrong type is an error."""
    assert is_dataclass(settings) and not isinstance(settings, type)
    known = [field.name for field in fields(settings)]
    updates = {}
    for key, value in changes.items():
        if key not in known:
            raise LatteganError(f"unknown setting '{prefix}{key}'; known here: {', '.join(prefix + k for k in known)}")
        current = getattr(settings, key)
        if not is_dataclass(current):
            updates[key] = _checked(prefix + key, value, type(current))
        elif isinstance(value, Mapping):
            updates[key] = override(current, value, f"{prefix}{key}.")
        else:
            raise LatteganError(f"'{prefix}{key}' is a group of settings, such as {prefix}{key}.steps")
    return replace(settings, **updates)


def _checked(name: str, value: Any, kind: type) -> Any:
    if type(value) is not kind and (type(value), kind) != (int, float):
        raise LatteganError(f"setting '{name}' must be of type {kind.__name__}, not {value!r}")
    key = name.rpartition(".")[2]
    if kind in (int, float):
        limit = 1 if key in ("ema", "lessons", "pasted") else math.inf
        if not 0 <= value < limit or (value == 0 and key not in _MAY_BE_ZERO):
            raise LatteganError(f"setting '{name}' is out of range: {value}")
    return kind(value)


def configure(settings: Settings, file: Path | None, assignments: Iterable[str]) -> Settings:
    """Apply a TOML file, and then each KEY=VALUE."""
    sources = [(str(file), read_text(file))] if file else []
    for name, text in [*sources, *((f"--set {assignment}", assignment) for assignment in assignments)]:
        try:
            settings = override(settings, tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise LatteganError(f"{name} is not TOML, such as planner.steps=500: {error}") from error
    return settings


def flattened(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Settings by dotted key."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat
