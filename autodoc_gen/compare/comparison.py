"""Compares models with a base: their figures, their weights, their speed and their results on samples."""

from collections.abc import Iterator, Sequence

from autodoc_gen.compare.diff import Matched, Side, match_models
from autodoc_gen.devices.table import built_in
from autodoc_gen.errors import AutodocError, as_clause, some
from autodoc_gen.evaluation.answers import BadLabels, padding_mask, without_padding
from autodoc_gen.evaluation.blame.ranking import find_blame
from autodoc_gen.evaluation.deployed import as_deployed, is_quantized
from autodoc_gen.evaluation.grading import FailedOnSample
from autodoc_gen.evaluation.judge import Evaluator, Judge
from autodoc_gen.evaluation.measuring import grades_of, warn_of_damage
from autodoc_gen.evaluation.metrics.summary import changes
from autodoc_gen.evaluation.tally import ErrorSums
from autodoc_gen.hardware.estimate import estimate
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.quantization.describe import finite
from autodoc_gen.quantization.pairing import Pair, output_like, outputs_compare
from autodoc_gen.report.diff import ComparedModel, Comparison, LayerDifference, ModelFigures
from autodoc_gen.report.evaluation import Blame, OutputDifference
from autodoc_gen.report.grades import Grades
from autodoc_gen.report.hardware import CLEAR_RATIO, latest
from autodoc_gen.report.report import Report
from autodoc_gen.runtime.runner import Runner
from autodoc_gen.runtime.samples import Samples
from autodoc_gen.samples.rows import BadSamples
from autodoc_gen.samples.tensors import ModelSamples
from autodoc_gen.system.log import Progress, log, silently

TAPPED_SAMPLES = 32
"""Every layer's output is compared on this many of the samples."""
_TAPPED_AT_ONCE = 4
_SLOWER = 1.1


def compare(
    base: Side,
    others: Sequence[Side],
    samples: ModelSamples,
    progress: Progress = silently,
    known: Sequence[Grades] = (),
) -> Comparison:
    """How each of the others differs from the base: in its figures, its weights and, with samples, its results.

    `known` are the grades of the base and of each other on a data set, where a build has them already.
    """
    tensors = samples.tensors if samples else None
    before = None
    if samples.is_raw and known:
        before = known[0]
    elif samples.is_raw:
        before = grades_of(samples, progress)
        warn_of_damage(base.analysis.shown_path, before)
    compared = []
    for number, (other, matched) in enumerate(zip(others, match_models(base, others), strict=True), 1):
        found = _compare_one(base, other, matched, tensors, progress)
        if before and before.outcomes:
            own = ModelSamples(other.analysis, samples.path, like=base.analysis)
            found = _with_metrics(found, before, known[number] if known else own, progress)
        compared.append(found)
    accuracy = next((each.outputs.base_accuracy for each in compared if each.outputs), None)
    leading = (each.outputs.metrics[0] for each in compared if each.outputs and each.outputs.metrics)
    metric = next(((change.name, change.before) for change in leading), None)
    return Comparison(base=_figures(base.report, accuracy, metric), others=compared)


def _with_metrics(
    compared: ComparedModel, before: Grades, after: Grades | ModelSamples, progress: Progress
) -> ComparedModel:
    """Two models that prepare their inputs differently have no tensors in common, and still have the task's metrics."""
    try:
        metrics = changes(before, after if isinstance(after, Grades) else grades_of(after, progress))
    except BadSamples:
        raise
    except AutodocError as failure:
        cause = str(failure)
        if isinstance(failure, FailedOnSample):  # a site publishes the note, so only the log names the sample
            log.warning("%s: %s.", compared.path, cause)
            cause = failure.cause
        note = f"Its metrics could not be measured: {cause.rstrip('.')}."
        return compared.model_copy(update={"notes": [*compared.notes, note], "run_failed": True})
    if not metrics:
        return compared
    outputs = compared.outputs
    if outputs is None or outputs.problem:
        outputs = OutputDifference.of_metrics_alone(metrics[0].samples)
    outputs = outputs.with_metrics(metrics)
    notes = [*before.notes, *compared.notes]
    found = {"outputs": outputs, "accuracy": outputs.accuracy, "run_failed": False, "notes": notes}
    return compared.model_copy(update=found)


def _figures(report: Report, accuracy: float | None, metric: tuple[str, float] | None = None) -> ModelFigures:
    return ModelFigures(
        path=report.metadata.path,
        precision=report.precision,
        scheme=report.quantization.scheme,
        size_bytes=report.metadata.total_bytes,
        params=report.param_counts.total,
        params_complete=report.param_counts.complete,
        macs=report.flop_counts.macs,
        complete=report.flop_counts.complete,
        peak_activation_bytes=report.memory_estimates.peak_activation_bytes,
        deployed_activation_bytes=report.memory_estimates.deployed_activation_bytes,
        peak_complete=report.memory_estimates.peak_complete,
        input_shapes=report.assumptions.input_shapes,
        device=report.hardware_estimates.device_name,
        estimated_latency_ms=report.hardware_estimates.estimated_latency_ms,
        support=report.hardware_estimates.support,
        measurements=[each.model_copy(update={"node_ms": {}}) for each in latest(report.measurements)],
        accuracy=accuracy,
        metric=metric,
    )


def _compare_one(
    base: Side, other: Side, matched: Matched, samples: Samples | None, progress: Progress
) -> ComparedModel:
    diff, pairing, errors, layers = matched
    notes = [*diff.terms_sentences(), *_weight_notes(matched), *_shape_notes(base.report, other.report)]
    notes += _speed_notes(base, other)
    outputs = unoptimised = None
    activations: dict[Pair, ErrorSums] = {}
    blame: list[Blame] = []
    if samples:
        try:
            with Runner() as runner:
                judge = Judge(runner, base.analysis, samples)
                deployed = as_deployed(judge, other.analysis)
            outputs, unoptimised = deployed.outputs, deployed.unoptimised
            notes += [*judge.notes, *filter(None, [deployed.note])]
            activations = _layer_errors(base.analysis, other.analysis, pairing.pairs, samples.spread(TAPPED_SAMPLES))
            if is_quantized(other.analysis) and not outputs.identical:
                blame, blame_notes = find_blame(base.analysis, other.analysis, pairing.pairs, samples, progress)
                notes += blame_notes
        except AutodocError as failure:
            if isinstance(failure, BadLabels) and not outputs:
                raise
            what = "Its tensors could not be tried one by one" if outputs else "It could not be compared on the samples"
            notes.append(f"{what}: {as_clause(failure)}.")

    # A fused or quantized form lacks many of the base's layers, and only in a revision is that a change.
    gone = diff.layers.removed if layers.is_revision else []
    total = ErrorSums()
    for each in pairing.pairs:
        if each in errors:
            total.merge(errors[each])
    return ComparedModel(
        **dict(_figures(other.report, outputs.accuracy if outputs else None)),
        weights_sqnr_db=total.sqnr_db,
        layers=[_layer_difference(each, errors.get(each), activations.get(each)) for each in pairing.pairs],
        changed_layers=[*diff.layers.changed, *gone],
        only_in_base=[piece.name for piece in pairing.only_in_base],
        only_in_other=[piece.name for piece in pairing.only_in_other],
        operator_changes=diff.operators,
        interface_changes=[change.text for change in diff.interface],
        outputs=outputs,
        unoptimised=unoptimised,
        run_failed=bool(samples) and outputs is None,
        blame=blame,
        notes=notes,
    )


def _weight_notes(matched: Matched) -> Iterator[str]:
    pairs, errors = matched.weights.pairs, matched.errors
    if unread := [each for each in pairs if each not in errors]:
        problems = {piece.source.problems.get("weight") for each in unread for piece in (each.base, each.other)}
        yield f"{len(unread)} weights are paired by size and order alone: {some(sorted(filter(None, problems)))}."
    else:
        yield from matched.diff.layers.unread_sentences()
    read = [(each.base.name, errors[each]) for each in pairs if each in errors]
    if unlike := [name for name, error in read if error.noise > error.signal / 2]:
        yield (
            f"The weights of {some(unlike)} differ by about as much as they are large: "
            "they were trained apart or rescaled, so their SQNR does not measure rounding."
        )


def _shapes(report: Report) -> list[list[int | None] | None]:
    return list(report.assumptions.input_shapes.values())


def _shape_notes(base: Report, other: Report) -> Iterator[str]:
    ours, theirs = _shapes(base), _shapes(other)
    if len(ours) == len(theirs) and ours != theirs:
        yield "Its input shapes differ from the base's, so its compute, memory and latency do not compare directly."


def _layer_difference(each: Pair, error: ErrorSums | None, activation: ErrorSums | None) -> LayerDifference:
    return LayerDifference(
        name=each.base.name,
        other_name=each.other.name,
        sqnr_db=error.sqnr_db if error else None,
        max_error=finite(error.largest) if error else None,
        identical=error.identical if error else None,
        activation_sqnr_db=activation.sqnr_db if activation else None,
    )


def _layer_errors(base: Analysis, other: Analysis, pairs: list[Pair], samples: Samples) -> dict[Pair, ErrorSums]:
    # A value inside a subgraph cannot be made an output.
    main_nodes = {*base.model.graph.nodes, *other.model.graph.nodes}
    in_main = [each for each in pairs if main_nodes.issuperset((each.base.source.node, each.other.source.node))]
    tapped = [each for each in in_main if outputs_compare(each.base.layer, each.other.layer)]
    if not tapped:
        return {}
    our_taps = [output_like(each.base.layer, each.other.layer) for each in tapped]
    their_taps = [output_like(each.other.layer, each.base.layer) for each in tapped]
    errors = [ErrorSums() for _ in tapped]
    with Runner() as runner:
        ours = Evaluator(runner, base, samples, taps=our_taps, mode="unoptimised")
        theirs = Evaluator(runner, other, samples, taps=their_taps, mode="unoptimised")
        mask = padding_mask(ours.feeding.arrays)
        step = min(max(ours.batch, theirs.batch), _TAPPED_AT_ONCE)
        for start in range(0, ours.count, step):
            rows = None if mask is None else mask[start : start + step]
            references = ours.run(our_taps, start, start + step)
            results = theirs.run(their_taps, start, start + step)
            for error, reference, result in zip(errors, references, results, strict=True):
                if reference is not None and result is not None and reference.shape == result.shape:
                    error.add(without_padding(reference, rows), without_padding(result, rows))
    return {each: error for each, error in zip(tapped, errors, strict=True) if error.count}


def _speed_notes(base: Side, other: Side) -> Iterator[str]:
    """By measurements that both have, or by the estimate for the named CPU, or for the one that the fit was made on."""
    if not other.report.quantization.is_quantized:
        return
    ours = {each.setting: each for each in latest(base.report.measurements)}
    shared = [each for each in latest(other.report.measurements) if each.setting in ours]
    for each in shared:
        if (ratio := each.median_ms / ours[each.setting].median_ms) > _SLOWER:
            yield f"It is slower than the base: {ratio:.1f} times, as measured on {each.label}."
    are_complete = base.analysis.workload.complete and other.analysis.workload.complete
    if shared or _shapes(base.report) != _shapes(other.report) or not are_complete:
        return
    device = base.analysis.hardware.devices[0]
    where = device.name
    if not device.device_class.takes_threads or "auto" in base.analysis.options.hardware:
        device = built_in()["cpu"]
        where = "an x86 CPU without VNNI"
    before, after = (estimate(each.analysis.workload, device, None, each.analysis.runtimes) for each in (base, other))
    if (ratio := after.estimated_latency_ms / before.estimated_latency_ms) > CLEAR_RATIO:
        yield (
            f"It is likely to be slower than the base in ONNX Runtime on {where}: about {ratio:.1f} times. "
            "`onnx-autodoc benchmark` will tell."
        )
