import json
import re

import numpy as np
import onnx
import pytest
from nets import Net, mlp, run
from onnx import numpy_helper


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(mlp(4, 8, 8, 3), "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    np.savez("s.npz", x=Net().weight(10, 4), labels=np.arange(10) % 3)
    return tmp_path / "m.onnx"


@pytest.fixture
def measured(cli, model):
    def measure(*flags):
        assert cli("simulate", model, *flags, "--no-run", "-q", "--out-json", "r.json").output == ""
        return json.loads(model.with_name("r.json").read_text())

    return measure


def test_it_prints_little_and_says_what_that_does_not_show(cli, model):
    model.with_suffix(".yml").write_text("task: tabular-classification")
    text = cli("simulate", model).output
    for part in ("SQNR", "MSE", "Relative error", "First weights of fc0", "First outputs of fc0", "autodoc quantize"):
        assert part in text
    assert len(re.findall(r"Idx: \d, Prob: \d+\.\d\d%", text)) == 2 * 3
    assert "nothing about accuracy" in " ".join(text.split()) and len(text.splitlines()) < 40


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", {"format": "int", "bits": 8, "granularity": "tensor", "symmetric": True, "outputs": None}),
        ("--cntr-size 5 --unsigned", {"bits": 5, "signed": False, "symmetric": False}),
        ("--asymmetric --granularity channel", {"signed": True, "symmetric": False, "granularity": "channel"}),
        ("--format nf4 --granularity block --block-size 4", {"bits": 4, "block_size": 4}),
        ("--format f3p_lr_h2 --bits 6", {"format": "F3P_lr_h2", "bits": 6}),
        ("--delta 1%", {"format": None, "weights_sqnr_db": pytest.approx(40, abs=0.01)}),  # 20 log10(100)
    ],
)
def test_flags(measured, flags, expected):
    result = measured(*flags.split())
    assert {key: result[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("patterns", "names"), [(["first"], ["fc0"]), (["fc[12]"], ["fc1", "fc2"]), (["fc2", "first"], ["fc0", "fc2"])]
)
def test_choosing_layers(measured, patterns, names):
    assert [layer["name"] for layer in measured(*(f"--layers={each}" for each in patterns))["layers"]] == names


def test_the_saved_model_runs_and_the_users_files_are_untouched(measured, model, tmp_path):
    files = {path: path.read_bytes() for path in (model, model.with_name("m.data"))}
    (saved := tmp_path / "elsewhere/out.onnx").parent.mkdir()
    measured("--delta", "0.01", "--seed", 3, "--layers", "first", "--out-model", saved)
    assert run(saved, x=np.ones((2, 4), "float32"))[0].shape == (2, 3)
    before, after = ([numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer] for path in (model, saved))
    np.testing.assert_allclose(abs(after[0] / before[0] - 1), 0.01, rtol=1e-4)
    assert all(map(np.array_equal, before[1:], after[1:]))
    assert all(path.read_bytes() == data for path, data in files.items())


def test_debug_goes_to_the_screen_or_a_file(cli, measured, model):
    assert "on the grid" in cli("simulate", model, "--debug", "--no-run").output
    measured("--debug", "log.txt")
    assert model.with_name("log.txt").read_text().count("on the grid") == 3


def test_samples_give_accuracy_a_ranking_and_a_plan(cli, model):
    text = cli("simulate", model, "--bits", 2, "--samples", "s.npz", "--min-sqnr", 100).output
    assert "accuracy" in text and "One layer at a time" in text and "nothing about" not in text
    assert "Weights kept in float: fc0, fc1, fc2." in text


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--format F2P_sr_h2 --bits 6", "7 to 16"),
        ("--layers fc9", "Did you mean"),
        ("--delta 0.01 --bits 4", "Drop one"),
        ("--block-size 8", "granularity 'block'"),
        ("--format fp16 --granularity channel", "without a scale"),
        ("--format FP_e3 --unsigned --symmetric", "no negative values"),
        ("--max-size 1MB", "--samples"),
        ("--out-model m.onnx", "m.onnx"),
        ("--out-json m.data", "m.data"),
        ("--debug m.onnx", "m.onnx"),
        ("--samples s.npz --out-model s.npz", "s.npz"),
    ],
)
def test_bad_usage_is_explained(cli, model, flags, said):
    text = cli("simulate", model, *flags.split(), status=2).output
    assert said in text and len(text.splitlines()) <= 2


def test_a_model_with_a_scalar_input_runs(cli, tmp_path):
    net = Net()
    path = net.save(
        tmp_path / "m.onnx", net.Mul(net.MatMul(net.input("x", [1, 4]), net.weight(4, 3)), net.input("gain", []))
    )
    assert "On random input: output SQNR" in cli("simulate", path).stdout
