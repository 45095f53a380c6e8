"""The `lattegan` command. Each command imports what it needs when it runs, so that `draw` starts quickly."""

import sys

import typer

from lattegan.cli import chat, compare, data, draw, evaluate, studio, train
from lattegan.errors import LatteganError

_TRAIN_EXTRA = {"accelerate", "matplotlib", "numba", "onnx", "onnxscript", "safetensors", "torch", "transformers"}
_TRAIN_EXTRA |= {"h5py", "joblib", "scipy", "timm", "torchvision"}

app = typer.Typer(
    help="Tell it what to draw, turn by turn, and it edits the picture.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(draw.draw)
app.command()(chat.chat)
app.command()(studio.studio)
app.add_typer(data.app, name="data")
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command("evaluate-edits")(evaluate.evaluate_edits)
app.command()(compare.compare)
app.command()(train.presets)


def main() -> None:
    try:
        app()
    except LatteganError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except ModuleNotFoundError as error:
        if error.name not in _TRAIN_EXTRA:
            raise
        sys.exit(f'error: this command needs {error.name}: run pip install ".[train]" in the lattegan folder')
