"""A latency budget goes by a measurement on its device, and otherwise by the estimate."""

import onnx
import pytest
from nets import mlp
from sites import record_time


def measured_model(folder, device, provider, label=None, threads=4, batch=1):
    """It is estimated at well under 2 ms anywhere, and was measured at 50 ms."""
    path = folder / "m.onnx"
    onnx.save(mlp(4, 8, 3), path)
    machine = {"device": device, "provider": f"{provider}ExecutionProvider", "threads": threads}
    record_time(path, label or device, 50, x=[batch, 4], p90_ms=60, **machine)
    return path


@pytest.mark.parametrize(
    ("hardware", "device", "provider", "more"),
    [
        ("t4", "Tesla T4", "CUDA", {}),
        ("rpi5", "Raspberry Pi 5 Model B Rev 1.0", "CPU", {}),
        ("i7-8700", "Intel(R) Core(TM) i7-8700 CPU @ 3.20GHz", "CPU", {}),
        ("apple-m1", "Apple M1", "CPU", {}),
        ("cpu", "AMD EPYC", "CPU", {"threads": 2}),
        ("jetson-orin-nx-8gb", "Orin (nvgpu)", "Tensorrt", {"label": "jetson-orin-nx-8gb"}),
    ],
)
def test_a_measurement_on_the_device_decides(cli, tmp_path, hardware, device, provider, more):
    path = measured_model(tmp_path, device, provider, **more)
    assert "measured" in cli("check", path, "--hardware", hardware, "--max-latency", "2ms", status=1).stdout


@pytest.mark.parametrize(
    ("hardware", "device", "provider", "more"),
    [
        ("l4", "NVIDIA L40", "CUDA", {}),
        ("t4", "Tesla T4", "CUDA", {"batch": 64}),
        ("t4", "Xeon", "CPU", {"label": "t4"}),
        ("apple-m1", "Apple M1 Max", "CPU", {}),
        ("cpu", "AMD EPYC", "CPU", {"threads": 16}),
    ],
)
def test_one_on_another_device_or_of_other_shapes_does_not(cli, tmp_path, hardware, device, provider, more):
    cli("check", measured_model(tmp_path, device, provider, **more), "--hardware", hardware, "--max-latency", "2ms")
