"""Wires the annotator, the review queue and the pictures together for a folder of photos."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reefsled.cli.terminal import note, progress
from reefsled.inference.annotator import Annotator
from reefsled.inference.patches import Pyramid
from reefsled.inference.workers import Mapper
from reefsled.reports.overlay import map_jpeg, map_points, overlay_jpeg
from reefsled.stats.queue import queue_order
from reefsled.survey.atomic import write_bytes
from reefsled.survey.errors import InputError
from reefsled.survey.journal import journal_for
from reefsled.survey.pixels import PhotoError, open_photo
from reefsled.survey.points import PointPlan, Points, photo_rng
from reefsled.survey.points_table import HEADER, point_rows
from reefsled.survey.spreadsheets import write_csv

_DECISION = HEADER.index("Decision")


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    path: Path
    points: Points | PointPlan
    px_per_cm: float | None
    numbers: list[int] | None = None


@dataclass
class Written:
    photos: int = 0
    points: int = 0
    deferred: int = 0


@dataclass(frozen=True)
class FolderAnnotation:
    annotator: Annotator
    folder: Path
    seed: int
    overlays: Path | None
    maps: Path | None

    def write(self, jobs: Sequence[Job], output: Path, mapper: Mapper) -> Written:
        """Annotate what an earlier, stopped run has not, then write the table of all."""
        written, keys = Written(), [self._key(job) for job in jobs]

        def counted(rows: list[list[Any]]) -> list[list[Any]]:
            written.photos += 1
            written.points += len(rows)
            written.deferred += sum(row[_DECISION] == "deferred" for row in rows)
            return rows

        with journal_for(output) as journal:
            left = [i for i, key in enumerate(keys) if key not in journal]
            if len(left) < len(jobs):
                note(f"Going on from a stopped run, which did {len(jobs) - len(left):,} photos.")
            results = progress(mapper(self._rows, (jobs[i] for i in left)), "Annotating", len(left))
            for i, result in zip(left, results, strict=True):
                if isinstance(result, InputError):
                    note(f"Skipped {result}")
                else:
                    journal[keys[i]] = result
            if not (done := [key for key in keys if key in journal]):
                raise InputError(self.folder, "no photo could be used, so nothing was written")
            write_csv(output, HEADER, (row for key in done for row in counted(journal[key])))
        return written

    def _rows(self, job: Job) -> list[list[object]] | InputError:
        """One photo's rows, or why it has none. Runs on any thread or worker."""
        annotator, rng = self.annotator, photo_rng(self.seed, job.name)
        try:
            photo = open_photo(job.path)
            pyramid = Pyramid(photo, annotator.model.manifest.preprocessing, job.px_per_cm)
            found = annotator.annotate_pyramid(pyramid, job.points, rng=rng)
        except PhotoError as error:
            return InputError(job.path, str(error))
        if self.overlays:
            write_bytes(self._picture(self.overlays, job, "overlay"), overlay_jpeg(photo, found))
        if self.maps:
            dense = annotator.annotate_pyramid(pyramid, map_points(photo))
            write_bytes(self._picture(self.maps, job, "map"), map_jpeg(photo, dense))
        order = queue_order(found.suggestions[:, 0], found.confidences, rng)
        name = job.name.encode(errors="backslashreplace").decode()
        return list(point_rows(name, found, order, job.numbers))

    def _picture(self, folder: Path, job: Job, kind: str) -> Path:
        within = job.path.relative_to(self.folder if self.folder.is_dir() else job.path.parent)
        return folder / f"{within}.{kind}.jpg"

    def _key(self, job: Job) -> str:
        points = job.points if isinstance(job.points, PointPlan) else job.points.tolist()
        inputs: list[object] = [self.annotator.model.id, self.annotator.deferral, self.seed]
        inputs += self.overlays, self.maps, job.name, points, job.px_per_cm, job.numbers
        with suppress(OSError):
            file = job.path.stat()
            inputs += file.st_size, file.st_mtime_ns
        return hashlib.sha256(ascii(inputs).encode()).hexdigest()[:24]
