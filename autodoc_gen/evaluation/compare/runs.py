"""Runs two models on the same samples, and finds where their results part."""

from typing import NamedTuple

from autodoc_gen.errors import AutodocError
from autodoc_gen.evaluation.compare.pairing import Pair
from autodoc_gen.evaluation.evaluator import Evaluator
from autodoc_gen.evaluation.metrics import ErrorSums, OutputTally
from autodoc_gen.graph.logical.layers import Layer
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.report.comparison import OutputDifference
from autodoc_gen.runtime.runner import Runner
from autodoc_gen.runtime.samples import Samples

TAPPED_SAMPLES = 32
"""Every layer's output is compared on this many of the samples."""
_TAPPED_AT_ONCE = 4


class RunDifference(NamedTuple):
    """How far two models' results are apart."""

    outputs: OutputDifference
    activations: dict[Pair, ErrorSums]
    """At the output of each paired layer that can be read."""


def run_both(base: Analysis, other: Analysis, pairs: list[Pair], samples: Samples) -> RunDifference:
    """Raises `AutodocError` if either cannot be run."""
    # A value inside a subgraph cannot be made an output.
    main_nodes = {*base.model.graph.nodes, *other.model.graph.nodes}
    in_main = [each for each in pairs if main_nodes.issuperset((each.base.source.node, each.other.source.node))]
    tapped = [each for each in in_main if _outputs_compare(each.base.layer, each.other.layer)]
    our_taps = [_tap(each.base.layer, each.other.layer) for each in tapped]
    their_taps = [_tap(each.other.layer, each.base.layer) for each in tapped]
    with Runner() as runner:
        ours = Evaluator(runner, base.binder, base.binding, samples, taps=our_taps)
        theirs = Evaluator(runner, other.binder, other.binding, samples, taps=their_taps)
        outputs = _output_difference(ours, theirs, samples)
        errors = _tap_errors(ours, theirs, our_taps, their_taps) if tapped else []
    return RunDifference(outputs, {each: error for each, error in zip(tapped, errors, strict=True) if error.count})


def _output_difference(ours: Evaluator, theirs: Evaluator, samples: Samples) -> OutputDifference:
    tally = OutputTally(samples)
    step = max(ours.batch, theirs.batch)
    for start in range(0, len(samples), step):
        (reference,) = ours.run(ours.model.graph.outputs[:1], start, start + step)
        (result,) = theirs.run(theirs.model.graph.outputs[:1], start, start + step)
        if reference is None or result is None or reference.shape != result.shape:
            raise AutodocError("their first outputs are not arrays of numbers of one shape")
        tally.add(reference, result, start, start + step)
    return tally.result()


def _tap_errors(ours: Evaluator, theirs: Evaluator, our_taps: list[str], their_taps: list[str]) -> list[ErrorSums]:
    errors = [ErrorSums() for _ in our_taps]
    step = min(max(ours.batch, theirs.batch), _TAPPED_AT_ONCE)
    for start in range(0, min(ours.count, TAPPED_SAMPLES), step):
        references = ours.run(our_taps, start, start + step)
        results = theirs.run(their_taps, start, start + step)
        for error, reference, result in zip(errors, references, results, strict=True):
            if reference is not None and result is not None and reference.shape == result.shape:
                error.add(reference, result)
    return errors


def _outputs_compare(ours: Layer, theirs: Layer) -> bool:
    """False where one side has more fused into its layer than the other."""
    same_kind = ours.family == theirs.family and len(ours.weights) == len(theirs.weights)
    return same_kind and bool(ours.skip) == bool(theirs.skip)


def _tap(layer: Layer, twin: Layer) -> str:
    """The value to read. Where the twin has absorbed the activation after it, it is that activation's output."""
    activation = _activation_after(layer)
    if activation and twin.fused and not _activation_after(twin):
        return activation.output
    return layer.output


def _activation_after(layer: Layer) -> Layer | None:
    user = layer.only_user
    return user if user and user.family == "activation" else None
