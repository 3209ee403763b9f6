"""Reading a label set, as CoralNet exports it or people type it."""

from __future__ import annotations

from pathlib import Path

from reefsled.survey.labels import Label
from reefsled.survey.tables import open_table

_HEADINGS = {
    "code": ["Short Code", "Label code", "Code", "Label"],
    "name": ["Name", "Label name"],
    "group": ["Functional Group", "Group", "Category"],
    "counted": ["Counted"],
}


def read_label_set(path: Path) -> list[Label]:
    table = open_table(path, _HEADINGS, ["code"])
    rows = table.read(_HEADINGS)
    table.refuse(rows, rows["code"].is_null(), "is empty", "code")
    labels = []
    for row in rows.iter_rows(named=True):
        group = row.get("group") or ""
        counted = (row.get("counted") or "yes").casefold() not in ("no", "false", "0")
        labels.append(Label(row["code"], row.get("name") or "", group, counted and group != "TWS"))
    return labels
