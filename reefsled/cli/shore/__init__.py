"""The subcommands of `reefsled shore`, each module with its own `app`, and their shared options."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

Data = Annotated[Path, typer.Option("--data", help="The shore's data folder.")]
Database = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help="postgresql://USER:PASSWORD@HOST/NAME, which is remembered.  [default: SQLite]",
    ),
]
Dives = Annotated[
    list[str] | None,
    typer.Option("--dive", help="A dive's id, or its start; may be repeated.  [default: all]"),
]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN,...", help="Such as Dive, Site, Transect or Depth band."),
]
CropMb = Annotated[
    float, typer.Option(min=0, max=1e6, help="Megabytes of crops for review, of each dive.")
]
WholePhotos = Annotated[bool, typer.Option("--photos", help="Every whole photo too.")]
