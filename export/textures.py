"""The `fast` recipe's descriptors: small filters, then how their responses vary together.

Sixteen 5×5 filters give nine values at every second pixel. A cell of 4×4 such positions is then
described by each value's mean and spread, and by correlations between them: whether bright spots
are the yellow ones, say, or rough ones the dark. Haze and light change those little.

Every step on a whole map is a convolution, a pool or a product on 16 or 32 channels, which both
runtimes keep in vector registers' own layout. Values are therefore combined by 1×1 convolutions.
"""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reefsled.export.descriptors import Shape, sliding_descriptors
from reefsled.export.filters import Kernel, balanced, blur, oriented, spot
from reefsled.export.graph import Graph

KERNEL_PX, STEP_PX = 5, 2
CELL, CELL_STEP = 4, 2  # in positions
VARIANCE_FLOOR = 0.01  # of a value in a cell; a value's usual spread is 1

# Brightness, red against green, and yellow against blue, from the square roots of 8-bit RGB. The
# roots make a texture's response much the same in shade and in sun.
OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]]) / 16


class Value(NamedTuple):
    """The mean of some filters' responses, each held within `limits`, as a standard score."""

    channel: int  # of `OPPONENT`
    kernels: list[Kernel]
    limits: tuple[float, float]
    usual: float
    spread: float


def _values() -> list[Value]:
    def band(kernel: Kernel, sigma: float) -> Kernel:
        return balanced(kernel, blur(KERNEL_PX, sigma))

    def energy(kernels: list[Kernel], limit: float, usual: float, spread: float) -> Value:
        return Value(0, [*kernels, *(-kernel for kernel in kernels)], (0, limit), usual, spread)

    colour, spots = [blur(KERNEL_PX, 1.0)], [band(spot(KERNEL_PX, 1.1), 1.1)]
    edges = [band(kernel, 0.7) for kernel in oriented(KERNEL_PX, 0.7, order=1, turns=2)]
    bars = oriented(KERNEL_PX, 0.8, order=2, turns=4)
    saddles = np.subtract(bars[:2], bars[2:]) / np.abs(bars[1] - bars[3]).sum()
    return [
        Value(0, colour, (0, 1), 0.7, 0.15),
        Value(1, colour, (-1, 1), 0, 0.1),
        Value(2, colour, (-1, 1), 0.05, 0.07),
        Value(0, spots, (-0.02, 0.02), 0, 0.012),
        Value(1, spots, (-0.015, 0.015), 0, 0.007),
        Value(2, spots, (-0.015, 0.015), 0, 0.007),
        energy(edges, 0.06, 0.01, 0.007),
        energy(list(saddles), 0.03, 0.006, 0.004),
        energy([band(spot(KERNEL_PX, 0.5), 0.5)], 0.03, 0.005, 0.004),
    ]


VALUES = _values()
# Colours and spots with each other, and what is read from brightness with itself. Brightness with
# its own spots is left out, which makes 32 channels of the values and the pairs.
PAIRS = sorted({*combinations(range(6), 2)} ^ {*combinations((0, 3, 6, 7, 8), 2)})

PATCH_PX = 35
CELLS_SHAPE = Shape(views=3, values=2 * len(VALUES) + len(PAIRS), lattice=7)
CENTRE_SHAPE = Shape(views=1, values=len(VALUES), lattice=7)


def texture_descriptors(graph: Graph) -> list[str]:
    """The cells of each octave, and the first octave's own values close around the point."""
    cells = sliding_descriptors(
        graph,
        lambda rows: [_cell_map(graph, rows)],
        [CELLS_SHAPE],
        px=PATCH_PX,
        step_px=STEP_PX * CELL_STEP,
    )
    centre = sliding_descriptors(
        graph,
        lambda rows: [_value_map(graph, rows, np.eye(len(VALUES)))],
        [CENTRE_SHAPE],
        px=KERNEL_PX + STEP_PX * (CENTRE_SHAPE.lattice - 1),
        step_px=STEP_PX,
    )
    return cells + centre


def _value_map(graph: Graph, rows: str, sums: NDArray[np.float64]) -> str:
    """From `middle_rows` to (squares, sums, down, across). `sums` is (sums, values)."""
    kernels, biases, to_values, offsets = [], [], [], []
    for place, value in enumerate(VALUES):
        low, high = value.limits
        step = (high - low) / 6  # limits become 0 and 6, which runtimes clip to at no cost
        offsets.append((low - value.usual) / value.spread)
        for kernel in value.kernels:
            kernels.append(np.kron(kernel, OPPONENT[value.channel])[None] / step)
            biases.append(-low / step)
            to_values.append(np.eye(len(VALUES))[place] * step / value.spread / len(value.kernels))
    roots = graph.op("Sqrt", rows)
    responses = graph.op("Conv", roots, kernels, biases, strides=[STEP_PX, 3 * STEP_PX])
    limited = graph.op("Clip", responses, 0.0, 6.0)
    return _mixed(graph, limited, sums @ np.transpose(to_values), sums @ offsets)


def _cell_map(graph: Graph, rows: str) -> str:
    """Each cell's means, spreads and correlations: (squares, values, down, across).

    A correlation is taken as √(var(a + b) / (var a + var b)), which is 1 where there is none.
    """
    alone = np.eye(len(VALUES))
    both = np.array([alone[a] + alone[b] for a, b in PAIRS])
    values = _value_map(graph, rows, np.vstack([alone, both / np.sqrt(2)]))

    def mean(x: str) -> str:
        return graph.op("AveragePool", x, kernel_shape=[CELL] * 2, strides=[CELL_STEP] * 2)

    means = mean(values)
    squares = graph.op("Add", mean(graph.op("Mul", values, values)), VARIANCE_FLOOR)
    variances = graph.op("Sub", squares, graph.op("Mul", means, means))
    # A value's own variance is divided by 1, and a pair's by the mean of its two members'.
    members = np.pad(both / 2, [(len(VALUES), 0), (0, len(PAIRS))])
    divisors = _mixed(graph, variances, members, 1 - members.sum(axis=1))
    roots = graph.op("Sqrt", graph.op("Div", variances, divisors))
    return graph.concat([graph.slice(means, 1, 0, len(VALUES)), roots], axis=1)


def _mixed(graph: Graph, x: str, weights: NDArray[np.float64], biases: NDArray[np.float64]) -> str:
    return graph.op("Conv", x, weights[:, :, None, None], biases, strides=[1, 1])
