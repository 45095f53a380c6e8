"""A model folder: all that drawing or scoring needs, with a format version and a checksum for each file."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import onnxruntime

from lattegan.errors import LatteganError
from lattegan.files import read_stamped, staged_folder, stamped, write_json
from lattegan.world import World

VERSION = 1
MANIFEST, CARD = "model.json", "README.md"
SHIPPED = Path(__file__).parent / "shipped"
DETECTOR = "detector"  # the one family that does not draw


def shipped_models() -> list[str]:
    """The names of the models in the package that draw."""
    names = sorted(manifest.parent.name for manifest in SHIPPED.glob(f"*/{MANIFEST}"))
    return [name for name in names if not name.endswith(DETECTOR)]


class ModelFolder:
    def __init__(self, model: str | Path) -> None:
        """`model` is a shipped model's name, a model folder, or a run folder that holds one."""
        shipped = isinstance(model, str) and model in (entry.name for entry in SHIPPED.iterdir())
        self.path = SHIPPED / model if shipped else Path(model)
        if not self.path.is_dir():
            raise LatteganError(f"'{model}' is neither a folder nor a shipped model ({', '.join(shipped_models())})")
        self.name = self.path.resolve().parent.name if self.path.name == "model" else self.path.resolve().name
        if (self.path / "model" / MANIFEST).is_file():
            self.path /= "model"
        manifest = read_stamped(self.path / MANIFEST, "model", VERSION)
        try:
            self.family: str = manifest["family"]
            self.world = World.from_json(manifest["world"])
            self.training: dict[str, Any] = manifest["training"]
            self._checksums: dict[str, str] = dict(manifest["files"])
        except (KeyError, TypeError, ValueError) as error:
            raise LatteganError(f"{self.path / MANIFEST} is damaged ({error!r})") from error
        self.hash = _checksum("".join(sorted(self._checksums.values())).encode())[:16]

    def read(self, name: str) -> bytes:
        file = self.path / name
        content = file.read_bytes() if file.is_file() else None
        if content is None or _checksum(content) != self._checksums.get(name):
            raise LatteganError(f"{file} is missing, cut off or altered: get the model again")
        return content

    def session(self, name: str, threads: int = 1) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        # Several small graphs take turns; the idle threads of one would spin against the next.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.intra_op_num_threads = min(threads, os.cpu_count() or 1)
        options.log_severity_level = 3
        return onnxruntime.InferenceSession(self.read(f"{name}.onnx"), options, ["CPUExecutionProvider"])


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_model(folder: Path, family: str, world: World, files: Mapping[str, bytes], training: dict[str, Any]) -> None:
    """`training` says how the model was made; its card is written from that."""
    with staged_folder(folder, MANIFEST) as stage:
        for name, content in files.items():
            (stage / name).write_bytes(content)
        (stage / CARD).write_text(_card(family, world, training), encoding="utf-8")
        checksums = {name: _checksum(content) for name, content in files.items()}
        fields = {"family": family, "world": asdict(world), "training": training, "files": checksums}
        write_json(stage / MANIFEST, stamped("model", VERSION, **fields))


def _card(family: str, world: World, training: dict[str, Any]) -> str:
    facts = {
        "Data": f"the train split of {world.description or world.name}",
        "Licence": world.licence or "that of its data",
        "Supervision": training["supervision"],
        "Command": f"`{training['command']}`",
        "Training time": f"{training['seconds'] / 60:.1f} minutes",
    }
    lines = (f"- **{name}:** {fact}" for name, fact in facts.items())
    return "\n".join([f"# {world.name}: {family} model", "", *lines, ""])
