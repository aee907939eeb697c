"""The one evaluation, through `compare_models` and `inspect_model`."""

import numpy as np
import onnxruntime as ort
import pytest
from nets import Net, mlp, run
from pytest import approx

from autodoc_gen import AutodocError, compare_models, inspect_model, simulate
from autodoc_gen.config.options import Options
from autodoc_gen.pipeline.analysis import Analysis

f32 = np.float32
SCORES = np.eye(10, dtype=f32)
"""As samples for `scaled`, example n is of class n."""


def named(net, **outputs):
    for name, value in outputs.items():
        net.Identity(value)
        net.nodes[-1].output[0] = name
    return net.model(*outputs)


def scaled(width=10, **factors):
    """Each output is the input times its factor."""
    net = Net()
    x = net.input("x", ["batch", width])
    return named(net, **{name: net.MatMul(x, np.eye(width, dtype=f32) * f32(by)) for name, by in factors.items()})


def by_token(table, name):
    net = Net()
    net.input("attention_mask", ["batch", "sequence"], "int64")
    rows = net.Gather(table, net.input("input_ids", ["batch", "sequence"], "int64"))
    return named(net, **{name: net.MatMul(rows, np.eye(table.shape[1], dtype=f32))})


def outputs(base, other, **samples):
    return compare_models(base, other, samples=samples).others[0].outputs


def accuracy(labels, name="labels", **options):
    return inspect_model(scaled(logits=1), samples={"x": SCORES, name: labels}, **options).evaluation.accuracy


def test_the_worst_output_is_the_headline():
    found = outputs(scaled(obj=1, bbox=1, kps=1), scaled(obj=1, bbox=0, kps=1.1), x=SCORES)
    # Zeroed, the error is the signal itself. A tenth off is 20 dB.
    assert [each.sqnr_db for each in found.each] == [None, 0, approx(20, abs=0.01)]
    assert (found.worst, found.sqnr_db, found.identical, found.top1_agreement) == ("bbox", 0, False, None)


@pytest.mark.parametrize("other", [{"a": 1}, {"a": 1, "b": np.nan}])
def test_an_output_that_is_lost_or_not_finite_is_the_worst(other):
    found = outputs(scaled(a=1.1, b=1), scaled(**other), x=SCORES)
    assert (found.worst, found.sqnr_db, found.identical) == ("b", None, False) and found.each[1].problem


def test_padding_is_left_out_and_embeddings_are_pooled():
    table = np.array([[1, 0], [0, 1], [5, 5]], f32)
    other = np.array([[1, 0], [0, 3], [-90, 0]], f32)  # the last row is padding's
    samples = {"input_ids": [[0, 1, 2]], "attention_mask": [[1, 1, 0]]}
    (found,) = outputs(by_token(table, "last_hidden_state"), by_token(other, "last_hidden_state"), **samples).each
    assert found.kind == "embedding" and found.top1_agreement is None
    assert found.cosine == approx((1 + 3) / np.sqrt(2 * 10))
    assert found.sqnr_db == approx(10 * np.log10(2 / 4), abs=0.001)


def test_token_scores_are_judged_by_perplexity_however_good_their_sqnr():
    table = np.log(np.array([[0.2, 0.8], [0.8, 0.2]], f32)) - 100
    flat = np.full((2, 2), table.mean(), f32)
    samples = {"input_ids": [[0, 1, 0, 0]], "attention_mask": [[1, 1, 1, 0]]}
    (found,) = outputs(by_token(table, "logits"), by_token(flat, "logits"), **samples).each
    assert found.kind == "token_scores" and found.sqnr_db > 40
    assert (found.base_perplexity, found.perplexity) == approx((1 / 0.8, 2), rel=1e-4)
    assert found.kl == approx(0.8 * np.log(0.8 / 0.5) + 0.2 * np.log(0.2 / 0.5), rel=1e-3)


@pytest.mark.parametrize("name", ["labels", "label", "y", "Labels"])
def test_labels_under_their_usual_names(name):
    assert accuracy([0, 1, 2, 3, 4, 5, 6, 7, 0, 0], name) == 0.8


def test_labels_as_text_as_one_hot_rows_and_with_gaps():
    assert accuracy(list("abcdefghaa"), class_names=list("abcdefghij")) == 0.8
    assert accuracy(SCORES[[0, 1, 2, 3, 4, 5, 6, 7, 0, 0]]) == 0.8
    assert accuracy([0, 1, 2, 0, -1, -1, -100, -100, -100, -100]) == 3 / 4


@pytest.mark.parametrize(
    ("labels", "words"),
    [(np.arange(1, 11), "Subtract 1"), (np.arange(-2, 8), "from -2 to 7"), (np.arange(10) / 3, "not fractions")],
)
def test_labels_that_are_no_classes_are_refused(labels, words):
    samples = {"x": SCORES, "labels": labels}
    for call in (
        lambda: accuracy(labels),
        lambda: outputs(scaled(logits=1), scaled(logits=2), **samples),
        lambda: simulate(scaled(logits=1), samples=samples),
    ):
        with pytest.raises(AutodocError, match=words):
            call()


def test_unused_arrays_and_conversions_are_named():
    samples = {"x": (SCORES * 255).astype("uint8"), "truth": np.arange(10), "classes": ["a", "b"]}
    unused, converted = inspect_model(scaled(logits=1), samples=samples).evaluation.notes
    assert "'truth', 'classes'" in unused and "uint8 values from 0 to 255" in converted


def test_an_input_called_y_is_no_label():
    net = Net()
    model = net.model(net.Add(net.input("x", ["n", 1]), net.input("y", ["n", 1])))
    samples = {"x": [[1.0], [2.0]], "y": [[1.0], [1.0]], "labels": [2.0, 5.0]}
    (output,) = inspect_model(model, samples=samples).evaluation.outputs
    assert (output.kind, output.accuracy, output.rmse) == ("other", None, approx(np.sqrt((0 + 2**2) / 2)))


@pytest.mark.parametrize(
    ("classes", "labels"),
    [({"classlabels_strings": ["no", "yes"]}, ["no", "yes", "yes"]), ({"classlabels_ints": [-1, 1]}, [-1, 1, 1])],
)
def test_a_classical_classifier_with_classes_of_its_own(classes, labels):
    net = Net()
    ml = {"domain": "ai.onnx.ml"}
    weights = {"coefficients": [-1.0, 1.0], "intercepts": [0.0, 0.0], "post_transform": "SOFTMAX"}
    label, scores = net.LinearClassifier(net.input("x", ["n", 1]), outputs=2, **weights, **classes, **ml)
    by_class = net.ZipMap(scores, **{key.replace("ints", "int64s"): value for key, value in classes.items()}, **ml)
    found = inspect_model(net.model(label, by_class), samples={"x": [[-1.0], [1.0], [-1.0]], "y": labels}).evaluation
    assert [(each.kind, each.accuracy) for each in found.outputs] == [("class_labels", 2 / 3), ("class_scores", 2 / 3)]


def image_model(width):
    net = Net()
    features = net.Conv(net.input("x", [1, 1, 4, 4]), net.weight(8, 1, 1, 1))
    return net.model(net.Gemm(net.Flatten(net.GlobalAveragePool(features)), net.weight(8, width)))


@pytest.mark.parametrize(
    ("model", "options", "kind"),
    [
        (mlp(4, 3), {}, "other"),
        (mlp(4, 3), {"task": "Tabular Classification"}, "class_scores"),
        (mlp(4, 3), {"class_names": "a, b, c"}, "class_scores"),
        (scaled(logits=1), {"ports": {"logits": {"kind": "Embeddings"}}}, "embedding"),
        (scaled(pred_boxes=1), {}, "other"),
        (image_model(10), {}, "class_scores"),
        (image_model(128), {}, "embedding"),
        (image_model(10), {"task": "regression"}, "other"),
    ],
)
def test_kinds(model, options, kind):
    (meaning,) = Analysis(model, Options(**options)).output_reader.meanings()
    assert meaning.kind == kind


def test_what_is_no_score_has_no_top_predictions():
    found = simulate(mlp(4, 3), samples={"x": np.ones((3, 4))}).outputs
    assert (found.top_before, found.top1_agreement) == ([], None)


@pytest.mark.parametrize(
    ("sidecar", "words"),
    [
        ("class_names: [a, b]", "has 2 names, but the model scores 10"),
        ("class_names: gone.txt", "a file that is not there"),
        ("ports: {logit: Scores}", "Did you mean 'logits'"),
    ],
)
def test_a_sidecar_that_does_not_fit_the_outputs_gets_a_notice(tmp_path, sidecar, words):
    (tmp_path / "m.onnx").write_bytes(scaled(logits=1).SerializeToString())
    (tmp_path / "m.yml").write_text(sidecar)
    assert words in inspect_model(tmp_path / "m.onnx", hardware="t4").notices[0]


@pytest.mark.parametrize(("repeats", "is_too_few"), [(1, True), (50, False)])
def test_it_says_when_samples_are_too_few(repeats, is_too_few):
    net = Net()
    worse = named(net, logits=net.MatMul(net.input("x", ["batch", 10]), SCORES[[1, 1, *range(2, 10)]]))
    samples = {"x": np.tile(SCORES, (repeats, 1)), "labels": np.tile(np.arange(10), repeats)}
    found = outputs(scaled(logits=1), worse, **samples)
    assert (found.base_accuracy, found.accuracy, bool(found.caveat)) == (1, 0.9, is_too_few)


def test_the_headline_is_that_of_a_default_session():
    codes = np.full((64, 4), 127, "int8")
    float_net, net = Net(), Net()
    base = float_net.model(float_net.MatMul(float_net.input("x", ["n", 64]), codes.astype(f32)))
    x = net.DequantizeLinear(net.QuantizeLinear(net.input("x", ["n", 64]), f32(1), np.uint8(0)), f32(1), np.uint8(0))
    other = net.model(net.MatMul(x, net.DequantizeLinear(codes, f32(1), np.int8(0))))
    x = np.full((2, 64), 255, f32)
    deployed = ort.InferenceSession(other.SerializeToString(), providers=["CPUExecutionProvider"]).run(None, {"x": x})
    error = np.abs(deployed[0] - run(base, x=x)[0]).max()

    (found,) = compare_models(base, other, samples={"x": x}).others
    alone = inspect_model(other, samples={"x": x}).evaluation
    assert found.outputs.max_error == error
    saturates_here = bool(error)  # 2 × 255 × 127 overflows the 16-bit sums of an x86 without VNNI
    assert bool(found.unoptimised and found.unoptimised.identical) == saturates_here
    for notes in (found.notes, alone.notes):
        assert any("x64quantprecision=1, which here gave no error" in note for note in notes) == saturates_here


def test_check_gates_accuracy(cli, tmp_path):
    (tmp_path / "m.onnx").write_bytes(scaled(logits=1).SerializeToString())
    np.savez(tmp_path / "s.npz", x=SCORES, labels=[0, 1, 2, 3, 4, 5, 6, 7, 0, 0])
    command = ("check", tmp_path / "m.onnx", "--samples", tmp_path / "s.npz", "--min-accuracy")
    cli(*command, "80%")
    assert "80% on 10 samples is under the budget of 80.1%" in cli(*command, "0.801", status=1).output


@pytest.mark.parametrize("classes", [np.array(["zebra", "ant", "moth"], object), np.array([-1, 1, 7])])
def test_a_classifier_that_looks_its_choice_up_in_a_table(classes):
    net = Net()
    scores = net.Softmax(net.MatMul(net.input("x", ["batch", 3]), np.eye(3, dtype=f32)))
    choice = net.ArrayFeatureExtractor(classes, net.ArgMax(scores, axis=1), domain="ai.onnx.ml")
    model = named(net, label=net.Reshape(choice, np.array([-1])), probabilities=scores)
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    # It chooses the classes 0, 1, 2 and 0, and the last is wrong.
    samples = {"x": np.eye(3)[[0, 1, 2, 0]], "y": classes[[0, 1, 2, 1]]}
    found = inspect_model(model, samples=samples).evaluation.outputs
    assert [(each.kind, each.accuracy) for each in found] == [("class_labels", 0.75), ("class_scores", 0.75)]


def test_nan_in_samples_is_named_and_in_labels_refused():
    with_gap = np.where(SCORES == 1, np.nan, SCORES)
    assert "holds NaN" in inspect_model(scaled(logits=1), samples={"x": with_gap}).evaluation.notes[0]
    with pytest.raises(AutodocError, match="Give -1"):
        accuracy(np.r_[np.arange(9), np.nan])


def test_a_list_will_do_for_a_column():
    samples = {"x": [1.0, 2.0], "y": [5.0, 7.0]}  # doubled, each is 3 too small
    assert inspect_model(scaled(1, out=2), samples=samples).evaluation.outputs[0].rmse == 3


def test_channels_on_the_wrong_axis_are_pointed_out():
    net = Net()
    model = net.model(net.Relu(net.input("x", ["batch", 3, 8, 8])))
    with pytest.raises(AutodocError, match="from the last axis to the second"):
        inspect_model(model, samples={"x": np.ones((2, 8, 8, 3))})


def test_saturation_is_named_in_a_model_that_has_it_unoptimised_too():
    codes = np.full((64, 4), 127, "int8")
    net = Net()
    base = net.model(net.MatMul(net.input("x", ["n", 64]), codes.astype(f32)))
    net = Net()
    rounded, scale, zero = net.DynamicQuantizeLinear(net.input("x", ["n", 64]), outputs=3)
    product = net.Cast(net.MatMulInteger(rounded, codes, zero, np.int8(0)), to=1)
    other = net.model(net.Mul(product, net.Mul(scale, f32(1))))
    x = np.full((1, 64), 255, f32)
    saturates_here = not np.array_equal(run(other, x=x)[0], run(base, x=x)[0])
    (found,) = compare_models(base, other, samples={"x": x}).others
    assert any("x64quantprecision=1" in note for note in found.notes) == saturates_here
