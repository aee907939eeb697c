"""Each layout and each task's metrics, on data small enough to score by hand."""

import json
import math

import numpy as np
import pytest
import task_models as models
from PIL import Image
from pytest import approx
from task_models import photo, recording

from autodoc_gen import AutodocError, inspect_model
from autodoc_gen.config.options import Options
from autodoc_gen.config.sample_setup import SampleColumns
from autodoc_gen.evaluation.measuring import measured_report
from autodoc_gen.pipeline.opening import Opener
from autodoc_gen.samples.layouts import content_digest
from autodoc_gen.system.files import file_digest


def evaluate(model, samples, sidecar=""):
    with model.with_suffix(".yml").open("a") as file:
        file.write(f"\n{sidecar}\n")
    return inspect_model(model, samples=samples, hardware="cpu").evaluation


def metrics(model, samples, sidecar=""):
    return {each.name: each.value for each in evaluate(model, samples, sidecar).metrics}


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def test_folders_go_by_name_and_a_damaged_file_is_counted(tmp_path, caplog):
    for name, colour in (("Red/a.png", "red"), ("Red/b.JPG", "blue"), ("BLUE/deep/c.png", "blue")):
        photo(tmp_path / "data" / name, colour)
    write(tmp_path / "data/Red/cut.png", "no picture")
    write(tmp_path / "data/Red/._a.png", "a Mac's")
    found = evaluate(models.colour_classifier(tmp_path / "m"), tmp_path / "data")
    accuracy, macro_f1 = found.metrics
    assert (accuracy.value, accuracy.samples, macro_f1.value) == (approx(2 / 3), 3, approx(2 / 3))
    assert accuracy.interval == approx((0.2077, 0.9385), abs=1e-4)  # Wilson's, for 2 of 3
    assert dict(found.confusion[0]) == {"right": "red", "given": "blue", "count": 1}
    assert found.notes == ["Left out: 1 damaged sample."] and "Red/cut.png: it is no picture" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.csv", 'id,Text,Label\n1,good,positive\n2,"bad, good bad",Negative\n3,bad,positive\n', "utf-8"),
        ("a.csv", "review;mood\r\ngood;positive\r\nbad;negative\r\nbad;positive\r\n;\r\n", "utf-8-sig"),
        ("a.tsv", 'sentence\tlabel\n"good" é\t1\nbad\t0\nbad\t1.0\n', "utf-16"),
        ("a.json", '[{"text":"good","label":1},{"text":"bad","label":0},{"text":"bad","label":1}]', "utf-8"),
        ("a.jsonl", '{"text":"good","label":1}\n{"text":"bad","label":0}\n\n{"text":"bad","label":1}', "utf-8"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, name, text, encoding):
    found = metrics(models.sentiment(tmp_path / "m"), write(tmp_path / name, text, encoding))
    assert found == approx({"accuracy": 2 / 3, "macro_f1": 2 / 3, "roc_auc": 0.75})  # one pair won, and one tied


@pytest.mark.parametrize(
    ("text", "said", "remedy"),
    [
        (
            "title,story,label\nbad,good,positive",
            "'title', 'story' could be the input",
            "sample_columns: {input: story}",
        ),
        (
            "text,ann,bob\ngood,positive,negative",
            "'ann', 'bob' could be the right answer",
            "sample_columns: {label: ann}",
        ),
        ("text,label\ngood,pos\nbad,meh", "'meh', 'pos' are not among", "sample_labels: {pos: positive, meh: null}"),
    ],
)
def test_what_is_ambiguous_is_asked_and_can_be_settled(tmp_path, text, said, remedy):
    model, data = models.sentiment(tmp_path / "m"), write(tmp_path / "a.csv", text)
    with pytest.raises(AutodocError, match=f"{said}.*{remedy.partition(':')[0]}"):
        evaluate(model, data)
    assert metrics(model, data, remedy)["accuracy"] == 1


def test_rows_keep_the_category_na_and_are_sliced(tmp_path):
    lines = ["id,region,target,monthly fee", "1,NA,leaves,49", "2,EU,stays,49", "3,EU,stays,60", "4,EU,stays,many"]
    found = evaluate(models.churn(tmp_path / "m"), write(tmp_path / "a.csv", "\n".join(lines)), "slices: region")
    assert {each.value: each.metrics[0].value for each in found.slices} == {"NA": 1, "EU": 0.5}
    assert found.notes == ["Left out: 1 damaged sample."]


def test_regression(tmp_path):
    data = write(tmp_path / "a.csv", "area,rooms,price\n0,1,103\n0,2,196\n0,3,301")  # errors of 3, 4 and 1
    assert metrics(models.prices(tmp_path / "m"), data) == approx(
        {"rmse": math.sqrt(26 / 3), "r2": 1 - 26 / (97**2 + 4**2 + 101**2)}
    )


def test_yolo_and_coco_give_the_same_precision(tmp_path):
    """The model finds a cat and a dog at (16, 8, 48, 24). The cat is there, and the dog overlaps by 0.72."""
    model = models.yolo(tmp_path / "m")
    photo(tmp_path / "images/val/a.png", "red", size=(64, 32))
    write(tmp_path / "labels/val/a.txt", "1 0.5 0.5 0.5 0.5\n0 0.5 0.5 0.36 0.5\n")
    yaml = write(tmp_path / "data.yaml", "path: /elsewhere\nval: images/val\nnames: [Dog, Cat]")
    boxes = [(7, [16, 8, 32, 16]), (3, [20.48, 8, 23.04, 16])]
    coco = {
        "images": [{"id": "a", "file_name": "val/a.png"}],
        "categories": [{"id": 7, "name": "cat"}, {"id": 3, "name": "dog"}, {"id": 9, "name": "unused"}],
        "annotations": [{"image_id": "a", "category_id": category, "bbox": box} for category, box in boxes],
    }
    for data in (yaml, write(tmp_path / "truth.json", json.dumps(coco))):
        assert metrics(model, data) == approx({"map": (1 + 0.5) / 2, "map50": 1})


def test_masks(tmp_path):
    photo(tmp_path / "data/images/a.png", "red", "red", "red", "blue", size=(80, 40))
    mask = np.zeros((40, 80), "uint8")
    mask[:, 40:], mask[:, :10] = 2, 255
    (tmp_path / "data/masks").mkdir()
    Image.fromarray(mask).save(tmp_path / "data/masks/a_mask.png")
    found = metrics(models.colour_segmenter(tmp_path / "m"), tmp_path / "data")
    assert found == approx({"miou": (30 / 50 + 20 / 40) / 2, "accuracy": 50 / 70})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '{"tokens": ["Zoe", "Smithson", "in", "Oslo"], "ner_tags": ["B-per", "O", "O", "B-loc"]}'),
        ("a.csv", "words,tags\nZoe Smithson in Oslo,\"['B-PER', 'O', 'O', 'B-LOC']\""),
        ("a.conll", "-DOCSTART- O\n\nZoe B-PER\nSmithson O\nin O\nOslo B-LOC\n"),
    ],
)
def test_only_whole_entities_count(tmp_path, name, text):
    assert metrics(models.tagger(tmp_path / "m"), write(tmp_path / name, text)) == {"f1": 0.5}


def test_pairs(tmp_path):
    data = write(tmp_path / "a.csv", "a,b,score\ngood,good,5\ngood,bad,1\ngood,oslo,2")  # cosines of 1, 0.28 and -0.8
    assert metrics(models.embedder(tmp_path / "m"), data) == approx({"spearman": 1 - 6 * 2 / (3 * 8)})


def test_perplexity_is_over_all_tokens(tmp_path):
    data = write(tmp_path / "a.txt", "one two three\n\none four\n")
    assert metrics(models.counter(tmp_path / "m"), data) == approx({"perplexity": (0.6 * 0.6 * 0.1) ** (-1 / 3)})


def test_errors_in_a_transcript_ignore_case_and_punctuation(tmp_path):
    recording(tmp_path / "data/a.wav", 0.4, 0.2, 0.6)
    write(tmp_path / "data/metadata.csv", 'file_name,transcription\na.wav,"A, bb!"\ngone.wav,a')
    found = evaluate(models.ctc(tmp_path / "m"), tmp_path / "data")
    assert {each.name: each.value for each in found.metrics} == {"wer": 1 / 2, "cer": 1 / 4}
    assert found.notes == ["Left out: 1 damaged sample."]


def test_samples_of_the_wrong_kind_and_whole_splits_are_refused(tmp_path):
    photo(tmp_path / "data/train/red/a.png", "red")
    with pytest.raises(AutodocError, match="holds the splits train"):
        evaluate(models.colour_classifier(tmp_path / "a"), tmp_path / "data")
    with pytest.raises(AutodocError, match="holds pictures or recordings, but the model takes a text"):
        evaluate(models.sentiment(tmp_path / "b"), tmp_path / "data/train")


@pytest.mark.parametrize(
    "text",
    [
        'Sales,,\n,,\narea,rooms,price\n0.5,1,104\n600,1,"1,304.0"',
        "sep=;\narea;rooms;price\n0,5;1;104\n600;1;1.304,0",
        "# Exported today\narea\trooms\tprice\n\N{MINUS SIGN}0.5\t1\t102\n600\t1\t1304",
    ],
)
def test_titles_and_numbers_as_spreadsheets_write_them(tmp_path, text):
    found = metrics(models.prices(tmp_path / "m"), write(tmp_path / "a.csv", text))
    assert found["rmse"] == approx(math.sqrt((3**2 + 4**2) / 2))


def test_a_number_that_reads_two_ways_is_not_guessed(tmp_path):
    with pytest.raises(AutodocError, match="line 2: its label '1,250' is no number"):
        evaluate(models.prices(tmp_path / "m"), write(tmp_path / "a.csv", "area;rooms;target\n1;1;1,250"))


def test_one_column_of_texts_keeps_its_commas(tmp_path):
    model = models.sentiment(tmp_path / "m")
    assert evaluate(model, write(tmp_path / "a.csv", 'text\ngood, bad\n"a, a"\nbad')).samples == 3
    with pytest.raises(AutodocError, match="most lines do not fit its header"):
        evaluate(model, write(tmp_path / "a.csv", "said\ngood, bad\na, a\nbad"))


def test_a_table_without_known_labels_says_how_to_name_them(tmp_path):
    found = evaluate(models.sentiment(tmp_path / "m"), write(tmp_path / "a.csv", "text,mood\ngood,up"))
    assert not found.metrics and "sample_columns" in found.notes[0]


def test_nan_is_never_taken_for_an_answer(tmp_path):
    data = write(tmp_path / "a.csv", "region,monthly_fee,target\nEU,60,leaves\nEU,,stays")
    found = evaluate(models.churn(tmp_path / "m"), data)
    assert (found.samples, found.notes) == (1, ["Left out: 1 damaged sample."])
    assert metrics(models.prices(tmp_path / "p"), write(data, "area,rooms,price\n0,1,103\n,1,100")) == {"rmse": 3}
    photo(tmp_path / "data/red/a.png", "red")
    with pytest.raises(AutodocError, match="holds NaN"):
        evaluate(models.colour_classifier(tmp_path / "n", np.full((3, 3), np.nan)), tmp_path / "data")


def test_an_estimators_labels_are_those_of_its_training(tmp_path):
    net = models.Net()
    weights = {"coefficients": [-1.0, 0.0, 1.0], "intercepts": [0.0, 1.0, 0.0], "post_transform": "SOFTMAX"}
    size = net.input("size", ["rows", 1])
    label, scores = net.LinearClassifier(size, domain="ai.onnx.ml", outputs=2, classlabels_ints=[1, 2, 3], **weights)
    model = models.save(net, tmp_path / "m", {"label": label, "probabilities": scores})
    data = write(tmp_path / "a.csv", "size,target\n-5,1\n0,2\n5,Large")
    assert metrics(model, data, "class_names: [small, middle, large]")["accuracy"] == 1


def test_a_column_for_each_tag(tmp_path):
    model = models.sentiment(tmp_path / "m")
    config = models.config(["rude", "kind"], problem_type="multi_label_classification")
    write(tmp_path / "m/config.json", json.dumps(config))
    data = write(tmp_path / "a.csv", "comment_text,kind,rude\ngood,1,0\ngood bad,0,1")
    assert metrics(model, data) == approx({"f1": (1 + 2 / 3) / 2, "macro_f1": (1 + 2 / 3) / 2})


def test_a_reranker_follows_its_grades(tmp_path):
    data = write(tmp_path / "a.csv", "query,passage,relevance\na,good good,3\na,good,0\na,bad,2")
    assert metrics(models.reranker(tmp_path / "m"), data) == approx({"spearman": 1 - 6 * 2 / (3 * 8)})


def test_the_worst_of_tied_labels_do_not_depend_on_the_order_of_rows(tmp_path):
    """The two labels have the middle ranks 2 and 7. Only lines 6 and 7 score on the wrong side, at ranks 5 and 4."""
    scores = {0: [-1, -2, -3, -4, 2], 5: [1, 6, 5, 4, 3]}
    rows = [f"a,{'good ' * n}{'bad ' * -n},{label}" for label, own in scores.items() for n in own]
    data = write(tmp_path / "a.csv", "\n".join(["query,passage,relevance", *rows]))
    analysis = Opener(Options(samples=data)).open(models.reranker(tmp_path / "m")).analysis
    _, grades = measured_report(analysis, worst=2)
    assert [name for name, _ in grades.worst] == ["line 6", "line 7"]


def test_a_class_without_a_name_is_never_counted_as_another(tmp_path):
    """The model calls every pixel 4, and the mask calls it 0."""
    net = models.Net()
    strongest = net.ArgMax(net.input("pixel_values", ["batch", 3, 8, 8]), axis=1, keepdims=0)
    files = {"preprocessor_config.json": models.PROCESSOR}
    model = models.save(net, tmp_path / "m", {"mask": net.Add(strongest, models.ints(4))}, files)
    photo(tmp_path / "data/images/a.png", "red")
    photo(tmp_path / "data/masks/a.png", "black")
    found = evaluate(model, tmp_path / "data", "task: image-segmentation\nclass_names: [red, green, blue]")
    assert {each.name: each.value for each in found.metrics} == {"miou": 0, "accuracy": 0}
    assert [dict(each) for each in found.confusion] == [{"right": "red", "given": "4", "count": 40 * 20}]


def test_a_file_that_is_left_out_changes_the_digest(tmp_path):
    """A site counts such files, and would otherwise keep its cached count."""
    photo(tmp_path / "images/a.png", "red")
    photo(tmp_path / "masks/a.png", "black")
    before = content_digest(tmp_path, SampleColumns(), file_digest)
    photo(tmp_path / "images/without_mask.png", "red")
    assert content_digest(tmp_path, SampleColumns(), file_digest) != before


def test_a_metric_that_every_resample_repeats_has_no_interval(tmp_path):
    rows = "".join(f"{rooms},0,{100 * rooms + 5}\n" for rooms in range(1, 9))  # each is 5 above its answer
    found = evaluate(models.prices(tmp_path / "m"), write(tmp_path / "rows.csv", f"rooms,area,target\n{rows}"))
    rmse, r2 = found.metrics
    assert (rmse.value, rmse.interval) == (approx(5), None)
    assert r2.interval[0] < r2.value < r2.interval[1]
