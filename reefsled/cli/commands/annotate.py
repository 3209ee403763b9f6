"""`reefsled annotate`."""

from __future__ import annotations

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from reefsled.cli import options
from reefsled.cli.terminal import EXIT_PARTIAL, note, note_list, progress, say
from reefsled.survey.errors import InputError

app = typer.Typer()


class Layout(str, Enum):
    random = "random"
    stratified = "stratified"
    grid = "grid"


@app.command()
def annotate(
    model: options.ModelFile,
    photos: options.PhotoFolder,
    output: Annotated[Path, typer.Option("--output", "-o", help="The points table to write.")],
    points: Annotated[int | None, typer.Option(help="Points a photo.  [default: 50]")] = None,
    layout: Annotated[
        Layout | None, typer.Option(case_sensitive=False, help="[default: random]")
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(
            parser=options.share, metavar="PERCENT", help="Keep points this far from each edge."
        ),
    ] = None,
    at: Annotated[Path | None, typer.Option(help="Label this annotation file's points.")] = None,
    runtime: Annotated[
        options.Runtime | None, typer.Option(case_sensitive=False, help="[default: onnx]")
    ] = None,
    defer: options.Defer = None,
    accuracy: options.WantedAccuracy = None,
    px_per_cm: options.PxPerCm = None,
    overlays: Annotated[
        Path | None, typer.Option(help="A folder for pictures of the labelled points.")
    ] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Label points on a folder of photos.

    A photo that cannot be used is named and skipped, and the exit status is then 3.
    """
    if at and (points, layout, margin) != (None, None, None):
        raise typer.BadParameter("--at gives the points: leave out --points, --layout and --margin")
    options.refuse_to_overwrite(output, model, photos, at)
    if overlays and overlays.resolve().is_relative_to(photos.resolve()):
        raise InputError(
            overlays, "is inside the photo folder, where overlays would pass for photos"
        )

    import cv2

    from reefsled.cli.folder_annotation import FolderAnnotation, Job
    from reefsled.inference.annotator import Annotator
    from reefsled.inference.workers import core_count, map_in_order
    from reefsled.survey.photos import find_photos
    from reefsled.survey.points import PointPlan
    from reefsled.survey.points_table import HEADER
    from reefsled.survey.spreadsheets import write_csv

    cv2.setNumThreads(0)  # photos run side by side instead
    threads = threads or core_count()
    named = runtime.value if runtime else None
    annotator = Annotator(model, runtime=named, defer=defer, accuracy=accuracy)
    if at:
        from reefsled.survey.annotations import read_annotations
        from reefsled.survey.marked_photos import mark_photos

        read = read_annotations(at, photos=photos, require=("row", "col"))
        marked, match = mark_photos(photos, read, px_per_cm, each_point_once=True)
        jobs = [Job(m.name, m.path, m.points, m.px_per_cm, m.numbers) for m in marked]
        missing = [f"{name}: {why}" for name, why in match.missing.items()]
        note_list(f"In {at}, but not among the photos", missing)
        note_list(f"Photos with no point in {at}", match.unused)
    else:
        count = PointPlan.count if points is None else points
        plan = PointPlan(count, (layout or Layout.random).value, margin or 0)
        jobs = [Job(name, path, plan, px_per_cm) for name, path in find_photos(photos).items()]
    if px_per_cm and not annotator.model.manifest.preprocessing.px_per_cm:
        note("This model was trained with no scale, so --px-per-cm changes nothing.")

    note(f"Running on {annotator.runs_on}, {threads} {'thread' if threads == 1 else 'threads'}.")
    work = FolderAnnotation(annotator, photos, seed, overlays)
    results = progress(map_in_order(work.annotate, jobs, threads), "Annotating", len(jobs))
    write_csv(output, HEADER, work.rows(results))
    say(
        f"Wrote {work.points:,} points on {len(jobs) - work.skipped:,} photos to {output}; "
        f"{work.deferred / work.points:.0%} are deferred."
    )
    if work.skipped:
        note(f"{work.skipped:,} of {len(jobs):,} photos were skipped; they are named above.")
        raise typer.Exit(EXIT_PARTIAL)
