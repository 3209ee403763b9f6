"""Keeps a photo that crashes the decoder or the runtime from ending every later dive.

Such a crash cannot be caught. So each photo in hand leaves a mark on the disk, and one that was in
hand at several deaths is first tried in a process of its own. A power cut or a kill leaves the same
mark, so marks alone never cost a photo its labels.
"""

from __future__ import annotations

import pickle
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from reefsled.edge.labeller import Labeller, nothing
from reefsled.survey.dives import DivePhoto, PhotoLabels

IN_HAND = "in-hand"  # the folder of marks, in a store: a byte for each try that has not ended
MOST_DEATHS = 2

_TRIAL = "import pickle, sys; call, *given = pickle.load(sys.stdin.buffer); call(*given)"


def label_guarded(
    labeller: Labeller, store: Path, photo: DivePhoto, path: Path, earlier: PhotoLabels | None
) -> PhotoLabels:
    mark, deaths = store / IN_HAND / f"{photo.dive}-{photo.number}", 0
    with suppress(OSError):  # a full disk must not stop labelling
        mark.parent.mkdir(exist_ok=True)
        with mark.open("ab") as file:
            deaths = file.tell()
            file.write(b".")
    if deaths >= MOST_DEATHS and _crashes(labeller, photo, path, earlier):
        labeller.failed(f"Photo {photo.name} crashes the labelling. It is kept, flagged failed.")
        return nothing(photo, "failed")
    labels = labeller.label(photo, path, earlier)
    with suppress(OSError):
        mark.unlink()
    return labels


def _crashes(labeller: Labeller, *given: object) -> bool:
    job = pickle.dumps((replace(labeller, warn=print, failed=print).label, *given))
    trial = subprocess.run([sys.executable, "-c", _TRIAL], input=job, capture_output=True)
    return trial.returncode != 0
