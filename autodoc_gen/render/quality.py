"""How good a model is on its samples: the section on its card, and the sections of its Quality page."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from autodoc_gen.render.charts.kinds import Chart, Lines, Scale
from autodoc_gen.render.markup.table import Cell, Table, optional, table, without_blank_columns
from autodoc_gen.render.section import Content, SectionInput
from autodoc_gen.report import units
from autodoc_gen.report.evaluation import ClassResult, Evaluation
from autodoc_gen.report.metrics import METRICS, Measured, Metric, interval_text, is_share, metric_label, metric_text
from autodoc_gen.report.units import capitalised

PROCESSOR_NOTE = (
    "Measured in a default ONNX Runtime session on the CPU. A quantized model's results depend on the processor, "
    "so those on yours may differ."
)
_CLASS_HEADINGS = {"f1": "F1", "iou": "IoU", "ap": "AP", "ap50": "AP50", "precision": "Precision", "recall": "Recall"}
_MOST_CLASSES = 100
_MOST_IN_MATRIX = 12
_MOST_MISTAKES = 20
_MOST_CURVES = 8


def quality(given: SectionInput) -> Content | None:
    """How good the model is: as measured on its samples, and as its author declares."""
    evaluation = given.report.evaluation
    metrics = metrics_table(given.info.metrics(evaluation), evaluation)
    notes = evaluation.notes if evaluation else []
    if not (metrics.rows or notes):
        return None
    is_measured = bool(evaluation and evaluation.metrics)
    depends_on_processor = is_measured and given.report.quantization.is_quantized
    remarks = [PROCESSOR_NOTE] if depends_on_processor else []
    if given.info.background.has_more_metrics:
        remarks.append("Its README declares more results than these.")
    return Content({"metrics": metrics, "notes": notes, "how": " ".join(remarks), "has_page": is_measured})


def metrics_table(metrics: Sequence[Metric], evaluation: Evaluation | None) -> Table:
    """Each figure of quality, with how sure it is and who says so."""
    rows = []
    for metric in metrics:
        source = f"measured on {units.plural(metric.samples, 'sample')}" if metric.samples else "declared by the author"
        value = Cell(metric.text, metric.value, note=_unoptimised(metric.name, evaluation) if metric.samples else "")
        rows.append([metric.label, value, interval_text(metric.name, metric.interval), metric.dataset or "–", source])
    return without_blank_columns(table(["Metric", ">Value", ">95% interval", "Data set", "Source"], rows))


def _unoptimised(name: str, evaluation: Evaluation | None) -> str:
    values = (getattr(output, name, None) for output in (evaluation and evaluation.unoptimised) or ())
    return next((f"{metric_text(name, value)} with the optimiser off" for value in values if value is not None), "")


def measured_table(evaluation: Evaluation) -> Table:
    rows = (
        [
            Cell(metric_label(each.name), note=METRICS[each.name].meaning),
            metric_text(each.name, each.value),
            interval_text(each.name, each.interval),
            _unoptimised(each.name, evaluation),
        ]
        for each in evaluation.metrics
    )
    return without_blank_columns(table(["Metric", ">Value", ">95% interval", "Also"], rows))


def measured(given: SectionInput) -> Content | None:
    """The answer in a sentence, and every metric."""
    evaluation = given.report.evaluation
    if not (evaluation and evaluation.metrics):
        return None
    sentence = " ".join([_headline(evaluation.metrics[0]), *_weak_spots(evaluation)])
    how = PROCESSOR_NOTE if given.report.quantization.is_quantized else ""
    return Content({"sentence": sentence, "metrics": measured_table(evaluation), "notes": evaluation.notes, "how": how})


def _headline(metric: Measured) -> str:
    found = f"Its {metric_label(metric.name)} is {metric_text(metric.name, metric.value)}"
    likely = f", and on more such data likely {interval_text(metric.name, metric.interval)}" if metric.interval else ""
    return f"{found} on {units.plural(metric.samples, 'sample')}{likely}."


def _weak_spots(evaluation: Evaluation) -> Iterator[str]:
    classes = _weakest_first(evaluation.classes)
    if len(classes) > 1 and _score(classes[0]) < _score(classes[-1]):
        name = next(name for name in _CLASS_HEADINGS if name in classes[0].metrics)
        score = f"{_CLASS_HEADINGS[name]} {units.percent(_score(classes[0]))}"
        yield f"It does worst on the class “{classes[0].name}” ({score})."


def _score(result: ClassResult) -> float:
    return next(result.metrics[name] for name in _CLASS_HEADINGS if name in result.metrics)


def _weakest_first(classes: Sequence[ClassResult]) -> list[ClassResult]:
    return sorted(classes, key=_score)


def classes_table(evaluation: Evaluation) -> Table:
    """The weakest first."""
    leading = evaluation.metrics[0].name if evaluation.metrics else ""
    counted = {"map": "Objects", "miou": "Pixels", "f1": "In the labels"}.get(leading, "Samples")
    rows = []
    for result in _weakest_first(evaluation.classes)[:_MOST_CLASSES]:
        figures = [optional(result.metrics.get(name), units.percent) for name in _CLASS_HEADINGS]
        first = next(place for place, name in enumerate(_CLASS_HEADINGS) if name in result.metrics)
        figures[first] = Cell(figures[first].text, _score(result), bar=_score(result))
        rows.append([result.name, Cell(f"{result.count:,}", result.count), *figures])
    return without_blank_columns(
        table(["Class", f">{counted}", *(f">{each}" for each in _CLASS_HEADINGS.values())], rows)
    )


def classes(given: SectionInput) -> Content | None:
    """The results for each class, with their curves of precision against recall."""
    evaluation = given.report.evaluation
    if not (evaluation and evaluation.classes):
        return None
    unlisted = max(len(evaluation.classes) - _MOST_CLASSES, 0)
    curves = given.artwork.curves if given.artwork else []
    return Content({"classes": classes_table(evaluation), "unlisted": unlisted}, curves)


def curve_charts(evaluation: Evaluation | None) -> Iterator[Chart]:
    """For the commonest classes."""
    with_curves = [each for each in evaluation.classes if each.curve] if evaluation else []
    shown = sorted(with_curves, key=lambda each: -each.count)[:_MOST_CURVES]
    if not shown:
        return
    series = [(each.name, [(n / (len(each.curve) - 1), value) for n, value in enumerate(each.curve)]) for each in shown]
    title = "Precision against recall"
    title += ", at an overlap of 50%" if "ap" in shown[0].metrics else ""
    title += f", for the {len(shown)} commonest classes" if len(shown) < len(with_curves) else ""
    x, y = (Scale(name, "{:.0%}".format, most=1) for name in ("recall", "precision"))
    yield Chart("precision-recall", title, f"{title}. The table has each class's figures.", Lines(series, x, y))


class MatrixRow(NamedTuple):
    name: str
    cells: list[tuple[str, float]]
    """Each count, with its share of the row."""


def confusion(given: SectionInput) -> Content | None:
    """A matrix for a few classes, and for more the commonest mistakes."""
    evaluation = given.report.evaluation
    pairs = evaluation.confusion if evaluation else []
    mistakes = [each for each in pairs if each.right != each.given]
    if not (evaluation and mistakes):
        return None
    rights = [each.name for each in evaluation.classes]
    names = list(dict.fromkeys([*rights, *(each.given for each in pairs)]))
    if len(names) > _MOST_IN_MATRIX:
        rows = ([each.right, each.given, f"{each.count:,}"] for each in mistakes[:_MOST_MISTAKES])
        return Content({"mistakes": table(["Right class", "Taken for", ">Times"], rows), "matrix": None})
    counts = {(each.right, each.given): each.count for each in pairs}
    matrix = []
    for result in evaluation.classes:
        own = [counts.get((result.name, name), 0) for name in names]
        matrix.append(MatrixRow(result.name, [(units.count(n) if n else "", n / result.count) for n in own]))
    return Content({"matrix": matrix, "names": names})


def slice_tables(evaluation: Evaluation) -> list[Table]:
    """One for each column."""
    tables = []
    for column in dict.fromkeys(each.column for each in evaluation.slices):
        name = evaluation.metrics[0].name
        rows = []
        for each in sorted((each for each in evaluation.slices if each.column == column), key=lambda each: each.value):
            figures: list[Cell | str] = ["–", "–"]
            for metric in each.metrics:
                bar = min(metric.value, 1) if is_share(name) else None
                figures = [
                    Cell(metric_text(name, metric.value), metric.value, bar=bar),
                    interval_text(name, metric.interval),
                ]
            rows.append([each.value, Cell(f"{each.samples:,}", each.samples), *figures])
        tables.append(
            table([column.lstrip(">"), ">Samples", f">{capitalised(metric_label(name))}", ">95% interval"], rows)
        )
    return tables


def slices(given: SectionInput) -> Content | None:
    """The leading metric for each value of the columns that the sidecar names."""
    evaluation = given.report.evaluation
    return Content({"tables": slice_tables(evaluation)}) if evaluation and evaluation.slices else None
