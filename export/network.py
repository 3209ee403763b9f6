"""The early layers of a pretrained MobileNetV2, as descriptors. Weights are in timm's layout."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from reefsled.export.descriptors import Shape, sliding_descriptors
from reefsled.export.graph import Graph

Weights = Mapping[str, NDArray[np.float32]]

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406]) * 255
IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225]) * 255
NETWORK_PATCH_PX = 107  # odd at every stride, so the point stays on the middle position
NETWORK_SHAPES = Shape(1, 32, 11), Shape(1, 32, 9), Shape(1, 32, 7)
_BLOCKS = "1.0", "1.1", "2.0", "2.1", "2.2"  # a stage's first block halves the map


def folded(weights: Weights, name: str, norm: str) -> tuple[NDArray[np.float32], ...]:
    """The kernels and biases of the layer `name`, with the batch norm that follows it."""
    gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
    biases = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
    return weights[f"{name}.weight"] * gain[:, None, None, None], biases


def network_descriptors(graph: Graph, weights: Weights) -> list[str]:
    """From the first octave: the map after each of the three blocks at stride 8."""
    build = partial(_maps, graph, weights)
    return sliding_descriptors(graph, build, NETWORK_SHAPES, px=NETWORK_PATCH_PX, step_px=8)


def _maps(graph: Graph, weights: Weights, rows: str) -> list[str]:
    def linear(x: str, name: str, norm: str, stride: int = 1) -> str:
        kernels, biases = folded(weights, f"blocks.{name}", f"blocks.{norm}")
        group = len(kernels) if kernels.shape[1] == 1 else 1
        return graph.op("Conv", x, kernels, biases, group=group, strides=[stride] * 2)

    def layer(x: str, name: str, norm: str, stride: int = 1) -> str:
        return graph.op("Clip", linear(x, name, norm, stride), 0.0, 6.0)

    kernels, biases = folded(weights, "conv_stem", "bn1")
    stem = kernels.transpose(0, 2, 3, 1) / IMAGENET_SPREAD
    biases = biases - (stem * IMAGENET_MEAN).sum(axis=(1, 2, 3))
    x = graph.op("Conv", rows, stem.reshape(-1, 1, 3, 9), biases, strides=[2, 6])
    x = layer(graph.op("Clip", x, 0.0, 6.0), "0.0.conv_dw", "0.0.bn1")
    x = linear(x, "0.0.conv_pw", "0.0.bn2")
    maps = []
    for at in _BLOCKS:
        halves = at.endswith(".0")
        y = layer(x, f"{at}.conv_pw", f"{at}.bn1")
        y = layer(y, f"{at}.conv_dw", f"{at}.bn2", 2 if halves else 1)
        y = linear(y, f"{at}.conv_pwl", f"{at}.bn3")
        x = y if halves else graph.op("Add", graph.slice(graph.slice(x, 2, 1, -1), 3, 1, -1), y)
        maps.append(x)
    return maps[-len(NETWORK_SHAPES) :]
