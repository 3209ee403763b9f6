"""The descriptors of Beijbom et al. (2012, 2015): 38 large filters on each Lab channel."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from reefsled.export.descriptors import Shape, middle_rows
from reefsled.export.filters import balanced, blur, oriented, spot
from reefsled.export.graph import Graph

PAPER_PATCH_PX, PAPER_SHAPE = 293, Shape(views=4, values=24, lattice=21)
PAPER_WINDOWS_PX = (21, 61, 121, 221)
PAPER_KERNEL_PX = 73
PAPER_TURNS = 6
PAPER_CONTRAST = 0.03


def paper_bank() -> NDArray[np.float64]:
    """Beijbom et al.'s 38 kernels: six sets of six angles, a Gaussian and a Laplacian."""
    side = PAPER_KERNEL_PX
    sets = [oriented(side, s, order, PAPER_TURNS, stretch=3) for order in (1, 2) for s in (1, 3, 8)]
    kernels = [*(kernel for members in sets for kernel in members), blur(side, 3), spot(side, 3)]
    return np.array([balanced(kernel) for kernel in kernels])


def paper_descriptors(graph: Graph) -> list[str]:
    """One view a window. Each is sampled on a 21×21 lattice that spans it, not at every pixel."""
    positions = PAPER_SHAPE.lattice**2
    kernels = paper_bank()[:, None]
    views = []
    for window in PAPER_WINDOWS_PX:
        kept = window + PAPER_KERNEL_PX - 1
        seen = graph.reshape(middle_rows(graph, 1, kept), kept, kept, 3)
        # The kernels ignore a constant; taking mid-grey off keeps their float32 sums accurate.
        seen = graph.op("Sub", graph.op("Transpose", seen, perm=[0, 3, 1, 2]), 128.0)
        seen = graph.reshape(seen, 1, kept, kept)
        stride = (window - 1) // (PAPER_SHAPE.lattice - 1)
        responses = graph.op("Conv", seen, kernels, strides=[stride, stride])
        responses = graph.reshape(responses, len(kernels), positions)
        turned = graph.op("Abs", graph.slice(responses, 1, 0, 36))
        strongest = graph.max(graph.reshape(turned, PAPER_TURNS, positions), 1)
        parts = [graph.reshape(strongest, 6, positions), graph.slice(responses, 1, 36, 38)]
        values = graph.concat(parts, axis=1)
        norm = graph.norm(values, 1, floor=1e-3)
        gain = graph.op("Log", graph.op("Add", graph.op("Div", norm, PAPER_CONTRAST), 1.0))
        values = graph.op("Mul", values, graph.op("Div", gain, norm))
        views.append(graph.reshape(values, 1, PAPER_SHAPE.values, positions))
    return [graph.concat(views, axis=1)]
