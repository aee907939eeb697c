"""Tries many formats on a float model, quickly enough for every build."""

from collections.abc import Iterator

import numpy as np

from autodoc_gen.errors import AutodocError
from autodoc_gen.evaluation.metrics import ErrorSums
from autodoc_gen.evaluation.simulation.formats import NumberFormat, number_format
from autodoc_gen.evaluation.simulation.quantizer import Quantizer
from autodoc_gen.evaluation.simulation.targets import Target
from autodoc_gen.evaluation.simulation.trials import Trials
from autodoc_gen.graph.shapes.bind import Binder, Binding
from autodoc_gen.report.simulation import FormatResult, Lab, Sensitivity
from autodoc_gen.runtime.runner import Runner
from autodoc_gen.runtime.samples import Samples

SAMPLED_WEIGHTS = 1 << 20
RUN_MACS = 2e12
"""What all the runs on samples may cost together: about twenty seconds on two cores."""
MOST_RANKED = 100

_FEWEST_SAMPLES = 16
_BITS = (2, 3, 4, 5, 6, 7, 8)
# Each with the widths that it is valid from. Of formats that are the same once scaled, the first is shown.
_LEAST_BITS = {"int": 2, "F2P_sr_h1": 4, "FP_e3": 5, "F2P_sr_h2": 7, "F2P_lr_h2": 7, "F3P_sr_h2": 6, "F3P_lr_h2": 6}
_LEAST_BITS |= {"FP_e2": 4, "F2P_lr_h1": 4, "F2P_li_h1": 4, "F2P_si_h1": 4, "F2P_si_h2": 7, "F2P_li_h2": 7}
_LEAST_BITS |= {"F3P_si_h2": 6, "F3P_li_h2": 6}
_FIXED = ("fp16", "bf16", "fp8_e4m3", "fp8_e5m2", "fp6_e2m3", "fp6_e3m2", "fp4", "nf4")
_RUN = ("int", "F2P_sr_h1", "FP_e3")


def _candidates() -> Iterator[tuple[Quantizer, list[str]]]:
    alike: dict[bytes, list[NumberFormat]] = {}
    numbers = [number_format(name, bits) for name, least in _LEAST_BITS.items() for bits in _BITS if bits >= least]
    for number in (*numbers, *map(number_format, _FIXED)):
        alike.setdefault(number.shape, []).append(number)
    for first, *others in alike.values():
        yield Quantizer(first, "channel"), [other.name for other in others]
    for number in (number_format("int", 4), number_format("fp4"), number_format("nf4")):
        yield Quantizer(number, "block", 32), []


def survey_formats(
    binder: Binder, binding: Binding, targets: list[Target], size_bytes: int, samples: Samples | None
) -> Lab:
    candidates = list(_candidates())
    totals, by_layer = [ErrorSums() for _ in candidates], [list[float | None]() for _ in candidates]
    weights, sampled = sum(target.data.size for target in targets), 0
    for target in targets:
        matrix = target.matrix()
        # Whole channels, so that each has the scale that it would have in the full weight.
        wanted = (
            len(matrix) if weights <= SAMPLED_WEIGHTS else max(SAMPLED_WEIGHTS // len(targets) // matrix.shape[1], 4)
        )
        rows = matrix[np.random.default_rng(target.number).permutation(len(matrix))[:wanted]]
        sampled += rows.size
        for (quantizer, _), total, found in zip(candidates, totals, by_layer, strict=True):
            error = ErrorSums().add(rows, quantizer.apply(rows))
            total.merge(error, matrix.size / rows.size)
            found.append(error.sqnr_db)
    results = [
        FormatResult(
            format_name=quantizer.format.name,
            label=quantizer.format.label,
            bits=quantizer.format.bits,
            block_size=quantizer.block_size if quantizer.granularity == "block" else None,
            same_as=same,
            sqnr_db=total.sqnr_db,
            layer_sqnr_db=found,
            size_bytes=size_bytes - sum(target.stored.nbytes - target.nbytes(quantizer) for target in targets),
        )
        for (quantizer, same), total, found in zip(candidates, totals, by_layer, strict=True)
    ]
    ranked_at, ranking, notes = Quantizer(number_format("int", 4), "channel"), list[Sensitivity](), []
    if samples:
        tried = [index for index, result in enumerate(results) if result.format_name in _RUN]
        ranked = sorted(targets, key=lambda target: -target.data.size)[:MOST_RANKED]
        macs = max(binding.tally.cost[0] // max(binding.batch_size, 1), 1)
        count = max(int(RUN_MACS / macs / (len(tried) + len(ranked))), _FEWEST_SAMPLES)
        try:
            with Runner() as runner:
                trials = Trials(runner, binder, binding, samples.first(count))
                for index in tried:
                    outputs = trials.measure(targets, candidates[index][0])
                    results[index] = results[index].model_copy(update={"outputs": outputs})
                ranking = trials.rank(ranked, ranked_at, count)
        except AutodocError as failure:
            notes.append(f"The model could not be run on the samples: {str(failure).rstrip('.')}.")
        if count < len(samples):
            notes.append(f"To keep the build short, the first {count} samples were used.")
        if len(ranked) < len(targets):
            notes.append(f"The {MOST_RANKED} largest layers were ranked.")
    names = [target.name for target in targets]
    return Lab(
        layers=names,
        sampled_share=sampled / weights,
        results=results,
        ranked_at=ranked_at.format.label,
        ranking=ranking,
        notes=notes,
    )
