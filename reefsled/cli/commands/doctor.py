"""`reefsled doctor`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from reefsled.cli import sled
from reefsled.cli.options import Threads
from reefsled.cli.terminal import EXIT_FAILED, say

SERVICE_SETTINGS = Path("/etc/reefsled/dive.toml")

app = typer.Typer()


@app.command()
def doctor(
    context: typer.Context,
    model: sled.SledModel = None,
    source: sled.Source = None,
    store: sled.StoreFolder = None,
    config: sled.Config = None,
    link: sled.Link = None,
    interval_s: sled.Interval = None,
    nmea: sled.Nmea = None,
    mavlink: sled.Mavlink = None,
    field_of_view_deg: sled.FieldOfView = None,
    points: sled.PointCount = None,
    runtime: sled.RuntimeName = None,
    threads: Threads = None,
    wait: Annotated[
        float, typer.Option(min=1, max=600, metavar="SECONDS", help="For the camera and a fix.")
    ] = 10,
) -> None:
    """Check the sled before a dive: model, camera, rate, navigation, clock, disk and link.

    With no --config or --source, it checks the settings of the installed dive service.
    """
    from reefsled.edge.doctor import examine
    from reefsled.edge.settings import load_settings

    if not config and not source and SERVICE_SETTINGS.is_file():
        config = SERVICE_SETTINGS
        say(f"Settings from {config}")
    # A model named here is only being tried, and must not displace the shore's.
    options = sled.given(context, "config", "wait") | {"keep_model": True if model else None}
    settings = load_settings(config, options)
    verdicts = set()
    for finding in examine(settings, wait):
        say(f"{finding.verdict:4}  {finding.part:10}  {finding.text}")
        verdicts.add(finding.verdict)
    if "FAIL" in verdicts:
        say("Not ready to dive.")
        raise typer.Exit(EXIT_FAILED)
    if not settings.source or not settings.store:
        say("Nothing failed. Give --source and --store, or --config, for the whole check.")
    else:
        say("Ready to dive, but read the warnings." if "warn" in verdicts else "Ready to dive.")
