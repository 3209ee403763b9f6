"""The graph's first part: patches to local descriptors.

Each builder takes uint8 patches (points, octaves, px, px, 3) and gives float descriptors
(points, views, values, positions). A view is a square lattice of positions around the point, row
by row. Positions come last so that every operator runs along long, contiguous rows.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from reefsled.export.filters import Kernel, balanced, blur, oriented, spot
from reefsled.export.graph import Graph


class Shape(NamedTuple):
    views: int
    values: int
    lattice: int  # positions a side

    @property
    def axes(self) -> tuple[int, int, int]:
        return self.views, self.values, self.lattice**2


FAST_PATCH_PX, FAST_SHAPE = 35, Shape(views=3, values=11, lattice=16)
PAPER_PATCH_PX, PAPER_SHAPE = 293, Shape(views=4, values=24, lattice=21)

# Brightness, red against green, and yellow against blue, from 8-bit RGB.
OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]]) / 255
RESPONSE_FLOOR = 1e-4  # a fortieth of one grey level
Filter = tuple[int, Kernel]  # the opponent channel that it reads, and its kernel


def fast_bank() -> tuple[list[Filter], list[Filter], list[list[Filter]]]:
    """5×5 filters: for colour, for spots, and sets whose energy does not depend on heading."""

    def texture(channel: int, kernel: Kernel, sigma: float) -> Filter:
        return channel, balanced(kernel, blur(5, sigma))

    colours = [(channel, blur(5, 1.0)) for channel in range(3)]
    spots = [texture(c, spot(5, s), s) for c, s in ((0, 0.6), (0, 1.1), (1, 1.1), (2, 1.1))]
    sets = [
        [texture(channel, kernel, 0.7) for kernel in oriented(5, 0.7, order, turns=order + 1)]
        for channel, order in ((0, 1), (0, 2), (1, 1), (2, 1))
    ]
    return colours, spots, sets


def fast_descriptors(graph: Graph, patches: str, side: int = FAST_PATCH_PX) -> str:
    """One view an octave: 3 colours, 4 signed roots of spots, 4 fourth roots of mean energy."""
    colours, spots, sets = fast_bank()
    filters = [*colours, *spots, *(each for members in sets for each in members)]
    kernels = np.array([OPPONENT[channel, :, None, None] * kernel for channel, kernel in filters])
    responses = graph.op(
        "Conv", _planes(graph, patches, side, FAST_PATCH_PX), kernels, strides=[2, 2]
    )
    responses = graph.reshape(responses, len(filters), FAST_SHAPE.lattice**2)
    first_spot, first_set = len(colours), len(colours) + len(spots)
    colour = graph.slice(responses, 1, 0, first_spot)
    spotted = graph.signed_root(graph.slice(responses, 1, first_spot, first_set), RESPONSE_FLOOR)
    turned = graph.slice(responses, 1, first_set, len(filters))
    sizes = np.array([len(members) for members in sets])
    mean_of_set = np.repeat(np.diag(1 / sizes), sizes, axis=1)
    energy = graph.op("MatMul", mean_of_set, graph.op("Mul", turned, turned))
    energy = graph.op("Sqrt", graph.op("Sqrt", graph.op("Add", energy, RESPONSE_FLOOR**2)))
    return graph.reshape(graph.concat([colour, spotted, energy], axis=1), *FAST_SHAPE.axes)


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


def paper_descriptors(graph: Graph, patches: str) -> str:
    """One view a window. Each is sampled on a 21×21 lattice that spans it, not at every pixel."""
    side, positions = PAPER_PATCH_PX, PAPER_SHAPE.lattice**2
    kernels = paper_bank()[:, None]
    views = []
    for window in PAPER_WINDOWS_PX:
        kept = window + PAPER_KERNEL_PX - 1
        # The kernels ignore a constant; taking mid-grey off keeps their float32 sums accurate.
        seen = graph.op("Sub", _planes(graph, patches, side, kept), 128.0)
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
    return graph.concat(views, axis=1)


def _planes(graph: Graph, patches: str, side: int, kept: int) -> str:
    """(points × octaves, 3, kept, kept) floats, from the middle of each patch."""
    pixels = graph.reshape(patches, side, side * 3)
    if edge := (side - kept) // 2:
        pixels = graph.slice(
            graph.slice(pixels, 1, edge, side - edge), 2, 3 * edge, 3 * (side - edge)
        )
    pixels = graph.op("Cast", graph.reshape(pixels, kept, kept, 3), to=TensorProto.FLOAT)
    return graph.op("Transpose", pixels, perm=[0, 3, 1, 2])
