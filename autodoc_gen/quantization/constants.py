"""Works out the values of constants, and the codings that nodes declare with them."""

import numpy as np
from onnx import helper

from autodoc_gen.errors import first_line
from autodoc_gen.graph import dtypes, limits, ops
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.facts import Fact, Mismatch, Unknown
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.logical.steps import cast_type
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.ops.op import Call, Operand
from autodoc_gen.graph.ops.rules import standard
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.graph.stored import Stored
from autodoc_gen.quantization.coding import Coding, Undecodable, broadcast_axis, coding, coding_between

_FAULTS = (Unknown, Mismatch, ArithmeticError, LookupError, ValueError)
_MOST_STEPS = 1000
_LARGEST_MADE = 64 * limits.FOLDED_ELEMENTS


class ConstantValues:
    """Evaluates a model's constants on demand. Whatever cannot be had raises `Undecodable`."""

    def __init__(self, flow: Flow, binding: Binding) -> None:
        self.flow = flow
        self.binding = binding
        self._depth = 0
        self._steps = 0

    def value(self, name: str) -> Array:
        """The values of a stored tensor, or of one that the graph computes from stored ones."""
        # Constants may feed one another in any tangle, so the depth and the steps of one question are bounded.
        if not self._depth:
            self._steps = 0
        self._depth += 1
        self._steps += 1
        try:
            if self._depth > limits.NESTING or self._steps > _MOST_STEPS:
                raise Undecodable("the graph takes too many steps to compute it")
            return self._evaluate(name)
        finally:
            self._depth -= 1

    def _evaluate(self, name: str) -> Array:
        if tensor := self.flow.model.stored.get(name):
            return _read(tensor)
        if self.flow.origin(name) != Origin.CONSTANT:
            raise Undecodable("it is worked out at run time")
        if node := self.flow.producer.get(name):
            return self._output_of(node)
        if not self.flow.passed_from.get(name):
            raise Undecodable("the model does not give it")
        return self.value(self.flow.passed_from[name][0])

    def _output_of(self, node: Node) -> Array:
        step = ops.of(node).step
        if step not in ("quantize", "dequantize", "fake_quantize", "clip") and not ops.of_plain(node).is_identity:
            return self._folded(node)
        values = self.value(node.input(0))
        if step == "clip":
            return np.asarray(np.clip(values, *self.bounds(node)), values.dtype)
        if step in ("quantize", "fake_quantize"):
            values = self.converter(node).encode(values)
        if step in ("dequantize", "fake_quantize"):
            values = self.converter(node).decode(values)
        return values

    def _folded(self, node: Node) -> Array:
        op = ops.of(node)
        if op.fold is None:
            raise Undecodable(f"the graph computes it with {node.op_type}")
        facts = [self._input_fact(node, index) for index in range(len(node.inputs))]
        call = self.shaped(node, facts)
        if not dtypes.is_plain_number(call.out.dtype):
            raise Undecodable("it holds no real numbers")
        given = sum(fact.size for fact in facts if fact and fact.value is not None)
        try:
            if call.out.size > _LARGEST_MADE + given:
                raise Undecodable("the graph expands it beyond reason")
            return dtypes.convert(op.fold(call), call.out.dtype)
        except _FAULTS as error:
            raise Undecodable(f"node '{node.name}' cannot be evaluated ({first_line(error)})") from error

    def _input_fact(self, node: Node, index: int) -> Fact | None:
        name = node.inputs[index]
        if index == ops.of(node).type_from:  # it need not be a constant
            return Fact(self.binding.fact(name).dtype or cast_type(self.flow, node))
        return fact_of(self.value(name)) if name else None

    def bounds(self, clip: Node) -> tuple[float, float]:
        """The least and the greatest value that a Clip lets through."""
        low, high = (self.optional(clip.input(index)) for index in (1, 2))
        return (
            clip.get("min", -np.inf) if low is None else float(low.astype(np.float64).min(initial=np.inf)),
            clip.get("max", np.inf) if high is None else float(high.astype(np.float64).max(initial=-np.inf)),
        )

    def shaped(self, node: Node, facts: list[Fact | None]) -> Call:
        """A call with its outputs' shapes. A binding has none for branches that do not run."""
        op = ops.of(node)
        call = op.call(node, facts)
        try:
            call.outputs = (op.shape or standard)(call)
        except _FAULTS as error:
            raise Undecodable(f"node '{node.name}' cannot be evaluated ({first_line(error)})") from error
        return call

    def optional(self, name: str) -> Array | None:
        """The values of an input, or None if it is left out."""
        return self.value(name) if name else None

    def dtype(self, name: str) -> int:
        """A value's element type, or 0. In a branch that does not run, it is traced to where it is known."""
        while True:
            stored = self.flow.model.stored.get(name)
            known = stored.dtype if stored else self.binding.fact(name).dtype
            source = self.flow.producer.get(name)
            if known or source is None:
                return known
            op = ops.of(source)
            if op.step == "quantize":
                name = source.input(2)
                if not name:
                    return int(source.get("output_dtype") or dtypes.UINT8)
            elif op.family in ("view", "movement"):
                name = source.input(0)
            else:
                return dtypes.UINT8 if op.family == "quantization" and op.quantizes_input else 0

    def declared(self, node: Node, operand: Operand, codes: str, axis: int | None = None, block: int = 0) -> Coding:
        """The coding of the value `codes`, by the node's inputs at the operand's scale and zero point."""
        scale, zero = node.input(operand.scale), node.input(operand.zero)
        dtype = (self.dtype(zero) if zero else 0) or self.dtype(codes)
        if not scale or max(self.flow.origin(scale), self.flow.origin(zero)) > Origin.CONSTANT:
            return coding(dtype, None, None)
        return coding(dtype, self.value(scale), self.optional(zero), axis, block)

    def converter(self, node: Node) -> Coding:
        """The coding of a QuantizeLinear, DequantizeLinear, DynamicQuantizeLinear or QONNX Quant node."""
        op = ops.of(node)
        if op.quantizes_input:
            return coding(dtypes.UINT8, None, None)
        if op.step == "fake_quantize":
            return self._qonnx(node)
        if op.step not in ("quantize", "dequantize"):
            raise Undecodable(f"{node.op_type} is not decoded")
        codes = node.outputs[0] if op.step == "quantize" else node.input(0)
        declared = self.declared(node, Operand(0, 1, 2), codes, node.get("axis", 1), node.get("block_size", 0))
        real_type = node.get("output_dtype") or self.dtype(node.input(1))
        if op.step == "dequantize" and dtypes.bits(real_type) == 16:
            return declared._replace(rounded_to=dtypes.to_numpy(real_type))
        return declared

    def _qonnx(self, node: Node) -> Coding:
        to_even = node.get("rounding_mode", "ROUND").upper() in ("ROUND", "HALF_EVEN")
        if ops.of(node).fake_quantizer != "uniform" or not to_even:
            raise Undecodable(f"this form of {node.op_type} is not decoded")
        scale, zero, width = (self.value(node.input(index)) for index in (1, 2, 3))
        bits = int(width.max(initial=0))
        if not 1 < bits <= 32 or np.ptp(width):
            raise Undecodable("its bit width is not one number from 2 to 32")
        unused = 1 if node.get("narrow") else 0  # a narrow range leaves out one code
        if node.get("signed", 1):
            name = f"int{bits}"
            ends = (unused - 2 ** (bits - 1), 2 ** (bits - 1) - 1)
        else:
            name = f"uint{bits}"
            ends = (0, 2**bits - 1 - unused)
        return coding_between(name, *ends, scale, zero, broadcast_axis(scale))._replace(shifts_first=True)


def _read(tensor: Stored) -> Array:
    if not tensor.available:
        raise Undecodable("the weights file is absent")
    if not dtypes.is_plain_number(tensor.dtype):
        raise Undecodable("it holds no real numbers")
    if tensor.sparse and tensor.size > _LARGEST_MADE:
        raise Undecodable("it is a sparse tensor too large to expand")
    return tensor.read()


def fact_of(array: Array) -> Fact:
    """An array as a fact whose value is known."""
    return Fact(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape, array)
