"""The values of one weight, as codes and as real numbers, read a few rows at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.facts import Fact
from autodoc_gen.graph.logical.rescale import spelled_decoder
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.logical.weights import Weight
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.stored import CHUNK
from autodoc_gen.quantization.coding import Coding, Undecodable, coding
from autodoc_gen.quantization.constants import ConstantValues, fact_of
from autodoc_gen.quantization.packed import Reader, unpack

_DECODERS = ("DequantizeLinear", "Quant")


class Move(NamedTuple):
    """A transposition if it has an order, else a reshape."""

    before: tuple[int, ...]
    after: tuple[int, ...]
    order: tuple[int, ...] = ()


@dataclass(frozen=True)
class WeightData:
    shape: tuple[int, ...]
    """In the layout that its scales refer to."""
    rows: Reader
    """Codes, or real numbers where it has no coding."""
    coding: Coding | None
    out_axis: int
    """The axis of output channels, in the layout that the layer sees."""
    moves: Sequence[Move] = ()
    """From the one layout to the other."""
    unquantized: Reader | None = None
    """The float values, where the graph quantizes them itself."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def layer_shape(self) -> tuple[int, ...]:
        return self.moves[-1].after if self.moves else self.shape

    @property
    def channels(self) -> int:
        return self.layer_shape[self._row_axis]

    @property
    def _row_axis(self) -> int:
        """`out_axis` from the front, and within the axes that the weight really has."""
        return self.out_axis % len(self.layer_shape)

    def spans(self) -> Iterator[tuple[int, int]]:
        step = max(CHUNK // max(math.prod(self.shape[1:]), 1), 1)
        return ((start, min(start + step, self.shape[0])) for start in range(0, self.shape[0], step))

    def real(self, raw: Array, start: int = 0) -> Array:
        return self.coding.decode(raw, start) if self.coding else raw.astype(np.float32, copy=False)

    def raw(self) -> Array:
        return self.arranged(self.rows(0, self.shape[0]))

    def values(self) -> Array:
        """Real numbers, in the layout that the layer sees."""
        whole = np.empty(self.shape, np.float32)
        for start, stop in self.spans():
            whole[start:stop] = self.real(self.rows(start, stop), start)
        return self.arranged(whole)

    def arranged(self, array: Array) -> Array:
        for move in self.moves:
            array = array.transpose(move.order) if move.order else array.reshape(move.after)
        return array

    def as_matrix(self, array: Array) -> Array:
        """A row for each output channel, whichever way round the layer stores it."""
        return np.moveaxis(array, self._row_axis, 0).reshape(array.shape[self._row_axis], -1)

    def from_matrix(self, matrix: Array) -> Array:
        """Back to the stored layout."""
        axis, shape = self._row_axis, self.layer_shape
        array = np.moveaxis(matrix.reshape(shape[axis], *shape[:axis], *shape[axis + 1 :]), 0, axis)
        for move in reversed(self.moves):
            array = array.transpose(np.argsort(move.order)) if move.order else array.reshape(move.before)
        return array

    @property
    def channel_axis(self) -> int | None:
        """The axis of output channels in the stored layout, where no reshape hides it."""
        axis = self._row_axis
        for move in reversed(self.moves):
            if not move.order:
                return None
            axis = move.order[axis]
        return axis


def weight_data(view: View, constants: ConstantValues, weight: Weight, rank_one: bool = False) -> WeightData:
    """Raises `Undecodable` where the values cannot be had. `rank_one` is for a bias."""
    node, steps = weight.node, list(weight.steps)
    decoder = next((step for step in reversed(steps) if ops.plain(step) in _DECODERS), None)
    operand = ops.of(node).operands_of(node)[weight.operand]
    out_axis = 0 if rank_one else _out_axis(weight)
    if decoder:
        return _through_decoder(constants, decoder, steps[steps.index(decoder) + 1 :], out_axis)
    if weight.quantized and (cast := _through_cast(constants, weight, out_axis)):
        return cast
    if not weight.quantized and weight.stored:
        shape, flat = _flat(constants, steps[0].input(0) if steps else weight.value)
        return WeightData(shape, _rows(shape, flat), None, out_axis, _moves(constants, shape, steps))
    if not weight.quantized and steps:
        _flat(constants, steps[0].input(0))  # a placeholder stays one when it is rearranged
    shape, flat = _flat(constants, weight.value)
    if (packed := ops.of(node).unpacked) and packed[0] == weight.operand:
        found = unpack(constants, node, shape, flat)
        if ops.plain(node) == "Gather":
            return WeightData(found.shape, found.rows, found.coding, out_axis)
        n, k = node.get("N"), node.get("K")
        moves = [Move(found.shape, (n, k))] if len(found.shape) == 1 else []
        moves.append(Move((n, k), (k, n), (1, 0)))
        return WeightData(found.shape, found.rows, found.coding, -1, moves)
    if not weight.quantized:
        return WeightData(shape, _rows(shape, flat), None, out_axis)
    if weight.operand in ops.of(node).packed:
        raise Undecodable(f"the packing of {node.op_type} is not decoded")
    dtype, zero = constants.dtype(weight.value), constants.optional(node.input(operand.zero))
    if rescale := view.rescales.get(node):
        if not rescale.weight_scale:
            raise Undecodable("its scale is multiplied into its input's, and cannot be taken apart")
        declared = coding(dtype, constants.value(rescale.weight_scale), zero, out_axis)
    elif node.input(operand.scale):
        scale = constants.value(node.input(operand.scale))
        if ops.of(node).family == "recurrent":  # a scale for each direction, or for each of its gates too
            declared = coding(dtype, scale[:, None] if scale.ndim == 2 else scale, zero, 2 * (scale.ndim == 2))
        else:
            declared = coding(dtype, scale, zero, out_axis)
    elif later := _decoder_after(view, node):
        declared = constants.converter(later)
        rank = len(constants.binding.fact(node.outputs[0]).shape or ())
        if declared.granularity == "channel" and out_axis == 0 and len(shape) > 1 and declared.axis in (-1, rank - 1):
            declared = replace(declared, axis=-1)  # a look-up leaves the columns as they are
        elif declared.granularity != "tensor":
            raise Undecodable("its rows are dequantized after the look-up, with more than one scale")
    else:
        raise Undecodable("no scale for it can be found in the graph")
    return WeightData(shape, _rows(shape, flat), declared, out_axis)


def _through_decoder(constants: ConstantValues, decoder: Node, later: list[Node], out_axis: int) -> WeightData:
    declared, source, producer = constants.converter(decoder), decoder.input(0), constants.flow.producer
    encoder, before = None, producer.get(source)
    if ops.plain(decoder) == "Quant":
        encoder = declared
    else:
        if before and before.op_type == "Clip":
            low, high = constants.bounds(before)
            declared = replace(declared, low=max(declared.low, low), high=min(declared.high, high))
            before = producer.get(before.input(0))
        if before and ops.plain(before) == "QuantizeLinear":
            encoder = replace(constants.converter(before), low=declared.low, high=declared.high)
            source = before.input(0)
    shape, flat = _flat(constants, source)
    rows, moves = _rows(shape, flat), _moves(constants, shape, later)
    if encoder:
        return WeightData(shape, lambda a, b: encoder.encode(rows(a, b), a), declared, out_axis, moves, rows)
    return WeightData(shape, rows, declared, out_axis, moves)


def _through_cast(constants: ConstantValues, weight: Weight, out_axis: int) -> WeightData | None:
    """Codes that are cast and then scaled, or narrow floats that are only cast."""
    steps, scale, zero = list(weight.steps), np.ones((), np.float32), None
    cast = next((step for step in steps if step.op_type == "Cast" and dtypes.bits(step.get("to", 0)) > 8), None)
    if spelled := next(filter(None, (spelled_decoder(constants.flow, step) for step in steps)), None):
        scale, zero = constants.value(spelled.scale), constants.optional(spelled.zero)
    if not cast or not (spelled or weight.precision.startswith("float")):
        return None
    shape, flat = _flat(constants, cast.input(0))
    widest = max((scale, scale if zero is None else zero), key=np.size)
    axis = int(np.argmax(widest.shape)) - widest.ndim if widest.size > 1 else None
    declared = coding(constants.dtype(cast.input(0)), scale, zero, axis)
    return WeightData(
        shape, _rows(shape, flat), declared, out_axis, _moves(constants, shape, steps[steps.index(cast) :])
    )


def _decoder_after(view: View, node: Node) -> Node | None:
    """An embedding's rows are dequantized once they have been looked up."""
    readers = view.flow.readers.get(node.outputs[0], ()) if node.op_type == "Gather" else ()
    return next((reader for reader, _ in readers if ops.plain(reader) == "DequantizeLinear"), None)


def _out_axis(weight: Weight) -> int:
    node, family = weight.node, ops.of(weight.node).family
    if family == "convolution":
        return int(node.op_type == "ConvTranspose")
    if family == "recurrent":
        return 2 if node.domain else 1
    if ops.plain(node) == "Gather":
        return int(node.get("axis", node.get("gather_axis", 0)))
    left = weight.operand == 0
    transposed = bool(node.get("transA" if left else "transB"))
    if ops.plain(node) == "MatMul" and transposed != left:
        return -2 if not weight.stored or len(weight.stored.shape) > 1 else -1
    return -1


def _flat(constants: ConstantValues, name: str) -> tuple[tuple[int, ...], Reader]:
    """A stored tensor stays on disk. One that the graph computes is worked out whole."""
    tensor = constants.flow.model.stored.get(name)
    if tensor and tensor.available and tensor.file and tensor.size and not dtypes.is_complex(tensor.dtype):
        return tensor.shape or (1,), tensor.flat
    source = constants.flow.producer.get(name)
    if source and source.op_type == "ConstantOfShape":
        raise Undecodable("it is a placeholder that ConstantOfShape fills")
    array = constants.value(name)
    if not array.size or array.dtype.kind in "OSUc":
        raise Undecodable("it holds no real numbers")
    elements = array.reshape(-1)
    return array.shape or (1,), lambda start, stop: elements[start:stop]


def _rows(shape: tuple[int, ...], flat: Reader) -> Reader:
    row = math.prod(shape[1:])
    return lambda start, stop: flat(start * row, stop * row).reshape(stop - start, *shape[1:])


def _moves(constants: ConstantValues, shape: tuple[int, ...], steps: list[Node]) -> list[Move]:
    moves = []
    for step in steps:
        if step.op_type == "Transpose" or ops.of(step).family == "view":
            settings = [fact_of(constants.value(name)) if name else None for name in step.inputs[1:]]
            after = constants.shaped(step, [Fact(dtypes.FLOAT, shape), *settings]).out.dims or (1,)
            order = tuple(step.get("perm") or range(len(shape))[::-1]) if step.op_type == "Transpose" else ()
            if order or after != shape:
                moves.append(Move(shape, after, order))
            shape = after
    return moves
