"""The rule about activations whose scale is so large that their real values all get one code."""

from typing import NamedTuple

import numpy as np

from autodoc_gen.graph import ops
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.flow import Flow, Origin
from autodoc_gen.graph.logical.uses import activations, final_uses
from autodoc_gen.graph.model import Node
from autodoc_gen.quantization.coding import Undecodable
from autodoc_gen.quantization.constants import ConstantValues
from autodoc_gen.report import units
from autodoc_gen.risks.subject import Finding, Rule, Subject

_COARSE_SCALE = 2
"""A step this wide changes an attention weight sevenfold."""
_MASK_CONSTANT = -1000
_MOST_VALUES = 200
_MASK_CARRIERS = ("view", "movement", "quantization", "elementwise")


class _Absurd(NamedTuple):
    """A tensor with such a scale."""

    tensor: str
    node: Node
    scale: float
    cause: str


class _Masks:
    """Finds the mask constant that a value has taken in. Layers share their mask, so each constant is read once."""

    def __init__(self, constants: ConstantValues) -> None:
        self._constants = constants
        self._fills: dict[str, float | None] = {}

    def behind(self, node: Node) -> float | None:
        """The constant, if one reaches this node through element-wise steps alone."""
        flow = self._constants.flow
        queue = _operands(node)
        for value in queue:  # it grows on the way
            source = flow.producer.get(value)
            if flow.origin(value) == Origin.CONSTANT and (fill := self._fill(value)):
                return fill
            if source and ops.of(source).family in _MASK_CARRIERS and len(queue) < _MOST_VALUES:
                queue += [name for name in _operands(source) if name not in queue]
        return None

    def _fill(self, name: str) -> float | None:
        if name not in self._fills:
            self._fills[name] = self._read_fill(name)
        return self._fills[name]

    def _read_fill(self, name: str) -> float | None:
        """A mask holds one huge negative number, and perhaps zeros."""
        try:
            values = self._real_values(name)
        except Undecodable:
            return None  # the rule then goes by what the tensor is used for
        least = values.min(initial=0)
        is_mask = least <= _MASK_CONSTANT and ((values == least) | (values == 0)).all()
        return float(least) if is_mask else None

    def _real_values(self, name: str) -> Array:
        """An integer operator takes its constant as codes."""
        values = self._constants.value(name)
        for reader, index in self._constants.flow.readers.get(name, ()):
            for operand in ops.of(reader).operands_of(reader):
                if operand.at == index and operand.scale is not None and values.size:
                    return self._constants.declared(reader, operand, name).decode(values.reshape(-1))
        return values.astype(np.float64)


def _operands(node: Node) -> list[str]:
    settings = ops.of(node).settings_of(node)
    return [name for index, name in enumerate(node.inputs) if name and index not in settings]


def absurd_activation_scale(subject: Subject) -> Finding | None:
    """Quantized activations whose range was set by a mask constant, or is beyond any real activation's."""
    flow = subject.view.flow
    constants = ConstantValues(flow, subject.binding)
    scales = {node: _result_scale(constants, node) for node in flow.nodes if flow.origin_of(node) == Origin.DATA}
    limit = subject.thresholds.activation_scale
    coarse = [node for node, scale in scales.items() if scale >= _COARSE_SCALE or scale > limit]
    computed = activations(flow) if coarse else set()
    masks = _Masks(constants)
    found = []
    for node in coarse:
        result = node.outputs[0]
        fill = masks.behind(node)
        if fill and result not in computed and _is_only_applied(flow, result):
            continue  # the mask itself has two values, and loses nothing
        if fill:
            cause = f"Its range takes in the mask constant {fill:.3g}."
        elif _holds_attention_scores(flow, result):
            cause = "It holds attention scores, so its range likely takes in a mask."
        elif scales[node] > limit:
            cause = "Calibration met a huge value there."
        else:
            continue
        tensor = node.input(0) if ops.of(node).step == "quantize" else result
        found.append(_Absurd(tensor, flow.producer.get(tensor, node), scales[node], cause))
    return _finding(found) if found else None


def _finding(found: list[_Absurd]) -> Finding:
    """The first is where the harm enters."""
    first = found[0]
    text = f"'{first.tensor}' is quantized in steps of {first.scale:.3g}. {first.cause}"
    if others := {each.tensor for each in found} - {first.tensor}:
        text += f" Such a scale is also on {units.plural(len(others), 'later tensor')}."
    return Finding(text, (each.node for each in found))


def _result_scale(constants: ConstantValues, node: Node) -> float:
    """The largest scale that a node quantizes its result with, or 0. One that is not finite has its own signal."""
    result = ops.of(node).result
    if not result or not node.input(result.scale):
        return 0
    try:
        scales = np.abs(constants.value(node.input(result.scale)).astype(np.float64))
    except Undecodable:
        return 0  # made at run time, or absent, which has a signal of its own
    return float(scales[np.isfinite(scales)].max(initial=0))


def _is_only_applied(flow: Flow, value: str) -> bool:
    """Whether a value is only added to others, chosen in their place or given to an attention."""
    users = [ops.of_plain(use.node) for use in final_uses(flow, value)]
    return bool(users) and all(op.action == "add" or op.picks or op.family == "attention" for op in users)


def _holds_attention_scores(flow: Flow, value: str) -> bool:
    """A classifier's scores may rightly be large. Those of an attention go on to weigh values."""
    softmaxes = [use.node for use in final_uses(flow, value) if ops.of_plain(use.node).action == "softmax"]
    return any(ops.of(use.node).macs for softmax in softmaxes for use in final_uses(flow, softmax.outputs[0]))


RULES: dict[str, Rule] = {"absurd_activation_scale": absurd_activation_scale}
