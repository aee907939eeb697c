"""Groups layers into the kernels that an optimised runtime would launch."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

from autodoc_gen.analysis.blocks.block import Block, short_name
from autodoc_gen.analysis.compute import flops_of
from autodoc_gen.config.precision import Precision
from autodoc_gen.graph import dtypes, ops
from autodoc_gen.graph.flow import Origin
from autodoc_gen.graph.logical.layers import Layer
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.model import Node
from autodoc_gen.graph.shapes.bind import Binding

Kind = Literal["convolution", "depthwise", "matrix", "attention", "other"]

_FREE = ("Input", "Slice", "Split", "Expand", "If", "Loop", "Scan")
_WINDOWS = ("Conv", "MaxPool", "AveragePool")
_NO_EPILOGUE = ("Softmax", "LogSoftmax", "Hardmax")
_HALVES: dict[str, Precision] = {"float16": "fp16", "bfloat16": "bf16"}


@dataclass(frozen=True)
class Kernel:
    name: str
    label: str
    kind: Kind
    precision: Precision
    """The model's own."""
    launches: int
    macs: int
    flops: int
    """Besides the multiply-accumulates."""
    traffic: int
    """Activation elements read and written."""
    weights: int
    """Weight elements read."""
    packed_bits: int
    """The width of weights that are stored narrower than they are computed in, else 0."""
    outputs: int
    """Elements of the main result in one launch, which is how much can be done in parallel."""
    channels: int
    """Output channels or features: tensor cores round them up."""
    depth: int
    """Input channels, likewise."""
    winograd: bool
    """A 3×3 convolution of stride 1, which has a cheaper algorithm."""
    live: int
    """Activation elements that are held while it runs, caches aside."""


def find_kernels(view: View, binding: Binding, blocks: list[Block], caches: set[str]) -> list[Kernel]:
    groups = _group(view, binding, blocks)
    group_of = {layer: number for number, group in enumerate(groups) for layer in group}
    size = {layer: _size(binding, layer.output) for layer in view.layers}
    cached = {layer for layer in view.layers if layer.op == "Input" and layer.output in caches}
    change: dict[int, int] = defaultdict(int)
    for layer in view.layers:
        if layer.op == "Input" or layer in group_of:
            readers = [group_of[user] for user in _readers(layer, group_of)]
            start = group_of.get(layer, 0)
            end = len(groups) if layer.is_output else max(readers, default=start)
            is_cache = layer in cached or (layer.is_output and not cached.isdisjoint(layer.inputs))
            if not is_cache and (end > start or layer.op == "Input"):
                change[start] += size[layer]
                change[end + 1] -= size[layer]
    kernels, live = [], 0
    for number, group in enumerate(groups):
        live += change[number]
        inside = {*group, *_views_within(group)}
        read = {source for layer in group for source in layer.inputs if source not in inside}
        written = [x for x in group if not inside.issuperset(x.users) or not x.users]
        traffic = sum(size[layer] for layer in (*read, *written))
        kernel = _describe(view, binding, group, traffic, live)
        projecting = next((x.node for x in group if x.family == "attention" and x.weights), None)
        if projecting and binding.work(projecting).macs:
            kernels += _split_attention(kernel, binding, projecting)
        else:
            kernels.append(kernel)
    return kernels


def _split_attention(whole: Kernel, binding: Binding, node: Node) -> list[Kernel]:
    """An attention operator that holds its own projections still runs them as a product of their own."""
    call, runs = binding.call(node), binding.work(node).runs
    width, features = call.dims(1)[:2]
    read = call.size(0) * runs
    projected = read // width * features
    projection = replace(
        whole,
        label="MatMul",
        macs=read * features,
        flops=projected,
        traffic=read + projected,
        outputs=max(projected // runs, 1),
        channels=features,
        live=whole.live + projected // runs,
    )
    core = replace(
        whole,
        label="Attention",
        kind="attention",
        precision=float_precision(call.out.dtype),
        macs=whole.macs - projection.macs,
        flops=whole.flops - projected,
        traffic=whole.traffic - read + projected,
        weights=0,
        packed_bits=0,
        live=projection.live,
    )
    return [projection, core]


def _views_within(group: list[Layer]) -> list[Layer]:
    """Those between two layers of one kernel, whose values never reach memory."""
    members, found = set(group), []
    for layer in group:
        chain, user = [], layer.only_user
        while user and user not in members and user.family == "view":
            chain.append(user)
            user = user.only_user
        found += chain if user in members else []
    return found


def _readers(layer: Layer, group_of: dict[Layer, int]) -> list[Layer]:
    """The launched layers that read a result, through any views."""
    found, work, seen = [], list(layer.users), set(layer.users)
    while work:
        user = work.pop()
        if user in group_of:
            found.append(user)
        elif len(found) < 64:
            work += [other for other in user.users if other not in seen]
            seen.update(user.users)
    return found


def _size(binding: Binding, value: str) -> int:
    """An unknown size adds nothing, and the estimate is then marked as a lower bound."""
    fact = binding.fact(value)
    return fact.size if fact.sized else 0


def _group(view: View, binding: Binding, blocks: list[Block]) -> list[list[Layer]]:
    shared: dict[Layer, object] = {}  # layers with one key are launched together
    for block in blocks:
        if block.type in ("attention", "feed_forward"):
            for layer in block.layers:
                if layer.family == "matrix" and layer.weights:
                    shared[layer] = (block, *layer.inputs)  # projections of one input are one product
                elif block.type == "attention" and not (layer.linear and layer.family != "attention"):
                    shared[layer] = block
        elif block.type == "embedding":
            shared |= dict.fromkeys(block.layers, block)
    groups: dict[object, list[Layer]] = {}
    key_of: dict[Layer, object] = {}
    for layer in view.layers:
        node = layer.node
        if node is None or not binding.work(node).runs:
            continue
        free = (
            layer.family == "view"
            or layer.op in _FREE
            or (view.flow.origin_of(node) != Origin.DATA and not layer.weights)
        )
        in_place = layer.op == "Concat" and all(source.only_user for source in layer.inputs)
        if layer in shared:
            key = shared[layer]
        elif free or in_place or _folded_padding(layer):
            continue
        else:
            key = _host(layer, key_of, groups) or layer
        key_of[layer] = key
        groups.setdefault(key, []).append(layer)
    return sorted(groups.values(), key=lambda group: group[-1].index)


def _folded_padding(layer: Layer) -> bool:
    """TensorFlow's exports pad in a node of their own, which a runtime makes part of the window that follows."""
    constant = layer.op == "Pad" and layer.node is not None and layer.node.get("mode", "constant") == "constant"
    return constant and not layer.is_output and all(user.op in _WINDOWS for user in layer.users)


def _host(layer: Layer, key_of: dict[Layer, object], groups: dict[object, list[Layer]]) -> object | None:
    """The kernel whose epilogue an element-wise layer can be."""
    pointwise = layer.family in ("elementwise", "activation") or layer.op == "BatchNormalization"
    if not pointwise or layer.op in _NO_EPILOGUE or not layer.inputs:
        return None
    source = max(layer.inputs, key=lambda each: each.index)
    while source not in key_of and source.family == "view" and source.only_user and source.inputs:
        source = source.inputs[0]
    return key_of[source] if source in key_of and source.only_user and len(groups[key_of[source]]) < 32 else None


def _describe(view: View, binding: Binding, group: list[Layer], traffic: int, live: int) -> Kernel:
    nodes = [node for layer in group for node in layer.nodes]
    main = max(group, key=lambda layer: binding.work(layer.node).macs if layer.node else 0)
    assert main.node
    macs, runs = sum(binding.work(node).macs for node in nodes), binding.work(main.node).runs
    weights = [weight for layer in group if layer.linear for weight in layer.weights]
    elements = sum(_weight_size(binding, weight.node, weight.operand) for weight in weights)
    looked_up = sum(_size(binding, layer.output) for layer in group if layer.family == "embedding")
    shape = binding.fact(main.output).shape or (1,)
    kind: Kind = "matrix" if macs else "other"
    channels, depth, winograd, steps = shape[-1] or 1, 1 << 10, False, 1
    if main.family == "convolution" and macs:
        kernel = binding.call(main.node).dims(1)
        groups = main.node.get("group", 1)
        kind = "depthwise" if groups > 1 and kernel[1] <= 4 else "convolution"
        channels, depth = max(kernel[0] // groups, 1), kernel[1]
        winograd = kernel[2:] == (3, 3) and set(main.node.get("strides", [1])) == {1} and depth >= 16
    elif macs and any(layer.family == "attention" or layer.op == "Softmax" for layer in group):
        kind, channels = "matrix" if main.weights else "attention", 1 << 10
    elif main.family == "recurrent":
        steps = shape[1 if main.node.get("layout") else 0] or 1
    outputs = sum(_size(binding, x.output) for x in group if x is main or x.linear) // steps
    if (heads := ops.of(main.node).heads) and binding.work(main.node).macs:
        outputs = heads(binding.call(main.node)).scores  # as where attention is spelled out
    precision = _own_precision(view, binding, main)
    narrow = [
        weight.bits
        for weight in weights
        if weight.quantized and weight.bits < (8 if precision in ("int8", "fp8") else 16)
    ]
    names = dict.fromkeys(short_name(x.op) for x in group if x.family not in ("view", "movement") or x is main)
    return Kernel(
        name=main.name,
        label="Attention" if kind == "attention" else " + ".join(list(names)[:4]),
        kind=kind,
        precision=precision,
        launches=runs * steps,
        macs=macs,
        flops=sum(flops_of(view, binding, node) for node in nodes) - 2 * macs,
        traffic=(traffic + looked_up) * runs,
        weights=elements * runs,
        packed_bits=min(narrow, default=0),
        outputs=max(outputs, 1),
        channels=channels,
        depth=depth,
        winograd=winograd,
        live=live,
    )


def _weight_size(binding: Binding, node: Node, operand: int) -> int:
    fact = binding.call(node).inputs[operand]
    return fact.size if fact and fact.sized else 0


def _own_precision(view: View, binding: Binding, layer: Layer) -> Precision:
    """Integer arithmetic needs quantized activations. Quantized weights alone are widened to meet float ones."""
    assert layer.node
    operands = ops.of(layer.node).operands_of(layer.node)
    value = layer.node.input(operands[0].at) if operands else ""
    source = view.flow.producer.get(value)
    if source and ops.plain(source) == "DequantizeLinear" and all(weight.quantized for weight in layer.weights):
        value = source.inputs[0]
    dtype = binding.fact(value).dtype
    dynamic = layer.node.op_type.startswith("DynamicQuantize") or (source and ops.plain(source) == "Quant")
    if dtypes.bits(dtype) == 8 and dtypes.is_float(dtype):
        return "fp8"
    if dynamic or (dtypes.is_integer(dtype) and dtypes.bits(dtype) <= 8 and layer.family != "embedding"):
        return "int8"
    return float_precision(dtype if dtypes.is_float(dtype) else binding.fact(layer.output).dtype)


def float_precision(dtype: int) -> Precision:
    return _HALVES.get(dtypes.name(dtype), "fp32")
