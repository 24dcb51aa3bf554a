"""DINOv2's transformer blocks as an 8-bit ONNX Runtime graph.

Plain dynamic quantisation bends this network's features (cosine 0.94 to float32). Two exact
rewrites mend that without calibration data: the residual stream is rotated, which spreads its
outlier channels, and each token is scaled on its own before the MLP's second layer, where a few
tokens are far larger than the rest. Each image runs alone, so no other image affects its result.
"""

from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor
from torch.nn.functional import linear

from core.encoders.dinov2 import EPSILON, HEADS, WIDTH, Dinov2

_FUSED = "com.microsoft"
_WEIGHT_STEPS = 64  # 7 bits: with 8, sums of products overflow on CPUs without VNNI


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(
        self, kind: str, *inputs: str | Tensor, outputs: int = 1, **attributes: Any
    ) -> list[str]:
        names = [f"value{len(self.nodes)}.{index}" for index in range(outputs)]
        sources = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, sources, names, **attributes))
        return names

    def apply(self, kind: str, *inputs: str | Tensor, **attributes: Any) -> str:
        return self.add(kind, *inputs, **attributes)[0]

    def linear(self, x: str, weight: Tensor, *bias: Tensor) -> str:
        step = weight.abs().amax(1).clamp_min(1e-12) / _WEIGHT_STEPS
        whole = (weight / step[:, None]).round().to(torch.int8).T
        return self.apply("DynamicQuantizeMatMul", x, whole, step, "", *bias, domain=_FUSED)

    def _constant(self, tensor: Tensor) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(tensor.contiguous().numpy(), name))
        return name


def _add_block(graph: _Graph, x: str, network: Dinov2, number: int, rotation: Tensor) -> str:
    """The stream is centred, so a layer norm is an RMS norm, which commutes with the rotation."""
    at = f"blocks.{number}"

    def read(x: str, norm: str, layer: str) -> str:
        (gain, shift), (weight, bias) = (
            network.layer(f"{at}.{norm}"),
            network.layer(f"{at}.{layer}"),
        )
        ones = torch.ones_like(gain)
        unit = graph.apply("SimplifiedLayerNormalization", x, ones, epsilon=EPSILON, axis=-1)
        return graph.linear(unit, weight * gain @ rotation, linear(shift, weight, bias))

    def written(layer: str, scale: str) -> tuple[Tensor, Tensor]:
        (weight, bias), gamma = network.layer(f"{at}.{layer}"), network.scale(f"{at}.{scale}")
        return rotation.T @ (gamma[:, None] * weight), gamma * bias @ rotation

    heads = graph.add("Split", read(x, "norm1", "attn.qkv"), outputs=3, axis=-1)
    mixed = graph.apply("MultiHeadAttention", *heads, num_heads=HEADS, domain=_FUSED)
    x = graph.apply("Add", x, graph.linear(mixed, *written("attn.proj", "ls1")))

    hidden = graph.apply("Gelu", read(x, "norm2", "mlp.fc1"), domain=_FUSED)
    peak = graph.apply("Max", graph.apply("ReduceMax", hidden, axes=[-1]), torch.tensor(0.2))
    weight, bias = written("mlp.fc2", "ls2")
    update = graph.linear(graph.apply("Mul", hidden, graph.apply("Reciprocal", peak)), weight)
    return graph.apply("Add", graph.apply("Add", x, bias), graph.apply("Mul", update, peak))


def serialised(network: Dinov2, layers: tuple[int, ...]) -> bytes:
    """Tokens in; the chosen blocks' outputs, each token less its mean, out."""
    noise = np.random.RandomState(0).standard_normal((WIDTH, WIDTH)).astype(np.float32)
    rotation = (torch.eye(WIDTH) - 1 / WIDTH) @ torch.linalg.qr(torch.from_numpy(noise)).Q
    graph = _Graph()
    stream = [graph.apply("MatMul", "tokens", rotation)]
    for number in range(max(layers)):
        stream.append(_add_block(graph, stream[-1], network, number, rotation))
    outputs = [graph.apply("MatMul", stream[layer], rotation.T) for layer in layers]
    source, *results = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "count", WIDTH])
        for name in ("tokens", *outputs)
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "blocks", [source], results, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=9,
    )
    return model.SerializeToString()
