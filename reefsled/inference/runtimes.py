"""The small interface that both runtimes meet, and the choice between them."""

from __future__ import annotations

from typing import Literal, Protocol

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
    return max(1, 112_000 // bytes_per_point)


def run_in_batches(runtime: Runtime, patches: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
    """The graph's outputs for any number of points."""
    starts = range(0, len(patches), runtime.batch)
    batches = [runtime.run(patches[start : start + runtime.batch]) for start in starts]
    return [np.concatenate(output) for output in zip(*batches, strict=True)]
