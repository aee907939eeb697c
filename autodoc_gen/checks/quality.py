"""Holds a model to limits on its metrics, and a changed one to the quality that it had on the same samples."""

from collections.abc import Iterator

from autodoc_gen.config.budgets import Budgets
from autodoc_gen.errors import AutodocError, some
from autodoc_gen.evaluation.answers import BadLabels
from autodoc_gen.evaluation.measuring import grades_of, warn_of_damage
from autodoc_gen.evaluation.metrics.summary import changes
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.report import units
from autodoc_gen.report.evaluation import MOST_METRIC_DROP, Evaluation
from autodoc_gen.report.metrics import MetricChange, is_share, metric_label
from autodoc_gen.report.verdict import Outcome
from autodoc_gen.samples.rows import BadSamples
from autodoc_gen.samples.tensors import ModelSamples

_SHARE_ERROR = 1e-12


def judge_metrics(evaluation: Evaluation | None, budgets: Budgets) -> Iterator[Outcome]:
    least = dict(budgets.min_metric or {})
    if budgets.min_accuracy is not None:
        least["accuracy"] = max(budgets.min_accuracy, least.get("accuracy", 0))
    for name, limit in least.items():
        yield _within(evaluation, name, limit, is_minimum=True)
    for name, limit in (budgets.max_metric or {}).items():
        yield _within(evaluation, name, limit, is_minimum=False)


def _within(evaluation: Evaluation | None, name: str, limit: float, is_minimum: bool) -> Outcome:
    check = units.capitalised(metric_label(name))
    notes = evaluation.notes if evaluation else []
    measured = {metric.name: metric for metric in evaluation.metrics} if evaluation else {}
    if name not in measured:
        cause = f"the samples give {some(measured)}" if measured else "the samples need labels that fit the model"
        return Outcome(check=check, passed=False, text=" ".join([f"cannot be measured: {cause}.", *notes]))
    metric = measured[name]
    excess = limit - metric.value if is_minimum else metric.value - limit
    passed = excess <= _SHARE_ERROR
    found, allowed = (f"{100 * each:.6g}%" if is_share(name) else f"{each:.6g}" for each in (metric.value, limit))
    failure = "is under" if is_minimum else "is over"
    verdict = "meets" if passed else failure
    text = f"{found} on {units.plural(metric.samples, 'sample')} {verdict} the budget of {allowed}."
    return Outcome(check=check, passed=passed, text=" ".join([text, *notes]))


def judge_quality(before: Analysis, now: Analysis, most_drop: float | None, ref: str) -> Outcome | None:
    """None for unlabelled samples. Without `most_drop`, a drop must also exceed the samples' noise to fail."""
    check = f"Quality since {ref}"
    samples = ModelSamples(before, like=now)
    try:
        earlier = grades_of(samples) if samples else None
    except AutodocError as error:
        text = f"not compared, since the earlier model does not run on the samples: {error}"
        return Outcome(check=check, passed=most_drop is None, text=text)
    if earlier is None or not earlier.outcomes:
        text = "cannot be measured: the samples need labels that fit an output"
        return None if most_drop is None else Outcome(check=check, passed=False, text=text)
    try:
        later = grades_of(ModelSamples(now))
    except (BadLabels, BadSamples):
        raise
    except AutodocError as error:
        return Outcome(check=check, passed=False, text=f"it no longer runs on the samples: {error}")
    warn_of_damage(now.shown_path, later)
    if not (found := changes(earlier, later)):
        return Outcome(check=check, passed=False, text="its quality can no longer be measured")
    leading = found[0]
    passed, remark = _verdict(leading, most_drop)
    text = f"{leading.text} on {units.plural(leading.samples, 'sample')}{remark}"
    return Outcome(check=check, passed=passed, text=text)


def _verdict(change: MetricChange, most_drop: float | None) -> tuple[bool, str]:
    allowed = MOST_METRIC_DROP if most_drop is None else most_drop
    if change.drop <= allowed + _SHARE_ERROR:
        return True, ""
    if most_drop is None and not change.is_clear:
        return True, ", which so few cannot tell from chance"
    return False, f", a loss of more than the {100 * allowed:g}% allowed"
