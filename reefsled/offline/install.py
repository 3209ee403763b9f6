"""Installs the wheels beside this file, with no internet: python install.py [FOLDER]

It is copied into each bundle, and so imports nothing but Python's own library.
"""

import hashlib
import json
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path


def main() -> None:
    here = Path(__file__).resolve().parent
    bundle = json.loads((here / "bundle.json").read_text("utf-8"))
    if bundle["format"] > 1:
        sys.exit("bundle.json is newer than this install.py: copy the whole bundle again.")
    python, machine = f"{sys.version_info.major}.{sys.version_info.minor}", platform.machine()
    wanted = (python, sys.platform) == (bundle["python"], bundle["platform"])
    if not wanted or machine not in bundle["machines"] or sys.maxsize < 2**32:
        sys.exit(
            f"This bundle is for 64-bit Python {bundle['python']} on {bundle['system']}, but this "
            f"is {platform.architecture()[0]} Python {python} on {platform.system()} ({machine})."
        )
    wheels = {here / "wheels" / name: sha256 for name, sha256 in bundle["wheels"].items()}
    for path, sha256 in wheels.items():
        if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
            sys.exit(f"{path} is missing or damaged: copy the bundle again.")

    home = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else Path.home() / "reefsled-app"
    if home.exists() and any(home.iterdir()) and not (home / "pyvenv.cfg").is_file():
        sys.exit(f"{home} holds other files: name a new folder after install.py.")
    print(f"Installing {len(wheels)} wheels in {home} ...", flush=True)
    venv.create(home, with_pip=True, symlinks=os.name != "nt")
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    pip = [str(programs / "python"), "-I", "-m", "pip", "--isolated", "--disable-pip-version-check"]
    install = ["install", "--quiet", "--no-index", "--no-deps", "--force-reinstall"]
    install += ["--ignore-requires-python"]  # the wheels were chosen for this Python
    for step in ([*install, *bundle["wheels"]], ["check"]):
        if subprocess.call([*pip, *step], cwd=here / "wheels"):
            sys.exit("The install failed, as pip says above.")
    print(f"Installed. The command is:\n{programs / 'reefsled'}")


if __name__ == "__main__":
    main()
