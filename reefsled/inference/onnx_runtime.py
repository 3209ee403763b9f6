"""A graph in ONNX Runtime: on TensorRT or CUDA where it offers them, else on the processor."""

from __future__ import annotations

import math
import os

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from reefsled.inference.runtimes import cpu_batch

_PROVIDERS = {
    "TensorrtExecutionProvider": "TensorRT",
    "CUDAExecutionProvider": "CUDA",
    "CPUExecutionProvider": "the CPU",
}
_GPU_BATCH_FACTOR = 5


def open_session(graph: bytes, *, gpu: bool = True) -> onnxruntime.InferenceSession:
    # An Orin's GPU would else round products' factors to 10 bits, and fail the self-test.
    os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # photos run side by side, which scales better
    options.log_severity_level = 3
    offered = onnxruntime.get_available_providers() if gpu else ["CPUExecutionProvider"]
    providers = [name for name in _PROVIDERS if name in offered]
    return onnxruntime.InferenceSession(graph, options, providers=providers)


class OnnxRuntime:
    def __init__(self, graph: bytes) -> None:
        self._graph, self._session = graph, open_session(graph)
        provider = self._session.get_providers()[0]
        self._on_gpu = provider != "CPUExecutionProvider"
        patches = self._session.get_inputs()[0]
        self._input = patches.name
        self.description = f"ONNX Runtime {onnxruntime.__version__} on {_PROVIDERS[provider]}"
        self.batch = cpu_batch(math.prod(patches.shape[1:]))
        if self._on_gpu:
            self.batch *= _GPU_BATCH_FACTOR

    def __reduce__(self) -> tuple[object, ...]:  # a cluster's worker opens its own session
        return OnnxRuntime, (self._graph,)

    def run(self, patches: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        count = len(patches)
        if self._on_gpu:  # TensorRT builds a new engine for each new batch size
            patches = np.resize(patches, (self.batch, *patches.shape[1:]))
        return [output[:count] for output in self._session.run(None, {self._input: patches})]
