"""Recurrent cells: every step multiplies the input and the state by all of their weights."""

from dataclasses import replace

from autodoc_gen.graph.facts import Fact, Shape, Unknown
from autodoc_gen.graph.ops.op import MS, Call, Op, Operand
from autodoc_gen.graph.ops.rules import agree, first_type


def _macs(call: Call) -> int:
    first, second, _ = call.dims(0)
    return first * second * (call.size(1) + call.size(2))


def _shape(call: Call) -> list[Fact]:
    x, dtype = call.fact(0).shape, first_type(call)
    if x is None:
        raise Unknown
    transposed = bool(call.node.domain)  # the quantized form stores [directions, inputs, gates]
    agree("features", x[-1], call.dims(1)[1 if transposed else 2])
    directions, hidden = call.dims(2)[0], call.dims(2)[1 if transposed else 2]
    sequence: Shape
    state: Shape
    if call.get("layout", 0):
        sequence, state = (x[0], x[1], directions, hidden), (x[0], directions, hidden)
    else:
        sequence, state = (x[0], directions, x[1], hidden), (directions, x[1], hidden)
    return [Fact(dtype, sequence), Fact(dtype, state), Fact(dtype, state)]


def _cell(per_unit: int) -> Op:
    """`per_unit` is the gates' biases, activations and products, for one hidden unit and step."""
    return Op("recurrent", _macs, lambda call: per_unit * call.out.size, _shape, weights=(1, 2), bias=3, fused="Tanh")


OPS = {
    "RNN": _cell(3),
    "GRU": _cell(14),
    "LSTM": _cell(17),
    MS + "DynamicQuantizeLSTM": replace(
        _cell(17),
        like="LSTM",
        operands=(Operand(0), Operand(1, 8, 9), Operand(2, 10, 11), *(Operand(index) for index in range(3, 8))),
    ),
}
