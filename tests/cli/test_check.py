import numpy as np
import onnx
import pytest
from nets import Net, mlp


@pytest.fixture
def model(tmp_path):
    """4 × 8 + 8 + 8 × 3 + 3 = 67 parameters, and 56 MACs."""
    (tmp_path / "models").mkdir()
    onnx.save(mlp(4, 8, 3), tmp_path / "models/m.onnx")
    return tmp_path / "models/m.onnx"


@pytest.mark.parametrize(
    ("flag", "enough", "short"),
    [
        ("--max-params", "67", "66"),
        ("--max-macs", "0.056k", "55"),
        ("--max-file-size", "1 MB", "268"),
        ("--max-vram", "1GB", "0.5GB"),
        ("--max-latency", "5ms", "1us"),
    ],
)
def test_each_budget(cli, model, flag, enough, short):
    assert "1 of 1 model passed" in cli("check", model, flag, enough, "--hardware", "t4").stdout
    assert "is over the budget" in cli("check", model, flag, short, "--hardware", "t4", status=1).stdout


def test_every_breach_is_listed_and_summarised(cli, model, tmp_path):
    model.with_suffix(".yml").write_text("budgets:\n  params: 10\n  max_macs: 10\n")
    result = cli("check", model.parent, "--out-md", tmp_path / "new/pr.md", status=1)
    assert result.stdout.count("FAIL") == 2
    assert (tmp_path / "new/pr.md").read_text().count("❌") == 2
    cli("check", model, "--max-params", "25M", "--max-macs", "1G")  # flags overrule the sidecar


def test_the_default_is_the_sites_models(cli, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "models/m.onnx" in cli("check").stdout
    model.parent.rename(tmp_path / "zoo")
    (tmp_path / "mkdocs.yml").write_text(
        "extra: {autodoc: {models_dir: zoo, ignore_risks: [dynamic_input_shapes, compute_bottleneck]}}"
    )
    assert "zoo/m.onnx" in cli("check", "--fail-on", "info").stdout


def test_severity(cli, model, tmp_path):
    cli("check", model, "--fail-on", "warning")
    assert "dynamic_input_shapes" in cli("check", model, "--fail-on", "info", status=1).stdout
    net = Net()
    broken = net.save(tmp_path / "nan.onnx", net.MatMul(net.input("x", [1, 2]), np.full((2, 2), np.nan, "f")))
    assert "non_finite_weights" in cli("check", broken, status=1).stdout


def test_growth_over_a_baseline(cli, model, tmp_path):
    cli(model, "--out-json", tmp_path / "before.json")
    cli("check", model, "--baseline", tmp_path / "before.json")
    onnx.save(mlp(4, 9, 3), model)  # 75 parameters: 11.9% more
    assert (
        "+11.9%" in cli("check", model, "--baseline", tmp_path / "before.json", "--max-growth", "10%", status=1).stdout
    )
    model.with_suffix(".yml").write_text("budgets: {baseline: ../before.json, max_growth: 20%}")
    cli("check", model)


def test_macs_at_other_shapes_are_not_compared_and_both_shapes_are_named(cli, model, tmp_path):
    cli(model, "--out-json", tmp_path / "before.json", "--batch-size", 2)
    text = cli("check", model, "--baseline", tmp_path / "before.json", status=1).stdout
    assert "costed for inputs of 2×4, and now is for 1×4" in text


def test_without_budgets_it_says_what_was_checked(cli, model):
    assert "(risk signals only: no budget is set)" in cli("check", model).stdout


def test_a_lower_bound_cannot_keep_a_budget(cli, tmp_path):
    net = Net()
    path = net.save(tmp_path / "m.onnx", net.Mystery(net.input("x", [1, 2]), domain="vendor"))
    assert "cannot be confirmed" in cli("check", path, "--max-macs", "1G", status=1).stdout


def test_bad_input_is_not_a_pass(cli, model, tmp_path):
    assert "needs a device" in cli("check", model, "--max-latency", "5", status=2).stderr
    assert "not an amount" in cli("check", model, "--max-params", "many", status=2).stderr
    (tmp_path / "empty").mkdir()
    assert "no model" in cli("check", tmp_path / "empty", status=2).stderr
    (model.parent / "a.onnx").touch()
    result = cli("check", model.parent, status=2)
    assert "empty" in result.stderr and "1 of 2 models passed" in result.stdout
