"""`reefsled demo`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from reefsled.cli.terminal import say

app = typer.Typer()


@app.command()
def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder to work in.")] = Path(
        "reefsled-demo"
    ),
) -> None:
    """Try everything on a generated reef. Needs no download."""
    from reefsled.demo.walk import walk_through

    walk_through(output, say)
