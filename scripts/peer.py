"""The benchmarks' peer: CoralNet's network, EfficientNet-B0 on 224 px crops, in ONNX Runtime.

CoralNet's own weights are unpublished, so timm's ImageNet weights stand in; they are downloaded
once from Hugging Face. The graph is written here, with batch norms folded into the convolutions,
so that a benchmark does not need PyTorch.
"""

from __future__ import annotations

import cv2
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

WEIGHTS = "timm/efficientnet_b0.ra_in1k"
CROP_PX = 224
STAGES = [(1, 1), (2, 2), (2, 2), (3, 2), (3, 1), (4, 2), (1, 1)]  # (blocks, first stride)
MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255


def efficientnet_b0() -> bytes:
    """The network from crops (N, 3, 224, 224) to pooled features (N, 1280)."""
    weights = load_file(hf_hub_download(WEIGHTS, "model.safetensors"))
    nodes, constants = [], []

    def node(kind: str, *inputs: str, **attributes: object) -> str:
        name = f"t{len(nodes)}"
        nodes.append(helper.make_node(kind, list(inputs), [name], **attributes))
        return name

    def conv(x: str, name: str, norm: str = "", *, stride: int = 1, depthwise: bool = False) -> str:
        kernel = weights[f"{name}.weight"]
        if norm:
            gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
            bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
            kernel = kernel * gain[:, None, None, None]
        else:
            bias = weights[f"{name}.bias"]
        constants.append(numpy_helper.from_array(kernel, f"{name}.w"))
        constants.append(numpy_helper.from_array(bias, f"{name}.b"))
        shape = {"strides": [stride] * 2, "pads": [kernel.shape[-1] // 2] * 4}
        group = len(kernel) if depthwise else 1
        return node("Conv", x, f"{name}.w", f"{name}.b", group=group, **shape)

    def swish(x: str) -> str:
        return node("Mul", x, node("Sigmoid", x))

    def excite(x: str, at: str) -> str:
        squeezed = swish(conv(node("GlobalAveragePool", x), f"{at}.se.conv_reduce"))
        return node("Mul", x, node("Sigmoid", conv(squeezed, f"{at}.se.conv_expand")))

    x = swish(conv("crops", "conv_stem", "bn1", stride=2))
    x = swish(conv(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", depthwise=True))
    x = conv(excite(x, "blocks.0.0"), "blocks.0.0.conv_pw", "blocks.0.0.bn2")
    for stage, (blocks, first_stride) in enumerate(STAGES[1:], start=1):
        for block in range(blocks):
            at, stride = f"blocks.{stage}.{block}", 1 if block else first_stride
            y = swish(conv(x, f"{at}.conv_pw", f"{at}.bn1"))
            y = swish(conv(y, f"{at}.conv_dw", f"{at}.bn2", stride=stride, depthwise=True))
            y = conv(excite(y, at), f"{at}.conv_pwl", f"{at}.bn3")
            x = node("Add", x, y) if block else y
    x = node("Flatten", node("GlobalAveragePool", swish(conv(x, "conv_head", "bn2"))))
    graph = helper.make_graph(
        nodes,
        "efficientnet_b0",
        [helper.make_tensor_value_info("crops", TensorProto.FLOAT, ["n", 3, CROP_PX, CROP_PX])],
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, ["n", 1280])],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())


class Peer:
    """JPEG bytes and points in, the network's features out, on one thread."""

    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(
            efficientnet_b0(), options, providers=["CPUExecutionProvider"]
        )

    def features(self, jpeg: bytes, points: NDArray[np.integer], batch: int) -> NDArray[np.float32]:
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        photo = cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags)
        photo = cv2.copyMakeBorder(photo, *[CROP_PX // 2] * 4, cv2.BORDER_REFLECT_101)
        found = []
        for start in range(0, len(points), batch):
            crops = [photo[r : r + CROP_PX, c : c + CROP_PX] for r, c in points[start:][:batch]]
            planes = np.stack(crops).transpose(0, 3, 1, 2).astype(np.float32, order="C")
            planes -= MEAN[:, None, None]
            planes /= SPREAD[:, None, None]
            found.append(self.session.run(None, {"crops": planes})[0])
        return np.concatenate(found)
