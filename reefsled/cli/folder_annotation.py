"""Wires the annotator, the review queue and overlays together for a folder of photos."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from reefsled.cli.terminal import note
from reefsled.inference.annotator import Annotator
from reefsled.reports.overlay import overlay_jpeg
from reefsled.stats.queue import queue_order
from reefsled.survey.atomic import write_bytes
from reefsled.survey.errors import InputError
from reefsled.survey.pixels import PhotoError, open_photo
from reefsled.survey.points import PointPlan, Points, photo_rng
from reefsled.survey.points_table import point_rows


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    path: Path
    points: Points | PointPlan
    px_per_cm: float | None
    numbers: list[int] | None = None


@dataclass(frozen=True)
class Done:
    rows: list[list[object]]
    deferred: int


@dataclass
class FolderAnnotation:
    annotator: Annotator
    folder: Path
    seed: int
    overlays: Path | None
    points: int = 0
    deferred: int = 0
    skipped: int = 0

    def annotate(self, job: Job) -> Done | InputError:
        """One photo's rows, or why it has none. Runs on any thread."""
        rng = photo_rng(self.seed, job.name)
        try:
            photo = open_photo(job.path)
            found = self.annotator.annotate(photo, job.points, px_per_cm=job.px_per_cm, rng=rng)
        except PhotoError as error:
            return InputError(job.path, str(error))
        if self.overlays:
            within = job.path.relative_to(self.folder if self.folder.is_dir() else job.path.parent)
            write_bytes(self.overlays / f"{within}.overlay.jpg", overlay_jpeg(photo, found))
        order = queue_order(found.suggestions[:, 0], found.confidences, rng)
        return Done(
            list(point_rows(job.name, found, order, job.numbers)), int(found.deferred.sum())
        )

    def rows(self, results: Iterable[Done | InputError]) -> Iterator[list[object]]:
        """Every row, counted on its way. Raises if there is none, so that no file is replaced."""
        for result in results:
            if isinstance(result, InputError):
                self.skipped += 1
                note(f"Skipped {result}")
            else:
                self.points += len(result.rows)
                self.deferred += result.deferred
                yield from result.rows
        if not self.points:
            raise InputError(self.folder, "no photo could be used, so nothing was written")
