"""Inferred shapes of generated graphs against those of a real run."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nets import Net, run


def ints(*values):
    return np.array(values, "int64")


def with_axes(net, op_type, x, axes, since=13, **attributes):
    add = getattr(net, op_type)
    return add(x, ints(*axes), **attributes) if net.opset >= since else add(x, axes=list(axes), **attributes)


def step(net, x, shape, draw):
    """One of the patterns that exporters write. Sizes come from the graph's own Shape nodes where they can."""
    rank = len(shape)
    axis = draw(st.integers(0, rank - 1))
    size = net.Gather(net.Shape(x), np.int64(axis))
    listed = with_axes(net, "Unsqueeze", size, [0])
    start, end = draw(st.integers(0, shape[axis] - 1)), draw(st.sampled_from([shape[axis], 99, 2**63 - 1]))
    stride = draw(st.integers(1, 3))
    patterns = {
        "transpose": lambda: net.Transpose(x, perm=draw(st.permutations(range(rank)))),
        "reshape": lambda: net.Reshape(x, net.Concat(listed, ints(-1), axis=0)),
        "reshape by copy": lambda: net.Reshape(x, ints(0, -1, 1)),
        "flatten": lambda: net.Flatten(x, axis=axis),
        "concat": lambda: net.Concat(x, x, axis=axis),
        "expand": lambda: net.Expand(x, net.Concat(ints(2), net.Shape(x), axis=0)),
        "tile": lambda: net.Tile(x, ints(*(stride if at == axis else 1 for at in range(rank)))),
        "reduce": lambda: with_axes(net, "ReduceMean", x, [axis], since=18, keepdims=int(rank == 1 or stride == 1)),
        "gather": lambda: net.Gather(x, ints(0, start), axis=axis),
        "gram": lambda: net.MatMul(x, net.weight(shape[-1], stride)),
        "broadcast": lambda: net.Mul(with_axes(net, "Unsqueeze", x, [rank]), net.weight(stride)),
    }
    if net.opset >= 11:
        half = net.Div(net.Add(listed, ints(1)), ints(2))
        patterns |= {
            "slice": lambda: net.Slice(x, ints(start), ints(end), ints(axis - rank), ints(stride)),
            "reverse": lambda: net.Slice(x, ints(start), ints(-(2**63) + 1), ints(axis), ints(-stride)),
            "halve": lambda: net.Slice(x, ints(0), half, ints(axis)),
            "range": lambda: net.Gather(x, net.Range(np.int64(start), size, np.int64(stride)), axis=axis),
            "pad": lambda: net.Pad(x, net.Concat(net.Mod(net.Shape(x), ints(2)), ints(*[start] * rank), axis=0)),
            "top": lambda: net.TopK(x, half, axis=axis, outputs=2)[0],
            "fill": lambda: net.Add(x, net.ConstantOfShape(net.Shape(x))),
        }
    return patterns[draw(st.sampled_from(sorted(patterns)))]()


@settings(max_examples=60)
@given(st.sampled_from([7, 9, 11, 13, 18, 23]), st.lists(st.integers(1, 5), min_size=1, max_size=4), st.data())
def test_chains_of_shape_arithmetic(matches_runtime, opset, shape, data):
    net, array = Net(max(opset, 8)), np.ones(shape, "float32")  # Expand came with opset 8
    x = net.input("x", [f"d{axis}" for axis in range(len(shape))])
    for _ in range(data.draw(st.integers(1, 5))):
        x = step(net, x, shape, data.draw)
        shape = run(net.model(x), x=array)[0].shape
        if math.prod(shape) > 5000:
            break
    matches_runtime(net, x=array)


@settings(max_examples=120)
@given(
    st.sampled_from(["Conv", "ConvTranspose", "MaxPool", "AveragePool"]),
    st.sampled_from([11, 17, 22]),
    st.lists(st.tuples(st.integers(7, 12), st.integers(1, 3), st.integers(1, 3)), min_size=1, max_size=3),
    st.sampled_from(["NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]),
    st.booleans(),
    st.data(),
)
def test_windows(matches_runtime, op_type, opset, axes, auto_pad, option, data):
    sizes, kernel, strides = map(list, zip(*axes, strict=True))
    net, attributes = Net(opset), {"strides": strides, "kernel_shape": kernel, "auto_pad": auto_pad}
    x = net.input("x", [None] * (2 + len(sizes)))
    if auto_pad == "NOTSET":
        attributes["pads"] = [data.draw(st.integers(0, width - 1)) for width in kernel * 2]
        if op_type != "AveragePool":
            attributes["dilations"] = [data.draw(st.integers(1, 2)) for _ in kernel]
    elif auto_pad != "VALID":  # the runtime refuses the negative padding that longer strides would need
        attributes["strides"] = list(map(min, strides, kernel))
    if "Pool" in op_type:
        getattr(net, op_type)(x, ceil_mode=int(option), **attributes)
    else:
        group = 1 + option
        channels = (6, 4 // group) if op_type == "Conv" else (4, 3)
        getattr(net, op_type)(x, net.weight(*channels, *kernel), group=group, **attributes)
    matches_runtime(net, x=np.ones((2, 4, *sizes), "float32"))


@settings(max_examples=60)
@given(st.sampled_from([10, 11, 13, 19]), st.integers(3, 40), st.sampled_from([0.34, 0.5, 0.7, 0.9, 1.1, 1.7, 2, 3.3]))
def test_resize_rounds_as_the_runtime_does(matches_runtime, opset, size, scale):
    net = Net(opset)
    roi = [] if opset == 10 else [np.float32([])]
    net.Resize(net.input("x", [1, 1, "h", "w"]), *roi, np.float32([1, 1, scale, scale]))
    matches_runtime(net, x=np.ones((1, 1, size, 10), "float32"))


@pytest.mark.parametrize("opset", [7, 9])
def test_operators_that_held_their_settings_in_attributes(matches_runtime, opset):
    net = Net(opset)
    x = net.Pad(net.input("x", ["n", 2, 5, 5]), pads=[0, 0, 1, 2, 0, 0, 3, 4])
    x = net.Slice(x, starts=[1], ends=[-2], axes=[2])
    scales = [1.0, 1.0, 2.0, 2.0]
    x = net.Upsample(x, scales=scales) if opset == 7 else net.Upsample(x, np.float32(scales))
    net.Squeeze(net.Split(x, axis=1, split=[1, 1], outputs=2)[1], axes=[1])
    matches_runtime(net, x=np.ones((3, 2, 5, 5), "float32"))


def test_positions_made_with_nonzero_before_range_existed(matches_runtime):
    net = Net(9)
    length = net.Gather(net.Shape(net.input("x", [1, "sequence"])), ints(1))
    positions = net.NonZero(net.Add(net.ConstantOfShape(length), np.float32(1)))
    net.Gather(net.weight(20, 4), positions)
    matches_runtime(net, x=np.ones((1, 7), "float32"))
