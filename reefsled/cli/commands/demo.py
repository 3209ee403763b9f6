"""`reefsled demo`."""

from __future__ import annotations

import signal
from pathlib import Path
from typing import Annotated

import typer

from reefsled.cli.options import LabelSetFile
from reefsled.cli.terminal import say

app = typer.Typer()


@app.command()
def demo(
    photos: Annotated[
        Path | None, typer.Argument(help="Your own photos.  [default: a generated reef]")
    ] = None,
    annotations: Annotated[Path | None, typer.Argument(help="Their annotations.")] = None,
    labelset: LabelSetFile = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Each run makes a new folder in this one.")
    ] = Path("reefsled-demo"),
    serve: Annotated[
        bool, typer.Option("--serve", help="Leave the shore running, to click through.")
    ] = False,
) -> None:
    """Run the whole system, from training to a report. Needs no download."""
    if (photos or labelset) and not annotations:
        raise typer.BadParameter("give your photos and then their annotations, or neither")
    if photos and output.resolve().is_relative_to(photos.resolve()):
        raise typer.BadParameter("its copies would land among your photos", param_hint="--output")
    from reefsled.demo.walk import walk_through

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the shore is stopped too
    own = (photos, annotations) if photos and annotations else None
    walk_through(output, say, own=own, label_set=labelset, serve=serve)
