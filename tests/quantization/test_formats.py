"""Dequantized weights equal what a runtime computes. An identity matrix as input makes a product give its weight."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from nets import Net, run
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator

from autodoc_gen import extract_layer_params, extract_weight_tensors, inspect_model

K, N = 40, 6
EYE, MS = np.eye(K, dtype="float32"), {"domain": "com.microsoft"}
f32, u8, i8 = np.float32, np.uint8, np.int8
INTEGERS = ["int8", "uint8", "int16", "uint16", "int4", "uint4", "int2", "uint2"]
FLOAT8 = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]
NOT_IN_ORT = ["float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn"]
GRANULARITIES = {
    "tensor": ((), {}),
    "one element": ((1,), {"axis": 7}),
    "columns": ((N,), {}),
    "rows": ((K,), {"axis": -2}),
    "blocks of rows": ((3, N), {"axis": 0, "block_size": 16}),
    "blocks of columns": ((K, 2), {"block_size": 4}),
}


def start(opset=21):
    net = Net(opset)
    return net, net.input("x", [K, K])


def codes(net, dtype, *shape):
    if "float" in dtype:
        return np.asarray(net.random.uniform(-5, 5, shape)).astype(dtype)
    limits = ml_dtypes.iinfo(dtype)
    return np.asarray(net.random.integers(limits.min, limits.max + 1, shape)).astype(dtype)


def zeros(net, dtype, *shape):
    return np.zeros(shape, dtype) if "float" in dtype else codes(net, dtype, *shape)


def scales(net, *shape):
    return np.asarray(net.random.uniform(0.01, 0.1, shape), f32)


def decoded(model, layer="layer"):
    return extract_weight_tensors({"model": model}, layer)["model"]["dequantized"]


def check(model, dtype, reference=False, atol=1e-6, **feeds):
    feeds = feeds or {"x": EYE}
    (expected,) = ReferenceEvaluator(model).run(None, feeds) if reference else run(model, **feeds)
    np.testing.assert_allclose(decoded(model), expected, rtol=1e-5, atol=atol)
    (layer,) = inspect_model(model).quantization.layers
    assert (layer.quantized, layer.undecoded) == (True, {})
    assert layer.weight_dtype == layer.weight.dtype
    assert layer.weight_dtype.replace("_", "") in (dtype.replace("_", ""), dtype.replace("_", "").removesuffix("fn"))
    assert layer.weight_range == pytest.approx((expected.min(), expected.max()), rel=1e-5, abs=atol)


@pytest.mark.parametrize("granularity", GRANULARITIES)
@pytest.mark.parametrize("dtype", ["int8", "uint4"])
@pytest.mark.parametrize("stored", ["codes", "floats"])
def test_granularities(granularity, dtype, stored):
    (net, x), (shape, attributes) = start(), GRANULARITIES[granularity]
    coding = net.constant(scales(net, *shape)), net.constant(zeros(net, dtype, *shape))
    q = codes(net, dtype, K, N) if stored == "codes" else net.QuantizeLinear(net.weight(K, N), *coding, **attributes)
    check(net.model(net.MatMul(x, net.DequantizeLinear(q, *coding, **attributes), name="layer")), dtype)


@pytest.mark.parametrize("dtype", INTEGERS + FLOAT8 + NOT_IN_ORT)
@pytest.mark.parametrize("stored", ["codes", "floats"])
def test_types(dtype, stored):
    net, x = start(28 if dtype in NOT_IN_ORT else 25)
    coding = net.constant(scales(net, N)), net.constant(zeros(net, dtype, N))
    q = codes(net, dtype, K, N) if stored == "codes" else net.QuantizeLinear(net.weight(K, N) * 9, *coding)
    check(net.model(net.MatMul(x, net.DequantizeLinear(q, *coding), name="layer")), dtype, dtype in NOT_IN_ORT)


def test_e8m0_scales():
    net, x = start(24)
    scale = net.random.integers(120, 130, (2, N)).astype(u8).view(ml_dtypes.float8_e8m0fnu)
    w = net.DequantizeLinear(codes(net, "float4_e2m1fn", K, N), scale, axis=0, block_size=32, output_dtype=1)
    check(net.model(net.MatMul(x, w, name="layer")), "float4_e2m1fn", reference=True)


def test_float16_scales_round_as_the_runtime_does():
    net = Net()
    scale, zero = net.constant(scales(net, N).astype("float16")), net.constant(np.zeros(N, i8))
    w = net.DequantizeLinear(net.QuantizeLinear(net.weight(K, N).astype("float16"), scale, zero), scale, zero)
    check(net.model(net.MatMul(net.input("x", [K, K], "float16"), w, name="layer")), "int8", x=EYE.astype("float16"))


def constant(net, array):
    return net.Constant(value=numpy_helper.from_array(np.asarray(array)))


def pair(net, scale, zero, between=lambda q: q):
    return net.DequantizeLinear(between(net.QuantizeLinear(net.weight(K, N), scale, zero)), scale, zero)


def filled(net, value):
    return net.ConstantOfShape(np.array([N]), value=numpy_helper.from_array(np.array([value])))


SPELLINGS = {
    "no zero point": ("uint8", lambda n: n.DequantizeLinear(codes(n, "uint8", K, N), f32(0.1))),
    "output_dtype": (
        "int8",
        lambda n: n.DequantizeLinear(n.QuantizeLinear(n.weight(K, N), f32(0.1), output_dtype=3), f32(0.1)),
    ),
    "constants": (
        "int8",
        lambda n: n.DequantizeLinear(*(constant(n, a) for a in (codes(n, "int8", K, N), scales(n, N), np.ones(N, i8)))),
    ),
    "shared zero point": ("int8", lambda n: pair(n, f32(0.1), n.Identity(i8(3)))),
    "cast zero point": ("int8", lambda n: pair(n, f32(0.1), n.Cast(np.int64(3), to=3))),
    "filled zero point": ("int8", lambda n: pair(n, scales(n, N), n.Cast(filled(n, np.int32(2)), to=3))),
    "cast codes": (
        "int8",
        lambda n: n.DequantizeLinear(n.Cast(codes(n, "int8", K, N).astype("int32"), to=3), f32(0.1), i8(0)),
    ),
    "clipped codes": ("int8", lambda n: pair(n, f32(0.1), i8(0), lambda q: n.Clip(q, i8(-7), i8(7)))),
    "two scales": (
        "int8",
        lambda n: n.DequantizeLinear(n.QuantizeLinear(n.weight(K, N), f32(0.1), i8(0)), f32(0.2), i8(1)),
    ),
    "transposed after": (
        "int8",
        lambda n: n.Transpose(n.DequantizeLinear(codes(n, "int8", N, K), scales(n, N), axis=0)),
    ),
    "transposed before": ("int8", lambda n: n.DequantizeLinear(n.Transpose(codes(n, "int8", N, K)), scales(n, N))),
    "reshaped": (
        "int8",
        lambda n: n.Reshape(n.DequantizeLinear(codes(n, "int8", 30, 8), scales(n, 30), axis=0), np.array([K, N])),
    ),
    "a cast alone": ("float8_e4m3fn", lambda n: n.Cast(codes(n, "float8_e4m3fn", K, N), to=1)),
    "cast and multiplied": ("int8", lambda n: n.Mul(n.Cast(codes(n, "int8", K, N), to=1), scales(n, N))),
    "cast, shifted and multiplied": (
        "uint8",
        lambda n: n.Mul(scales(n, K, 1), n.Sub(n.Cast(codes(n, "uint8", K, N), to=1), f32(128))),
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_what_exporters_write(spelling):
    (net, x), (dtype, weight) = start(), SPELLINGS[spelling]
    check(net.model(net.MatMul(x, weight(net), name="layer")), dtype)


@pytest.mark.parametrize("inside", [True, False])
def test_parameters_of_a_subgraph(inside):
    (net, x), branch, other = start(), Net(), Net()
    w = (branch if inside else net).DequantizeLinear(codes(net, "int8", K, N), scales(net, N), codes(net, "int8", N))
    branches = {"then_branch": branch.graph(branch.MatMul(x, w, name="layer"))}
    branches["else_branch"] = other.graph(other.Slice(x, np.array([0]), np.array([N]), np.array([1])))
    check(net.model(net.If(net.input("go", [], "bool"), **branches)), "int8", x=EYE, go=np.array(True))


@pytest.mark.parametrize("channels", [(), (N,)])
@pytest.mark.parametrize("op", ["QLinearMatMul", "QLinearConv", "QGemm", "QGemm transposed"])
def test_integer_operators(op, channels):
    net, x = start()
    ones, out = (f32(1), u8(0)), (f32(0.11), u8(128))  # |weight| ≤ (128 + 3) × 0.1, which is less than 127 × 0.11
    a, coding = net.QuantizeLinear(x, *ones), (scales(net, *channels), np.full(channels, 3, i8))
    if op == "QLinearConv":
        image, w = net.Reshape(a, np.array([K, K, 1, 1])), codes(net, "int8", N, K, 1, 1)
        y = net.DequantizeLinear(net.QLinearConv(image, *ones, w, *coding, *out, name="layer"), *out)
    elif op == "QLinearMatMul":
        y = net.DequantizeLinear(
            net.QLinearMatMul(a, *ones, codes(net, "int8", K, N), *coding, *out, name="layer"), *out
        )
    else:
        turned = "transposed" in op
        w = codes(net, "int8", *((N, K) if turned else (K, N)))
        y = net.QGemm(a, *ones, w, *coding, transB=int(turned), name="layer", **MS)
    model = net.model(y)
    weight = decoded(model).squeeze()
    rounding = 0.11 / 2 * op.startswith("QLinear") + 1e-5
    np.testing.assert_allclose(weight if len(weight) == K else weight.T, run(model, x=EYE)[0].squeeze(), atol=rounding)


@pytest.mark.parametrize("channels", [(), (N,)])
@pytest.mark.parametrize("op", ["MatMulInteger", "MatMulIntegerToFloat", "DynamicQuantizeMatMul"])
def test_dynamic_products(op, channels):
    net, x = start()
    w, scale, zero = codes(net, "uint8", K, N), scales(net, *channels), codes(net, "uint8", *channels)
    if op == "DynamicQuantizeMatMul":
        y = net.DynamicQuantizeMatMul(x, w, scale, zero, name="layer", **MS)
    else:
        a, a_scale, a_zero = net.DynamicQuantizeLinear(x, outputs=3)
        if op == "MatMulInteger":
            y = net.Mul(net.Cast(net.MatMulInteger(a, w, a_zero, zero, name="layer"), to=1), net.Mul(a_scale, scale))
        else:
            y = net.MatMulIntegerToFloat(a, w, a_scale, scale, a_zero, zero, name="layer", **MS)
    check(net.model(y), "uint8")
    assert inspect_model(net.model(y)).quantization.scheme == "dynamic"


@pytest.mark.parametrize("channels", [(), (N, 1, 1)])
def test_dynamic_convolution(channels):
    net = Net()
    a, a_scale, a_zero = net.DynamicQuantizeLinear(net.input("x", [K, K, 1, 1]), outputs=3)
    sums = net.ConvInteger(a, codes(net, "uint8", N, K, 1, 1), a_zero, u8(100), name="layer")
    model = net.model(net.Mul(net.Cast(sums, to=1), net.Mul(scales(net, *channels), a_scale)))
    np.testing.assert_allclose(decoded(model).swapaxes(0, 1), run(model, x=EYE[..., None, None])[0], rtol=1e-5)


@pytest.mark.parametrize("directions", [1, 2])
@pytest.mark.parametrize("channels", [(), (8,)])
def test_dynamic_lstm(directions, channels):
    """One step from inputs of 0 and 1, which quantize exactly, gives what a float LSTM does with the same weights."""
    attributes = {"hidden_size": 2, "direction": "bidirectional" if directions == 2 else "forward"}
    feeds = {"x": np.eye(3, dtype=f32)[None], "h": np.tile(np.eye(3, 2, dtype=f32), (directions, 1, 1))}
    net, plain = Net(), Net()
    for each in (net, plain):
        x, h = (each.input(name, array.shape) for name, array in feeds.items())
    w, r = (codes(net, "int8", directions, width, 8) for width in (3, 2))
    codings = [a for _ in "wr" for a in (scales(net, directions, *channels) / 9, np.zeros((directions, *channels), i8))]
    model = net.model(net.DynamicQuantizeLSTM(x, w, r, "", "", h, "", "", *codings, name="layer", **attributes, **MS))
    w, r = (decoded(model, f"layer:{number}").swapaxes(1, 2) for number in (1, 2))
    expected = run(plain.model(plain.LSTM(x, w, r, "", "", h, **attributes)), **feeds)[0]
    np.testing.assert_allclose(run(model, **feeds)[0], expected, atol=1e-5)


@pytest.mark.parametrize("form", ["tensor", "columns", "rows"])
def test_embedding_dequantized_after_the_look_up(form):
    net, shape = Net(), {"tensor": (), "columns": (N,), "rows": (K,)}[form]
    ids = net.input("ids", [K], "int64")
    rows, coding = (
        net.Gather(codes(net, "uint8", K, N), ids, name="layer"),
        [scales(net, *shape), zeros(net, "uint8", *shape)],
    )
    if form == "rows":
        model = net.model(net.DequantizeLinear(rows, *(net.Gather(each, ids) for each in coding), axis=0))
    else:
        model = net.model(net.DequantizeLinear(rows, *coding, axis=-1))
    check(model, "uint8", ids=np.arange(K))


def n_bits(bits, zero, order=False, flat=False):
    net, x = start()
    blocks = 3  # 40 = 16 + 16 + 8
    packed, unpacked = codes(net, "uint8", N, -(-blocks * bits // 8)), scales(net, N, blocks) * 30
    given = [scales(net, N, blocks), {"default": "", "packed": packed, "float": unpacked}[zero]]
    given = [each.reshape(-1) if flat and len(each) else each for each in given]
    given += [net.random.integers(0, blocks, K).astype("int32")] * order
    w = codes(net, "uint8", N, blocks, 16 * bits // 8)
    return net.model(net.MatMulNBits(x, w, *given, K=K, N=N, bits=bits, block_size=16, name="layer", **MS))


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize(
    ("bits", "zero"), [*((bits, zero) for bits in (2, 4, 8) for zero in ("default", "packed")), (4, "float")]
)
def test_n_bits(bits, zero, flat):
    check(n_bits(bits, zero, flat=flat), f"uint{bits}", atol=1e-5)


def test_n_bits_with_a_block_for_each_column():
    check(n_bits(4, "default", order=True), "uint4")
    (layer,) = inspect_model(n_bits(4, "packed", order=True)).quantization.layers
    assert "g_idx" in layer.undecoded["weight"]


@pytest.mark.parametrize(("kind", "dtype"), [(0, "fp4"), (1, "nf4")])
def test_bnb4(kind, dtype):
    net, x = start()
    w, absmax = codes(net, "uint8", K * N // 2), scales(net, 8)  # 240 weights are 7.5 blocks
    check(net.model(net.MatMulBnb4(x, w, absmax, K=K, N=N, block_size=32, quant_type=kind, name="layer", **MS)), dtype)


@pytest.mark.parametrize("with_zero", [False, True])
@pytest.mark.parametrize(("dtype", "bits"), [("int4", 4), ("uint4", 4), ("uint8", 4), ("uint8", 8), ("uint8", 2)])
def test_gather_block_quantized(dtype, bits, with_zero):
    net, per_code = Net(), 8 // bits if dtype == "uint8" else 1
    zero = [codes(net, dtype, N, -(-3 // per_code))] * with_zero
    operands = codes(net, dtype, N, 48 // per_code), net.input("ids", [N], "int64"), scales(net, N, 3), *zero
    model = net.model(net.GatherBlockQuantized(*operands, block_size=16, bits=bits, name="layer", **MS))
    check(model, f"uint{bits}" if dtype == "uint8" else dtype, ids=np.arange(N))


@pytest.mark.parametrize(
    ("signed", "narrow", "low", "high"), [(1, 0, -4, 3), (1, 1, -3, 3), (0, 0, 0, 7), (0, 1, 0, 6)]
)
@pytest.mark.parametrize("zero", [0, 1, 0.5])
def test_qonnx(signed, narrow, low, high, zero):
    """No runtime here has Quant. Unlike QuantizeLinear, it adds the zero point before it rounds."""
    net, x = start()
    w, scale = np.arange(K * N, dtype=f32).reshape(K, N) / 8 - 15, 2 ** np.arange(N, dtype=f32)[None]
    attributes = {"signed": signed, "narrow": narrow, "domain": "qonnx.custom_op.general"}
    model = net.model(net.MatMul(x, net.Quant(w, scale, f32(zero), f32(3), **attributes), name="layer"))
    np.testing.assert_array_equal(decoded(model), (np.rint(np.clip(w / scale + zero, low, high)) - zero) * scale)


def test_a_weight_on_disk_is_read_in_runs_of_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("autodoc_gen.quantization.weight_data.CHUNK", 7 * 65)  # odd runs, which split bytes and blocks
    net = Net()
    w = net.DequantizeLinear(codes(net, "int4", 99, 65), scales(net, 7, 65), axis=0, block_size=16)
    model = net.model(net.MatMul(net.input("x", [99, 99]), w, name="layer"))
    (expected,) = run(model, x=np.eye(99, dtype=f32))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    np.testing.assert_array_equal(decoded(tmp_path / "m.onnx"), expected)
    (tmp_path / "m.data").unlink()
    assert "absent" in extract_layer_params(tmp_path / "m.onnx", "layer")["undecoded"]["weight"]


def packed_for_a_gpu(net, x):
    w, attributes = codes(net, "uint8", N, 3, 8), {"K": K, "N": N, "block_size": 16, "weight_prepacked": 1}
    return net.MatMulNBits(x, w, scales(net, N, 3), name="layer", **attributes, **MS)


def scaled_by(scale):
    return lambda n, x: n.MatMul(x, n.DequantizeLinear(codes(n, "int8", K, N), scale(n)), name="layer")


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (packed_for_a_gpu, "one kind of device"),
        (scaled_by(lambda n: scales(n, N + 1)), "shape of its scales"),
        (lambda n, x: n.MatMulInteger(n.Cast(x, to=2), codes(n, "int8", K, N), name="layer"), "no scale"),
    ],
)
def test_what_cannot_be_decoded_says_so(build, reason):
    net, x = start()
    (layer,) = inspect_model(net.model(build(net, x))).quantization.layers
    assert reason in layer.undecoded["weight"]
    assert layer.weight_range is None


def around(net, x, scale=0.1):
    coding = f32(scale), u8(0)
    return net.DequantizeLinear(net.QuantizeLinear(x, *coding), *coding)


def weight_of(net, *shape):
    return net.DequantizeLinear(codes(net, "int8", *shape), f32(0.1))


ODD = {
    "vector": lambda n, x: n.MatMul(x, weight_of(n, K)),
    "on the left": lambda n, x: n.MatMul(weight_of(n, N, K), x),
    "stacked": lambda n, x: n.MatMul(x, weight_of(n, 2, K, N)),
    "empty": lambda n, x: n.MatMul(x, weight_of(n, K, 0)),
    "both constant": lambda n, x: n.Add(x, n.MatMul(weight_of(n, K, N), weight_of(n, N, K))),
    "einsum": lambda n, x: n.Einsum(x, weight_of(n, K, 2, 3), equation="ab,bcd->acd"),
    "scalar bias": lambda n, x: n.Gemm(x, weight_of(n, K, N), f32(1)),
    "matrix bias": lambda n, x: n.Gemm(x, n.DequantizeLinear(codes(n, "int8", K, N), scales(n, N)), n.weight(K, N)),
    "empty bias": lambda n, x: n.Gemm(x, weight_of(n, K, 0), n.weight(0)),
    "bias with wrong scales": lambda n, x: n.Gemm(
        x,
        weight_of(n, K, N),
        n.DequantizeLinear(n.QuantizeLinear(n.weight(N), scales(n, 2), axis=0), scales(n, 2), axis=0),
    ),
    "scale from the caller": scaled_by(lambda n: n.input("scale", [])),
    "negative scale": scaled_by(lambda n: f32(-1)),
    "huge scale": scaled_by(lambda n: f32(3e38)),
    "nan scale": scaled_by(lambda n: np.full(N, np.nan, f32)),
    "nan weight": lambda n, x: n.MatMul(x, around(n, np.full((K, N), np.nan, f32))),
    "joined": lambda n, x: n.MatMul(x, n.Concat(weight_of(n, K, 2), weight_of(n, K, 4), axis=1)),
    "split": lambda n, x: n.MatMul(x, n.Split(weight_of(n, K, N), axis=1, num_outputs=2, outputs=2)[1]),
    "twice": lambda n, x: n.MatMul(x, around(n, weight_of(n, K, N))),
    "dynamic weight": lambda n, x: n.MatMul(x, n.DequantizeLinear(*n.DynamicQuantizeLinear(n.weight(K, N), outputs=3))),
    "table of numbers": lambda n, x: n.Gather(weight_of(n, K), n.Cast(x, to=TensorProto.INT64)),
    "no layer": lambda n, x: x,
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", ODD)
def test_odd_models_are_inspected_and_compared(case, cli, tmp_path):
    net, x = start()
    path = net.save(tmp_path / "odd.onnx", around(net, ODD[case](net, around(net, x))))
    assert "NaN," not in inspect_model(path).to_json().replace("zero, NaN,", "")
    cli("ops", path)
    cli("compare", path, path)
