"""The demo: the real commands, one after another, on a generated reef."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from reefsled.demo.reef import generate_reef
from reefsled.survey.errors import ReefsledError


def walk_through(folder: Path, say: Callable[[str], None]) -> None:
    def run(command: str) -> None:
        say(f"\n$ reefsled {command}")
        if subprocess.call([sys.executable, "-m", "reefsled", *command.split()], cwd=folder):
            raise ReefsledError("the demo stopped at the command above")

    say("This reef is generated, not photographed: its scores say nothing about real reefs.")
    generate_reef(folder / "training", photos=12)
    generate_reef(folder / "survey", photos=12, seed=1)
    run(
        "train training/photos training/annotations.csv --labelset training/labelset.csv -o reef.model"
    )
    for kind in ("onnx", "tflite"):
        run(f"export reef.model --format {kind} -o reef.{kind}")
        run(f"annotate reef.{kind} survey/photos -o {kind}.csv --overlays overlays")
    say(f"\nOpen {folder / 'reef.html'}, and the pictures in {folder / 'overlays'}.")
