"""Rules about the network's design."""

from autodoc_gen.analysis.blocks.chains import is_depthwise
from autodoc_gen.analysis.blocks.connections import heavy, join_at
from autodoc_gen.analysis.compute import flops_of
from autodoc_gen.errors import some
from autodoc_gen.graph import ops
from autodoc_gen.graph.logical.layers import Layer
from autodoc_gen.report import units
from autodoc_gen.risks.subject import Finding, Rule, Subject, quoted

_COMMON = {"Relu", "LeakyRelu", "PRelu", "Clip", "Sigmoid", "HardSigmoid", "Tanh", "Gelu", "Swish", "HardSwish"}
_COMMON |= {"Softmax", "LogSoftmax"}
_LINEAR = {"Add", "Sub", "Sum", "Mean", "Neg", "BatchNormalization", "AveragePool", "GlobalAveragePool", "Resize"}
_LINEAR |= {"ReduceMean", "ReduceSum", "Input"}


def _deep_path(subject: Subject) -> list[Layer]:
    """The weighted layers on the longest path, if the network counts as deep."""
    best: dict[Layer, tuple[int, Layer | None]] = {}
    counted = {x for x in subject.view.layers if x.linear and not is_depthwise(subject.binding, x)}
    for layer in subject.view.layers:
        before = max(layer.inputs, key=lambda source: best[source][0], default=None)
        best[layer] = ((best[before][0] if before else 0) + (layer in counted), before)
    path, step = [], max(best, key=lambda layer: best[layer][0], default=None)
    while step:
        path += [step] if step in counted else []
        step = best[step][1]
    return path[::-1] if len(path) > subject.thresholds.deep_layers else []


def no_skip_connections(subject: Subject) -> Finding | None:
    if any(block.type == "residual" for block in subject.blocks) or not (path := _deep_path(subject)):
        return None
    for join in filter(None, map(join_at, subject.view.layers)):
        if heavy(join.long) >= heavy(join.short) + 2 or (heavy(join.long) and not heavy(join.short)):
            return None
    return Finding(f"{len(path)} weighted layers follow one another with no way round them.", (x.node for x in path))


def missing_normalization(subject: Subject) -> Finding | None:
    if any(x.family == "normalization" or "Norm" in x.fused or x.family == "unknown" for x in subject.view.layers):
        return None
    path = _deep_path(subject)
    if not path or 2 * sum(map(_may_hold_batch_norm, path)) >= len(path):
        return None
    return Finding(f"{len(path)} weighted layers follow one another with no norm.", (layer.node for layer in path))


def _may_hold_batch_norm(layer: Layer) -> bool:
    """Folding leaves only a convolution with a bias to tell it by. TensorFlow leaves a scale and a shift."""
    scale = layer.only_user
    if scale and scale.family == "activation":
        scale = scale.only_user
    shift = scale.only_user if scale and scale.op == "Mul" and scale.affine else None
    return (layer.family == "convolution" and bool(layer.bias)) or bool(shift and shift.op == "Add" and shift.affine)


def no_activations(subject: Subject) -> Finding | None:
    after_linear: set[Layer] = set()
    bent: set[Layer] = set()  # a non-linear step lies between some linear layer and this one's output
    stacked = []
    for layer in subject.view.layers:
        follows = not after_linear.isdisjoint(layer.inputs)
        if layer.linear and follows:
            if not bent.isdisjoint(layer.inputs):
                return None
            stacked.append(layer)
        if follows or layer.linear:
            after_linear.add(layer)
            if not _is_linear(layer) or not bent.isdisjoint(layer.inputs):
                bent.add(layer)
    if not stacked or any(layer.family in ("recurrent", "attention", "control") for layer in subject.view.layers):
        return None
    layers = [layer for layer in subject.view.layers if layer.linear]
    return Finding(f"All {len(layers)} weighted layers are joined by linear steps only.", (x.node for x in layers))


def _is_linear(layer: Layer) -> bool:
    if layer.fused or any(ops.of(node).fake_quantizer == "sign" for node in layer.nodes):
        return False
    return layer.linear or layer.affine or layer.op in _LINEAR or layer.family in ("view", "movement")


def unusual_activations(subject: Subject) -> Finding | None:
    found = {x: op for x in subject.view.layers for op in (x.fused, x.op if x.family == "activation" else "") if op}
    found = {layer: op for layer, op in found.items() if op not in _COMMON and "Norm" not in op}
    return Finding(f"The model uses {some(sorted(set(found.values())))}.", (x.node for x in found)) if found else None


def _largest(subject: Subject, family: str, limit: int) -> Finding | None:
    sizes = {}
    for layer in subject.view.weighted:
        for weight in layer.weights if layer.family == family else ():
            parameter = subject.view.roles.parameters.get(weight.stored) if weight.stored else None
            fact = subject.binding.fact(weight.value)
            if (size := parameter.elements if parameter else fact.size if fact.sized else 0) > limit:
                sizes[layer] = size
    if not sizes:
        return None
    amount = f"{'up to ' * (len(sizes) > 1)}{units.count(max(sizes.values()))} weights"
    return Finding(f"{quoted(x.name for x in sizes)}: {amount}.", (layer.node for layer in sizes))


def compute_bottleneck(subject: Subject) -> Finding | None:
    view, binding = subject.view, subject.binding
    flops = {layer: sum(flops_of(view, binding, node) for node in layer.nodes) for layer in view.layers}
    if not binding.complete or sum(map(bool, flops.values())) < 2:
        return None
    layer = max(flops, key=flops.__getitem__)
    share = flops[layer] / sum(flops_of(view, binding, node) for node in view.flow.nodes)
    if share <= subject.thresholds.bottleneck_share or layer.family == "trees":  # that one node is the whole model
        return None
    return Finding(f"'{layer.name}' ({layer.op}) does {units.percent(share)} of the FLOPs.", [layer.node])


RULES: dict[str, Rule] = {
    "no_skip_connections": no_skip_connections,
    "missing_normalization": missing_normalization,
    "no_activations": no_activations,
    "unusual_activations": unusual_activations,
    "oversized_dense": lambda subject: _largest(subject, "matrix", subject.thresholds.dense_params),
    "large_embedding": lambda subject: _largest(subject, "embedding", subject.thresholds.embedding_params),
    "compute_bottleneck": compute_bottleneck,
}
