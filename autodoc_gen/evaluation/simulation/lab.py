"""Tries many formats on a float model, quickly enough for every build."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from autodoc_gen.errors import AutodocError, as_clause
from autodoc_gen.evaluation.simulation.formats import number_format
from autodoc_gen.evaluation.simulation.quantizer import Quantizer, Target, passed_over
from autodoc_gen.evaluation.simulation.trials import Trials
from autodoc_gen.evaluation.tally import ErrorSums
from autodoc_gen.graph import dtypes
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.quantization.quant_layers import QuantLayer
from autodoc_gen.report.evaluation import OutputDifference
from autodoc_gen.report.quantization import QuantizeMode
from autodoc_gen.report.simulation import FormatResult, Lab, QuantizedSize, Sensitivity
from autodoc_gen.runtime.quantizing.modes import takes_weight
from autodoc_gen.runtime.quantizing.tools import LARGEST_MODEL
from autodoc_gen.runtime.runner import Runner
from autodoc_gen.runtime.samples import Samples

SAMPLED_WEIGHTS = 1 << 20
RUN_MACS = 2e12
"""What all the runs on samples may cost together: about twenty seconds on two cores."""
MOST_MACS = 1e13
"""What they may cost where even the fewest samples are dearer than that. Runs beyond it are left out."""
_MACS_TO_LOAD_A_WEIGHT = 1000
"""Each run starts a session of its own, which for a large model takes longer than its calls."""
MOST_RANKED = 100
_FEWEST_SAMPLES = 16
_FEWEST_CHANNELS = 4
_MOST_BITS = 8
_LEAST_BITS = {
    "int": 2,
    "F2P_sr_h1": 4,
    "FP_e3": 5,
    "F2P_sr_h2": 7,
    "F2P_lr_h2": 7,
    "F3P_sr_h2": 6,
    "F3P_lr_h2": 6,
    "FP_e2": 4,
    "F2P_lr_h1": 4,
    "F2P_li_h1": 4,
    "F2P_si_h1": 4,
    "F2P_si_h2": 7,
    "F2P_li_h2": 7,
    "F3P_si_h2": 6,
    "F3P_li_h2": 6,
}
"""The formats that come in many widths. Of those that are the same once scaled, the first is shown."""
_OF_ONE_WIDTH = ("fp16", "bf16", "fp8_e4m3", "fp8_e5m2", "fp6_e2m3", "fp6_e3m2", "fp4", "nf4")
_IN_BLOCKS = ("int4", "fp4", "nf4", "mxfp4", "nvfp4", "mxfp8", "mxint8")
_FOR_MATRICES = ("int4", "nf4", "nvfp4")
_RUN_ON_SAMPLES = ("int", "fp16", "bf16", "fp8_e4m3", "nf4", "F2P_sr_h1", "FP_e3")
"""The formats that runtimes have, and two families to draw them against."""


@dataclass
class _TriedFormat:
    """One format, with what has been measured of it so far."""

    quantizer: Quantizer
    targets: list[Target]
    """The weights that are rounded to it."""
    same_as: list[str] = field(default_factory=list)
    total: ErrorSums = field(default_factory=ErrorSums)
    layer_sqnr_db: list[float | None] = field(default_factory=list)
    outputs: OutputDifference | None = None

    def measure(self, rows: Array, of_elements: int) -> None:
        """Try the format on some rows of a weight, which stand for all its elements."""
        sums = ErrorSums().add(rows, self.quantizer.apply(rows))
        self.total.merge(sums, of_elements / rows.size)
        self.layer_sqnr_db.append(sums.sqnr_db)

    def result(self, size_bytes: int) -> FormatResult:
        quantizer = self.quantizer
        return FormatResult(
            format_name=quantizer.format.name,
            label=quantizer.format.label,
            bits=quantizer.format.bits,
            block_size=quantizer.block_size if quantizer.granularity == "block" else None,
            same_as=self.same_as,
            sqnr_db=self.total.sqnr_db,
            layer_sqnr_db=self.layer_sqnr_db,
            size_bytes=size_bytes - sum(target.saving(quantizer) for target in self.targets),
            outputs=self.outputs,
        )


def survey_formats(analysis: Analysis, targets: list[Target], size_bytes: int, samples: Samples | None) -> Lab:
    """What each format does to the weights and, with samples, to the results. `size_bytes` is the model's now."""
    candidates = _candidates(targets)
    matrices = [target for target in targets if _is_matrix(target)]
    for_matrices = [_TriedFormat(Quantizer.in_blocks(number_format(name)), matrices) for name in _FOR_MATRICES]
    all_weights = sum(target.data.size for target in targets)
    weights_each = all_weights if all_weights <= SAMPLED_WEIGHTS else SAMPLED_WEIGHTS // len(targets)
    sampled = 0
    for target in targets:
        rows = _some_channels(target, weights_each)
        sampled += rows.size
        suitable = candidates + for_matrices if _is_matrix(target) else candidates
        for candidate in suitable:
            candidate.measure(rows, target.data.size)

    ranked_at = Quantizer(number_format("int", 4), "channel")
    to_run = [candidate for candidate in candidates if _is_run(candidate.quantizer)]
    if matrices:
        to_run += for_matrices
    ranking, notes = _run(analysis, targets, samples, to_run, ranked_at) if samples else ([], [])
    return Lab(
        layers=[target.name for target in targets],
        sampled_share=sampled / all_weights,
        results=[candidate.result(size_bytes) for candidate in candidates],
        matrix_results=[candidate.result(size_bytes) for candidate in for_matrices],
        quantized_sizes=_quantized_sizes(analysis, targets, size_bytes),
        ranked_at=ranked_at.format.label,
        ranking=ranking,
        notes=[*passed_over(analysis.quant_layers, targets), *notes],
    )


def _is_matrix(target: Target) -> bool:
    return all(layer.layer.family not in ("convolution", "recurrent") for layer in target.layers)


def _is_run(quantizer: Quantizer) -> bool:
    return quantizer.format.name in _RUN_ON_SAMPLES and quantizer.granularity == "channel"


def _quantized_sizes(analysis: Analysis, targets: list[Target], size_bytes: int) -> list[QuantizedSize]:
    """What `quantize` would write: in 8 bits by the mode that takes most, and in 4 by the only one that can."""
    if size_bytes > LARGEST_MODEL:
        return []
    main_nodes = set(analysis.model.graph.nodes)

    def is_taken(layer: QuantLayer, mode: QuantizeMode) -> bool:
        """`quantize` folds a weight that the graph computes, so the shape that the layer sees is what counts."""
        if layer.weight is None or layer.node not in main_nodes:
            return False
        shape = analysis.binding.fact(layer.node.inputs[layer.weight.operand]).shape
        return takes_weight(layer.node, layer.weight.operand, len(shape or ()), mode)

    def size_in(mode: QuantizeMode, quantizer: Quantizer) -> QuantizedSize:
        saved = 0
        left = []
        for target in targets:
            if all(is_taken(layer, mode) for layer in target.layers) and target.stored.dtype == dtypes.FLOAT:
                saved += target.saving(quantizer)
            else:
                left.append(target.name)
        return QuantizedSize(bits=quantizer.format.bits, size_bytes=size_bytes - saved, left_in_float=left)

    in_8_bits = [size_in(mode, Quantizer(number_format("int", 8), "channel")) for mode in get_args(QuantizeMode)]
    in_4_bits = size_in("weights", Quantizer.in_blocks(number_format("int4")))
    return [min(in_8_bits, key=lambda each: each.size_bytes), in_4_bits]


def _candidates(targets: list[Target]) -> list[_TriedFormat]:
    formats = [
        number_format(name, bits) for name, least in _LEAST_BITS.items() for bits in range(least, _MOST_BITS + 1)
    ]
    formats += map(number_format, _OF_ONE_WIDTH)
    alike = defaultdict(list)
    for each in formats:
        alike[each.shape].append(each)
    by_channel = [
        _TriedFormat(Quantizer(first, "channel"), targets, [other.name for other in others])
        for first, *others in alike.values()
    ]
    in_blocks = [_TriedFormat(Quantizer.in_blocks(number_format(name)), targets) for name in _IN_BLOCKS]
    return by_channel + in_blocks


def _some_channels(target: Target, weights: int) -> Array:
    """About so many weights, in whole channels, so that each has the scale that it would have among them all."""
    channels, width = target.matrix_shape
    wanted = max(weights // width, _FEWEST_CHANNELS)
    chosen = np.random.default_rng(target.number).permutation(channels)[:wanted]
    return target.matrix(np.sort(chosen))


def _run(
    analysis: Analysis,
    targets: list[Target],
    samples: Samples,
    tried: list[_TriedFormat],
    ranked_at: Quantizer,
) -> tuple[list[Sensitivity], list[str]]:
    """Give the formats their outputs on the samples. The result is the ranking of the layers, and notes."""
    ranked = sorted(targets, key=lambda target: -target.data.size)[:MOST_RANKED]
    binding = analysis.binding
    macs, _ = binding.tally.cost
    macs_per_sample = max(macs // max(binding.batch_size, 1), 1)
    count = max(int(RUN_MACS / macs_per_sample / (len(tried) + len(ranked))), _FEWEST_SAMPLES)
    weights = sum(target.data.size for target in targets)
    affordable_runs = MOST_MACS / (min(count, len(samples)) * macs_per_sample + weights * _MACS_TO_LOAD_A_WEIGHT)
    if affordable_runs < len(tried):
        return [], ["Running every format on the samples would make a build too long. The simulate command runs one."]
    ranking = []
    notes = []
    if affordable_runs < len(tried) + len(ranked):
        ranked = []
        notes.append("Ranking the layers would make a build too long. The simulate command ranks them.")
    try:
        with Runner() as runner:
            trials = Trials(runner, analysis, samples.spread(count))
            for candidate in tried:
                candidate.outputs = trials.measure(candidate.targets, candidate.quantizer)
            ranking = trials.rank(ranked, ranked_at, count)
    except AutodocError as failure:
        notes.append(f"The model could not be run on the samples: {as_clause(failure)}.")
    if count < len(samples):
        notes.append(f"To keep the build short, {count} of the samples were used.")
    if 0 < len(ranked) < len(targets):
        notes.append(f"The {MOST_RANKED} largest layers were ranked.")
    return ranking, notes
