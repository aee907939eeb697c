"""Blocks that are one layer with what follows it."""

from collections.abc import Iterator

from autodoc_gen.analysis.blocks.block import Block, short_name
from autodoc_gen.graph import ops
from autodoc_gen.graph.logical.layers import Layer, ordered
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.shapes.bind import Binding

_SINGLES = ("layer_norm", "rms_norm", "gelu", "silu")
"""Actions that are types of block too."""


def kernel_shape(binding: Binding, layer: Layer) -> tuple[int | None, ...]:
    """The shape of a layer's first weight, or () if it is not known."""
    weight = layer.weights[0]
    return binding.fact(weight.value).shape or (weight.stored.shape if weight.stored else ())


def is_depthwise(binding: Binding, layer: Layer) -> bool:
    """A grouped convolution in which each group reads one channel."""
    if layer.plain.action != "convolve" or not layer.weights or not layer.node:
        return False
    return bool(layer.node.get("group", 1) > 1) and kernel_shape(binding, layer)[1:2] == (1,)


def _is_pointwise(binding: Binding, layer: Layer) -> bool:
    return layer.plain.action == "convolve" and set(kernel_shape(binding, layer)[2:]) == {1}


def find_linear(view: View, binding: Binding, taken: set[Layer]) -> Iterator[Block]:
    """A convolution or a dense layer with its norm and activation, and depthwise-separable pairs of them."""
    starts: dict[Layer, Block] = {}
    for layer in view.layers:
        if layer.linear and layer.family in ("convolution", "matrix") and layer not in taken:
            starts[layer] = _with_epilogue(binding, layer)
    yield from starts.values()
    for layer, block in starts.items():
        following = block.layers[-1].only_user
        if following and following in starts and is_depthwise(binding, layer) and _is_pointwise(binding, following):
            yield Block("depthwise_separable", "Depthwise-separable conv", block.layers + starts[following].layers)


def _with_epilogue(binding: Binding, layer: Layer) -> Block:
    """The layer with at most one norm, then one kind of activation, and any scaling between them."""
    layers = [layer]
    norm = ""
    activation = layer.fused
    user = None if layer.skip else layer.only_user
    while user and len(user.inputs) == 1:
        is_norm = user.family == "normalization" and user.plain.action not in _SINGLES
        is_activation = user.family == "activation" and not user.plain.across_axis
        if is_norm and not norm and not activation:
            norm = user.op
        elif is_activation and activation in ("", user.op):
            activation = user.op
        elif not user.affine:
            break
        layers.append(user)
        user = user.only_user
    epilogue = [short_name(op) for op in (norm, activation) if op]
    if layer.family == "matrix":
        return Block("dense", " + ".join(["Dense", *epilogue]), layers)
    return Block("conv", " + ".join([_convolution_label(binding, layer), *epilogue]), layers)


def _convolution_label(binding: Binding, layer: Layer) -> str:
    name = "Depthwise conv" if is_depthwise(binding, layer) else layer.op
    sizes = kernel_shape(binding, layer)[2:]
    window = f"k={sizes[0]}" if len(sizes) == 1 else "×".join(map(str, sizes))
    return f"{name} {window}".strip()


def find_embeddings(view: View) -> Iterator[Block]:
    """Tables whose rows are summed make one block, as they do when a runtime fuses them."""
    ending_at: dict[Layer, list[Layer]] = {}
    for layer in view.layers:
        if layer.family == "embedding":
            ending_at[layer] = [layer]
        light = layer.plain.action in ("add", "layer_norm") or layer.affine or layer.family == "view"
        reads_only_embeddings = all(source in ending_at and source.only_user for source in layer.inputs)
        if light and layer.inputs and reads_only_embeddings:
            joined = [member for source in layer.inputs for member in ending_at.pop(source)]
            ending_at[layer] = [*joined, layer]
    for layers in ending_at.values():
        tables = sum(len(layer.weights) for layer in layers)
        label = "Embedding" if tables == 1 else f"Embedding ({tables} tables)"
        yield Block("embedding", label, ordered(layers), {"tables": tables})


def find_recurrent(view: View, binding: Binding) -> Iterator[Block]:
    """Recurrent operators, and loops whose body applies weights."""
    for layer in view.layers:
        node = layer.node
        if node is None:
            continue
        if layer.family == "recurrent":
            bidirectional = node.get("direction") == "bidirectional"
            details = {"bidirectional": bidirectional}
            if hidden := node.get("hidden_size"):
                details["hidden"] = hidden
            yield Block("recurrent", f"Bidirectional {layer.op}" if bidirectional else layer.op, [layer], details)
        elif layer.plain.control in ("loop", "scan") and "body" in node.subgraphs:
            body = node.subgraphs["body"]
            inside = view.layers_in(body)
            if any(step.linear for step in inside):
                trips = max(binding.work(inner).runs for inner in body.nodes)
                yield Block("recurrent", f"{layer.op}, {trips} trips", ordered([*inside, layer]), {"trips": trips})


def find_singles(view: View) -> Iterator[Block]:
    """Norms and activations that are blocks by themselves."""
    for layer in view.layers:
        for name in dict.fromkeys((layer.op, layer.fused)):
            action = ops.named(name).action
            if action and action in _SINGLES:
                yield Block(action, short_name(name), [layer])
