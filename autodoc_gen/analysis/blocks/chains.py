"""Blocks that are one layer with what follows it."""

from collections.abc import Iterator

from autodoc_gen.analysis.blocks.block import Block, short_name
from autodoc_gen.graph.logical.layers import Layer, ordered
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.shapes.bind import Binding

_SINGLES = {"LayerNormalization": "layer_norm", "RMSNormalization": "rms_norm", "Gelu": "gelu", "Swish": "silu"}


def kernel_shape(binding: Binding, layer: Layer) -> tuple[int | None, ...]:
    weight = layer.weights[0]
    return binding.fact(weight.value).shape or (weight.stored.shape if weight.stored else ())


def is_depthwise(binding: Binding, layer: Layer) -> bool:
    grouped = layer.op == "Conv" and layer.weights and layer.node and layer.node.get("group", 1) > 1
    return bool(grouped) and kernel_shape(binding, layer)[1:2] == (1,)


def _is_pointwise(binding: Binding, layer: Layer) -> bool:
    return layer.op == "Conv" and set(kernel_shape(binding, layer)[2:]) == {1}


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
    layers, activation, norm = [layer], layer.fused, ""
    while not layer.skip and (user := layers[-1].only_user) and len(user.inputs) == 1:
        if user.family == "normalization" and not norm and not activation and user.op not in _SINGLES:
            norm = user.op
        elif user.family == "activation" and user.op not in ("Softmax", "LogSoftmax") and activation in ("", user.op):
            activation = user.op
        elif not user.affine:
            break
        layers.append(user)
    if layer.family == "matrix":
        kind, name = "dense", "Dense"
    else:
        sizes = kernel_shape(binding, layer)[2:]
        size = f"k={sizes[0]}" if len(sizes) == 1 else "×".join(map(str, sizes))
        kind, name = "conv", f"{'Depthwise conv' if is_depthwise(binding, layer) else layer.op} {size}".strip()
    return Block(kind, " + ".join([name, *(short_name(op) for op in (norm, activation) if op)]), layers)


def find_embeddings(view: View) -> Iterator[Block]:
    """Tables whose rows are summed make one block, as they do when a runtime fuses them."""
    groups: dict[Layer, list[Layer]] = {}
    for layer in view.layers:
        if layer.family == "embedding":
            groups[layer] = [layer]
        light = layer.op in ("Add", "Sum", "LayerNormalization") or layer.affine or layer.family == "view"
        if light and layer.inputs and all(source in groups and source.only_user for source in layer.inputs):
            groups[layer] = [*(member for source in layer.inputs for member in groups.pop(source)), layer]
    for layers in groups.values():
        tables = sum(len(layer.weights) for layer in layers)
        yield Block(
            "embedding",
            "Embedding" if tables == 1 else f"Embedding ({tables} tables)",
            ordered(layers),
            {"tables": tables},
        )


def find_recurrent(view: View, binding: Binding) -> Iterator[Block]:
    for layer in view.layers:
        node = layer.node
        if node and layer.family == "recurrent":
            both = node.get("direction") == "bidirectional"
            details = {"bidirectional": both} | ({"hidden": node.get("hidden_size")} if node.get("hidden_size") else {})
            yield Block("recurrent", f"Bidirectional {layer.op}" if both else layer.op, [layer], details)
        elif node and layer.op in ("Loop", "Scan") and "body" in node.subgraphs:
            own = view.layers_in(node.subgraphs["body"])
            if any(step.linear for step in own):
                trips = max(binding.work(inner).runs for inner in node.subgraphs["body"].nodes)
                yield Block("recurrent", f"{layer.op}, {trips} trips", ordered([*own, layer]), {"trips": trips})


def find_singles(view: View) -> Iterator[Block]:
    for layer in view.layers:
        for op in dict.fromkeys((layer.op, layer.fused)):
            if op in _SINGLES:
                yield Block(_SINGLES[op], short_name(op), [layer])
