"""Photos joined to the points that an annotation file puts on them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from reefsled.survey.errors import InputError
from reefsled.survey.photos import PhotoMatch, find_photos, match_photos
from reefsled.survey.pixels import PhotoError, open_photo
from reefsled.survey.points import Points

if TYPE_CHECKING:
    from reefsled.survey.annotations import Annotations


@dataclass(frozen=True)
class MarkedPhoto:
    name: str
    path: Path
    points: Points
    numbers: list[int]
    labels: list[str]
    px_per_cm: float | None = None


def mark_photos(
    folder: Path,
    annotations: Annotations,
    px_per_cm: float | None = None,
    *,
    each_point_once: bool = False,
) -> tuple[list[MarkedPhoto], PhotoMatch]:
    """Each photo in `folder` that has points, by name, and what was left unmatched either way.

    A photo's scale comes from its height in cm where the file gives one, else from `px_per_cm`.
    A point that several people labelled stands once for each, unless `each_point_once`.
    """
    listed = annotations.points
    if each_point_once:
        listed = listed.unique(["photo", "point", "row", "col"], keep="first", maintain_order=True)
    groups = listed.partition_by("photo", as_dict=True)
    by_name = {str(name): rows for (name,), rows in groups.items()}
    match = match_photos(sorted(by_name), find_photos(folder))
    if not match.paths:
        name, why = next(iter(match.missing.items()))
        raise InputError(
            annotations.path,
            f"none of its photos is in {folder} ({name}: {why})",
            by_name[name]["line"][0],
        )
    marked = []
    for name, path in match.paths.items():
        rows = by_name[name]
        height_cm = rows["height_cm"].drop_nulls().first() if "height_cm" in rows.columns else None
        scale = _scale(path, height_cm) if isinstance(height_cm, float) else None
        points = np.column_stack([rows["row"], rows["col"]]).astype(np.int32)
        numbers, labels = rows["point"].to_list(), rows["label"].to_list()
        marked.append(MarkedPhoto(name, path, points, numbers, labels, scale or px_per_cm))
    return marked, match


def _scale(path: Path, height_cm: float) -> float | None:
    try:
        return open_photo(path).rows / height_cm if height_cm > 0 else None
    except PhotoError:
        return None  # whoever decodes the photo names it and skips it
