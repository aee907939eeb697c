"""Each logical layer with the codings of its input, weight, bias and output, all found through the graph."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.logical.layers import Layer
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.logical.weights import Weight
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.quantization.coding import Coding, Undecodable, coding
from autodoc_gen.quantization.constants import ConstantValues
from autodoc_gen.quantization.weight_data import WeightData, weight_data

T = TypeVar("T")
Form = Literal["none", "qdq", "qoperator", "dynamic", "weight_only", "qonnx"]

_ENCODERS = ("QuantizeLinear", "Quant")


@dataclass(eq=False)
class QuantLayer:
    """A layer with several weights, such as an LSTM, is one of these for each."""

    name: str
    layer: Layer
    node: Node
    weight: Weight | None
    view: View
    constants: ConstantValues
    problems: dict[str, str]
    """Why the input, weight, bias or output is not decoded."""

    def _attempt(self, part: str, find: Callable[[], T | None]) -> T | None:
        try:
            return find()
        except Undecodable as reason:
            self.problems[part] = str(reason)
            return None

    def data(self) -> WeightData | None:
        """Not kept, since it may hold many scales or a computed tensor."""
        weight = self.weight
        return self._attempt("weight", lambda: weight_data(self.view, self.constants, weight) if weight else None)

    @property
    def size(self) -> int:
        """Logical elements of the weight."""
        if self.weight is None:
            return 0
        if self.weight.stored in self.view.roles.parameters and self.weight.stored:
            return self.view.roles.parameters[self.weight.stored].elements
        fact = self.constants.binding.fact(self.weight.value)
        return fact.size if fact.sized else 0

    @cached_property
    def _operand(self) -> tuple[int, Node | None]:
        """The activation operand, and the converter that it comes from."""
        index = int(bool(self.weight and self.weight.operand == 0 and self.layer.family != "embedding"))
        operands = ops.of(self.node).operands_of(self.node)
        source = self.view.flow.producer.get(self.node.input(operands[index].at)) if index < len(operands) else None
        while source and source.op_type in ("Reshape", "Transpose", "Flatten", "Identity", "Squeeze", "Unsqueeze"):
            source = self.view.flow.producer.get(source.input(0))
        converts = source and ops.of(source).family == "quantization" and self.layer.family != "embedding"
        return index, source if converts else None

    @cached_property
    def input(self) -> Coding | None:
        return self._attempt("input", self._input)

    def _input(self) -> Coding | None:
        (index, source), node = self._operand, self.node
        if node.op_type.startswith("DynamicQuantize"):
            return coding(dtypes.UINT8, None, None)
        operands = ops.of(node).operands_of(node)
        if index < len(operands) and operands[index].scale is not None and self.layer.family != "embedding":
            return self.constants.declared(node, operands[index], node.input(operands[index].at))
        return self.constants.converter(source) if source else None

    @cached_property
    def output(self) -> Coding | None:
        return self._attempt("output", self._output)

    def _output(self) -> Coding | None:
        node, result = self.node, ops.of(self.node).result
        if result and node.input(result.scale):
            return self.constants.declared(node, result, node.outputs[0])
        layer: Layer | None = self.layer
        while layer:  # a runtime folds the ReLU between a layer and its quantizer into the range
            if quantizer := next((step for step in layer.nodes if ops.plain(step) in _ENCODERS), None):
                return self.constants.converter(quantizer)
            following = layer.only_user
            layer = following if following and following.op in ("Relu", "Clip") else None
        return None

    def bias(self) -> WeightData | None:
        return self._attempt("bias", self._bias)

    def _bias(self) -> WeightData | None:
        bias = self.layer.bias
        if bias is None:
            return None
        if bias.precision != "int32" or any(ops.plain(step) == "DequantizeLinear" for step in bias.steps):
            return weight_data(self.view, self.constants, bias, rank_one=True)
        if (scale := self.accumulator_scale) is None:
            raise Undecodable("its scale is that of the input times the weight's, and one of those is not known")
        codes = self.constants.value(bias.value).reshape(-1)
        return WeightData(codes.shape, lambda start, stop: codes[start:stop], coding(dtypes.INT32, scale, None), 0)

    @cached_property
    def accumulator_scale(self) -> Array | None:
        """What one unit of the integer sum stands for."""
        data = self.data() if self.input and self.input.granularity == "tensor" else None
        if not (self.input and data and data.coding) or data.coding.block:
            return None
        if self.input.scale is None or data.coding.scale is None:
            return None
        return np.asarray(self.node.get("alpha", 1.0) * self.input.scale.astype(np.float64) * data.coding.scale)

    @property
    def multiplier(self) -> Array | None:
        """From the integer sum to the output's codes."""
        scale, output = self.accumulator_scale, self.output
        if scale is None or not output or output.scale is None or output.granularity != "tensor":
            return None
        with np.errstate(all="ignore"):
            ratio = np.asarray(scale / output.scale)
        return ratio if np.isfinite(ratio).all() else None

    @cached_property
    def form(self) -> Form:
        source, op = self._operand[1], ops.of(self.node)
        steps = [*(self.weight.steps if self.weight else ()), *([source] if source else [])]
        if self.weight and not self.weight.quantized:
            return "none"
        if any(ops.plain(step) == "Quant" for step in steps):
            return "qonnx"
        if self.input and self.input.granularity == "dynamic":
            return "dynamic"
        if op.result or self.node in self.view.rescales or (op.operands and (self.input or "input" in self.problems)):
            return "qoperator"
        if source:
            return "qdq" if self.weight or self.output or "output" in self.problems else "none"
        return "weight_only" if self.weight else "none"


def quant_layers(view: View, binding: Binding) -> list[QuantLayer]:
    constants, found = ConstantValues(view.flow, binding), []
    for layer in view.layers:
        if layer.node and layer.family not in ("view", "control"):
            weights: list[Weight | None] = [*layer.weights] or [None]
            for number, weight in enumerate(weights, 1):
                name = f"{layer.name}:{number}" if len(weights) > 1 else layer.name
                found.append(QuantLayer(name, layer, layer.node, weight, view, constants, {}))
    return found
