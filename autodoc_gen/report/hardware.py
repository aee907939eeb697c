"""How a model would run on a device."""

from typing import Literal

from autodoc_gen.report.record import Record

Bottleneck = Literal["compute", "memory_bandwidth", "launch_overhead", "vram"]


class Vram(Record):
    """In bytes."""

    weights: int
    activations: int
    kv_cache: int
    runtime_overhead: int


class DeviceSupport(Record):
    """Whether a device's runtime takes the model. Unless it does, no latency holds."""

    runtime: str | None = None
    """The id of the runtime that suits the model best, of those that the device has."""
    verdict: Literal["yes", "partly", "no", "unknown"] = "unknown"
    reason: str = ""
    """Why not, or what falls back to the CPU."""

    @property
    def holds_back(self) -> bool:
        """Whether the model is refused or falls back."""
        return self.verdict in ("no", "partly")

    @property
    def label(self) -> str:
        """What is shown in place of a latency."""
        return "falls back" if self.verdict == "partly" else "does not run"


class HardwareEstimate(Record):
    """The estimated memory and speed on one device, at one precision and batch size."""

    device: str
    device_name: str
    precision: str
    """What it runs in after any fallback. A mix reads like `int8+fp32`, the larger share first."""
    batch_size: int
    complete: bool
    """If false, part of the model could not be counted, and times and memory are lower bounds."""
    vram_required_gb: float
    vram: Vram
    fits_in_vram: bool | None
    max_batch_size: int | None
    """The largest batch that fits; 0 if none does."""
    theoretical_latency_ms: float
    """The roofline floor: all arithmetic at the peak rate, or reading weights and inputs once, whichever is longer."""
    estimated_latency_ms: float
    """What an optimised runtime is likely to measure for the whole batch."""
    latency_range_ms: tuple[float, float]
    throughput_per_s: float
    gpu_utilization: float
    """The share of the device's peak arithmetic that is used."""
    bottleneck: Bottleneck
    time_to_first_token_ms: float | None
    """For a decoder with a cache, on a prompt of the assumed length."""
    tokens_per_s: float | None
    """For the whole batch, once the cache holds that length."""
    notes: list[str]
    support: DeviceSupport = DeviceSupport()
    """If its verdict is `no` or `partly`, the times are those of a device that could run it all, and do not hold."""


class KernelCost(Record):
    """The estimated time of one fused kernel, and what limits it."""

    name: str
    label: str
    kind: str
    milliseconds: float
    flops: int
    moved_bytes: int
    bottleneck: Bottleneck


class DeviceRuns(Record):
    """One device at every precision and batch, for the hardware page."""

    id: str
    name: str
    family: str
    """Its class of device, under the name that device files give it."""
    memory_gb: float
    support: DeviceSupport
    range_factors: tuple[float, float]
    precisions: dict[str, str]
    """What each choice runs in. The choice `own` is the model's."""
    runs: dict[str, list[tuple[float, float, float, Bottleneck]]]
    """For each choice and batch: milliseconds, gigabytes, utilisation and bottleneck."""
    max_batch: dict[str, int | None]
    tokens_per_s: dict[str, list[float]] = {}
    """For a decoder, by choice and batch."""

    def at(self, choice: str) -> list[tuple[float, float, float, Bottleneck]]:
        """The runs for a choice of precision. A choice without its own has those of the precision that it runs in."""
        return self.runs.get(choice) or self.runs[self.precisions[choice]]


class HardwareDetail(Record):
    """What the hardware page shows beyond the report's estimates."""

    batches: list[int]
    choice: str
    """The precision that the report was made for."""
    devices: list[DeviceRuns]
    kernels: list[KernelCost]
    """On the first device asked for, the slowest first, as are its peak and bandwidth."""
    peak_flops: float
    bandwidth: float
