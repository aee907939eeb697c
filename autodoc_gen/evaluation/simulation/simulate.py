"""One simulation: changes the chosen weights, and shows what that does."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from autodoc_gen.analysis.outputs import Meaning
from autodoc_gen.config.values import Bytes, Positive, Share, Size, Strict, one_or_many
from autodoc_gen.errors import AutodocError, as_clause, some
from autodoc_gen.evaluation.answers import BadLabels, OutputBatch
from autodoc_gen.evaluation.grading import grade, with_file
from autodoc_gen.evaluation.measuring import warn_of_damage
from autodoc_gen.evaluation.metrics.summary import changes as metric_changes
from autodoc_gen.evaluation.simulation.formats import NumberFormat, number_format
from autodoc_gen.evaluation.simulation.quantizer import (
    DEFAULT_BLOCK_SIZE,
    Distortion,
    Granularity,
    Jitter,
    Quantizer,
    Target,
    choose,
    find_targets,
    passed_over,
    replacements,
)
from autodoc_gen.evaluation.simulation.random_input import random_call
from autodoc_gen.evaluation.simulation.trials import Budget, Trials, make_plan
from autodoc_gen.evaluation.tally import ErrorSums
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.io.export import is_sealed, seal, write_model
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.quantization.describe import finite
from autodoc_gen.quantization.quant_layers import QuantLayer
from autodoc_gen.report.authored import AuthoredText
from autodoc_gen.report.simulation import (
    FirstValues,
    LayerError,
    Plan,
    Prediction,
    Sensitivity,
    SimulatedOutputs,
    Simulation,
)
from autodoc_gen.runtime.quantizing.tools import LARGEST_MODEL
from autodoc_gen.runtime.runner import Runner
from autodoc_gen.runtime.samples import Samples
from autodoc_gen.samples.tensors import ModelSamples
from autodoc_gen.system.files import resolved, writing
from autodoc_gen.system.log import Progress, silently

_NOT_WITH_DELTA = ("format", "bits", "signed", "symmetric", "granularity", "block_size", "max_size", "min_sqnr")


class SimulationRequest(Strict):
    """The arguments of `simulate` that say what to change, and how."""

    format: str = "int"
    bits: int | None = None
    signed: bool = True
    symmetric: bool | None = None
    granularity: Granularity | None = None
    block_size: Positive | None = None
    layers: Annotated[tuple[str, ...], BeforeValidator(one_or_many), Field(min_length=1)] = ("all",)
    delta: Annotated[Share, Field(gt=0, le=1)] | None = None
    seed: Size = 0
    run: bool = True
    max_size: Bytes | None = None
    min_sqnr: Annotated[float, Field(ge=0, le=200)] | None = None

    @property
    def plans(self) -> bool:
        """Whether there is a budget to plan for."""
        return self.max_size is not None or self.min_sqnr is not None

    def distortion(self) -> Quantizer | Jitter:
        """What is to be done to the weights, or an error if the settings contradict each other."""
        return self._quantizer() if self.delta is None else self._jitter(self.delta)

    def _jitter(self, delta: float) -> Jitter:
        for name, value in self.model_dump(exclude_defaults=True).items():
            restates_default = name == "granularity" and value == "tensor"
            if name in _NOT_WITH_DELTA and not restates_default:
                raise AutodocError(
                    f"delta moves weights instead of quantizing them, so {name} does not go with it. Drop one."
                )
        return Jitter(delta, self.seed)

    def _quantizer(self) -> Quantizer:
        number = number_format(self.format, self.bits, self.signed)
        if number.blocks:
            return self._in_own_blocks(number)
        granularity = self.granularity or "tensor"
        if self.block_size and granularity != "block":
            raise AutodocError("a block size needs the granularity 'block'. Set that too.")
        if not number.scaled and (granularity != "tensor" or self.symmetric is False):
            raise AutodocError(
                f"{number.name} is used without a scale, so it has no granularity or zero point. Drop that setting."
            )
        if self.symmetric and not number.signed and number.name != "int":
            raise AutodocError(
                f"unsigned {number.name} cannot be symmetric: it has no negative values. Drop one of the two."
            )
        symmetric = number.signed if self.symmetric is None else self.symmetric
        return Quantizer(number, granularity, self.block_size or DEFAULT_BLOCK_SIZE, symmetric)

    def _in_own_blocks(self, number: NumberFormat) -> Quantizer:
        """Settings may repeat what the format fixes, but not contradict it."""
        quantizer = Quantizer.in_blocks(number)
        fixed = f"{number.name} has a scale for each block of {quantizer.block_size}, and no zero point"
        if self.granularity not in (None, "block"):
            raise AutodocError(f"{fixed}, so its granularity cannot be '{self.granularity}'. Drop that setting.")
        if self.block_size not in (None, quantizer.block_size):
            raise AutodocError(f"{fixed}, so its block size cannot be {self.block_size}. Drop that setting.")
        if self.symmetric is False:
            raise AutodocError(f"{fixed}, so it cannot be asymmetric. Drop that setting.")
        return quantizer


RANKED_SAMPLES = 256
_SCOPE = (
    "Only weights are changed, so this does not predict a static or dynamic int8 model, whose activations often do "
    "more harm. `onnx-autodoc quantize` makes and checks a real one."
)
_SHOWN = 5


class _WeightChange(NamedTuple):
    layer: LayerError
    first_values: FirstValues
    sums: ErrorSums


class _Effects(NamedTuple):
    """What running the model showed."""

    outputs: SimulatedOutputs | None = None
    sensitivity: tuple[Sensitivity, ...] = ()
    plan: Plan | None = None
    notes: tuple[str, ...] = ()


class Simulator:
    """Changes a model's weights as a request says. Making one refuses what cannot be simulated."""

    def __init__(
        self,
        analysis: Analysis,
        request: SimulationRequest,
        progress: Progress = silently,
        debug: Callable[[str], None] | None = None,
    ) -> None:
        self.analysis = analysis
        self.request = request
        self.progress = progress
        self.debug = debug
        self.model = model = analysis.model
        self.distortion = request.distortion()
        if model.absent_files:
            raise AutodocError(
                f"{model.path}: its weights file {some(model.absent_files)} is absent. Put it beside the model."
            )
        targets = find_targets(analysis.quant_layers)
        if not targets:
            raise AutodocError(
                f"{model.path}: it has no float convolution, matrix or embedding weights. Give a float model."
            )
        self._samples = ModelSamples(analysis)
        if request.plans and not (request.run and self._samples):
            raise AutodocError("a plan is made by running the model on samples. Give --samples.")
        self.targets = choose(targets, request.layers)
        self._to_save = self.targets
        self._left_notes = passed_over(analysis.quant_layers, targets)

    def run(self) -> Simulation:
        """Measure the change in each weight and, unless the request says not to, in the model's results."""
        # Before the long part, since a fault in them is the user's to mend.
        samples = self._samples.fitting() if self.request.run else None
        changes = [self._change(target) for target in self.progress(self.targets, "Changing weights")]
        total = ErrorSums()
        for change in changes:
            total.merge(change.sums)
        size_before = self.model.total_bytes
        size = size_before - sum(target.saving(self.distortion) for target in self.targets)
        effects = self._effects(samples, size) if self.request.run else _Effects()

        name = bits = signed = symmetric = granularity = block_size = None
        if isinstance(self.distortion, Quantizer):
            quantizer = self.distortion
            name, bits, signed = quantizer.format.name, quantizer.format.bits, quantizer.format.signed
            symmetric, granularity = quantizer.symmetric, quantizer.granularity
            if granularity == "block":
                block_size = quantizer.block_size
        return Simulation(
            path=self.analysis.shown_path,
            format=name,
            bits=bits,
            signed=signed,
            symmetric=symmetric,
            granularity=granularity,
            block_size=block_size,
            delta=self.request.delta,
            weights_sqnr_db=total.sqnr_db,
            size_bytes_before=size_before,
            size_bytes=size,
            layers=[change.layer for change in changes],
            first_weights=changes[0].first_values,
            outputs=effects.outputs,
            sensitivity=list(effects.sensitivity),
            plan=effects.plan,
            notes=[_SCOPE, *self._left_notes, *effects.notes],
        )

    def save(self, path: Path, force: bool = False) -> None:
        """Write the simulated model, with the plan's layers left in float if `run` made one."""
        is_large = sum(tensor.nbytes for tensor in self.model.stored.values()) > LARGEST_MODEL
        data = path.with_name(f"{path.name}.data") if is_large else None
        if data and os.path.lexists(resolved(data)) and not (force or is_sealed(path, "simulate")):
            raise AutodocError(f"{data}: it is in the way of the simulated weights. Remove it, or choose another name.")
        with writing(path) as scratch:
            changed = replacements(self._to_save, self.distortion)
            write_model(self.model, scratch, data_file=resolved(data) if data else None, replace=changed)
            seal(scratch, "simulate")

    def _change(self, target: Target) -> _WeightChange:
        before = target.matrix()
        after = self.distortion.apply(before, target.number)
        sums = ErrorSums().add(before, after)
        if self.debug:
            for line in explain_rounding(target.name, self.distortion, before, after):
                self.debug(line)
        layer = LayerError(
            name=target.name,
            op_type=target.layers[0].node.op_type,
            weights=before.size,
            sqnr_db=sums.sqnr_db,
            mse=sums.noise / before.size,
            relative_error=(sums.noise / sums.signal) ** 0.5 if sums.noise else 0,
            max_error=sums.largest,
        )
        shown = first_values(target.name, target.data.from_matrix(before), target.data.from_matrix(after), sums)
        return _WeightChange(layer, shown, sums)

    def _effects(self, samples: Samples | None, size: int) -> _Effects:
        """A model that fails on the user's samples is an error. One that fails on our random input is only a note."""
        try:
            with Runner() as runner:
                return self._on_samples(runner, samples, size) if samples else self._on_one_call(runner)
        except BadLabels:
            raise
        except AutodocError as failure:
            cause = as_clause(failure)
            if samples:
                raise AutodocError(f"{self.model.path}: {cause}.") from failure
            return _Effects(notes=(f"The model could not be run: {cause}.",))

    def _on_one_call(self, runner: Runner) -> _Effects:
        binding = self.analysis.binding
        is_random = not binding.request.example
        trials = self._trials(runner, random_call(self.analysis.view, binding, self.request.seed))
        kind = "seeded random input" if is_random else "one example call"
        note = f"The model ran on {kind}, which shows nothing about accuracy. Give --samples for that."
        return _Effects(self._outputs(trials, is_random), notes=(note,))

    def _on_samples(self, runner: Runner, samples: Samples, size: int) -> _Effects:
        trials = self._trials(runner, samples)
        outputs = self._outputs(trials, is_random=False)
        ranking = trials.rank(self.targets, self.distortion, RANKED_SAMPLES, self.progress)
        notes = (*trials.judge.notes, *filter(None, [outputs.caveat]))
        if not self.request.plans:
            return _Effects(outputs, tuple(ranking), notes=notes)
        budget = Budget(self.request.max_size, self.request.min_sqnr)
        plan, in_float = make_plan(trials, self.targets, self.distortion, ranking, size, budget)
        self._to_save = [target for target in self.targets if target not in in_float]
        return _Effects(outputs, tuple(ranking), plan, notes)

    def _shown_layers(self) -> list[QuantLayer]:
        """The layers whose first outputs are shown. One inside a subgraph cannot be."""
        targets = self.targets if self.debug else self.targets[:1]
        main_nodes = set(self.model.graph.nodes)
        return [target.layers[0] for target in targets if target.layers[0].node in main_nodes]

    def _trials(self, runner: Runner, samples: Samples) -> Trials:
        taps = [shown.layer.output for shown in self._shown_layers()]
        return Trials(runner, self.analysis, samples, taps)

    def _outputs(self, trials: Trials, is_random: bool) -> SimulatedOutputs:
        changed = trials.changed(self.targets, self.distortion)
        judge = trials.judge
        scored = next((meaning for meaning in judge.meanings if meaning.has_scores), judge.meanings[0])
        output_before, *taps_before = judge.base.run([scored.name, *trials.taps], 0, 1)
        output_after, *taps_after = changed.run([scored.name, *trials.taps], 0, 1)
        difference = judge.compare(changed)
        if self._samples.is_raw:
            task, data = self._samples.task, self._samples.data
            own = grade(judge.runner, task, data, self.progress)
            rounded = grade(judge.runner, with_file(task, self.model.path, changed.file), data, self.progress)
            warn_of_damage(self.analysis.shown_path, own)
            difference = difference.with_metrics(metric_changes(own, rounded))
        changed.close()
        layer_outputs = []
        for layer, before, after in zip(self._shown_layers(), taps_before, taps_after, strict=True):
            if before is not None and after is not None and before.shape == after.shape:
                layer_outputs.append(first_values(layer.name, before, after, ErrorSums().add(before, after)))
        if self.debug:
            for each in layer_outputs:
                self.debug(f"output of {each.name}: SQNR {each.sqnr_db} dB, {each.before} -> {each.after}")
        mask = None if judge.mask is None else judge.mask[:1]
        class_names = self.analysis.output_reader.given_class_names
        return SimulatedOutputs(
            **dict(difference),
            random_input=is_random,
            first_layer=next(iter(layer_outputs), None),
            top_before=top_predictions(scored, output_before, mask, class_names),
            top_after=top_predictions(scored, output_after, mask, class_names),
        )


def first_values(name: str, before: Array, after: Array, sums: ErrorSums) -> FirstValues:
    """The start of a tensor before and after, with the error of all of it."""
    return FirstValues(name=name, before=_start_of(before), after=_start_of(after), sqnr_db=sums.sqnr_db)


def _start_of(array: Array) -> list[float | None]:
    return [finite(float(f"{value:.6g}") + 0.0) for value in array.flat[:_SHOWN]]  # adding zero turns -0 into 0


def explain_rounding(name: str, distortion: Distortion, before: Array, after: Array) -> Iterator[str]:
    """Lines that follow a weight's first values through each step, for `--debug`."""
    rows, columns = before.shape
    yield f"{name}: {rows} output channels of {columns}, from {before.min():.6g} to {before.max():.6g}"
    steps = {"weights": before[0]}
    if isinstance(distortion, Quantizer):
        first_row = before[:1]
        scale, zero = (each[:1] for each in distortion.fit_rows(first_row if distortion.by_rows else before))
        unit = distortion.format.unit
        yield f"  first channel: scale {scale.flat[0] / unit:.6g}, zero point {zero.flat[0] * unit:.6g}"
        steps["scaled"] = (first_row / scale + zero)[0].astype(float) * unit
        steps["on the grid"] = distortion.codes(first_row, scale, zero)[0].astype(float) * unit
    steps["result"] = after[0]
    steps["error"] = after[0] - before[0]
    for label, values in steps.items():
        yield f"  {label:<12}" + "".join(f"{value + 0.0:>13.6g}" for value in values[:_SHOWN])


def top_predictions(
    meaning: Meaning, output: Array | None, mask: Array | None, class_names: Sequence[str]
) -> list[Prediction]:
    """The likeliest classes of the first example, and for a sequence at its last real position. Only for scores."""
    if not meaning.has_scores or output is None or not output.size:
        return []
    batch_output = OutputBatch(meaning, output[:1], mask)
    if not len(batch_output.scores):
        return []
    if batch_output.log_probabilities is not None:
        shares = np.exp(batch_output.log_probabilities[-1])
    else:
        shares = batch_output.scores[-1] if meaning.squashing else 1 / (1 + np.exp(-batch_output.scores[-1]))
    if not np.isfinite(shares).all():
        return []
    names = AuthoredText().texts("class_names", tuple(map(str, meaning.classes or class_names)))
    has_names = len(names) == shares.size
    return [
        Prediction(index=index, probability=shares[index], class_name=names[index] if has_names else None)
        for index in np.argsort(-shares, kind="stable")[:_SHOWN].tolist()
    ]
