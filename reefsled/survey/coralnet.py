"""Reading a points table in CoralNet's CSV layout, which is also the one that reefsled writes."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import polars as pl

from reefsled.survey.errors import InputError
from reefsled.survey.predictions import SUGGESTIONS
from reefsled.survey.tables import Table, open_table

_RANKS = range(1, SUGGESTIONS + 1)
_HEADINGS = {
    "photo": ["Name", "Image name", "Image", "Photo", "File name"],
    "point": ["Point", "Point number"],
    "row": ["Row"],
    "col": ["Column", "Col"],
    "label": ["Label code", "Label", "Short code", "Label ID"],
    "annotator": ["Annotator"],
    **{f"suggestion_{n}": [f"Machine suggestion {n}"] for n in _RANKS},
    **{f"confidence_{n}": [f"Machine confidence {n}"] for n in _RANKS},
    "deferred": ["Decision"],
    "queue_order": ["Queue order"],
    "model": ["Model"],
    "novelty": ["Novelty"],
    "probability_sums": ["Probability sums"],
    "height_cm": ["Height (cm)"],
}
_MACHINES = ["robot", "alleviate"]


def read_coralnet(path: Path, require: Collection[str]) -> pl.DataFrame:
    """The file's points, in the columns that `Annotations` describes."""
    table = open_table(path, _HEADINGS, ["photo", *require])
    blocks = [_typed(table, block, require) for block in table.blocks() if len(block)]
    if not blocks:
        raise InputError(path, "has a header but no points", table.header_line)
    points = pl.concat(blocks)
    if "point" not in points.columns:
        points = points.with_columns(point=pl.col("line").cum_count().over("photo").cast(pl.Int32))
    return points


def _typed(table: Table, block: pl.DataFrame, require: Collection[str]) -> pl.DataFrame:
    for name in ("photo", "point", *(n for n in require if n != "label")):
        if name in block.columns:
            table.refuse(block, block[name].is_null(), "is empty", name)
    typed: dict[str, pl.Series | pl.Expr] = {
        "row": pl.lit(None, pl.Int32),
        "col": pl.lit(None, pl.Int32),
        "label": pl.lit(None, pl.Categorical),
        "machine": pl.lit(False),
    }
    for name in block.columns:
        if name in ("point", "row", "col"):
            typed[name] = table.whole_numbers(block, name)
        elif name.startswith("confidence_"):
            typed[name] = (table.numbers(block, name) / 100).cast(pl.Float32)
        elif name in ("queue_order", "novelty", "height_cm"):
            typed[name] = table.numbers(block, name).cast(pl.Float32)
        elif name == "deferred":
            typed[name] = pl.col(name).str.to_lowercase() == "deferred"
        elif name not in ("line", "probability_sums"):
            typed[name] = block[name].cast(pl.Categorical)
    if "annotator" in block.columns:
        typed["machine"] = pl.col("annotator").str.to_lowercase().is_in(_MACHINES).fill_null(False)
    return block.with_columns(**typed)
