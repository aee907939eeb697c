"""What ONNX Runtime fuses on a CPU, and the classes of device other than GPUs."""

import platform
from collections import Counter

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from nets import Net, mlp
from onnxruntime import quantization
from zoo import Zoo, _OneCall, mobile_net, stored_as

from autodoc_gen import AutodocError, compare_models, inspect_model
from autodoc_gen.config.options import Options
from autodoc_gen.devices.table import built_in
from autodoc_gen.pipeline.analysis import Analysis

SENSOR = {"sensor": {"family": "mcu", "memory": "256 kB", "overhead": "20 kB", "int8_tops": 0.001}}


def residual(folder, activations, width=32):
    """Float, and as QDQ: a stem, and a block of two convolutions whose input has two readers."""
    net = Zoo()
    x = net.Relu(net.conv(net.input("x", [1, width, 16, 16]), width, width))
    y = net.conv(net.Relu(net.conv(x, width, width)), width, width)
    model = onnx.shape_inference.infer_shapes(net.model(net.conv(net.Relu(net.Add(x, y)), width, width)))
    onnx.save(model, folder / "float.onnx")
    kind = quantization.QuantType.from_string(activations)
    quantization.quantize_static(folder / "float.onnx", folder / "qdq.onnx", _OneCall(model), activation_type=kind)
    return folder / "float.onnx", folder / "qdq.onnx"


def latency(model, device="cpu", **options):
    return inspect_model(model, hardware=device, **options).hardware_estimates.estimated_latency_ms


@pytest.mark.parametrize("activations", ["QInt8", "QUInt8"])
def test_the_convolutions_that_run_in_integers_are_those_that_onnx_runtime_fuses(tmp_path, activations):
    _, path = residual(tmp_path, activations)
    options = ort.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    options.log_severity_level = 3
    ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    fused = Counter(node.op_type for node in onnx.load(tmp_path / "optimised.onnx").graph.node)["QLinearConv"]
    device = built_in()["rpi5" if platform.machine().lower() in ("arm64", "aarch64") else "cpu"]
    kernels = Analysis(path, Options()).workload.on(device).call.kernels
    assert sum(kernel.kind == "convolution" and kernel.method == "integer" for kernel in kernels) == fused


def test_unfused_layers_make_a_variant_slower_and_the_comparison_says_so(tmp_path):
    base, unsigned = residual(tmp_path, "QUInt8", width=128)
    assert latency(unsigned) < latency(base)
    base, signed = residual(tmp_path, "QInt8", width=8)
    assert latency(signed) > latency(base)
    assert "2 of its 4 layers" in inspect_model(signed, hardware="cpu").hardware_estimates.notes[0]
    assert any("likely to be slower" in note for note in compare_models(base, signed, hardware="t4").others[0].notes)


def test_dynamic_quantization_helps_matrices_and_harms_depthwise_convolutions(tmp_path):
    assert latency(stored_as("dynamic", mobile_net(), tmp_path)) > 1.3 * latency(mobile_net())
    assert latency(stored_as("dynamic", mlp(2048, 2048), tmp_path)) < 0.7 * latency(mlp(2048, 2048))


def test_vnni_speeds_up_int8_weights_but_not_uint8_ones_as_arms_dot_product_does(tmp_path):
    onnx.save(mlp(1024, 1024), tmp_path / "float.onnx")

    def gain(weight_type, simd):
        quantization.quantize_dynamic(tmp_path / "float.onnx", tmp_path / "q.onnx", weight_type=weight_type)
        plain = {"family": "cpu", "simd": simd, "memory_gb": 8, "bandwidth_gbs": 40, "fp32_tflops": 0.2}
        devices = {"plain": plain, "dot": plain | {"int8_tops": 0.8}}
        without, with_dot = (latency(tmp_path / "q.onnx", name, devices=devices, batch_size=256) for name in devices)
        return without / with_dot

    assert gain(quantization.QuantType.QInt8, "avx2") > 1.5
    assert gain(quantization.QuantType.QUInt8, "avx2") == pytest.approx(1)
    assert gain(quantization.QuantType.QUInt8, "neon") > 1.5


def test_threads_help_less_and_less_and_only_a_cpu():
    model = mlp(1024, 1024)
    one, four, sixteen, more = (latency(model, "ryzen-7950x", threads=n, batch_size=256) for n in (1, 4, 16, 32))
    assert 4 > one / four > four / sixteen > 1 and more == sixteen
    with pytest.raises(AutodocError, match="for a CPU"):
        latency(model, "t4", threads=2)


def test_own_fp32_runs_as_tf32_where_a_gpu_has_it():
    def estimate(device, **options):
        return inspect_model(mlp(1024, 1024), hardware=device, batch_size=4096, **options).hardware_estimates

    own = estimate("a100")
    assert (own.precision, estimate("a100", precision="fp32").precision, estimate("t4").precision) == (
        "tf32",
        "fp32",
        "fp32",
    )
    assert (
        own.estimated_latency_ms == estimate("a100", precision="tf32").estimated_latency_ms and "tf32" in own.notes[0]
    )


def test_a_microcontroller_with_only_an_int8_rate():
    def estimate(model, **options):
        return inspect_model(model, hardware="sensor", **{"devices": SENSOR} | options).hardware_estimates

    small = estimate(mlp(100, 100), precision="int8")
    assert small.vram_required_gb == pytest.approx((20_000 + 100 * 100 + 100 + 2 * 100) / 1e9, rel=0.001)
    assert small.fits_in_vram and small.theoretical_latency_ms == pytest.approx(1e3 * 2 * 100 * 100 / 1e9, rel=0.1)
    assert estimate(mlp(100, 100)).support.verdict == "no"
    large = mlp(600, 600)
    assert estimate(large, precision="int8").fits_in_vram is False
    assert estimate(large, precision="int8", devices={"sensor": SENSOR["sensor"] | {"flash": "1 MB"}}).fits_in_vram


def test_no_latency_is_given_for_what_a_gpu_does_not_run(cli, tmp_path):
    net = Net()
    path = net.save(tmp_path / "m.onnx", net.StringNormalizer(net.input("x", [4], "str"), case_change_action="LOWER"))
    support = inspect_model(path, hardware="h100").hardware_estimates.support
    assert support.holds_back and "StringNormalizer" in support.reason
    row = next(line for line in cli("inspect", path, "--hardware", "h100").stdout.splitlines() if "H100" in line)
    assert support.label in row and " ms" not in row
    assert support.label in cli("check", path, "--hardware", "h100", "--max-latency", "1s", status=1).output
    cli("check", path, "--hardware", "rpi5", "--max-latency", "1s")


def test_no_ratio_of_two_lower_bounds(cli, tmp_path):
    for name, width in {"a": 4, "b": 8}.items():
        net = Net()
        product = net.MatMul(net.input("x", [1, 4]), net.weight(4, width))
        net.save(tmp_path / f"{name}.onnx", net.Mystery(product, np.ones(1, "float32"), domain="custom"))
    rows = cli("compare", tmp_path / "a.onnx", tmp_path / "b.onnx").stdout.splitlines()
    assert "×)" not in next(row for row in rows if "MACs" in row)
