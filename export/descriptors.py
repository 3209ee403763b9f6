"""What the builders of the graph's first part share: patches to local descriptors.

Each builder takes uint8 patches (points, octaves, px, px, 3) and gives float descriptors
(points, views, values, positions). A view is a square lattice of positions around the point, row
by row. Positions come last so that every operator runs along long, contiguous rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
from onnx import TensorProto

from reefsled.export.graph import Graph

SLIDING = "sliding:"  # begins the key of each `Sliding` in a graph's metadata


class Shape(NamedTuple):
    views: int
    values: int
    lattice: int  # positions a side

    @property
    def axes(self) -> tuple[int, int, int]:
        return self.views, self.values, self.lattice**2


class Sliding(msgspec.Struct):
    """A run of operators that treats every place alike, so that it can filter a whole photo too."""

    rows: str  # the tensor where it starts
    px: int  # the side of the square that a point needs
    step_px: int  # between positions
    maps: list[str]  # the tensors where it ends, (squares, values, down, across)
    descriptors: list[str]  # the same, by point
    shapes: list[Shape]


def sliding_descriptors(
    graph: Graph,
    build: Callable[[str], list[str]],
    shapes: Sequence[Shape],
    *,
    px: int,
    step_px: int,
) -> list[str]:
    """One view for each of the first octaves. `build` takes `middle_rows`, and pads nothing."""
    rows = middle_rows(graph, shapes[0].views, px)
    maps = build(rows)
    descriptors = [graph.reshape(x, *shape.axes) for x, shape in zip(maps, shapes, strict=True)]
    sliding = Sliding(rows, px, step_px, maps, descriptors, list(shapes))
    graph.metadata[SLIDING + rows] = msgspec.json.encode(sliding).decode()
    return descriptors


def middle_rows(graph: Graph, octaves: int, px: int) -> str:
    """The middle of the first octaves, as floats (points × octaves, 1, px, 3 × px).

    R, G and B alternate along a row. A kernel three times as wide reads them with no transpose.
    """
    held, side = graph.input_shape[:2]
    pixels = graph.slice(graph.input, 1, 0, octaves) if octaves < held else graph.input
    pixels = graph.reshape(pixels, 1, side, side * 3)
    if edge := (side - px) // 2:
        pixels = graph.slice(graph.slice(pixels, 2, edge, -edge), 3, 3 * edge, -3 * edge)
    return graph.op("Cast", pixels, to=TensorProto.FLOAT)
