"""Options that say more about an annotation file's labels and photos."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

LabelMap = Annotated[
    str | None,
    typer.Option(
        "--map",
        metavar="FILE",
        help="Merge or rename labels by a table with the columns From and To; or `consensus`, "
        "for the 20 labels of Beijbom et al. (2015).",
    ),
]
MetadataFile = Annotated[
    Path | None,
    typer.Option("--metadata", help="A table with a row for each photo: site, date, depth..."),
]


def column_names(typed: list[str] | None) -> list[str]:
    """Of a `--by` that is repeated, or has commas, or both."""
    return [name.strip() for names in typed or [] for name in names.split(",") if name.strip()]
