"""Prints what pip is to install beside reefsled on this unit. Run by the unit's own Python.

Usage: requirements.py WHEELS [tflite]
"""

import re
import sys
import zipfile
from importlib import metadata
from pathlib import Path


def installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def declared(wheels: Path, extras: list[str]) -> list[str]:
    (wheel,) = wheels.glob("reefsled-*.whl")
    (info,) = (at for at in zipfile.Path(wheel).iterdir() if at.name.endswith(".dist-info"))
    lines = []
    for line in metadata.PathDistribution(info).requires or []:
        extra = re.search(r'(?:;| and) extra == "(\w+)"$', line)
        if not extra or extra[1] in extras:
            lines.append(line[: extra.start()] if extra else line)
    return lines


def requirements(wheels: Path, extras: list[str]) -> list[str]:
    lines = declared(wheels, extras)
    gpu_wheel = any(wheels.glob("onnxruntime_gpu-*.whl"))
    if gpu_wheel or installed("onnxruntime-gpu"):
        # Both builds are imported as `onnxruntime`, so the CPU's would hide the GPU's.
        lines = [line for line in lines if not line.startswith("onnxruntime")]
        lines += ["onnxruntime-gpu"] if gpu_wheel else []
    if numpy := installed("numpy"):
        # Picamera2 and NVIDIA's libraries are compiled against this NumPy. JetPack's is too old
        # for reefsled, which then gets a later 1.x of its own: they run with that too.
        version = tuple(map(int, numpy.split(".")[:2]))
        lines.append(f"numpy=={numpy}" if version >= (1, 24) else "numpy<2")
        if version < (2, 0):
            lines.append("opencv-python-headless<4.12")  # later ones ask for NumPy 2
    return lines


if __name__ == "__main__":
    print("\n".join(requirements(Path(sys.argv[1]), sys.argv[2:])))
