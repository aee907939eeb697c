"""Recognises norms and activations that are spelled out in primitives, and biases added apart from their layer."""

from collections.abc import Iterator

from autodoc_gen.graph import dtypes
from autodoc_gen.graph.flow import Flow
from autodoc_gen.graph.logical.layers import Layer, between, fork, ordered
from autodoc_gen.graph.logical.weights import trace_weight
from autodoc_gen.report.families import Family

_GATES = {"Erf": "Gelu", "Tanh": "Gelu", "Sigmoid": "Swish", "HardSigmoid": "HardSwish", "Clip": "HardSwish"}
_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Pow", "Reciprocal", "Neg")
_MOST_STEPS = 16
_GELU_SLOPE = 1.702
"""`x × sigmoid(1.702 x)` is the quick form of GELU."""


def contract(flow: Flow, layers: list[Layer]) -> list[Layer]:
    """The layers with each composite made into one."""
    gone: set[Layer] = set()
    for layer in layers:
        if layer in gone:
            continue
        if layer.linear and (bias := _bias(flow, layer)):
            gone |= _merge([layer, bias], layer, layer.op, layer.family)
        elif layer.op in ("Sqrt", "Pow") and (norm := _norm(layer)):
            gone |= _merge(norm[1], norm[1][-1], norm[0], "normalization")
        elif layer.op in _GATES and (steps := _self_gated(flow, layer)):
            gone |= _merge(steps, steps[-1], _activation_name(flow, layer, steps), "activation")
        elif layer.node and layer.node.op_type == "QuickGelu" and _is_gelu_slope(layer.node.get("alpha", _GELU_SLOPE)):
            layer.op = "Gelu"  # with a slope of 1 it is how ONNX Runtime writes SiLU
    return [layer for layer in layers if layer not in gone]


def _activation_name(flow: Flow, gate: Layer, steps: list[Layer]) -> str:
    if any(step.op == "Softplus" for step in steps):
        return "Mish"
    first = steps[0]
    if gate.op == "Sigmoid" and first.node and first.op == "Mul" and first.affine:
        factor = trace_weight(flow, first.node, 1) or trace_weight(flow, first.node, 0)
        slope = factor.stored if factor else None
        # In practice only GELU scales ahead of the sigmoid, so a slope that cannot be read is taken for it.
        if not (slope and slope.available and slope.size and dtypes.is_real_float(slope.dtype)):
            return "Gelu"
        if _is_gelu_slope(float(slope.flat(0, 1)[0])):
            return "Gelu"
    return _GATES[gate.op]


def _is_gelu_slope(slope: float) -> bool:
    return abs(slope - _GELU_SLOPE) < 0.01


def _merge(parts: list[Layer], keep: Layer, op: str, family: Family) -> set[Layer]:
    last, members = parts[-1], set(parts)
    inputs = list(dict.fromkeys(source for part in parts for source in part.inputs if source not in members))
    for source in inputs:
        source.users = list(dict.fromkeys(keep if user in members else user for user in source.users))
    for user in last.users:
        user.inputs = [keep if source is last else source for source in user.inputs]
        user.skip = keep if user.skip is last else user.skip
    keep.nodes = [node for part in parts for node in part.nodes]
    keep.op, keep.family, keep.inputs = op, family, inputs
    keep.users, keep.output, keep.is_output = last.users, last.output, last.is_output
    return members - {keep}


def _bias(flow: Flow, layer: Layer) -> Layer | None:
    add = layer.only_user
    if layer.bias or layer.fused or not add or not add.node or add.op != "Add" or not add.affine:
        return None
    layer.bias = trace_weight(flow, add.node, 0) or trace_weight(flow, add.node, 1)
    return add if layer.bias else None


def _chain_back(layer: Layer) -> Iterator[Layer]:
    while len(layer.inputs) == 1:
        layer = layer.inputs[0]
        yield layer


def _norm(root: Layer) -> tuple[str, list[Layer]] | None:
    """From the square root of a mean of squares, back to the norm's input and on to its result."""
    back = _chain_back(root)
    mean = next(back, None)
    steps = [root]
    if mean and mean.affine:  # epsilon
        steps.append(mean)
        mean = next(back, None)
    square, source = next(back, None), next(back, None)
    if not (mean and square and source) or mean.op != "ReduceMean" or square.op not in ("Pow", "Mul") or square.affine:
        return None
    steps += [mean, square]
    centred = source.op == "Sub" and len(source.inputs) == 2 and source.inputs[1].op == "ReduceMean"
    centred = centred and source.inputs[1].inputs == source.inputs[:1]
    if centred:
        steps += [source, source.inputs[1]]
        source = source.inputs[0]
    region = set(steps)
    while not (_closed(region) and len(ordered(region)[-1].inputs) == 2):
        following = ordered(user for layer in region for user in layer.users if user not in region)
        usable = [u for u in following if u.op in _ARITHMETIC and region.issuperset(set(u.inputs) - {source})]
        if not usable or len(region) > _MOST_STEPS:
            return None
        region.add(usable[0])
    steps = ordered(region)
    for op in ("Mul", "Add") if centred else ("Mul",):  # the learnt scale and shift
        if (user := steps[-1].only_user) and user.op == op and user.affine and steps[-1].op != "Add":
            steps.append(user)
    return "LayerNormalization" if centred else "RMSNormalization", steps


def _closed(region: set[Layer]) -> bool:
    """Only the last layer is seen from outside."""
    return all(region.issuperset(layer.users) and not layer.is_output for layer in ordered(region)[:-1])


def _self_gated(flow: Flow, gate: Layer) -> list[Layer] | None:
    """`x × f(x)`, with any constants on the way."""
    last, product = gate, gate.only_user
    while product and product.affine:
        last, product = product, product.only_user
    if not product or product.op != "Mul" or len(product.inputs) != 2:
        return None
    source = fork(gate, next(other for other in product.inputs if other is not last))
    steps = between(source, product) if source else []
    region = set(steps)
    plain = all(step is gate or step.op in (*_ARITHMETIC, "Softplus") for step in steps)
    if gate not in region or not plain or not _closed(region):
        return None
    if any(other not in region and other is not source for step in steps for other in step.inputs):
        return None
    user = product.only_user
    if gate.op in ("Erf", "Tanh", "Clip") and user and user.node and user.affine and user.op in ("Mul", "Div"):
        factor = trace_weight(flow, user.node, 1) or trace_weight(flow, user.node, 0)
        if factor and factor.stored and factor.stored.size == 1:  # the half of GELU, or the sixth of hard swish
            steps.append(user)
    return steps
