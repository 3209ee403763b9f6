"""The one entry point through which every command reads annotations."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from reefsled.survey.coralnet import read_coralnet
from reefsled.survey.labels import label_key


@dataclass(frozen=True)
class Annotations:
    """Points read from a file, and what the user should be told about the reading.

    `points` has a row for each point, in the file's order. Always:

    - `photo` (categorical): the photo's name as the file gives it
    - `point` (int32): its number within the photo, from 1 where the file gives none
    - `row`, `col` (int32): from the top left of the stored pixel grid, from 0
    - `label` (categorical): null where nobody has labelled the point
    - `machine` (bool): the label is a machine's, and so no truth
    - `line` (uint32): where the point stands in the file

    Where the file has them: `annotator`, `suggestion_1` to `_5` (categorical), `confidence_1` to
    `_5` (float32, 0 to 1), `deferred` (bool), `queue_order`, `novelty`, `height_cm` (float32),
    `model` (categorical), `probability_sums` (JSON text, on one row of each photo), and every other
    column as categorical text under the file's own heading.
    """

    path: Path
    points: pl.DataFrame
    notes: list[str]


def read_annotations(
    path: Path,
    *,
    photos: Path | None = None,
    require: Collection[str] = ("row", "col", "label"),
) -> Annotations:
    """Read annotations in any supported format.

    `photos` is the photos' folder, for formats that need a photo's size to place its points.
    `require` names which of `row`, `col` and `label` the caller cannot do without; the others may
    be null.
    """
    points = read_coralnet(path, require)
    points, notes = _merge_spellings(points)
    return Annotations(path, points, notes)


def _merge_spellings(points: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Give codes that differ only in case or spaces their commonest spelling."""
    columns = [c for c in points.columns if c == "label" or c.startswith("suggestion_")]
    spellings: dict[str, dict[str, None]] = {}
    for column in columns:
        counts = points[column].drop_nulls().value_counts(name="n").cast({column: pl.String})
        for code in counts.sort("n", column, descending=[True, False])[column]:
            spellings.setdefault(label_key(code), {})[code] = None
    merged = {other: first for first, *others in spellings.values() for other in others}
    if merged:
        renamed = pl.col(columns).cast(pl.String).replace(merged).cast(pl.Categorical)
        points = points.with_columns(renamed)
    return points, [f"Label {other!r} is read as {code!r}." for other, code in merged.items()]
