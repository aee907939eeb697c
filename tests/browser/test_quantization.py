import numpy as np
import onnx
from nets import run
from onnx import numpy_helper


def test_the_picker_shows_a_layers_scales_and_its_variants(page, expect, examples):
    graph = onnx.load(examples / "resnet8_int8.onnx").graph
    layer = next(node for node in graph.node if node.op_type == "Gemm")
    decoder = next(node for node in graph.node if node.output[0] == layer.input[1])
    scales = next(numpy_helper.to_array(each) for each in graph.initializer if each.name == decoder.input[1])
    page.goto("models/resnet8_int8/quantization/")
    picker = page.locator("[data-picker]")
    picker.get_by_label("Layer", exact=True).select_option(label=f"[Q] {layer.name}")
    weight = picker.locator("tbody tr", has_text="weight")
    expect(weight).to_contain_text("per channel (10)")
    expect(weight).to_contain_text(f"{scales.min():.5g} to {scales.max():.5g}")
    expect(picker.get_by_role("img", name="Weight scales")).to_be_visible()
    expect(picker.locator(".ad-legend > span")).to_have_text(["this model", "ResNet-8", "ResNet-8 (uint8)"])


def test_a_float_model_has_histograms_and_no_marks(page, expect):
    page.goto("models/iris_mlp/quantization/")
    picker = page.locator("[data-picker]")
    expect(picker.get_by_role("img", name="Weights")).to_be_visible()
    expect(picker.locator("option")).to_have_count(2)
    expect(picker).not_to_contain_text("[Q]")


def test_the_family_page_shows_the_accuracies_of_a_real_run(page, expect, examples):
    samples = np.load(examples / "digits_samples.npz")
    page.goto("models/resnet8/compare/")
    cells = page.locator("tr", has_text="Accuracy").locator("td")
    names = ("resnet8", "resnet8_int8", "resnet8_uint8")
    expect(cells).to_have_count(1 + len(names))
    for name, shown in zip(names, cells.all_inner_texts()[1:], strict=True):
        scores = run(examples / f"{name}.onnx", image=samples["image"].astype("float32"))[0]
        assert float(shown.rstrip("%")) == round(100 * np.mean(scores.argmax(1) == samples["labels"]), 1)
