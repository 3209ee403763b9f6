"""`reefsled bundle`."""

from __future__ import annotations

import re
import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from reefsled.cli.terminal import note, say

app = typer.Typer()


class Target(str, Enum):
    windows = "windows"
    macos = "macos"
    linux = "linux"


@app.command()
def bundle(
    system: Annotated[Target, typer.Argument(case_sensitive=False, help="The laptop's system.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder, for a drive.")],
    python: Annotated[
        str, typer.Option(metavar="3.N", help="The laptop's Python.")
    ] = f"{sys.version_info.major}.{sys.version_info.minor}",
    extra: Annotated[
        list[str] | None, typer.Option(help="Beyond desktop, such as postgres; may be repeated.")
    ] = None,
    source: Annotated[
        Path | None, typer.Option(help="reefsled's source folder.  [default: this one]")
    ] = None,
) -> None:
    """Gather all that a laptop needs to install reefsled with no internet."""
    if not (version := re.fullmatch(r"(3\.1[0-3])(\.\d+)?", python)):
        raise typer.BadParameter("reefsled runs on Python 3.10 to 3.13", param_hint="--python")

    from reefsled.offline.bundle import SYSTEMS, build_bundle, find_source

    target, folder = SYSTEMS[system.value], find_source(source)
    note(f"Gathering wheels for Python {version[1]} on {target.name}...")
    wheels = build_bundle(folder, output, target, version[1], ["desktop", *(extra or [])])
    size_mb = sum(wheel.stat().st_size for wheel in wheels) / 1e6
    say(f"Wrote {output}: {len(wheels)} wheels, {size_mb:,.0f} MB. Its README.txt has the steps.")
    say(f"Python {version[1]} itself is not in it: install that on the laptop before you leave.")
