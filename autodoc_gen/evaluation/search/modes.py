"""What each mode of `quantize` can take of a model, which modes suit it, and why the rest stays float."""

from collections import defaultdict
from typing import NamedTuple, get_args

from autodoc_gen.errors import some
from autodoc_gen.evaluation.simulation.quantizer import Target, find_targets
from autodoc_gen.graph import dtypes
from autodoc_gen.graph.model import Node
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.report.quantization import QuantizeMode
from autodoc_gen.runtime.quantizing.modes import is_quantizable, takes_operator

MODES: tuple[QuantizeMode, ...] = get_args(QuantizeMode)
"""From the one that loses most to the one that loses least."""
_MUCH_MORE = 1.2


class Suitable(NamedTuple):
    """The modes that take about as many of a model's weights as any does."""

    rivals: list[QuantizeMode]
    """All are searched, and the best model is taken."""
    fallbacks: list[QuantizeMode]
    """They lose less but run slower, so each is searched only while there is no model."""


def quantizable(prepared: Analysis, mode: QuantizeMode) -> list[Target]:
    """The weights that a mode can quantize, each with the layers that share it."""
    main_nodes = set(prepared.model.graph.nodes)
    layers = [
        layer
        for layer in prepared.quant_layers
        if layer.node in main_nodes and is_quantizable(layer.node, layer.weight, mode)
    ]
    return [target for target in find_targets(layers) if target.stored.dtype == dtypes.FLOAT]


def _weights(targets: list[Target]) -> int:
    return sum(target.data.size for target in targets)


def suitable_modes(prepared: Analysis) -> Suitable:
    """Both lists are empty if no mode takes any weight."""
    targets = {mode: quantizable(prepared, mode) for mode in MODES}
    most = max(map(_weights, targets.values()))
    wide = [mode for mode in MODES if targets[mode] and _MUCH_MORE * _weights(targets[mode]) >= most]
    filters = [target for target in targets["dynamic"] if target.layers[0].layer.family == "convolution"]
    # ConvInteger is slower than a float convolution.
    is_convolutional = 2 * _weights(filters) > _weights(targets["dynamic"])
    fast = ["static"] if is_convolutional else ["static", "dynamic"]
    rivals = [mode for mode in wide if mode in fast] or wide[:1]
    return Suitable(rivals, [mode for mode in wide if mode not in rivals])


def wider_mode(prepared: Analysis, mode: QuantizeMode) -> QuantizeMode | None:
    """The mode that takes the most weights, if that is much more than this one does."""
    weights = {each: _weights(quantizable(prepared, each)) for each in MODES}
    widest = max(weights, key=lambda each: weights[each])
    return widest if weights[widest] > _MUCH_MORE * weights[mode] else None


def gentler_modes(prepared: Analysis, mode: QuantizeMode) -> list[QuantizeMode]:
    """The modes that suit the model, and lose less than this one."""
    rivals, fallbacks = suitable_modes(prepared)
    return [each for each in MODES[MODES.index(mode) + 1 :] if each in rivals + fallbacks]


def left_in_float(prepared: Analysis, mode: QuantizeMode) -> list[str]:
    """A sentence for each reason why this mode leaves some weights in float."""
    taken = {layer.node for target in quantizable(prepared, mode) for layer in target.layers}
    holders: dict[Node, Node] = {}
    for outer in prepared.model.graph.nodes:
        for subgraph in outer.subgraphs.values():
            holders |= dict.fromkeys(subgraph.walk(), outer)
    by_reason = defaultdict(list)
    for layer in prepared.view.weighted:
        if layer.node and layer.node not in taken:
            by_reason[_reason(layer.node, holders.get(layer.node), mode)].append(layer.name)
    return [f"The weights of {some(names, 3)} stay float: {reason}." for reason, names in by_reason.items()]


def _reason(node: Node, holder: Node | None, mode: QuantizeMode) -> str:
    if holder:
        return f"they are inside {holder.op_type}, and subgraphs are not quantized"
    if not any(takes_operator(node, each) for each in MODES):
        return f"ONNX Runtime has no integer {node.op_type}"
    if not takes_operator(node, mode):
        return f"--mode {mode} takes no {node.op_type}"
    return f"ONNX Runtime's quantizers take no {node.op_type} with a weight of this shape, type or place"
