"""`reefsled shore`: gathers its subcommands from `reefsled.cli.shore`."""

from __future__ import annotations

import importlib
import pkgutil

import typer

from reefsled.cli import shore

app = typer.Typer(
    name="shore", help="Collect dives from sleds, review them and export.", no_args_is_help=True
)

for module in pkgutil.iter_modules(shore.__path__):
    app.add_typer(importlib.import_module(f"{shore.__name__}.{module.name}").app)
