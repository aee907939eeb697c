import json

import onnx
import pytest
from nets import mlp
from sites import Project, report_of

from autodoc_gen.devices.detect import _Gpu


@pytest.fixture
def model(tmp_path):
    onnx.save(mlp(8, 8), tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def test_devices_are_listed_by_family(cli):
    text = cli("--list-hardware").output
    order = ["Data centre", "a100-80gb", "Consumer", "rtx4090", "\nJetson", "jetson-tx2", "Generic CPU"]
    assert sorted(order, key=text.index) == order


def test_several_devices_in_the_order_asked(cli, model, tmp_path):
    flags = ("--hardware", "RTX 4090", "--hardware", "t4,v100", "--precision", "FP8", "--batch-size", 4)
    text = cli(model, *flags, "--out-json", tmp_path / "r.json").output
    report = json.loads((tmp_path / "r.json").read_text())
    found = [(each["device"], each["precision"], each["batch_size"]) for each in report["hardware_comparison"]]
    assert found == [("rtx4090", "fp8", 4), ("t4", "fp16", 4), ("v100-32gb", "fp16", 4)]
    assert report["hardware_estimates"] == report["hardware_comparison"][0]
    assert "has no fp8" in text
    assert "RTX 4090: Likely" in text and "T4: Likely" in text


def test_the_default_is_this_machine(cli, model, monkeypatch):
    monkeypatch.setattr("autodoc_gen.devices.detect._ask_smi", lambda: _Gpu("NVIDIA L40S", 45))
    assert "L40S" in cli(model).output


@pytest.mark.parametrize(("flag", "value", "said"), [("--hardware", "h10", "'h100'"), ("--precision", "int3", "int8")])
def test_a_wrong_choice_is_bad_usage(cli, model, flag, value, said):
    assert said in cli(model, flag, value, status=2).output


def test_own_devices_come_from_the_settings(cli, model, tmp_path):
    project = Project(tmp_path / "site", devices={"box": {"like": "t4", "memory_gb": 0.5}})
    assert "does not fit" in cli(model, "-f", project.config, "--hardware", "box").output
    assert "box" in cli("--list-hardware", "-f", project.config).output


def test_a_site_never_asks_the_machine(tmp_path, monkeypatch):
    monkeypatch.setattr("autodoc_gen.devices.detect._ask_smi", lambda: _Gpu("NVIDIA L40S", 45))
    project = Project(tmp_path)
    project.write("models/m.onnx", mlp(8, 8))
    devices = {each["device"] for each in report_of(project.generate(), "m")["hardware_comparison"]}
    assert {"t4", "rtx4090", "jetson-orin-nano-8gb"} <= devices and not {"l40s", "cpu"} & devices
