import onnx
import pytest
from nets import mlp


@pytest.fixture
def model(tmp_path):
    """Its batch axis is open, which only QNN minds."""
    onnx.save(mlp(4, 8, 3), tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def test_each_named_runtime_must_run_the_whole_model(cli, model):
    assert "(2 budgets)" in cli("check", model, "--runs-on", "wasm", "--runs-on", "tensorrt").stdout
    failure = cli("check", model, "--runs-on", "wasm", "--runs-on", "qnn", status=1).stdout
    assert failure.count("FAIL") == 1
    assert "Runs on QNN: no" in failure
    assert "Fix the batch size." in failure


@pytest.mark.parametrize("value", ["qnn", "[cpu, qnn]"])
def test_the_sidecar_can_name_runtimes_and_flags_overrule_it(cli, model, value):
    model.with_suffix(".yml").write_text(f"budgets:\n  runs_on: {value}\n")
    cli("check", model, status=1)
    cli("check", model, "--runs-on", "cpu")


def test_an_unknown_runtime_is_an_error_that_lists_the_known(cli, model):
    assert "'openvino'" in cli("check", model, "--runs-on", "tflite", status=2).stderr


def test_the_console_and_shared_cards_show_verdicts(cli, model, tmp_path):
    shown = cli("inspect", model, "--out-md", tmp_path / "card.md", "--out-html", tmp_path / "card.html").stdout
    assert "With fixed shapes: QNN." in shown
    assert "QNN: with fixed shapes" in (tmp_path / "card.md").read_text()
    assert "TensorRT† <span>yes</span>" in (tmp_path / "card.html").read_text()
