"""Finding photos in a folder, and matching them to the names that an annotation file uses."""

from __future__ import annotations

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from reefsled.survey.errors import InputError

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff")


def find_photos(folder: Path) -> dict[str, Path]:
    """Every photo below `folder`, by its name: its path from there, with forward slashes.

    Hidden files and folders are passed over, among them the `._` twins that macOS leaves on drives.
    """
    if folder.is_file():
        return {folder.name: folder}
    if not folder.is_dir():
        raise InputError(folder, "no such folder")
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in files:
            if name.lower().endswith(PHOTO_SUFFIXES) and not name.startswith("."):
                path = Path(parent, name)
                found[path.relative_to(folder).as_posix()] = path
    if not found:
        raise InputError(folder, "holds no JPEG, PNG or TIFF photo")
    return dict(sorted(found.items()))


@dataclass(frozen=True)
class PhotoMatch:
    paths: dict[str, Path]  # by the annotation file's name for the photo
    missing: dict[str, str]  # the annotation file's names that fit no single photo, and why
    unused: list[str]  # photos that the annotation file does not name


def match_photos(names: Iterable[str], photos: Mapping[str, Path]) -> PhotoMatch:
    """Pair each name with the photo whose path ends most like it. A tie is never guessed."""
    by_file: dict[str, list[str]] = defaultdict(list)
    for photo in photos:
        by_file[_parts(photo)[-1]].append(photo)
    matched, missing = {}, {}
    for name in names:
        parts = _parts(name)
        twins = [name] if name in photos else by_file.get(parts[-1], [])
        shared = [_shared_ending(parts, _parts(twin)) for twin in twins]
        best = [twin for twin, n in zip(twins, shared, strict=True) if n == max(shared)]
        if len(best) == 1:
            matched[name] = best[0]
        else:
            missing[name] = f"could be any of {', '.join(best)}" if best else "no such photo"
    used = set(matched.values())
    paths = {name: photos[photo] for name, photo in matched.items()}
    return PhotoMatch(paths, missing, [photo for photo in photos if photo not in used])


def _parts(name: str) -> list[str]:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")


def _shared_ending(a: list[str], b: list[str]) -> int:
    return max(n for n in range(1, min(len(a), len(b)) + 1) if a[-n:] == b[-n:])
