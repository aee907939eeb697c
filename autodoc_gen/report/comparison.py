"""How models differ from a base."""

from autodoc_gen.report.evaluation import Blame, OutputDifference
from autodoc_gen.report.hardware import DeviceSupport
from autodoc_gen.report.measurements import Measurement
from autodoc_gen.report.record import Document, Record, ReportedShape


class ModelFigures(Record):
    """One model's column in a comparison."""

    path: str
    precision: str | None
    scheme: str
    size_bytes: int
    params: int
    params_complete: bool = True
    macs: int
    complete: bool
    peak_activation_bytes: int | None
    deployed_activation_bytes: int | None = None
    peak_complete: bool
    input_shapes: dict[str, ReportedShape]
    device: str
    estimated_latency_ms: float
    support: DeviceSupport = DeviceSupport()
    """Whether that device runs it. If not, the latency does not hold."""
    measurements: list[Measurement] = []
    """The newest for each setting, without their times by node."""
    accuracy: float | None
    """Top-1, where the samples have labels."""


class LayerDifference(Record):
    """How a layer differs from its counterpart in the base."""

    name: str
    """In the base model."""
    other_name: str
    sqnr_db: float | None
    """Of the weights. Null where they are identical or cannot be read."""
    max_error: float | None
    identical: bool | None
    activation_sqnr_db: float | None
    """Of the layer's output on the samples, so with all the error from before it."""


class ComparedModel(ModelFigures):
    """A model's figures, and how it differs from the base."""

    weights_sqnr_db: float | None
    layers: list[LayerDifference]
    changed_layers: list[str]
    """Nodes of the base whose weights, other parameters or attributes differ."""
    only_in_base: list[str]
    only_in_other: list[str]
    operator_changes: dict[str, tuple[int, int]]
    """The count in the base and in this model, where they differ."""
    interface_changes: list[str]
    outputs: OutputDifference | None
    """In a default ONNX Runtime session on the CPU."""
    unoptimised: OutputDifference | None = None
    """With the optimiser off. Given only where that differs noticeably, and then a note says why."""
    blame: list[Blame] = []
    """The quantized tensors that do the most harm, the worst first."""
    notes: list[str]


class Comparison(Document):
    """A base model and the models that were compared with it."""

    base: ModelFigures
    others: list[ComparedModel]
