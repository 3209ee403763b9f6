"""Makes `.venv` in the checkout and runs Python in it. Needs nothing but Python itself."""

from __future__ import annotations

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extra: str) -> None:
    """Install reefsled with this extra, unless that is done: later runs need no internet."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    done = VENV / f"installed-{extra}"
    if done.exists() and done.read_bytes() == wanted:
        return
    print(f"Installing reefsled[{extra}] in {VENV} ...", flush=True)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    python("-m", "pip", "install", "-q", "-c", "constraints.txt", "-e", f".[{extra}]", cwd=ROOT)
    done.write_bytes(wanted)


def python(*arguments: str, cwd: Path | None = None) -> None:
    """Run the environment's Python, and exit with its status if it fails."""
    if status := subprocess.call([PYTHON, *arguments], cwd=cwd):
        sys.exit(status)
