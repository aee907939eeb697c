"""A figure of a model's quality, with where it comes from."""

import re
from typing import Literal, NamedTuple

from autodoc_gen.report import units
from autodoc_gen.report.record import Record


class Definition(NamedTuple):
    label: str
    meaning: str


METRICS = {
    "accuracy": Definition("accuracy", "The share of answers that are right. For a mask, of its pixels."),
    "top5_accuracy": Definition("top-5 accuracy", "The share whose right class is among the best five."),
    "f1": Definition("F1", "Of whole entities. For tags, the mean of each sample's F1."),
    "macro_f1": Definition("macro F1", "The mean F1 of the classes that are in the labels or in the answers."),
    "roc_auc": Definition("ROC AUC", "The chance that a sample of the second class scores above one of the first."),
    "map": Definition("mAP", "COCO's mean average precision, over overlaps from 50% to 95%."),
    "map50": Definition("mAP50", "The same at an overlap of 50%."),
    "miou": Definition("mIoU", "The mean intersection over union of the classes in the masks or in the answers."),
    "spearman": Definition("Spearman correlation", "Between the labels and the cosines or the scores."),
    "perplexity": Definition("perplexity", "Of each text's own tokens. It compares only models with one tokenizer."),
    "wer": Definition("WER", "Wrong, missing and added words over all words, without case or punctuation."),
    "cer": Definition("CER", "The same for characters."),
    "rmse": Definition("RMSE", "The root of the mean squared error."),
    "r2": Definition("R²", "The share of the labels' variance that the answers explain."),
}
"""Those that are measured here. `evaluation/metrics/formulas.py` has the formula of each."""

_SAME_AS = {"acc": "accuracy", "top1": "accuracy", "top_1": "accuracy", "top1_accuracy": "accuracy"}
_SAME_AS |= {"top_1_accuracy": "accuracy", "word_error_rate": "wer", "ppl": "perplexity", "f1_score": "f1"}
_SHARE = re.compile(
    r"accuracy|precision|recall|exact_match|error_rate|(^|[\W_])(acc|top_?\d|f1|(ro|pr)?c?auc|auroc|m?ap|m?iou|[wc]er)(?![a-z])"
)
_CORRELATION = re.compile(r"spearman|pearson|correlation|(^|[\W_])(r2|mcc)(?![a-z])")
_LOWER_IS_BETTER = re.compile(r"error|loss|perplexity|latency|(^|[\W_])([wc]er|r?m[sa]p?e|fid)(?![a-z])")
_AVERAGE = re.compile(r"macro|micro|weighted")
_LONG_FRACTION = re.compile(r"\d*\.\d{5,}")


class Measured(Record):
    """One metric on the samples."""

    name: str
    value: float
    """From 0 to 1 for a share."""
    interval: tuple[float, float] | None
    """Holds the value for all such data with 95% confidence. Null for too few samples."""
    samples: int


class MetricChange(Record):
    """One metric of two models, on the same samples."""

    name: str
    before: float
    after: float
    interval: tuple[float, float] | None = None
    """Of `after` less `before`, with 95% confidence."""
    samples: int

    @property
    def drop(self) -> float:
        """How much worse it is: in points, or for a perplexity or an RMSE as a part of what it was."""
        loss = self.after - self.before if is_lower_better(self.name) else self.before - self.after
        has_own_unit = self.name in ("perplexity", "rmse")
        return round(loss / max(self.before, 1e-12) if has_own_unit else loss, 12)

    @property
    def is_clear(self) -> bool:
        """Whether the samples tell the two apart."""
        return self.interval is not None and (self.interval[0] > 0 or self.interval[1] < 0)

    @property
    def text(self) -> str:
        before, after = (metric_text(self.name, value) for value in (self.before, self.after))
        return f"{metric_label(self.name)} {before} → {after}"

    @property
    def doubt(self) -> str | None:
        """Says so if the difference may be chance."""
        if self.is_clear:
            return None
        doubt = f"{units.plural(self.samples, 'sample')} cannot tell the two apart by {metric_label(self.name)}"
        if self.interval is None or self.interval == (0, 0):
            return f"{doubt}."
        low, high = self.interval
        if is_share(self.name):
            return f"{doubt}: the difference lies between {100 * low:+.1f} and {100 * high:+.1f} points."
        return f"{doubt}: the difference lies between {low:+.3g} and {high:+.3g}."


class Metric(Record):
    """One figure of quality."""

    name: str
    """In lower case, such as `accuracy`."""
    value: float
    """From 0 to 1 for a share."""
    source: Literal["declared", "measured"]
    """By the author, or here on the samples."""
    dataset: str | None = None
    interval: tuple[float, float] | None = None
    samples: int | None = None
    """Both of a measured one."""
    written_name: str | None = None
    written_value: str | None = None
    """Both as the author wrote them. A bare 0.6 may be 60% or 0.6%, so pages add nothing to it."""

    @property
    def text(self) -> str:
        """The value as people write it."""
        if self.written_value:
            return _LONG_FRACTION.sub(lambda number: f"{float(number[0]):.4g}", self.written_value)
        return metric_text(self.name, self.value)

    @property
    def label(self) -> str:
        """The name as people write it."""
        return metric_label(self.written_name or self.name)

    @property
    def higher_is_better(self) -> bool:
        """False for an error or a loss."""
        return not is_lower_better(self.name)


def metric_label(name: str) -> str:
    if name in METRICS:
        return METRICS[name].label
    is_acronym = name.islower() and len(name) <= 4 and name not in ("loss", "top1", "top5")
    return name.upper() if is_acronym else name.replace("_", " ")


def metric_text(name: str, value: float) -> str:
    return units.percent(value) if is_share(name) else units.digits(value)


def interval_text(name: str, interval: tuple[float, float] | None) -> str:
    return " to ".join(metric_text(name, end) for end in interval) if interval else "–"


def canonical_name(name: str, label: str | None = None) -> str:
    """One spelling for each metric, so that models can be compared by it. Its `label` may say how it is averaged."""
    plain = re.sub(r"[\s-]+", "_", name.strip().lower())
    average = _AVERAGE.search(f"{plain} {label}".lower())
    if average:
        plain = plain.replace(average[0], "").strip("_()")
    plain = _SAME_AS.get(plain, plain)
    return f"{average[0]}_{plain}" if average else plain


def is_share(name: str) -> bool:
    """Whether a metric of this canonical name runs from 0 to 1."""
    return bool(_SHARE.search(name))


def is_correlation(name: str) -> bool:
    """Whether a metric of this canonical name is a correlation or R², whose best value is 1."""
    return bool(_CORRELATION.search(name))


def is_lower_better(name: str) -> bool:
    """Whether a metric of this canonical name is an error or a cost."""
    return bool(_LOWER_IS_BETTER.search(name))
