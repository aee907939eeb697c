"""The public functions. The package exports them; this module is internal like the others."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from autodoc_gen.config.sidecar import options_for
from autodoc_gen.config.values import validated
from autodoc_gen.errors import AutodocError
from autodoc_gen.evaluation.compare.comparison import compare
from autodoc_gen.evaluation.simulation.request import SimulationRequest
from autodoc_gen.evaluation.simulation.simulate import Simulator
from autodoc_gen.graph.io.load import Source
from autodoc_gen.pipeline.analysis import Analysis
from autodoc_gen.report.comparison import Comparison
from autodoc_gen.report.report import Report
from autodoc_gen.report.simulation import Simulation
from autodoc_gen.system.files import guard_outputs

FilePath = str | os.PathLike[str]


def inspect_model(
    model: Source,
    *,
    batch_size: int | None = None,
    dims: Mapping[str, int] | None = None,
    input_shapes: Mapping[str, Sequence[int] | str] | None = None,
    inputs: FilePath | None = None,
    hardware: str | Sequence[str] = "auto",
    precision: str | None = None,
    devices: Mapping[str, Mapping[str, Any]] | None = None,
    ignore_risks: Sequence[str] = (),
    risk_thresholds: Mapping[str, float | str] | None = None,
    sidecar: bool = True,
) -> Report:
    """Analyse a model, given as a path or an `onnx.ModelProto`. Bad input raises `AutodocError`."""
    return _analysis(model, locals()).report


def compare_models(
    base: Source,
    *others: Source,
    samples: FilePath | None = None,
    batch_size: int | None = None,
    dims: Mapping[str, int] | None = None,
    input_shapes: Mapping[str, Sequence[int] | str] | None = None,
    inputs: FilePath | None = None,
    hardware: str = "auto",
    precision: str | None = None,
    sidecar: bool = True,
) -> Comparison:
    """How each of the other models differs from the base. With samples, all are run and their results compared."""
    arguments = dict(locals())
    listed = [model for other in others for model in (other if isinstance(other, list | tuple) else [other])]
    if not listed:
        raise AutodocError("there is nothing to compare with. Give at least one other model.")
    first, *rest = (_analysis(model, arguments) for model in (base, *listed))
    return compare(first, rest, first.options.samples)


def simulate(
    model: Source,
    format: str = "int",
    bits: int | None = None,
    *,
    signed: bool = True,
    symmetric: bool | None = None,
    granularity: str = "tensor",
    block_size: int | None = None,
    layers: str | Sequence[str] = "all",
    delta: float | None = None,
    seed: int = 0,
    samples: FilePath | None = None,
    class_names: Sequence[str] = (),
    max_size: int | str | None = None,
    min_sqnr: float | None = None,
    run: bool = True,
    out_model: FilePath | None = None,
    batch_size: int | None = None,
    dims: Mapping[str, int] | None = None,
    input_shapes: Mapping[str, Sequence[int] | str] | None = None,
    inputs: FilePath | None = None,
    sidecar: bool = True,
) -> Simulation:
    """Round the chosen weights to a number format, and measure what that does. The model itself is never changed."""
    arguments = dict(locals())
    request = validated(SimulationRequest, {name: arguments[name] for name in SimulationRequest.model_fields})
    analysis = _analysis(model, arguments)
    target = Path(out_model) if out_model else None
    guard_outputs([target], analysis.files)
    simulator = Simulator(analysis, request)
    result = simulator.run()
    if target:
        simulator.save(target)
    return result


def _analysis(model: Source, arguments: Mapping[str, Any]) -> Analysis:
    """As the command does: the sidecar beside a file applies, and the arguments overrule it."""
    path = Path(model) if arguments["sidecar"] and isinstance(model, str | os.PathLike) else None
    return Analysis(model, options_for(path, arguments))
