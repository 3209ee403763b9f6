"""Results of a long job, noted as they come, so that it can go on after a stop."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import msgspec


class Journal:
    """One JSON line a result, under a key that stands for all that the result depends on."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._end = file, 0
        self._starts: dict[str, int] = {}
        file.seek(0)
        with suppress(msgspec.DecodeError):  # a line torn by the stop, and all after it, is dropped
            while (line := file.readline()).endswith(b"\n"):
                self._starts[msgspec.json.decode(line, type=tuple[str, msgspec.Raw])[0]] = self._end
                self._end += len(line)
        file.truncate(self._end)

    def __contains__(self, key: str) -> bool:
        return key in self._starts

    def __getitem__(self, key: str) -> Any:
        self._file.seek(self._starts[key])
        return msgspec.json.decode(self._file.readline())[1]

    def __setitem__(self, key: str, result: object) -> None:
        self._starts[key] = self._file.seek(self._end)
        self._end += self._file.write(msgspec.json.encode((key, result)) + b"\n")
        self._file.flush()


@contextmanager
def journal_for(output: Path) -> Iterator[Journal]:
    """The journal beside `output`. It is removed once the block ends well, or if it is empty."""
    if output.exists() and not output.is_file():  # a pipe has no folder to keep one in
        with tempfile.TemporaryFile() as file:
            yield Journal(file)
        return
    path = output.with_name(f"{output.name}.unfinished")
    path.parent.mkdir(parents=True, exist_ok=True)
    file, finished = path.open("a+b"), False
    try:
        yield Journal(file)
        finished = True
    finally:
        file.close()
        if finished or not path.stat().st_size:
            path.unlink()
