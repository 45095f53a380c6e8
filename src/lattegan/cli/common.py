"""Options and output that several commands share."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

Out = Annotated[Path, Option("--out", "-o", help="The folder to write.")]
Force = Annotated[
    bool, Option("--force", help="Write into a folder that is not empty, replacing files of the same names.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(min=0)]
Data = Annotated[Path, Option(help="A prepared data folder.")]
Model = Annotated[str, Option(help="A shipped model's name, or a model or run folder.")]


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*headings, box=None)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, width=1000).print(table)  # at the terminal's width, cells would be cut short
