"""The early layers of a pretrained MobileNetV2, as descriptors. Weights are in timm's layout."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from reefsled.export.descriptors import Shape
from reefsled.export.graph import Graph

Weights = Mapping[str, NDArray[np.float32]]

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406]) * 255
IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225]) * 255
NETWORK_PATCH_PX = 97  # odd at every stride, so the point stays on the middle position
NETWORK_SHAPES = Shape(1, 32, 13), Shape(1, 64, 7), Shape(1, 96, 7)
_STAGES = ((2, 2), (3, 2), (4, 2), (3, 1))  # blocks, and the first one's stride


def convolution(
    graph: Graph, weights: Weights, x: str, name: str, norm: str | None, stride: int = 1
) -> str:
    """The layer `name`, with the batch norm that follows it folded in."""
    kernels = weights[f"{name}.weight"]
    if norm:
        gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
        kernels = kernels * gain[:, None, None, None]
    else:
        bias = weights[f"{name}.bias"]
    group = len(kernels) if kernels.shape[1] == 1 else 1
    pads = [kernels.shape[2] // 2] * 4
    return graph.op("Conv", x, kernels, bias, group=group, pads=pads, strides=[stride] * 2)


def network_descriptors(graph: Graph, patches: str, weights: Weights) -> list[str]:
    """From the first octave: the maps that end the stages at strides 8, 16 and 16."""

    def layer(x: str, name: str, norm: str, stride: int = 1) -> str:
        return graph.op("Clip", convolution(graph, weights, x, name, norm, stride), 0.0, 6.0)

    side = NETWORK_PATCH_PX
    x = graph.reshape(
        graph.slice(graph.reshape(patches, 3, side * side * 3), 1, 0, 1), side, side * 3
    )
    x = graph.op("Sub", graph.op("Cast", x, to=TensorProto.FLOAT), np.tile(IMAGENET_MEAN, side))
    x = graph.reshape(graph.op("Mul", x, np.tile(1 / IMAGENET_SPREAD, side)), side, side, 3)
    x = layer(graph.op("Transpose", x, perm=[0, 3, 1, 2]), "conv_stem", "bn1", stride=2)
    x = layer(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1")
    x = convolution(graph, weights, x, "blocks.0.0.conv_pw", "blocks.0.0.bn2")
    maps = []
    for stage, (blocks, stride) in enumerate(_STAGES, start=1):
        for block in range(blocks):
            at = f"blocks.{stage}.{block}"
            y = layer(x, f"{at}.conv_pw", f"{at}.bn1")
            y = layer(y, f"{at}.conv_dw", f"{at}.bn2", 1 if block else stride)
            y = convolution(graph, weights, y, f"{at}.conv_pwl", f"{at}.bn3")
            x = graph.op("Add", x, y) if block else y
        maps.append(x)
    return [graph.reshape(x, *s.axes) for x, s in zip(maps[1:], NETWORK_SHAPES, strict=True)]
