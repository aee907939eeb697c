import ml_dtypes
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from nets import Net, run

from autodoc_gen import number_format
from autodoc_gen.evaluation.simulation.quantizer import Jitter, Quantizer

NAMES = [("int", 2), ("int", 8), ("int", 16), ("nf4", 4), ("fp4", 4), ("fp6_e3m2", 6), ("fp8_e4m3", 8), ("FP_e3", 7)]
NAMES += [("FP_e9", 12), ("F2P_sr_h1", 4), ("F2P_si_h2", 8), ("F2P_lr_h2", 9), ("F2P_li_h3", 13), ("F3P_sr_h3", 8)]

formats = st.sampled_from([number_format(*each) for each in NAMES])
granularities = st.sampled_from(["tensor", "channel", "block"])
magnitudes = st.floats(2**-20, 2**10, width=32)
shapes = st.tuples(st.integers(1, 3), st.integers(1, 10))
matrices = arrays("float32", shapes, elements=magnitudes | magnitudes.map(lambda x: -x) | st.just(0))


def groups(matrix, granularity, size=4):
    """The weights that share each scale."""
    if granularity == "block":
        return [row[at : at + size] for row in matrix for at in range(0, len(row), size)]
    return list(matrix) if granularity == "channel" else [matrix.ravel()]


@settings(max_examples=200)
@given(formats, granularities, matrices)
def test_results_are_on_the_grid_and_nearest(number, granularity, matrix):
    result = Quantizer(number, granularity, 4).apply(matrix)
    for before, after in zip(groups(matrix, granularity), groups(result, granularity), strict=True):
        grid = number.values() / number.values()[-1] * np.abs(before).max()
        slack = 1e-6 * np.abs(before)  # the scale is a float32
        assert (np.abs(grid[:, None] - after).min(0) <= slack).all()
        assert (np.abs(after - before) <= np.abs(grid[:, None] - before).min(0) + slack).all()


@settings(max_examples=200)
@given(formats, granularities, matrices, st.booleans())
@example(number_format("int", 8), "tensor", np.array([[-1, 1]], "float32"), False)  # both ends are ties
@example(number_format("int", 2), "tensor", np.array([[-0.5, 2.5]], "float32"), False)
def test_quantizing_again_changes_nothing(number, granularity, matrix, symmetric):
    quantizer = Quantizer(number, granularity, 4, symmetric)
    once = quantizer.apply(matrix)
    np.testing.assert_allclose(quantizer.apply(once), once, rtol=1e-6, atol=0 if symmetric else 1e-6 * abs(once).max())


@pytest.mark.parametrize("granularity", ["tensor", "channel", "block"])
@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8, np.int16, np.uint16])
def test_int_is_quantize_linear(dtype, symmetric, granularity):
    info, net = ml_dtypes.iinfo(dtype), Net()
    weight = net.weight(3, 10) + np.float32(0.5)
    least, greatest = np.array([(min(*g, 0), max(*g, 0)) for g in groups(weight, granularity)]).T
    if symmetric:
        scale = np.maximum(-least, greatest) / (2 ** (info.bits - 1) - 1)
        zero = np.full_like(scale, 0 if info.min else 2 ** (info.bits - 1))
    else:
        scale = (greatest.astype(float) - least) / (2**info.bits - 1)
        zero = np.rint(info.min - least / scale)
    shape, attributes = {"tensor": ((), {}), "channel": (3, {"axis": 0}), "block": ((3, 3), {"block_size": 4})}[
        granularity
    ]
    coding = scale.astype("float32").reshape(shape), zero.astype(int).astype(dtype).reshape(shape)
    codes = net.QuantizeLinear(net.input("w", [3, 10]), *coding, **attributes)
    (expected,) = run(net.model(net.DequantizeLinear(codes, *coding, **attributes)), w=weight)
    quantizer = Quantizer(number_format("int", info.bits, info.min < 0), granularity, 4, symmetric)
    np.testing.assert_array_equal(quantizer.apply(weight), expected)


def test_int_ties_go_to_even():
    weight = np.array([[7, 0.5, 1.5, 2.5, -2.5]], "float32")
    assert Quantizer(number_format("int", 4)).apply(weight).tolist() == [[7, 0, 2, 2, -2]]


def test_an_unsigned_float_starts_at_the_least_weight():
    quantizer = Quantizer(number_format("FP_e2", 3, signed=False), symmetric=False)  # 0 1 2 3 4 6 8 12, once scaled
    assert quantizer.apply(np.array([[-2, -0.9, 3.4, 7, 10]], "float32")).tolist() == [[-2, -1, 4, 6, 10]]


@pytest.mark.parametrize("granularity", ["tensor", "channel", "block"])
@pytest.mark.parametrize("shape", [(700, 300), (2, 100_001)])
def test_chunks_leave_no_seam(shape, granularity):
    weight = Net().weight(*shape)
    parts = groups(weight, granularity, 128)
    expected = np.concatenate([np.rint(g / (np.abs(g).max() / 7)) * (np.abs(g).max() / 7) for g in parts])
    result = Quantizer(number_format("int", 4), granularity, 128).apply(weight)
    np.testing.assert_array_equal(result.ravel(), expected)


def test_sizes_count_scales_and_zero_points():
    int4 = number_format("int", 4)
    assert Quantizer(int4).nbytes(10, 40) == 200 + 4
    assert Quantizer(int4, "channel", symmetric=False).nbytes(10, 40) == 200 + 10 * 4.5
    assert Quantizer(int4, "block").nbytes(10, 40) == 200 + 10 * 2 * 4
    assert Quantizer(number_format("bf16")).nbytes(10, 40) == 800


def test_jitter_is_seeded_and_goes_both_ways():
    ones = np.ones((8, 8), "float32")
    moved = Jitter(0.25, seed=1).apply(ones, 0)
    assert set(moved.flat) == {0.75, 1.25}
    assert (moved == Jitter(0.25, seed=1).apply(ones, 0)).all() and (moved != Jitter(0.25, seed=2).apply(ones, 0)).any()
