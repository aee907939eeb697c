"""One simulation: change the chosen weights, and show what that does."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from autodoc_gen.errors import AutodocError, some
from autodoc_gen.evaluation.metrics import ErrorSums
from autodoc_gen.evaluation.simulation.plan import make_plan
from autodoc_gen.evaluation.simulation.quantizer import Quantizer
from autodoc_gen.evaluation.simulation.request import SimulationRequest
from autodoc_gen.evaluation.simulation.targets import Target, choose, find_targets, replacements
from autodoc_gen.evaluation.simulation.trials import Progress, Trials, random_call, silently
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.graph.io.export import write_model
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.quantization.describe import finite
from autodoc_gen.report.simulation import FirstValues, LayerError, Prediction, SimulatedOutputs, Simulation
from autodoc_gen.runtime.runner import Runner
from autodoc_gen.runtime.samples import Samples, feeding, read_samples
from autodoc_gen.system.files import replacing

RANKED_SAMPLES = 256
_SHOWN = 5
_PROTOBUF_LIMIT = 2_000_000_000


@dataclass
class Simulator:
    analysis: Analysis
    request: SimulationRequest
    progress: Progress[Target] = silently
    debug: Callable[[str], None] | None = None

    def __post_init__(self) -> None:
        self.binder, self.binding, self.view = self.analysis.binder, self.analysis.binding, self.analysis.view
        model, layers, self.options = self.analysis.model, self.analysis.quant_layers, self.analysis.options
        self.distortion = self.request.distortion()
        if model.absent_files:
            raise AutodocError(
                f"{model.path}: its weights file {some(model.absent_files)} is absent. Put it beside the model."
            )
        if not (targets := find_targets(layers)):
            raise AutodocError(
                f"{model.path}: it has no float convolution, matrix or embedding weights. Give a float model."
            )
        if self.request.plans and not (self.options.samples and self.request.run):
            raise AutodocError("a plan is made by running the model on samples. Give --samples.")
        self.targets = self._final = choose(targets, self.request.layers)
        self.notes = ["Only weights are changed: activations stay float in the simulation."]
        if computed := [x.name for x in layers if x.weight and not x.weight.stored and not x.weight.quantized]:
            self.notes.append(f"The graph computes the weights of {some(computed, 3)}, so they are left as they are.")

    def run(self) -> Simulation:
        model, quantizer = self.view.model, self.distortion if isinstance(self.distortion, Quantizer) else None
        samples = read_samples(self.options.samples) if self.options.samples and self.request.run else None
        if samples:
            feeding(self.binder, self.binding, samples)  # before the long part, since this is the user's to mend
        total, measured = (
            ErrorSums(),
            [self._measure(target) for target in self.progress(self.targets, "Changing weights")],
        )
        for _, _, error in measured:
            total.merge(error)
        before = max(
            model.file_bytes + sum(size or 0 for size in model.external.values()),
            sum(t.nbytes for t in set(model.stored.values())),
        )
        size = before - sum(target.stored.nbytes - target.nbytes(self.distortion) for target in self.targets)
        ran: dict[str, Any] = {"outputs": None, "sensitivity": [], "plan": None}
        if self.request.run:
            try:
                ran |= self._run(samples, size)
            except AutodocError as failure:
                if samples:
                    raise AutodocError(f"{model.path}: {str(failure).rstrip('.')}.") from failure
                self.notes.append(f"The model could not be run: {str(failure).rstrip('.')}.")
        return Simulation(
            path=self.analysis.shown_path,
            format=quantizer.format.name if quantizer else None,
            bits=quantizer.format.bits if quantizer else None,
            signed=quantizer.format.signed if quantizer else None,
            symmetric=quantizer.symmetric if quantizer else None,
            granularity=quantizer.granularity if quantizer else None,
            block_size=quantizer.block_size if quantizer and quantizer.granularity == "block" else None,
            delta=self.request.delta,
            weights_sqnr_db=total.sqnr_db,
            size_bytes_before=before,
            size_bytes=size,
            layers=[layer for layer, _, _ in measured],
            first_weights=measured[0][1],
            notes=self.notes,
            **ran,
        )

    def save(self, path: Path) -> None:
        """The simulated model, with the plan's layers left in float if there is one."""
        large = sum(tensor.nbytes for tensor in self.view.model.stored.values()) > _PROTOBUF_LIMIT
        data = path.with_name(f"{path.name}.data") if large else None
        if data and data.exists():
            raise AutodocError(f"{data}: it is in the way of the simulated weights. Remove it, or choose another name.")
        changed = replacements(self._final, self.distortion)
        try:
            with replacing(path) as scratch:
                write_model(self.view.model, scratch, data_file=data.name if data else None, replace=changed)
        except OSError as error:
            raise AutodocError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from error

    def _measure(self, target: Target) -> tuple[LayerError, FirstValues, ErrorSums]:
        before = target.matrix()
        after = self.distortion.apply(before, target.number)
        error = ErrorSums().add(before, after)
        if self.debug:
            self._explain(self.debug, target, before, after)
        layer = LayerError(
            name=target.name,
            op_type=target.layers[0].node.op_type,
            weights=before.size,
            sqnr_db=error.sqnr_db,
            mse=error.noise / before.size,
            relative_error=(error.noise / error.signal) ** 0.5 if error.noise else 0,
            max_error=error.largest,
        )
        stored_order = (target.data.from_matrix(matrix).flat[:_SHOWN] for matrix in (before, after))
        return layer, _first_values(target.name, *stored_order).model_copy(update={"sqnr_db": error.sqnr_db}), error

    def _explain(self, say: Callable[[str], None], target: Target, before: Array, after: Array) -> None:
        rows, columns = before.shape
        say(f"{target.name}: {rows} output channels of {columns}, from {before.min():.6g} to {before.max():.6g}")
        shown = {"weights": before[0]}
        if isinstance(quantizer := self.distortion, Quantizer):
            scale, zero = quantizer.fit_rows(before if quantizer.granularity == "tensor" else before[:1])
            unit = quantizer.format.unit
            say(f"  first channel: scale {scale.flat[0] / unit:.6g}, zero point {zero.flat[0] * unit:.6g}")
            codes = quantizer.codes(before[:1], scale, zero)
            shown |= {
                "scaled": (before[:1] / scale + zero)[0].astype(float) * unit,
                "on the grid": codes[0].astype(float) * unit,
            }
        for label, values in (shown | {"result": after[0], "error": after[0] - before[0]}).items():
            say(f"  {label:<12}" + "".join(f"{value + 0.0:>13.6g}" for value in values[:_SHOWN]))

    def _run(self, samples: Samples | None, size: int) -> dict[str, Any]:
        given = samples or random_call(self.view, self.binding, self.request.seed)
        main = set(self.view.model.graph.nodes)
        shown = [t.layers[0] for t in self.targets[: None if self.debug else 1] if t.layers[0].node in main]
        taps = [layer.layer.output for layer in shown]
        with Runner() as runner:
            trials = Trials(runner, self.binder, self.binding, given, taps)
            changed = trials.changed(self.targets, self.distortion)
            first, second = (each.run([trials.output, *taps], 0, 1) for each in (trials.original, changed))
            pairs = zip(shown, first[1:], second[1:], strict=True)
            layer_outputs = [
                _first_values(layer.name, a, b)
                for layer, a, b in pairs
                if a is not None and b is not None and a.shape == b.shape
            ]
            if self.debug:
                for each in layer_outputs:
                    self.debug(f"output of {each.name}: SQNR {each.sqnr_db} dB, {each.before} -> {each.after}")
            found: dict[str, Any] = {
                "outputs": SimulatedOutputs(
                    **dict(trials.compare(changed)),
                    random_input=not samples and not self.binding.request.example,
                    first_layer=next(iter(layer_outputs), None),
                    top_before=self._top(first[0]),
                    top_after=self._top(second[0]),
                )
            }
            if not samples:
                kind = "one example call" if self.binding.request.example else "seeded random input"
                self.notes.append(
                    f"The model ran on {kind}, which shows nothing about accuracy. Give --samples for that."
                )
                return found
            ranking = found["sensitivity"] = trials.rank(self.targets, self.distortion, RANKED_SAMPLES, self.progress)
            if self.request.plans:
                budgets = (self.request.max_size, self.request.min_sqnr)
                found["plan"], self._final = make_plan(trials, self.targets, self.distortion, ranking, size, *budgets)
                self._warn_of_names()
            return found

    def _warn_of_names(self) -> None:
        kept = [layer.node for target in self.targets if target not in self._final for layer in target.layers]
        if unnamed := [node.name for node in kept if not node.named]:
            self.notes.append(
                f"{some(unnamed, 3)}: the file lacks these names. Give them to the nodes before excluding them."
            )
        if any(node.op_type == "Gemm" for node in kept):
            self.notes.append("quantize_dynamic renames a Gemm first: for it, add _MatMul to a Gemm's name.")

    def _top(self, output: Array | None) -> list[Prediction]:
        source = self.view.source_of(self.view.model.graph.outputs[0])
        while source and len(source.inputs) == 1 and source.family in ("view", "movement"):
            source = source.inputs[0]
        if output is None or source is None or output.dtype.kind != "f" or not output.size:
            return []
        flat = output.ndim < 3 or output[0].size == output.shape[1]
        if not flat and not (output.ndim == 3 and (source.linear or source.op in ("Softmax", "LogSoftmax"))):
            return []  # features or an image, not scores
        example = output[0] if output.ndim > 1 else output
        scores = (example if flat else example[-1]).astype(np.float64).reshape(-1)
        if not np.isfinite(scores.max()):
            return []
        if source.op != "Sigmoid" and not (scores.min() >= 0 and abs(scores.sum() - 1) < 0.02):
            if scores.size < 2:
                return []
            scores = np.exp(scores - scores.max())
            scores /= scores.sum()
        names = self.options.class_names if len(self.options.class_names) == scores.size else ()
        best = np.argsort(-scores, kind="stable")[:_SHOWN]
        return [
            Prediction(index=i, probability=scores[i], class_name=names[i] if names else None) for i in best.tolist()
        ]


def _first_values(name: str, before: Array, after: Array) -> FirstValues:
    first, second = (
        [finite(float(f"{value:.6g}") + 0.0) for value in array.flat[:_SHOWN]] for array in (before, after)
    )
    return FirstValues(name=name, before=first, after=second, sqnr_db=ErrorSums().add(before, after).sqnr_db)
