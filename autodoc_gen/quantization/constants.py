"""Works out the values of constants, and the codings that nodes declare with them."""

from dataclasses import replace

import numpy as np
from onnx import helper

from autodoc_gen.errors import first_line
from autodoc_gen.graph import dtypes, limits, ops
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.facts import Fact, Mismatch, Unknown
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.ops.op import Call, Operand
from autodoc_gen.graph.ops.rules import standard
from autodoc_gen.graph.shapes.bind import Binding
from autodoc_gen.quantization.coding import Coding, Undecodable, coding, coding_between

_FAULTS = (Unknown, Mismatch, ArithmeticError, LookupError, TypeError, ValueError)
_MOST_STEPS = 1000
_LARGEST_MADE = 64 * limits.FOLDED_ELEMENTS


class ConstantValues:
    def __init__(self, flow: Flow, binding: Binding) -> None:
        self.flow, self.binding = flow, binding
        self._depth = self._steps = 0

    def value(self, name: str) -> Array:
        # Constants may feed one another in any tangle, so the depth and the steps of one question are bounded.
        if not self._depth:
            self._steps = 0
        self._depth, self._steps = self._depth + 1, self._steps + 1
        try:
            if self._depth > limits.NESTING or self._steps > _MOST_STEPS:
                raise Undecodable("the graph takes too many steps to compute it")
            return self._evaluate(name)
        finally:
            self._depth -= 1

    def _evaluate(self, name: str) -> Array:
        flow = self.flow
        if tensor := flow.model.stored.get(name):
            if not tensor.available:
                raise Undecodable("the weights file is absent")
            if dtypes.is_complex(tensor.dtype):
                raise Undecodable("it holds no real numbers")
            if tensor.sparse and tensor.size > _LARGEST_MADE:
                raise Undecodable("it is a sparse tensor too large to expand")
            return tensor.read()
        node = flow.producer.get(name)
        if flow.origin(name) != Origin.CONSTANT:
            raise Undecodable("it is worked out at run time")
        if node is None:
            if not flow.passed_from.get(name):
                raise Undecodable("the model does not give it")
            return self.value(flow.passed_from[name][0])
        kind = ops.plain(node)
        if kind in ("Identity", "QuantizeLinear", "DequantizeLinear", "Quant"):
            x = self.value(node.input(0))
            if kind == "Identity":
                return x
            declared = self.converter(node)
            x = x if kind == "DequantizeLinear" else declared.encode(x)
            return x if kind == "QuantizeLinear" else declared.decode(x)
        if kind == "Clip":
            x = self.value(node.input(0))
            return np.asarray(np.clip(x, *self.bounds(node)), x.dtype)
        op = ops.of(node)
        if op.fold is None:
            raise Undecodable(f"the graph computes it with {node.op_type}")
        arrays = [self.value(source) if source else None for source in node.inputs]
        call = self.shaped(node, [None if array is None else fact_of(array) for array in arrays])
        try:
            if call.out.size > _LARGEST_MADE + sum(array.size for array in arrays if array is not None):
                raise Undecodable("the graph expands it beyond reason")
            return np.asarray(op.fold(call), dtypes.to_numpy(call.out.dtype))
        except _FAULTS as error:
            raise Undecodable(f"node '{node.name}' cannot be evaluated ({first_line(error)})") from error

    def bounds(self, clip: Node) -> tuple[float, float]:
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
        return self.value(name) if name else None

    def dtype(self, name: str) -> int:
        while True:
            source, stored = self.flow.producer.get(name), self.flow.model.stored.get(name)
            known = stored.dtype if stored else self.binding.fact(name).dtype
            if known or source is None:
                return known
            if ops.plain(source) == "QuantizeLinear":
                if not (name := source.input(2)):
                    return int(source.get("output_dtype") or dtypes.UINT8)
            elif ops.of(source).family in ("view", "movement"):
                name = source.input(0)
            else:
                return dtypes.UINT8 if source.op_type == "DynamicQuantizeLinear" else 0

    def declared(self, node: Node, operand: Operand, codes: str, axis: int | None = None, block: int = 0) -> Coding:
        """The coding of the value `codes`, by the node's inputs at the operand's scale and zero point."""
        scale, zero = node.input(operand.scale), node.input(operand.zero)
        dtype = (self.dtype(zero) if zero else 0) or self.dtype(codes)
        if not scale or max(self.flow.origin(scale), self.flow.origin(zero)) > Origin.CONSTANT:
            return coding(dtype, None, None)
        return coding(dtype, self.value(scale), self.optional(zero), axis, block)

    def converter(self, node: Node) -> Coding:
        """The coding of a QuantizeLinear, DequantizeLinear, DynamicQuantizeLinear or QONNX Quant node."""
        kind = ops.plain(node)
        if kind == "DynamicQuantizeLinear":
            return coding(dtypes.UINT8, None, None)
        if kind == "Quant":
            return self._qonnx(node)
        if kind not in ("QuantizeLinear", "DequantizeLinear"):
            raise Undecodable(f"{node.op_type} is not decoded")
        codes = node.outputs[0] if kind == "QuantizeLinear" else node.input(0)
        declared = self.declared(node, Operand(0, 1, 2), codes, node.get("axis", 1), node.get("block_size", 0))
        real = node.get("output_dtype") or self.dtype(node.input(1))
        half = kind == "DequantizeLinear" and dtypes.bits(real) == 16
        return replace(declared, rounded_to=dtypes.to_numpy(real)) if half else declared

    def _qonnx(self, node: Node) -> Coding:
        to_even = node.get("rounding_mode", "ROUND").upper() in ("ROUND", "HALF_EVEN")
        if node.op_type not in ("Quant", "IntQuant") or not to_even:
            raise Undecodable(f"this form of {node.op_type} is not decoded")
        scale, zero, width = (self.value(node.input(index)) for index in (1, 2, 3))
        bits, narrow = int(width.max(initial=0)), bool(node.get("narrow", 0))
        if not 1 < bits <= 32 or np.ptp(width):
            raise Undecodable("its bit width is not one number from 2 to 32")
        signed = node.get("signed", 1)
        low, high = (narrow - 2 ** (bits - 1), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1 - narrow)
        axis = int(np.argmax(scale.shape)) - scale.ndim if scale.size > 1 else None
        declared = coding_between(f"{'int' if signed else 'uint'}{bits}", low, high, scale, zero, axis)
        return replace(declared, shifts_first=True)


def fact_of(array: Array) -> Fact:
    return Fact(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape, array)
