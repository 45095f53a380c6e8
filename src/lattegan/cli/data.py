"""`lattegan data`."""

import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from lattegan.cli.common import Force, Json, Out, Seed, print_table
from lattegan.errors import LatteganError
from lattegan.files import refuse_occupied, write_atomically
from lattegan.images import png_bytes

if TYPE_CHECKING:
    from lattegan.data.dialogue import Source
    from lattegan.data.own.source import OwnData
    from lattegan.data.prepared import Dataset

SHEET = "lattegan-contact-sheet.png"
Texts = Mapping[str, Iterable[list[str]]]  # each split's dialogues, as their instructions

app = Typer(help="Prepare and check data sets.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def codraw(
    dialogues: Annotated[Path, Option(help="CoDraw_1_0.json, or a folder or archive of dialogues.")],
    clipart: Annotated[Path, Option(help="The Pngs folder of Abstract Scenes v1.1.")],
    out: Out,
    force: Force = False,
) -> None:
    """Build CoDraw's turns and render their frames."""
    from lattegan.data.codraw import codraw_source

    refuse_occupied(out, force)
    _prepare(codraw_source(dialogues, clipart), out)


@app.command()
def iclevr(
    out: Out,
    seed: Seed = 0,
    train: Annotated[int, Option(min=1, help="Dialogues in this split.")] = 6003,
    val: Annotated[int, Option(min=0)] = 2000,
    test: Annotated[int, Option(min=0)] = 2000,
    force: Force = False,
) -> None:
    """Sample and ray-trace our rendition of i-CLEVR."""
    from lattegan.data.iclevr import iclevr_source

    refuse_occupied(out, force)
    _prepare(iclevr_source(seed, {"train": train, "val": val, "test": test}), out)


@app.command("import")
def import_(
    path: Annotated[Path, Argument(help="A folder with dialogues.jsonl or a CSV file, or with GeNeVA's .h5 files.")],
    out: Out,
    force: Force = False,
) -> None:
    """Read your own pictures and instructions, or GeNeVA's official HDF5 files."""
    from lattegan.data.hdf5 import official_source

    refuse_occupied(out, force)
    _prepare(own.source() if (own := _own_data(path)) else official_source(path), out)


@app.command()
def check(
    data: Annotated[Path, Argument(help="A prepared data folder, or a folder of your own to be imported.")],
    sheet: Annotated[Path | None, Option(help=f"A new PNG file for the contact sheet. [default: DATA/{SHEET}]")] = None,
    as_json: Json = False,
) -> None:
    """List every problem, or else print the paper's Table 1 and draw a contact sheet."""
    from lattegan.data.contact import contact_sheet, first_dialogues
    from lattegan.data.prepared import Dataset

    if sheet and sheet.exists():
        raise LatteganError(f"{sheet} exists: choose another name for the contact sheet")
    texts: Texts
    if own := _own_data(data):
        source = own.source()
        texts, shown = own.instructions(), (make() for jobs in source.splits.values() for make in jobs)
        picture = contact_sheet(shown, source.blank)
    else:
        dataset = Dataset(data)
        texts, first = _instructions(dataset), dataset.split(dataset.splits[0])
        picture = contact_sheet(first_dialogues(first), first.blank)
    _print_counts(texts, as_json)
    sheet = sheet or (data if data.is_dir() else data.parent) / SHEET
    try:
        write_atomically(sheet, png_bytes(picture))
        print(f"contact sheet: {sheet}", file=sys.stderr)
    except OSError as error:  # shared data is often read-only, and the check has still passed
        print(f"note: cannot write {sheet} ({error.strerror}); name another with --sheet", file=sys.stderr)


def _own_data(path: Path) -> "OwnData | None":
    from lattegan.data.own.listing import find_listing
    from lattegan.data.own.source import OwnData

    if not path.exists():
        raise LatteganError(f"{path} does not exist")
    if not (listing := find_listing(path)):
        return None
    own = OwnData(listing)
    for notice in own.notices:
        print(f"note: {notice}", file=sys.stderr)
    return own


def _prepare(source: "Source", out: Path) -> None:
    from lattegan.data.prepared import prepare

    _print_counts(_instructions(prepare(source, out)), as_json=False)


def _instructions(dataset: "Dataset") -> Texts:
    return {
        name: ([turn.instruction for turn in dialogue.turns] for dialogue in dataset.split(name).stream())
        for name in dataset.splits
    }


def _print_counts(texts: Texts, as_json: bool) -> None:
    from lattegan.data.statistics import table_one

    table = table_one(texts)
    if as_json:
        print(json.dumps(table, indent=1))
        return
    spread = "\nmean sd max min"
    headings = ("split", "dialogues", "turns", "turns a dialogue" + spread, "tokens a turn" + spread, "words")
    cells = (
        [" ".join(map(str, v.values())) if isinstance(v, dict) else v for v in row.values()] for row in table.values()
    )
    print_table(headings, ([name, *row] for name, row in zip(table, cells, strict=True)))
