"""A group of layers with one purpose."""

from dataclasses import dataclass, field

from autodoc_gen.graph.logical.layers import Layer
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.report.families import Family

_SHORT_NAMES = {
    "BatchNormalization": "BN",
    "LayerNormalization": "LayerNorm",
    "RMSNormalization": "RMSNorm",
    "InstanceNormalization": "InstanceNorm",
    "GroupNormalization": "GroupNorm",
    "Relu": "ReLU",
    "LeakyRelu": "LeakyReLU",
    "Gelu": "GELU",
    "Swish": "SiLU",
}


@dataclass(eq=False)
class Block:
    type: str
    label: str
    layers: list[Layer]
    """In order, with those of its children."""
    details: dict[str, int | bool] = field(default_factory=dict)
    name: str = ""
    parent: "Block | None" = None
    children: "list[Block]" = field(default_factory=list)

    @property
    def nodes(self) -> list[Node]:
        return [node for layer in self.layers for node in layer.nodes]


def short_name(op: str) -> str:
    return _SHORT_NAMES.get(op, op)


def main_family(binding: Binding, layers: list[Layer]) -> Family:
    """The family whose colour a group of layers takes."""
    spelled_out = any(x.op == "Softmax" for x in layers) and any(x.family == "matrix" and not x.weights for x in layers)
    convolutions = sum(layer.family == "convolution" for layer in layers)
    products = sum(layer.family == "matrix" for layer in layers)
    if any(layer.family == "attention" for layer in layers) or (spelled_out and convolutions <= 2 * products):
        return "attention"
    return max(layers, key=lambda x: (binding.work(x.node).macs if x.node else 0, bool(x.weights))).family


def common_scope(layers: list[Layer]) -> tuple[str, ...]:
    """The module that all the layers came from. It only ever labels; no block is found by it."""
    mains = [layer.node for layer in layers if layer.node and layer.weights] or [x.node for x in layers if x.node]
    shared = []
    for parts in zip(*(node.scope for node in mains if node.scope), strict=False):
        if len(set(parts)) > 1:
            break
        shared.append(parts[0])
    return tuple(shared)
