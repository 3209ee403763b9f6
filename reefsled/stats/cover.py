"""Cover with its two intervals: the machine's probabilities plus the sample's mean residual.

With p the machine's probabilities, v the first person's label and y the expert's, a cell holds

    Σ_all p  +  Σ_reviewed (1 + a) (v − p)  +  Σ_expert (1 + a + b) (y − v)

points of each label, where a review stands for a waiting points and a check for b points that
only volunteers saw. Where an expert was the first person, v = y.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reefsled.stats.intervals import Z, effective_size, student_t, unaudited_reach, wilson
from reefsled.stats.replicates import as_patchy_as_the_rest, between_replicates, choose_replicates
from reefsled.stats.review_variance import Stage, blocks
from reefsled.stats.sample import (
    NO_LABEL,
    Flags,
    Floats,
    Ints,
    Reviews,
    Tally,
    Waiting,
    expand_checks,
    expand_queue,
    numbered,
    ratio,
    sum_by,
)

NOT_COUNTED = -1
_DRIFT_DAMPING = 20  # points: a handful of reviews proves little
_DUST = 1e-3  # points: what rounding leaves of nothing


@dataclass(frozen=True)
class Cover:
    """Shares from 0 to 1. They are NaN where a cell has no counted point."""

    # (cells, columns)
    cover: Floats
    low: Floats  # for what an expert would have said of these points
    high: Floats
    reef_low: Floats  # for the reef that they sample; NaN with one replicate
    reef_high: Floats
    review_variance: Floats
    reef_variance: Floats
    allowance: Floats  # the larger reach of the allowance for unaudited points
    # (cells,)
    not_counted: Floats  # the share of all points that is left out of the denominator
    points: Ints
    reviewed: Ints  # by anyone
    by_experts: Ints
    sampled: Ints  # reviews that stand for waiting points
    unaudited: Floats  # the share of points that rests on the machine alone
    unchecked: Floats  # the share that rests on volunteers whom no expert has checked
    by_machine: Flags  # any of the cell's points has a machine's label
    replicates: Ints
    degrees: Floats  # of freedom, of `reef_variance`

    def status(self) -> list[str]:
        """For each cell, in a word or two, what its figures rest on."""
        cases = {
            "no labels": ~self.by_machine & (self.reviewed == 0),
            "fully reviewed": self.by_experts == self.points,
            "not expert-checked": self.unchecked > np.where(self.by_experts > 0, 0.05, 0),
            "partly labelled": ~self.by_machine & ((self.sampled == 0) | (self.unaudited > 0.05)),
            "unaudited": (self.unaudited > 0) & (self.sampled == 0),
            "partly audited": self.unaudited > 0.05,
        }
        return np.select(list(cases.values()), list(cases), "audited").tolist()


def estimate_cover(
    tally: Tally,
    reviews: Reviews | None = None,
    waiting: Waiting | None = None,
    *,
    cell: Ints | None = None,
    replicate: Ints | None = None,
    column: Ints | None = None,
) -> Cover:
    """Cover for each cell: a site, a dive, a photo or whatever else rows are grouped by.

    `cell` numbers each row's cell from 0 (one cell by default), and `replicate` its replicate
    (runs of rows by default). `column` gives each label's place in the result, shared by the
    labels of a group, or NOT_COUNTED. With `reviews`, `waiting` must hold every other point.
    """
    cell = np.zeros(len(tally.points), np.int64) if cell is None else cell
    cells = int(cell.max(initial=0)) + 1
    column = np.arange(tally.sums.shape[1]) if column is None else column
    width = int(column.max(initial=0)) + 2
    column = column % width  # what is not counted gathers in a last column
    unit, units = numbered(cell, choose_replicates(cell)[0] if replicate is None else replicate)
    unit_cell = np.zeros(units, np.int64)
    unit_cell[unit] = cell

    sums = _gather(tally.sums, column, width)
    totals, points = sum_by(unit, sums, units), sum_by(unit, tally.points, units)
    known: Floats = np.zeros((cells, width))
    if tally.known is not None:
        extra = sum_by(unit, _gather(tally.known, column, width), units)
        totals, points = totals + extra, points + extra.sum(axis=1)
        known = sum_by(unit_cell, extra, cells)
    count = sum_by(unit_cell, points, cells)
    reviewed, sampled = known.sum(axis=1), np.zeros(cells)
    # Points that no sample stands for, and what they are now taken to be.
    unaudited: Floats = count - reviewed
    unchecked: Floats = np.zeros(cells)
    machine_mass = sum_by(cell, sums, cells)
    by_machine = machine_mass.sum(axis=1) > 0
    volunteer_mass: Floats = np.zeros((cells, width))
    stages: list[Stage] = []
    drift: Floats = np.zeros((cells, width))

    if reviews is not None and len(reviews.row):
        if waiting is None:
            raise ValueError("reviews need the waiting points too")
        at, at_unit = cell[reviews.row], unit[reviews.row]
        expert = reviews.expert != NO_LABEL
        check = reviews.checked & expert & (reviews.volunteer != NO_LABEL)
        first = column[np.where(expert & ~check, reviews.expert, reviews.volunteer)]
        final = np.where(expert, column[reviews.expert], first)
        # Each point gets an even part of its row's probability beyond the top five, so that the
        # points' predictions add up to the very sums that their residuals correct.
        beyond = ratio(sums - _gather(tally.top_sums, column, width), tally.points[:, None])

        def machine_residuals(part: Ints) -> Floats:
            top = _scatter(column[reviews.suggestions[part]], reviews.confidences[part], width)
            residuals = -top - beyond[reviews.row[part]]
            residuals[np.arange(len(part)), first[part]] += 1
            return residuals

        def volunteer_residuals(part: Ints) -> Floats:
            places = np.stack([final[part], first[part]], axis=1)
            return _scatter(places, np.broadcast_to([1.0, -1.0], places.shape), width)

        queue = expand_queue(reviews, waiting, cell, cells)
        worth = 1 + queue.stands_for
        checks = expand_checks(reviews, worth, cell, cells)
        stages = [
            Stage(queue, at, machine_residuals, reviews.cluster),
            Stage(checks, at, volunteer_residuals),
        ]
        corrections = np.zeros((units, width))
        for part in blocks(len(at), width):
            corrections += sum_by(at_unit[part], machine_residuals(part) * worth[part, None], units)
        labelled = _count(at, first, worth, cells, width)
        corrected = sum_by(unit_cell, corrections, cells)
        machine_mass += corrected - labelled
        # The machine may be as far off on unaudited points as it proved to be on the others.
        # Residuals that do not add up to 0 are of points with no machine's label, and no error.
        wrong = corrected - _shares(labelled) * corrected.sum(axis=1, keepdims=True)
        drift = wrong * ratio(queue.unsampled, labelled.sum(axis=1) + _DRIFT_DAMPING)[:, None]
        relabelled = (worth + checks.stands_for) * check
        totals += corrections + _count(at_unit, final, relabelled, units, width)
        totals -= _count(at_unit, first, relabelled, units, width)
        volunteer_mass = _count(at, first, worth * ~expert, cells, width)
        known = known + _count(at, final, expert * 1.0, cells, width)
        reviewed = reviewed + np.bincount(at, minlength=cells)
        sampled = sum_by(at, (queue.stands_for > 0) * 1.0, cells)
        unaudited, unchecked = queue.unsampled, checks.unsampled

    # Experts' labels are certain. The other points are shared out, none below zero.
    rest = np.maximum(sum_by(unit_cell, totals, cells) - known, 0)
    unknown = (count - known.sum(axis=1))[:, None]
    # Points with no label at all are taken to be like the others.
    held = known + _shares(np.where(rest.sum(axis=1, keepdims=True) > _DUST, rest, known)) * unknown
    machine_mass = np.where(machine_mass.max(axis=1, keepdims=True) > _DUST, machine_mass, held)
    points = points * totals.any(axis=1)
    counted = held[:, :-1].sum(axis=1, keepdims=True)
    cover = np.minimum(ratio(held[:, :-1], counted), 1)

    variance, margin = np.zeros_like(cover), np.zeros_like(cover)
    for stage in stages:
        part_variance, degrees = stage.variance(cover)
        variance += ratio(part_variance, counted**2)
        margin += ratio(part_variance, counted**2) * student_t(degrees)[:, None] ** 2
    reach = np.add(
        unaudited_reach(machine_mass, unaudited), unaudited_reach(volunteer_mass, unchecked)
    )
    reach = np.hypot(reach, np.maximum([-drift, drift], 0))
    down, up = ratio(reach[..., :-1], counted)
    extreme = known[:, :-1].sum(axis=1, keepdims=True) + unknown
    low = np.maximum(cover - np.sqrt(margin + down**2), ratio(known[:, :-1], extreme))
    high = np.minimum(cover + np.sqrt(margin + up**2), ratio(known[:, :-1] + unknown, extreme))
    low, high = np.minimum(low, cover), np.maximum(high, cover)

    # Replicates differ by their reviews' errors too, so those are not added a second time.
    between, degrees = between_replicates(totals[:, :-1], points, unit_cell, cells)
    t = student_t(degrees)[:, None]
    by_replicates = (
        wilson(cover, effective_size(cover, between, counted), t)[0],
        wilson(cover, effective_size(cover, as_patchy_as_the_rest(cover, between), counted), t)[1],
    )
    # Replicates that agree by luck cannot beat the error of the points and of their review.
    by_points = np.sqrt(np.square(wilson(cover, counted, np.array(Z))) + margin)
    below, above = np.maximum(by_replicates, by_points)
    between = np.maximum(between, ratio(cover * (1 - cover), counted) + variance)
    replicates = np.bincount(unit_cell[points > 0], minlength=cells)
    empty = np.where(counted > 0, 0, np.nan)
    alone = empty + np.where(replicates > 1, 0, np.nan)[:, None]
    return Cover(
        cover=cover + empty,
        low=low + empty,
        high=high + empty,
        reef_low=np.clip(cover - np.hypot(below, down), 0, low) + alone,
        reef_high=np.clip(cover + np.hypot(above, up), high, 1) + alone,
        review_variance=variance,
        reef_variance=between + alone,
        allowance=np.maximum(down, up),
        not_counted=ratio(held[:, -1], count),
        points=_whole(count),
        reviewed=_whole(reviewed),
        by_experts=_whole(known.sum(axis=1)),
        sampled=_whole(sampled),
        unaudited=ratio(unaudited, count),
        unchecked=ratio(unchecked, count),
        by_machine=by_machine,
        replicates=replicates,
        degrees=degrees,
    )


def _shares(counts: Floats) -> Floats:
    return ratio(counts, counts.sum(axis=1, keepdims=True))


def _gather(by_label: Floats, column: Ints, width: int) -> Floats:
    gathered = np.zeros((width, len(by_label)))
    for label, place in enumerate(column):
        gathered[place] += by_label[:, label]
    return gathered.T


def _scatter(places: Ints, values: Floats, width: int) -> Floats:
    rows = np.arange(len(places)).repeat(places.shape[1])
    return _count(rows, places.ravel(), values.ravel(), len(places), width)


def _count(row: Ints, column: Ints, weights: Floats, rows: int, width: int) -> Floats:
    return sum_by(row * width + column, weights, rows * width).reshape(rows, width)


def _whole(counts: Floats) -> Ints:
    return np.rint(counts).astype(np.int64)
