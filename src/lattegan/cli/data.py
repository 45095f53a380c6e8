"""`lattegan data`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lattegan.cli.common import Force, Json, Out, Seed, print_table
from lattegan.files import refuse_occupied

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
    from lattegan.data.prepared import prepare

    refuse_occupied(out, force)
    check(prepare(codraw_source(dialogues, clipart), out).folder)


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
    from lattegan.data.prepared import prepare

    refuse_occupied(out, force)
    check(prepare(iclevr_source(seed, {"train": train, "val": val, "test": test}), out).folder)


@app.command("import")
def import_(
    path: Annotated[Path, Argument(help="A folder of codraw_*.h5 or of clevr_*.h5, or one such file.")],
    out: Out,
    force: Force = False,
) -> None:
    """Read GeNeVA's official HDF5 files."""
    from lattegan.data.hdf5 import official_source
    from lattegan.data.prepared import prepare

    refuse_occupied(out, force)
    check(prepare(official_source(path), out).folder)


@app.command()
def check(data: Annotated[Path, Argument(help="A prepared data folder.")], as_json: Json = False) -> None:
    """Print the paper's Table 1 for a data set."""
    from lattegan.data.prepared import Dataset
    from lattegan.data.statistics import table_one

    table = table_one(Dataset(data))
    if as_json:
        print(json.dumps(table, indent=1))
        return
    headings = (
        "split",
        "dialogues",
        "turns",
        "turns a dialogue\nmean sd max min",
        "tokens a turn\nmean sd max min",
        "words",
    )
    cells = (
        [" ".join(map(str, v.values())) if isinstance(v, dict) else v for v in row.values()] for row in table.values()
    )
    print_table(headings, ([name, *row] for name, row in zip(table, cells, strict=True)))
