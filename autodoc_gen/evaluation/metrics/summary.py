"""From grades to metrics with their intervals, to classes and slices, and to how two models differ."""

import math
from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np

from autodoc_gen.evaluation.metrics.formulas import FORMULAS, Results, class_counts, detection_curves, precision_curve
from autodoc_gen.evaluation.tally import Z_95
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.report.evaluation import ClassResult, Confusion, Evaluation, OutputQuality, SliceResult
from autodoc_gen.report.grades import NO_CLASS, Grades
from autodoc_gen.report.metrics import Measured, MetricChange, is_share

_RESAMPLES = 1000
_FEWER_RESAMPLES = 200
"""For detections, where one resample takes a hundred times as long."""
_MOST_CONFUSIONS = 200
_CURVE_STEP = 5


def evaluation_of(grades: Grades, outputs: list[OutputQuality]) -> Evaluation:
    results = Results(list(grades.outcomes.values()))
    metrics = [_measured(name, results) for name in _names(grades, results)]
    return Evaluation(
        samples=grades.count,
        metrics=metrics,
        classes=list(_classes(grades, results)),
        confusion=_confusion(grades, results),
        slices=list(_slices(grades, metrics[0].name)) if metrics else [],
        outputs=outputs,
        notes=grades.notes,
    )


def _names(grades: Grades, results: Results) -> list[str]:
    """Those of the grades' metrics that these items define. A correlation needs two that differ."""
    return [name for name in grades.metrics if results.count and math.isfinite(_value(name, results))]


def _value(name: str, results: Results) -> float:
    return FORMULAS[name](results, np.ones(results.count))


def _resamples(results: Results) -> Iterator[Array]:
    """How often each item is drawn. The draws depend on the count alone, so two models get the same."""
    random = np.random.default_rng(0)
    for _ in range(_FEWER_RESAMPLES if len(results.objects) else _RESAMPLES):
        yield np.bincount(random.integers(results.count, size=results.count), minlength=results.count).astype(float)


def _middle_95(values: list[float], value: float) -> tuple[float, float] | None:
    finite = [each for each in values if math.isfinite(each)]
    if not finite:
        return None
    low, high = np.quantile(finite, [0.025, 0.975]).tolist()
    return min(low, value), max(high, value)


def _wilson(share: float, count: int) -> tuple[float, float]:
    pull = Z_95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    margin = Z_95 * math.sqrt((share * (1 - share) + pull / 4) / count) / (1 + pull)
    return max(min(centre - margin, share), 0), min(max(centre + margin, share), 1)


def _measured(name: str, results: Results) -> Measured:
    """A share of the items has Wilson's interval. So has a perfect score, which every resample would repeat."""
    value = _value(name, results)
    parts = results.ratios.get(name)
    counts_items = parts is not None and (parts[:, 1] == 1).all() and np.isin(parts[:, 0], (0, 1)).all()
    interval: tuple[float, float] | None = None
    if is_share(name) and (counts_items or value in (0, 1)):
        interval = _wilson(value, results.count)
    elif results.count > 1:
        interval = _middle_95([FORMULAS[name](results, weights) for weights in _resamples(results)], value)
    if interval and math.isclose(*interval):
        interval = None  # resamples that all agree say nothing of other data
    return Measured(name=name, value=value, interval=interval, samples=results.count)


def changes(before: Grades, after: Grades, leave_out: Collection[int] = ()) -> list[MetricChange]:
    """Each metric of both, on the items that both were graded on."""
    places = [place for place in before.outcomes if place in after.outcomes and place not in leave_out]
    earlier, later = (Results([grades.outcomes[place] for place in places]) for grades in (before, after))
    shared = [name for name in _names(before, earlier) if name in after.metrics and math.isfinite(_value(name, later))]
    return [_change(name, earlier, later) for name in shared]


def _change(name: str, earlier: Results, later: Results) -> MetricChange:
    before, after = _value(name, earlier), _value(name, later)
    formula = FORMULAS[name]
    resampled = [formula(later, weights) - formula(earlier, weights) for weights in _resamples(earlier)]
    interval = _middle_95(resampled, after - before) if earlier.count > 1 else None
    return MetricChange(name=name, before=before, after=after, interval=interval, samples=earlier.count)


def _name(grades: Grades, number: int) -> str:
    return grades.classes[number] if number < len(grades.classes) else str(number)


def _classes(grades: Grades, results: Results) -> Iterator[ClassResult]:
    """The results of each class that the samples have."""
    ones = np.ones(results.count)
    for number, curves in detection_curves(results, ones).items():
        yield ClassResult(
            name=_name(grades, number),
            count=int(results.objects[results.objects[:, 1] == number, 2].sum()),
            metrics={"ap": float(np.mean(curves)), "ap50": float(curves[0].mean())},
            curve=curves[0][::_CURVE_STEP].round(4).tolist(),
        )
    hits, right, given = class_counts(results, ones)
    for number in np.flatnonzero(right).tolist():
        metrics = {"recall": hits[number] / right[number]}
        if given[number]:
            metrics["precision"] = hits[number] / given[number]
        if "miou" in grades.metrics:
            metrics["iou"] = hits[number] / (right[number] + given[number] - hits[number])
        else:
            metrics["f1"] = 2 * hits[number] / (right[number] + given[number])
        curve = _binary_curve(results.ranked, number) if results.ranked is not None else []
        yield ClassResult(name=_name(grades, number), count=int(right[number]), metrics=metrics, curve=curve)


def _binary_curve(ranked: Array, number: int) -> list[float]:
    truths, scores = ranked.T
    is_own = truths[np.argsort(-scores if number else scores, kind="stable")] == number
    return list(precision_curve(is_own, ~is_own, is_own.sum())[::_CURVE_STEP].round(4).tolist())


def _confusion(grades: Grades, results: Results) -> list[Confusion]:
    """Only where each answer is one class. The mistakes come first, so that a cut list keeps them."""
    if (results.confusion[:, 1:3] == NO_CLASS).any() or "f1" in results.ratios:
        return []
    totals: Counter[tuple[int, int]] = Counter()
    for _, truth, given, count in results.confusion.tolist():
        totals[truth, given] += count
    pairs = sorted(totals, key=lambda pair: (pair[0] == pair[1], -totals[pair], pair))[:_MOST_CONFUSIONS]
    return [Confusion(right=_name(grades, a), given=_name(grades, b), count=totals[a, b]) for a, b in pairs]


def _slices(grades: Grades, name: str) -> Iterator[SliceResult]:
    for column, by_value in grades.slices.items():
        for value, places in by_value.items():
            results = Results([grades.outcomes[place] for place in places])
            metrics = [_measured(name, results)] if math.isfinite(_value(name, results)) else []
            yield SliceResult(column=column, value=value, samples=len(places), metrics=metrics)
