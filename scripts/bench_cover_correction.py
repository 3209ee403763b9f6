"""Unreviewed cover under a shifted class mix, with models trained on Moorea and Pulley Ridge.

    python scripts/bench_cover_correction.py [--quick] [--data ../shared/data]

Each of four folds by photo is annotated by a model of the other three. A simulated dive draws 2,000
of that fold's points, after each label's commonness has been multiplied by a log-normal factor.
Error is the mean absolute difference in percentage points over the four commonest labels.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from reefsled.inference.annotator import Annotator
from reefsled.stats.corrections import correct_if_safe
from reefsled.stats.cover import estimate_cover
from reefsled.stats.sample import Tally
from reefsled.survey.annotations import read_annotations
from reefsled.survey.photos import find_photos, match_photos
from reefsled.trainer.job import train

FOLDS, POINTS = 4, 2000


def held_out(folder: Path, fold: int, scratch: Path):
    """A fold's true labels (-1 for those that the model lacks), probabilities and novelties."""
    points = read_annotations(folder / "annotations.csv").points.cast({pl.Categorical: pl.String})
    names = points["photo"].unique().sort().to_list()[fold::FOLDS]
    training = points.filter(~pl.col("photo").is_in(names))
    training.select(Name="photo", Row="row", Column="col", Label="label").write_csv(
        scratch / "training.csv"
    )
    train(folder, scratch / "training.csv", scratch / "model", threads=1)
    annotator, files = Annotator(scratch / "model"), match_photos(names, find_photos(folder)).paths
    place = {code: n for n, code in enumerate(annotator.model.codes)}
    truth, probabilities, novelty = [], [], []
    for name in names:
        own = points.filter(photo=name)
        found = annotator.annotate(files[name], own.select("row", "col").to_numpy())
        truth += [place.get(code, -1) for code in own["label"]]
        probabilities.append(found.probabilities)
        novelty += [found.novelty] * len(own)
    confusion = np.array(annotator.model.manifest.confusion, float)
    return np.array(truth), np.concatenate(probabilities), np.array(novelty), confusion


def dive(truth, probabilities, novelty, confusion, shift, rng):
    """Errors of raw labels, probabilities and the correction, and the allowance's coverage."""
    labels = len(confusion)
    chances = rng.lognormal(0, shift, labels + 1)[truth]
    drawn = rng.choice(len(truth), POINTS, p=chances / chances.sum())
    real = np.bincount(truth[drawn] % (labels + 1), minlength=labels)[:labels] / POINTS
    votes = np.bincount(probabilities[drawn].argmax(axis=1), minlength=labels)[None].astype(float)
    sums = probabilities[drawn].sum(axis=0, keepdims=True)
    corrected = correct_if_safe(votes, sums, confusion, novelty[drawn].mean())
    common = np.argsort(-confusion.sum(axis=1))[:4]
    found = [
        estimate_cover(Tally(np.array([POINTS]), counts, counts))
        for counts in (votes, sums, sums if corrected is None else corrected)
    ]
    covered = ((found[2].low[0] <= real) & (real <= found[2].high[0]))[common].mean()
    errors = [100 * np.abs(each.cover[0] - real)[common].mean() for each in found]
    return corrected is not None, *errors, covered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one fold and 20 dives")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    arguments = parser.parse_args()
    folds, dives = (1, 20) if arguments.quick else (FOLDS, 200)
    print("Target: where it is on, Corrected is below Raw.")
    print("Data     Shift σ     On    Raw  Probabilities  Corrected  Allowance covers")
    for name in ("moorea", "pulley"):
        with tempfile.TemporaryDirectory() as scratch:
            parts = [held_out(arguments.data / name, fold, Path(scratch)) for fold in range(folds)]
        for shift in (0, 0.5, 1):
            rng = np.random.default_rng(0)
            runs = np.array([dive(*part, shift, rng) for part in parts for _ in range(dives)])
            on = runs[:, 0] > 0
            raw, mean, corrected = runs[on, 1:4].mean(axis=0) if on.any() else [np.nan] * 3
            print(
                f"{name:<8} {shift:7.1f} {on.mean():6.0%} {raw:6.2f} {mean:14.2f} "
                f"{corrected:10.2f} {runs[:, 4].mean():17.1%}"
            )


if __name__ == "__main__":
    main()
