"""From a model and options to its report."""

from functools import cached_property
from pathlib import Path

from autodoc_gen.analysis import architecture, compute, inventory, notes
from autodoc_gen.analysis.blocks.block import Block
from autodoc_gen.analysis.blocks.tree import describe_blocks, find_blocks
from autodoc_gen.analysis.memory import describe_memory, liveness
from autodoc_gen.analysis.parameters import Parameters, count_parameters
from autodoc_gen.analysis.ranges import Range, value_ranges
from autodoc_gen.config.options import Options
from autodoc_gen.config.sidecar import own_files
from autodoc_gen.devices.detect import detect
from autodoc_gen.devices.device import Device
from autodoc_gen.devices.table import all_devices, find_device
from autodoc_gen.errors import AutodocError, some
from autodoc_gen.graph.io.load import Source, load
from autodoc_gen.graph.logical.view import View
from autodoc_gen.graph.shapes.bind import Binder, Binding
from autodoc_gen.graph.shapes.dims import Request
from autodoc_gen.graph.stored import Stored
from autodoc_gen.hardware.estimate import estimate
from autodoc_gen.hardware.workload import Workload, workload_of
from autodoc_gen.quantization import describe
from autodoc_gen.quantization.layers import QuantLayer, quant_layers
from autodoc_gen.report.inventory import Assumptions
from autodoc_gen.report.report import Report
from autodoc_gen.risks.signals import find_risks
from autodoc_gen.risks.subject import Subject
from autodoc_gen.runtime.arrays import read_npz


class Analysis:
    """One model, bound to its input shapes. Each result is worked out when it is first asked for."""

    def __init__(self, source: Source, options: Options, shown_path: str | None = None) -> None:
        self.options = options
        self.model = load(source)
        # A file's name may hold bytes that are no text, which JSON cannot carry.
        self.shown_path = (shown_path or str(self.model.path)).encode(errors="replace").decode()
        self.notices: list[str] = []
        if absent := self.model.absent_files:
            self.notices.append(f"The weights file {some(absent)} is absent. Figures of structure are unaffected.")
        self.binder = Binder(self.model)
        self.view = View(self.binder.flow)
        self.binding = self._bind()

    def _bind(self) -> Binding:
        options = self.options
        example = read_npz(options.inputs) if options.inputs else {}
        sizes = {name: value for name, value in options if name in Request.__dataclass_fields__}
        binding = self.binder.bind(Request(example=example, **sizes))
        unsettled = binding.tally.assumed or any(
            gap.cause != "operator" or not all(binding.fact(name).known for name in gap.node.outputs if name)
            for gap in binding.tally.gaps
            if gap.node
        )
        if not example or self.model.absent_files or not unsettled:
            return binding
        from autodoc_gen.runtime.runner import Runner

        try:
            with Runner() as runner:
                return self.binder.replay(binding, runner.trace(self.model, example))
        except AutodocError as error:
            self.notices.append(f"The run on the example inputs failed: {error}.")
            return binding

    @property
    def files(self) -> list[Path]:
        """The user's files that belong to this model, none of which an output may replace."""
        path = self.model.path
        arrays = [value for _, value in self.options if isinstance(value, Path)]
        return [*own_files(path), *(path.parent / name for name in self.model.external), *arrays]

    @cached_property
    def blocks(self) -> list[Block]:
        return find_blocks(self.view, self.binding)

    @cached_property
    def parameters(self) -> Parameters:
        return count_parameters(self.view)

    @cached_property
    def ranges(self) -> dict[Stored, Range]:
        return value_ranges(self.view.roles.parameters)

    @cached_property
    def quant_layers(self) -> list[QuantLayer]:
        return quant_layers(self.view, self.binding)

    @cached_property
    def decoded_layers(self) -> list[describe.DecodedLayer]:
        return describe.decode_layers(self.quant_layers, self.ranges)

    @cached_property
    def workload(self) -> Workload:
        return workload_of(self.binder, self.view, self.binding, self.blocks, self.parameters)

    @cached_property
    def devices(self) -> list[Device]:
        known, chosen = all_devices(self.options.devices), {}
        for name in self.options.hardware:
            device, problems = detect(known) if name.lower() == "auto" else (find_device(name, known), [])
            chosen[device.name] = device
            self.notices += problems
        return list(chosen.values())

    @cached_property
    def report(self) -> Report:
        model, view, binding, options = self.model, self.view, self.binding, self.options
        estimates = [estimate(self.workload, device, options.precision) for device in self.devices]
        parameters = self.parameters
        live = liveness(view.flow, binding)
        summary = inventory.graph_summary(view)
        kind = architecture.classify(view, self.blocks)
        inputs = inventory.ports(model, binding, model.graph.inputs)
        subject = Subject(
            view,
            self.binder,
            binding,
            self.blocks,
            parameters,
            self.ranges,
            self.decoded_layers,
            options.risk_thresholds,
        )
        return Report(
            metadata=inventory.metadata(model, self.shown_path),
            assumptions=Assumptions(
                input_shapes={port.name: port.shape for port in inputs},
                batch_size=binding.batch_size,
                notes=notes.assumptions(view, binding, live),
            ),
            description=architecture.sentence(
                view, binding, self.blocks, kind, summary.trees, bool(self.binder.caches)
            ),
            architecture_type=kind,
            precision=compute.dominant_precision(view, binding),
            inputs=inputs,
            outputs=inventory.ports(model, binding, model.graph.outputs),
            graph_summary=summary,
            param_counts=parameters.counts,
            flop_counts=compute.count_compute(view, binding, notes.reasons(view, binding)),
            memory_estimates=describe_memory(self.binder, binding, parameters, live),
            risk_signals=find_risks(subject, options.ignore_risks),
            quantization=describe.describe(self.decoded_layers, binding),
            hardware_estimates=estimates[0],
            hardware_comparison=estimates,
            detected_blocks=describe_blocks(self.blocks, binding, parameters, live),
            nodes=inventory.node_rows(view, binding, parameters, self.blocks),
            notices=self.notices,
        )
