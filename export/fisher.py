"""The graph's second part: descriptors to Fisher vectors (Perronnin, Sánchez and Mensink 2010).

With z = (x − μ_k)/σ_k, posteriors q_k and a window's weights w, which sum to 1:

    u_k = Σ w q_k z / √π_k        v_k = Σ w q_k (z² − 1) / √(2π_k)

Both are linear in the moments Σ w q_k, Σ w q_k x and Σ w q_k x², so z is never formed: one matrix
product gives the posteriors and a second gives the moments.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reefsled.export.graph import Graph

ROOT_FLOOR = 1e-6


@dataclass(frozen=True)
class Mixtures:
    """A diagonal Gaussian mixture for each view."""

    weights: NDArray[np.float64]  # (views, gaussians)
    means: NDArray[np.float64]  # (views, gaussians, values)
    variances: NDArray[np.float64]  # (views, gaussians, values)


def fisher_vectors(
    graph: Graph,
    descriptors: str,
    mixtures: Mixtures,
    windows: NDArray[np.float64],
    *,
    softness: float,
) -> tuple[str, str]:
    """Features (points, views × windows × gaussians × 2 × values), and likelihood (points, 1).

    `windows` is (windows, positions). Each view's vector in each window gets the signed square root
    and unit length. Log densities are divided by `softness`; 1 gives the textbook posteriors. The
    likelihood is the mean over positions of the log of those densities' sum.
    """
    prior, mean, variance = mixtures.weights[..., None], mixtures.means, mixtures.variances
    views, gaussians, values = mean.shape
    count, positions = windows.shape
    op = graph.op

    powers = graph.concat([descriptors, op("Mul", descriptors, descriptors)], axis=2)
    slopes = np.concatenate([mean / variance, -0.5 / variance], axis=2)
    offsets = np.log(prior) - 0.5 * (np.log(variance) + mean**2 / variance).sum(2, keepdims=True)
    logits = op("Add", op("MatMul", slopes / softness, powers), offsets / softness)
    logits = graph.reshape(logits, gaussians, positions)
    peak = graph.max(logits, 1)
    density = op("Exp", op("Sub", logits, peak))
    total = graph.sum(density, 1)

    shares = graph.reshape(op("Div", windows, total), count, 1, positions)
    weighted = op("Mul", graph.reshape(density, 1, gaussians, positions), shares)
    weighted = graph.reshape(weighted, views, count * gaussians, positions)
    moments = op("MatMul", weighted, op("Transpose", powers, perm=[0, 1, 3, 2]))
    zeroth = graph.sum(weighted, 3)
    first, second = graph.slice(moments, 3, 0, values), graph.slice(moments, 3, values, 2 * values)

    def times(moment: str, factor: NDArray[np.float64]) -> str:
        return op("Mul", moment, np.tile(factor, (1, count, 1)))

    u_unit, v_unit = 1 / np.sqrt(prior * variance), 1 / (variance * np.sqrt(2 * prior))
    u = op("Sub", times(first, u_unit), times(zeroth, mean * u_unit))
    v = op("Sub", times(second, v_unit), times(first, 2 * mean * v_unit))
    v = op("Add", v, times(zeroth, (mean**2 - variance) * v_unit))
    length = 2 * gaussians * values
    rooted = graph.signed_root(graph.reshape(graph.concat([u, v], axis=3), length), ROOT_FLOOR)
    features = op("Div", rooted, graph.norm(rooted, 1, floor=ROOT_FLOOR))

    likelihood = graph.reshape(op("Add", peak, op("Log", total)), views * positions)
    likelihood = op("Div", graph.sum(likelihood, 1), float(views * positions))
    return graph.reshape(features, views * count * length), likelihood
