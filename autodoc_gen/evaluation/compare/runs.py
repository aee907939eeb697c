"""Runs two models on the same samples, and finds where their results part."""

from autodoc_gen.errors import AutodocError
from autodoc_gen.evaluation.compare.pairing import Pair
from autodoc_gen.evaluation.evaluator import Evaluator
from autodoc_gen.evaluation.metrics import ErrorSums, OutputTally
from autodoc_gen.graph.logical.layers import Layer
from autodoc_gen.graph.model import Node
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.report.comparison import OutputDifference
from autodoc_gen.runtime.runner import Runner
from autodoc_gen.runtime.samples import Samples

TAPPED_SAMPLES = 32
"""Every layer's output is compared on this many of the samples."""


def run_both(
    base: Analysis, other: Analysis, pairs: list[Pair], samples: Samples
) -> tuple[OutputDifference, dict[Pair, ErrorSums]]:
    main = [set(analysis.model.graph.nodes) for analysis in (base, other)]
    taps = {each: _taps(each) for each in pairs if _can_tap(each, main)}
    errors = {each: ErrorSums() for each in taps}
    ours, theirs = ([names[side] for names in taps.values()] for side in (0, 1))
    with Runner() as runner:
        first, second = (
            Evaluator(runner, s.binder, s.binding, samples, taps=t) for s, t in ((base, ours), (other, theirs))
        )
        tally, step = OutputTally(samples), max(first.batch, second.batch)
        for at in range(0, len(samples), step):
            (a,), (b,) = (each.run(each.model.graph.outputs[:1], at, at + step) for each in (first, second))
            if a is None or b is None or a.shape != b.shape:
                raise AutodocError("their first outputs are not arrays of numbers of one shape")
            tally.add(a, b, at, at + step)
        step = max(min(first.batch, 4), min(second.batch, 4))
        for at in range(0, min(len(samples), TAPPED_SAMPLES) if taps else 0, step):
            results = zip(first.run(ours, at, at + step), second.run(theirs, at, at + step), strict=True)
            for error, (a, b) in zip(errors.values(), results, strict=True):
                if a is not None and b is not None and a.shape == b.shape:
                    error.add(a, b)
    return tally.result(), {each: error for each, error in errors.items() if error.count}


def _can_tap(pair: Pair, main: list[set[Node]]) -> bool:
    """A value inside a subgraph cannot be made an output, and a fused layer has none that compares."""
    ours, theirs = pair.base.layer, pair.other.layer
    alike = ours.layer.family == theirs.layer.family and len(ours.layer.weights) == len(theirs.layer.weights)
    return (
        alike and ours.node in main[0] and theirs.node in main[1] and bool(ours.layer.skip) == bool(theirs.layer.skip)
    )


def _taps(pair: Pair) -> tuple[str, str]:
    """Where one side's activation was absorbed into its layer, the other is read after its own."""

    def tap(layer: Layer, twin: Layer) -> str:
        user = layer.only_user
        absorbed = twin.fused and not (twin.only_user and twin.only_user.family == "activation")
        return user.output if absorbed and user and user.family == "activation" else layer.output

    ours, theirs = pair.base.layer.layer, pair.other.layer.layer
    return tap(ours, theirs), tap(theirs, ours)
