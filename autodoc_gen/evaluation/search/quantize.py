"""One run of `quantize`: from a float model and its samples to a file and an account of it."""

import functools
import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from autodoc_gen.config.text_files import read_text
from autodoc_gen.config.values import Strict
from autodoc_gen.errors import AutodocError, as_clause, did_you_mean, first_line, some
from autodoc_gen.evaluation.answers import BadLabels
from autodoc_gen.evaluation.deployed import is_quantized
from autodoc_gen.evaluation.search import modes
from autodoc_gen.evaluation.search.budget import QualityBudget, default_budget
from autodoc_gen.evaluation.search.candidates import Baseline, BuiltCandidate, CandidateBuilder
from autodoc_gen.evaluation.search.preference import Preference
from autodoc_gen.evaluation.search.search import Search
from autodoc_gen.graph import dtypes
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.report import units
from autodoc_gen.report.quantization import Candidate, Quantized, QuantizeMode, Recipe
from autodoc_gen.runtime.quantizing.tools import LARGEST_MODEL
from autodoc_gen.runtime.runner import Runner
from autodoc_gen.runtime.session import runtime_version
from autodoc_gen.samples.rows import BadSamples
from autodoc_gen.samples.tensors import ModelSamples
from autodoc_gen.system.child import TransientError
from autodoc_gen.system.files import writing
from autodoc_gen.system.log import Progress, silently

FEWEST_SAMPLES = 4
_NEAR_BUDGET = 2.5


class QuantizeRequest(Strict):
    """What to make. With a recipe there is no search."""

    mode: QuantizeMode | None = None
    bits: Literal[4, 8] | None = None
    budget: QualityBudget = QualityBudget()
    recipe: Recipe | None = None

    def settled(self) -> tuple[QuantizeMode | None, int]:
        """The mode, which is None where the model decides it, and the bits."""
        mode: QuantizeMode | None
        if self.recipe:
            if self.mode or self.bits:
                raise AutodocError("a recipe has its own mode and bits. Drop --mode and --bits, or the recipe.")
            is_narrow = any(width.startswith("4") for width in (self.recipe.width, *self.recipe.layers.values()))
            mode, bits = self.recipe.mode, 4 if is_narrow else 8
        else:
            bits = self.bits or 8
            mode = self.mode or ("weights" if bits == 4 else None)
        if bits == 4 and mode != "weights":
            raise AutodocError("ONNX Runtime has 4-bit kernels for weights alone. Give --mode weights, or --bits 8.")
        return mode, bits


def read_recipe(path: Path) -> Recipe:
    """The recipe in the JSON of an earlier run, or in a file with its `recipe` alone."""
    try:
        data = json.loads(read_text(path))
        recipe = Recipe.model_validate(data.get("recipe", data) if isinstance(data, dict) else data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise AutodocError(
            f"{path}: this is no recipe ({'.'.join(map(str, error['loc']))}: {error['msg']})."
        ) from invalid
    except (ValueError, RecursionError) as error:
        raise AutodocError(f"{path}: this is not JSON ({first_line(error)}). Write one with --out-json.") from error
    for key in recipe.model_extra or ():
        raise AutodocError(f"{path}: unknown key '{key}' in the recipe.{did_you_mean(key, Recipe.model_fields)}")
    return recipe


def quantize(
    analysis: Analysis,
    request: QuantizeRequest,
    output: Path,
    progress: Progress = silently,
    tell: Callable[[Candidate], Any] = lambda _: None,
) -> Quantized:
    """Write `output` if a smaller model keeps the budget. `tell` hears of each candidate."""
    request.settled()
    try:
        samples = _usable_samples(analysis)
        with Runner() as runner:
            run = _Run(Baseline(runner, analysis, samples), request, progress, tell)
            made = run.repeat(request.recipe) if request.recipe else run.search()
            result = run.result(made, output)
            if result.met:
                with writing(output) as scratch:
                    shutil.copyfile(made.file, scratch)
            return result
    except (BadLabels, BadSamples):
        raise
    except AutodocError as failure:
        raise AutodocError(f"{analysis.shown_path}: {as_clause(failure)}.") from failure


def _usable_samples(analysis: Analysis) -> ModelSamples:
    """Refuses, before any work, what cannot be quantized."""
    model = analysis.model
    if model.absent_files:
        raise AutodocError(f"its weights file {some(model.absent_files)} is absent. Put it beside the model")
    if sum(tensor.nbytes for tensor in set(model.stored.values())) > LARGEST_MODEL:
        raise AutodocError(f"it has more than the {units.size(LARGEST_MODEL)} of weights that can be quantized")
    if is_quantized(analysis):
        raise AutodocError("it is quantized already. Give the float model that it was made from")
    if not any(tensor.dtype == dtypes.FLOAT for tensor in analysis.view.roles.parameters):
        raise AutodocError("it has no float32 weights. Give the float32 model")
    samples = ModelSamples(analysis)
    if len(samples.fitting() or ()) < FEWEST_SAMPLES:
        raise AutodocError(f"it needs {FEWEST_SAMPLES} samples or more, to calibrate and to check on. Give --samples")
    return samples


def _budget(request: QuantizeRequest, baseline: Baseline) -> QualityBudget:
    unchanged = baseline.unchanged
    if request.budget.is_empty:
        caches = {name for name in baseline.original.model.graph.outputs if "present" in name or "past" in name}
        return default_budget(unchanged, caches)
    request.budget.check_fit(unchanged)
    return request.budget


class _Run:
    """The candidates of every mode that is tried, and the account of the one that is chosen."""

    def __init__(
        self, baseline: Baseline, request: QuantizeRequest, progress: Progress, tell: Callable[[Candidate], Any]
    ) -> None:
        self._baseline = baseline
        self._request = request
        self._mode, self._bits = request.settled()
        self._budget = _budget(request, baseline)
        self._preference = Preference(baseline, self._budget)
        self._progress = progress
        self._tell = tell
        self._builders: dict[QuantizeMode, CandidateBuilder] = {}
        self._search_notes: list[str] = []

    def repeat(self, recipe: Recipe) -> BuiltCandidate:
        """The model that a recipe describes."""
        builder = self._builder_with_weights(recipe.mode)
        for name in recipe.layers:
            if name not in builder.layer_names:
                hint = did_you_mean(name, builder.layer_names)
                raise AutodocError(f"the recipe names '{name}', which is no layer of it.{hint}")
        return builder.make(recipe, self._budget)

    def search(self) -> BuiltCandidate:
        """The best model in the mode that was asked for, or else in those that suit."""
        best = self._search_in(self._mode) if self._mode else self._search_in_suitable_modes()
        return self._preference.unless_outrun(best, self._made)

    def _search_in_suitable_modes(self) -> BuiltCandidate:
        prepared = self._builder("static").prepared
        rivals, fallbacks = modes.suitable_modes(prepared)
        if not rivals:
            raise AutodocError(" ".join(["no mode can quantize it.", *modes.left_in_float(prepared, "static")]))
        found: list[BuiltCandidate] = []
        failures = []
        for mode in (*rivals, *fallbacks):
            if mode in fallbacks and any(each.succeeds for each in found):
                break
            try:
                found.append(self._search_in(mode))
            except (TransientError, BadLabels):
                raise
            except AutodocError as failure:  # another mode may not fail
                failures.append(failure)
                self._search_notes.append(f"--mode {mode} was passed over: {as_clause(failure)}.")
        if not found:
            raise failures[0]
        return functools.reduce(self._preference.better, found)

    def _search_in(self, mode: QuantizeMode) -> BuiltCandidate:
        search = Search(self._builder_with_weights(mode), self._budget, self._progress, self._tell)
        made = search.run(self._bits)
        self._search_notes += search.notes
        return made

    def _builder(self, mode: QuantizeMode) -> CandidateBuilder:
        if mode not in self._builders:
            self._builders[mode] = CandidateBuilder(self._baseline, mode, self._bits)
        return self._builders[mode]

    def _builder_with_weights(self, mode: QuantizeMode) -> CandidateBuilder:
        builder = self._builder(mode)
        if not builder.targets:
            raise AutodocError(" ".join([f"--mode {mode} can quantize none of it.", *self._float_notes(builder)]))
        return builder

    @property
    def _made(self) -> list[BuiltCandidate]:
        return [each for builder in self._builders.values() for each in builder.made]

    def result(self, made: BuiltCandidate, output: Path) -> Quantized:
        """The account of a model. A recipe asks for that very model, so it need not be smaller."""
        baseline = self._baseline
        chosen = made.candidate
        recipe = chosen.recipe
        builder = self._builders[recipe.mode]
        met = chosen.met if self._request.recipe else made.succeeds
        widths = [recipe.layers.get(name, recipe.width) for name in builder.layer_names]
        return Quantized(
            path=baseline.original.shown_path,
            output=str(output) if met else None,
            budget=self._budget.text(baseline.unchanged),
            budget_is_default=self._request.budget.is_empty,
            met=met,
            saves_nothing=chosen.met and not made.shrinks,
            recipe=recipe,
            outputs=chosen.outputs,
            size_bytes_before=baseline.original.model.total_bytes,
            size_bytes=chosen.size_bytes,
            layers=max(len(builder.prepared.view.weighted), len(widths)),
            quantized_layers=len(widths) - widths.count("float"),
            latency_ms_before=baseline.latency_ms(baseline.file),
            latency_ms=baseline.latency_ms(made.file),
            calibration_samples=len(baseline.calibration),
            onnxruntime=baseline.runner.work(runtime_version),
            candidates=[each.candidate for each in self._made],
            notes=[*baseline.judge.notes, *dict.fromkeys(self._search_notes), *self._notes(made, builder)],
            advice=None if met else self._advice(builder),
        )

    def _notes(self, made: BuiltCandidate, builder: CandidateBuilder) -> Iterator[str]:
        chosen = made.candidate
        if chosen.outputs.caveat:
            yield chosen.outputs.caveat
        if not chosen.met and self._budget.used(chosen.outputs) <= 1:
            yield "It keeps the budget on these samples, but not once the others are counted too."
        if self._request.recipe and not made.shrinks:
            yield "This recipe saves little or nothing in size."
        yield from self._float_notes(builder)
        if made.succeeds:
            yield from self._faster_note(made)

    def _float_notes(self, builder: CandidateBuilder) -> Iterator[str]:
        yield from modes.left_in_float(builder.prepared, builder.mode)
        wider = modes.wider_mode(builder.prepared, builder.mode)
        if wider and self._mode:
            in_8_bits = ", in 8 bits" if self._bits == 4 else ""
            yield f"--mode {wider} quantizes more{in_8_bits}."

    def _faster_note(self, made: BuiltCandidate) -> Iterator[str]:
        """Names a candidate that computes more in integers, if it is much faster and not far from the budget."""
        faster = []
        for each in self._made:
            recipe = each.candidate.recipe
            is_in_integers = recipe.int8_compute or recipe.activations != "inputs"
            is_near = each.shrinks and each.used <= _NEAR_BUDGET
            if is_in_integers and is_near and self._preference.is_clearly_faster(each, made):
                faster.append(each)
        if not faster:
            return
        other = min(faster, key=lambda each: (not each.candidate.met, -self._preference.speedup(each, made)))
        speed = self._preference.speedup(other, made)
        found = other.candidate
        if not found.met:
            verdict = f"loses {other.used:.1f} times what the budget allows"
        elif self._preference.may_be_lucky(other, made):
            verdict = "keeps the budget too, but with more error than so few samples can vouch for"
        else:
            verdict = "keeps the budget too"
        yield (
            f"Another candidate is {speed:.1f} times as fast on one thread, is {units.size(found.size_bytes)} and "
            f"{verdict}. For it, save this as a file and give that as --recipe, with a budget that it keeps: "
            f"{found.recipe.model_dump_json(exclude_defaults=True)}"
        )

    def _advice(self, builder: CandidateBuilder) -> str | None:
        """Losing less, or allowing more, helps only where some model was smaller."""
        smaller = [each.candidate for each in self._made if each.shrinks]
        if not smaller:
            return None
        remedies = []
        if any(not each.outputs.problem for each in smaller):
            remedies.append("a looser budget")
        if self._request.recipe:
            remedies.append("a search, without --recipe")
        elif self._mode:  # a search from 4 bits has been through 8, so more bits are no remedy
            remedies += [f"--mode {mode}" for mode in modes.gentler_modes(builder.prepared, self._mode)]
        return f"Try {', or '.join(remedies)}." if remedies else None
