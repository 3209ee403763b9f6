"""Reading a table as people save it. Every table that any command reads comes through here."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import charset_normalizer
import polars as pl

from reefsled.survey.errors import InputError
from reefsled.survey.spreadsheets import FORMULA_START

MAX_TITLE_LINES = 50
MAX_LINE_CHARS = 1 << 20
_BLOCK_CHARS = 1 << 24
_SEPARATORS = ",;\t|"


def header_key(name: str) -> str:
    """What is left of a column's name without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


@dataclass(frozen=True)
class Table:
    """A table whose header has been found.

    `columns` maps a name to its place in a row: the caller's name for each column that it asked
    for, and the file's own heading for every other.
    """

    path: Path
    columns: Mapping[str, int]
    header: Sequence[str]
    header_line: int
    separator: str

    def blocks(self, names: Collection[str] | None = None) -> Iterator[pl.DataFrame]:
        """The rows, some megabytes at a time: `line`, then trimmed text, null where empty."""
        wanted = {n: f"c{i}" for n, i in self.columns.items() if names is None or n in names}
        beyond = f"c{len(self.header)}"
        schema = {f"c{i}": pl.String for i in range(len(self.header) + 1)}
        heading = self.separator.join(schema) + "\n"
        with _open_text(self.path) as file:
            for _ in range(self.header_line):
                file.readline()
            line = self.header_line + 1
            while text := _whole_rows(self.path, file, line):
                try:
                    block = pl.read_csv(
                        (heading + text).encode(),
                        separator=self.separator,
                        schema=schema,
                        truncate_ragged_lines=True,
                    ).with_row_index("line", line)
                except pl.exceptions.PolarsError as error:
                    cause = f"a row from here on cannot be read ({str(error).splitlines()[0]})"
                    raise InputError(self.path, cause, line) from error
                line += len(block)
                self.refuse(
                    block, pl.col(beyond).str.strip_chars() != "", "more cells than headings"
                )
                cells = {name: _clean(pl.col(place)) for name, place in wanted.items()}
                block = block.select("line", **cells)
                yield block.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))

    def read(self, names: Collection[str] | None = None) -> pl.DataFrame:
        blocks = [block for block in self.blocks(names) if len(block)]
        if not blocks:
            raise InputError(self.path, "has a header but no rows", self.header_line)
        return pl.concat(blocks)

    def numbers(self, block: pl.DataFrame, name: str) -> pl.Series:
        """A column as floats, null where empty. A decimal comma is a decimal point."""
        text = block[name]
        values = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        unreadable = text.is_not_null() & ~values.is_finite().fill_null(False)
        self.refuse(block, unreadable, "is not a number", name)
        return values

    def whole_numbers(self, block: pl.DataFrame, name: str) -> pl.Series:
        values = self.numbers(block, name).round()
        self.refuse(block, values.abs() >= 2**31, "is too large", name)
        return values.cast(pl.Int32)

    def refuse(
        self, block: pl.DataFrame, bad: pl.Expr | pl.Series, cause: str, name: str | None = None
    ) -> None:
        """Raise at the first row where `bad` holds, quoting its cell in column `name`."""
        if len(rows := block.filter(bad)):
            if name:
                value = rows[name][0]
                quoted = "" if value is None else f" {value!r}"
                cause = f"{self.header[self.columns[name]]}{quoted} {cause}"
            raise InputError(self.path, cause, rows["line"][0])


def open_table(
    path: Path, headings: Mapping[str, Sequence[str]], required: Collection[str]
) -> Table:
    """Find the header: the first line that has every `required` column.

    `headings` gives the spellings of each column that the caller knows, the preferred one first.
    """
    closest: Collection[str] = required
    with _open_text(path) as file:
        for line in range(1, MAX_TITLE_LINES + 2):
            text = file.readline(1 << 16)
            for separator in _SEPARATORS:
                header = [cell.strip() for cell in next(csv.reader([text], delimiter=separator))]
                columns = _name_columns(header, headings)
                missing = [name for name in required if name not in columns]
                if not missing:
                    return Table(path, columns, header, line, separator)
                closest = min(closest, missing, key=len)
    wanted = ", ".join(repr(headings[name][0]) for name in closest)
    raise InputError(path, f"found no header with the columns {wanted}")


def _name_columns(header: Sequence[str], headings: Mapping[str, Sequence[str]]) -> dict[str, int]:
    keys = [header_key(cell) for cell in header]
    columns = {}
    for name, spellings in headings.items():
        if found := [keys.index(key) for key in map(header_key, spellings) if key in keys]:
            columns[name] = found[0]
    for place, cell in enumerate(header):
        if cell and cell != "line" and place not in columns.values():
            columns.setdefault(cell, place)
    return columns


def _open_text(path: Path) -> TextIO:
    with path.open("rb") as file:
        head = file.read(1 << 22).rstrip(bytes(range(128, 256)))
    match = charset_normalizer.from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise InputError(path, "is not a text table; save it as CSV UTF-8")
    return path.open(encoding=match.encoding.replace("utf_8", "utf_8_sig"))


def _whole_rows(path: Path, file: TextIO, line: int) -> str:
    text = file.read(_BLOCK_CHARS) + file.readline(MAX_LINE_CHARS)
    open_quote = text.count('"') % 2
    while open_quote:
        if not (more := file.readline(MAX_LINE_CHARS)):
            raise InputError(path, "a quotation mark from here on is never closed", line)
        text += more
        open_quote ^= more.count('"') % 2
    return text


def _clean(cell: pl.Expr) -> pl.Expr:
    return cell.str.strip_chars().str.replace(f"^'({FORMULA_START})", "$1").replace("", None)
