"""Blocks that fork and join: residual connections, squeeze-excite and feed-forward networks."""

from collections.abc import Iterator
from typing import NamedTuple

from autodoc_gen.analysis.blocks.block import Block, short_name
from autodoc_gen.graph.logical.layers import Layer, between, fork, ordered
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.shapes.bind import Binding


class Join(NamedTuple):
    source: Layer
    short: list[Layer]
    long: list[Layer]
    """The layers of each path, without the fork."""


def heavy(layers: list[Layer]) -> int:
    return sum(layer.linear or layer.family == "attention" for layer in layers)


def join_at(layer: Layer) -> Join | None:
    """The two paths that meet at a sum or a concatenation."""
    if len(layer.inputs) < 2 or not (layer.skip or layer.op in ("Add", "Sum", "Concat")):
        return None
    ends = ordered(layer.inputs)
    source = fork(ends[0], ends[-1])
    if source is None:
        return None
    paths = [[] if end is source else between(source, end) for end in (ends[0], ends[-1])]
    if layer.skip and layer.linear:  # a convolution with the sum fused into it ends one of the paths
        paths[1 if ends[0] is layer.skip else 0].append(layer)
    return Join(source, *sorted(paths, key=heavy))


def find_residuals(view: View, attention: set[Layer]) -> Iterator[Block]:
    taken = set(attention)  # inside attention, a sum adds a mask or a position bias that all layers share
    for layer in view.layers:
        join = None if layer.op == "Concat" or layer in taken else join_at(layer)
        if layer.skip and layer.linear and len(layer.inputs) == 1:
            join = Join(layer.skip, [], [layer])
        if join is None or not heavy(join.short) < heavy(join.long):
            continue
        # A shortcut may be one strided convolution. Paths of different resolution are a feature pyramid.
        projected = [step for step in join.short if step.linear]
        if len(projected) > 1 or any(step.family != "convolution" for step in projected):
            continue
        if _upsamples(join.long) and not _upsamples(join.short):
            continue
        layers = ordered([*join.short, *join.long, layer])
        while branch := _parallel_branch(join.source, layers):
            layers = ordered([*layers, *branch])
            taken.add(layers[-1])
        pre_norm = join.long[0].family == "normalization"
        after = layers[-1].only_user
        if after and not pre_norm and after.family in ("activation", "normalization") and after.op != "Softmax":
            layers.append(after)
        yield Block("residual", "Residual", layers, {"projection": bool(projected)})


def _parallel_branch(source: Layer, layers: list[Layer]) -> list[Layer]:
    """A further branch with its sum, as in `(x + attention(x)) + feed_forward(x)`."""
    total = layers[-1].only_user
    if not total or total.op != "Add" or len(total.inputs) != 2:
        return []
    end = next(other for other in total.inputs if other is not layers[-1])
    start = fork(layers[-1], end)
    branch = between(start, end) if start and (start is source or start in layers) else []
    return [*branch, total] if heavy(branch) else []


def _upsamples(path: list[Layer]) -> bool:
    return any(step.op in ("Resize", "ConvTranspose") for step in path)


def _chain(start: Layer, most: int) -> Iterator[Layer]:
    for _ in range(most):
        if start.only_user is None:
            return
        start = start.only_user
        yield start


def find_squeeze_excite(view: View) -> Iterator[Block]:
    for pool in view.layers:
        if pool.op not in ("GlobalAveragePool", "ReduceMean", "AveragePool") or len(pool.inputs) != 1:
            continue
        steps = [pool]
        for step in _chain(pool, 12):
            steps.append(step)
            if len(step.inputs) > 1:
                break
        gated = any({step.op, step.fused} & {"Sigmoid", "HardSigmoid", "Clip"} for step in steps)
        if gated and heavy(steps) and steps[-1].op == "Mul" and pool.inputs[0] in steps[-1].inputs:
            yield Block("squeeze_excite", "Squeeze-excite", steps)


def find_feed_forward(view: View, binding: Binding, attention: set[Layer]) -> Iterator[Block]:
    """Two products that widen and narrow again, with an activation between them and perhaps a gate."""
    for down in view.layers:
        # Speech models write theirs as convolutions, which only count beside attention.
        if not down.linear or down in attention or (down.family != "matrix" and not attention):
            continue
        ups, inner = _widening(down)
        kinds = [step.op for step in inner if step.family == "activation"] + [up.fused for up in ups if up.fused]
        if not ups or len(kinds) != 1 or not attention.isdisjoint(ups) or len({up.inputs[0] for up in ups}) != 1:
            continue
        axis = -1 if down.family == "matrix" else 1
        shapes = [binding.fact(x.output).shape for x in (ups[0].inputs[0], down.inputs[0], down)]
        before, hidden, after = (shape[axis] if shape and len(shape) > 1 else None for shape in shapes)
        if not (before and hidden and after) or before != after or hidden <= before:
            continue
        gated = len(ups) > 1 or any(step.op in ("Split", "Slice") for step in inner)
        label = f"{'Gated feed-forward' if gated else 'Feed-forward'} ({short_name(kinds[0])})"
        yield Block(
            "feed_forward", label, ordered([*ups, *inner, down]), {"width": after, "hidden": hidden, "gated": gated}
        )


def _widening(down: Layer) -> tuple[list[Layer], list[Layer]]:
    """The one or two layers with weights that feed this one and nothing else, and the light layers between."""
    ups, inner, work = [], [], down.inputs[:1]
    for layer in work:
        if layer in ups or layer in inner or len(work) > 24:
            continue
        if layer.linear and layer.family == down.family and layer.inputs:
            ups.append(layer)
        elif layer.family in ("activation", "view", "movement") or layer.op == "Mul" or layer.affine:
            inner.append(layer)
            # A padding mask is shared with other blocks, so it is no part of this one.
            work += [source for source in layer.inputs if len(source.users) <= 2]
        else:
            return [], []
    inside = {*ups, *inner, down}
    closed = all(inside.issuperset(layer.users) for layer in (*ups, *inner))
    return (ups, inner) if closed and len(ups) <= 2 else ([], [])
