"""Groups layers as an optimised runtime would fuse them: one group is one launch."""

from collections.abc import Hashable

from autodoc_gen.analysis.blocks.block import Block
from autodoc_gen.graph.flow import Origin
from autodoc_gen.graph.logical.layers import Layer
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.shapes.bind import Binding

_LARGEST_GROUP = 32


def fused_groups(view: View, binding: Binding, blocks: list[Block]) -> list[list[Layer]]:
    """The groups in the order that they finish. A layer that needs no launch is in none."""
    block_keys = _keys_in_blocks(blocks)
    groups: dict[Hashable, list[Layer]] = {}
    group_of: dict[Layer, list[Layer]] = {}
    for layer in view.layers:
        if layer.node is None or not binding.work(layer.node).runs:
            continue
        if layer in block_keys:
            group = groups.setdefault(block_keys[layer], [])
        elif _needs_no_launch(view, layer):
            continue
        else:
            group = _host_group(layer, group_of) or groups.setdefault(layer, [])
        group.append(layer)
        group_of[layer] = group
    return sorted(groups.values(), key=lambda group: group[-1].index)


def _keys_in_blocks(blocks: list[Block]) -> dict[Layer, Hashable]:
    """Keys for the layers that runtimes fuse by their pattern. Those with one key are launched together."""
    keys: dict[Layer, Hashable] = {}
    for block in blocks:
        if block.type == "embedding":
            keys |= dict.fromkeys(block.layers, block)
        elif block.type in ("attention", "feed_forward"):
            for layer in block.layers:
                is_projection = layer.linear and layer.family != "attention"
                if layer.family == "matrix" and layer.weights:
                    keys[layer] = (block, *layer.inputs)  # projections of one input are one product
                elif block.type == "attention" and not is_projection:
                    keys[layer] = block
    return keys


def _needs_no_launch(view: View, layer: Layer) -> bool:
    assert layer.node
    read_in_place = layer.family == "view" or layer.plain.action in ("slice", "broadcast")
    only_runs_subgraphs = layer.plain.control is not None
    precomputed = view.flow.origin_of(layer.node) != Origin.DATA and not layer.weights
    written_in_place = layer.plain.joins and all(source.only_user for source in layer.inputs)
    return read_in_place or only_runs_subgraphs or precomputed or written_in_place or is_folded_padding(layer)


def is_folded_padding(layer: Layer) -> bool:
    """TensorFlow's exports pad in a node of their own, which a runtime makes part of the window that follows."""
    if layer.plain.action != "pad" or layer.node is None:
        return False
    constant = layer.node.get("mode", "constant") == "constant"
    return constant and not layer.is_output and all(user.plain.absorbs_padding for user in layer.users)


def _host_group(layer: Layer, group_of: dict[Layer, list[Layer]]) -> list[Layer] | None:
    """The group whose epilogue an element-wise layer can be."""
    uses_stored_statistics = bool(layer.plain.statistics)
    pointwise = layer.family in ("elementwise", "activation") or uses_stored_statistics
    if not pointwise or layer.plain.across_axis or not layer.inputs:
        return None
    source = max(layer.inputs, key=lambda each: each.index)
    while source not in group_of and source.family == "view" and source.only_user and source.inputs:
        source = source.inputs[0]
    group = group_of.get(source)
    if group and source.only_user and len(group) < _LARGEST_GROUP:
        return group
    return None
