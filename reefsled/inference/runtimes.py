"""The small interface that both runtimes meet, and the choice between them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

RuntimeName = Literal["onnx", "tflite"]


class Runtime(Protocol):
    """Runs a graph on the calling thread. Several threads may call it at once."""

    description: str  # what it runs on, for the user
    batch: int  # points a call at which it is quickest

    def run(self, patches: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        """The graph's outputs, for at most `batch` points."""


def open_runtime(name: RuntimeName, graph: bytes) -> Runtime:
    if name == "tflite":
        from reefsled.inference.tflite_runtime import TfliteRuntime

        return TfliteRuntime(graph)
    from reefsled.inference.onnx_runtime import OnnxRuntime

    return OnnxRuntime(graph)


def cpu_batch(bytes_per_point: int) -> int:
    """As many points as keep the graph's working set in a core's cache."""
    return min(max(420_000 // bytes_per_point, 1), 10)


def run_at_points(
    runtime: Runtime, cut: Callable[[NDArray[Any]], NDArray[np.uint8]], points: NDArray[Any]
) -> list[NDArray[np.float32]]:
    """The graph's outputs for any number of points, whose patches are `cut` a batch at a time."""
    starts = range(0, len(points), runtime.batch)
    batches = [runtime.run(cut(points[start : start + runtime.batch])) for start in starts]
    return [np.concatenate(output) for output in zip(*batches, strict=True)]
