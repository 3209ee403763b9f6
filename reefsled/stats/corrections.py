"""Correcting unreviewed cover by a confusion matrix, whose rows are the true labels.

Both corrections are linear in each row of points, so rows may be added up afterwards in any way.
A row may come out negative; `estimate_cover` holds the sums at zero.
"""

from __future__ import annotations

import numpy as np

from reefsled.stats.sample import Floats, ratio
from reefsled.survey.dives import UNFAMILIAR_NOVELTY

MIN_TRAINING_POINTS = 50  # of a label, for its row of the matrix to be trusted
MIN_RECALL = 0.3
MAX_CONDITION = 5
MIN_POINTS = 500


def invert_confusion(votes: Floats, confusion: Floats) -> Floats:
    """Beijbom et al.'s (2015) Abundance, ĉ = (Qᵀ)⁻¹ c, for (rows, labels) counts of best labels.

    A singular matrix fits many covers equally well; this is the one nearest the matrix's own mix.
    """
    mix = confusion.sum(axis=1) / confusion.sum()
    rates = ratio(confusion, confusion.sum(axis=1, keepdims=True))
    expected = votes.sum(axis=1, keepdims=True) * mix
    return expected + (votes - expected @ rates) @ np.linalg.pinv(rates, 1e-6)


def correct_if_safe(
    votes: Floats, sums: Floats, confusion: Floats, novelty: float
) -> Floats | None:
    """One dive's probability `sums`, corrected; or None where that might make them worse.

    Only labels that the matrix measures well are corrected, and their total stays as it is.
    """
    trained = confusion.sum(axis=1)
    rates = ratio(confusion, trained[:, None])
    sure = (trained >= MIN_TRAINING_POINTS) & (rates.diagonal() >= MIN_RECALL)
    among = rates[np.ix_(sure, sure)]
    alike = novelty <= UNFAMILIAR_NOVELTY  # false where it is unknown
    if not alike or votes.sum() < MIN_POINTS or sure.sum() < 2:
        return None
    if np.linalg.cond(among) > MAX_CONDITION:
        return None
    solved = (votes[:, sure] - sums[:, ~sure] @ rates[np.ix_(~sure, sure)]) @ np.linalg.inv(among)
    if solved.sum() <= 0:
        return None
    mix = np.maximum(solved.sum(axis=0), 0) / np.maximum(solved.sum(axis=0), 0).sum()
    corrected = sums.astype(np.float64)
    corrected[:, sure] = solved + (sums[:, sure] - solved).sum(axis=1, keepdims=True) * mix
    return corrected
