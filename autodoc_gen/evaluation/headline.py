"""From the difference of each output to that of a model: the worst, how much harm it is, and how sure."""

import math
from collections.abc import Sequence

from autodoc_gen.evaluation.tally import DifferenceTally
from autodoc_gen.report import units
from autodoc_gen.report.evaluation import OutputDifference, OutputError

BROKEN = 1e30
"""The noise or harm of an output that cannot be compared."""
_FEWEST_SAMPLES = 16
_Z = 1.96
"""Standard errors that 95% of chance differences stay within."""
_SURE_ACCURACY = 0.01
_SURE_AGREEMENT = 0.03


def headline(tallies: Sequence[DifferenceTally], samples: int) -> OutputDifference:
    """The outputs' differences, led by the worst."""
    each = [tally.result() for tally in tallies]
    with_numbers = [output for output in each if output.max_error is not None or output.problem]
    worst = max(with_numbers or each, key=_noise)
    labelled = next((output for output in each if output.accuracy is not None), None)
    agreements = [output.top1_agreement for output in each if output.top1_agreement is not None]
    identical = all(output.identical for output in each)
    return OutputDifference(
        samples=samples,
        sqnr_db=worst.sqnr_db,
        max_error=worst.max_error,
        identical=identical,
        top1_agreement=min(agreements, default=None),
        base_accuracy=labelled.base_accuracy if labelled else None,
        accuracy=labelled.accuracy if labelled else None,
        worst=worst.name,
        each=each,
        caveat=None if identical else _caveat(tallies, samples),
    )


def _noise(output: OutputError) -> float:
    if output.identical:
        return 0.0
    if output.sqnr_db is not None:
        return 10 ** (-output.sqnr_db / 10)
    if output.max_error is None and output.top1_agreement is not None:
        return 1 - output.top1_agreement
    return BROKEN


def noise(difference: OutputDifference) -> float:
    """The worst output's error power over its signal's. The noise of several causes roughly adds up."""
    return max(_noise(output) for output in difference.each if output.name == difference.worst)


def harm(difference: OutputDifference) -> float:
    """Like `noise`, but by the measure that suits each kind: logits can have a fine SQNR and still mean nonsense."""
    return max(map(_harm, difference.each))


def _harm(output: OutputError) -> float:
    if output.kind == "token_scores" and output.kl is not None:
        return output.kl
    if output.kind == "embedding" and output.cosine is not None:
        return max(2 * (1 - output.cosine), 0)  # the noise of two unit vectors
    return _noise(output)


def _caveat(tallies: Sequence[DifferenceTally], samples: int) -> str | None:
    few = f"{units.plural(samples, 'sample')} {'is' if samples == 1 else 'are'} too few"
    if labelled := next((tally for tally in tallies if tally.other.right.count), None):
        # Only the examples on which the two differ tell them apart. With none, up to three may have been missed.
        margin = max(_Z * math.sqrt(labelled.only_one_right), 3) / labelled.other.right.count
        gap = abs(labelled.other.right.total - labelled.base.right.total) / labelled.other.right.count
        if gap < margin and margin > _SURE_ACCURACY:
            return f"{few} to tell their accuracies apart: up to {_points(margin)} can be chance."
        return None
    for tally in tallies:
        if (agreement := tally.agreement.value) is not None:
            count = tally.agreement.count
            margin = max(_Z * math.sqrt(agreement * (1 - agreement) / count), 3 / count)
            if margin > _SURE_AGREEMENT:
                return f"{few} to tell close models apart: the agreement may be off by {_points(margin)}."
    return f"{few} to tell close models apart." if samples < _FEWEST_SAMPLES else None


def _points(share: float) -> str:
    return f"{100 * min(share, 1):.1f} points"
