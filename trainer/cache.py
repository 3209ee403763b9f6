"""Keeps features between runs. Changing labels, the label set or deferral does not void them."""

from __future__ import annotations

import hashlib
import os
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path

import numpy as np
import platformdirs

from reefsled.export.fisher import Mixtures
from reefsled.survey.atomic import atomic_write
from reefsled.survey.marked_photos import MarkedPhoto
from reefsled.trainer.features import Features
from reefsled.trainer.recipes import Recipe

MAX_CACHE_BYTES = 2 << 30  # besides the newest entry
_FEATURES_VERSION = 1  # raise it when features change in a way that the recipe does not show


def cache_folder() -> Path:
    return Path(os.environ.get("REEFSLED_CACHE") or platformdirs.user_cache_dir("reefsled"))


def cached_features(
    photos: Sequence[MarkedPhoto], recipe: Recipe, seed: int, extract: Callable[[], Features]
) -> tuple[Features, bool]:
    """The features, and whether they came from the cache. A broken cache only costs time."""
    path = cache_folder() / f"features-{_key(photos, recipe, seed)}.npz"
    with suppress(OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
        with np.load(path) as file:
            *numbers, centre, axes, rows, likelihoods, problems = file.values()
        path.touch()
        mixtures = [Mixtures(*numbers[i : i + 3]) for i in range(0, len(numbers), 3)]
        return Features(mixtures, centre, axes, rows, likelihoods, [*problems]), True
    found = extract()
    with suppress(OSError):
        _make_room(path.parent)
        with atomic_write(path) as file:
            arrays = found.centre, found.axes, found.rows, found.likelihoods, found.problems
            np.savez(file, *(part for each in found.mixtures for part in astuple(each)), *arrays)
    return found, False


def _key(photos: Sequence[MarkedPhoto], recipe: Recipe, seed: int) -> str:
    digest = hashlib.sha256(repr((_FEATURES_VERSION, recipe, seed)).encode())
    digest.update(recipe.graph().SerializeToString())
    for photo in photos:
        digest.update(ascii((photo.name, photo.points.tolist(), photo.px_per_cm)).encode())
        if photo.patches is not None:
            digest.update(photo.patches.tobytes())
            continue
        with suppress(OSError), photo.path.open("rb") as file:
            while piece := file.read(1 << 20):
                digest.update(piece)
    return digest.hexdigest()[:32]


def _make_room(folder: Path) -> None:
    held = 0
    for entry in sorted(folder.glob("features-*.npz"), key=lambda p: -p.stat().st_mtime):
        held += entry.stat().st_size
        if held > MAX_CACHE_BYTES:
            entry.unlink()
