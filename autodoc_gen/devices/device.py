"""One device's published figures."""

from typing import Annotated

from pydantic import AfterValidator, Field

from autodoc_gen.config.precision import BITS, Precision
from autodoc_gen.config.validation import Strict
from autodoc_gen.devices.classes import DEVICE_CLASSES, DeviceClass

_NEXT_BEST: dict[Precision, Precision] = {"int8": "fp16", "fp8": "fp16", "bf16": "fp16", "fp16": "fp32", "tf32": "fp32"}

Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


_NANOMETRES = {
    "maxwell": 20,
    "pascal": 16,
    "volta": 12,
    "turing": 12,
    "ampere": 8,
    "ada": 4,
    "hopper": 4,
    "blackwell": 4,
}
_UNKNOWN_NANOMETRES = 7
_FLOPS_PER_UNIT_AND_CLOCK = 256


def _known_class(name: str) -> str:
    if name not in DEVICE_CLASSES:
        raise ValueError(f"it should be one of {', '.join(DEVICE_CLASSES)}, not '{name}'")
    return name


class Device(Strict):
    """A row of the device table, or one of the user's own."""

    id: str
    name: str
    """As pages show it."""
    family: Annotated[str, AfterValidator(_known_class)] = "datacenter"
    """Its class, which chooses the cost model and the runtime overhead: `datacenter`, `consumer`, `jetson` or `cpu`."""
    architecture: str = ""
    """NVIDIA's name for it, such as `ampere`. Older ones draw more power, and start kernels more slowly."""
    memory_gb: Amount
    bandwidth_gbs: Amount
    """Of the memory, in GB/s."""
    fp32_tflops: Amount
    """Peaks are dense, with a multiply-add as two operations. Leave out what the device lacks."""
    tf32_tflops: Amount | None = None
    fp16_tflops: Amount | None = None
    fp16_acc16_tflops: Amount | None = None
    """Where accumulating in fp16 is faster."""
    bf16_tflops: Amount | None = None
    fp8_tflops: Amount | None = None
    int8_tops: Amount | None = None
    sm_count: Amount | None = None
    """Multiprocessors, or a CPU's cores. By default, what the fp32 peak suggests."""
    boost_mhz: Amount = 1500
    l2_mb: Amount = 4
    tdp_w: Amount | None = None
    """Without it, power is no limit."""

    @property
    def device_class(self) -> DeviceClass:
        """What it has in common with others of its kind."""
        return DEVICE_CLASSES[self.family]

    def peak(self, precision: Precision) -> float | None:
        """Operations a second, or None for a precision that it lacks."""
        tera = {
            "fp32": self.fp32_tflops,
            "tf32": self.tf32_tflops,
            "fp16": self.fp16_tflops,
            "bf16": self.bf16_tflops,
            "fp8": self.fp8_tflops,
            "int8": self.int8_tops,
        }[precision]
        return tera * 1e12 if tera else None

    def runs_as(self, precision: Precision) -> Precision:
        """The precision that is really used: a runtime falls back where one is missing, or slower than a wider one."""
        if precision == "fp32":
            return precision
        wider = self.runs_as(_NEXT_BEST[precision])
        is_as_fast = (self.peak(precision) or 0) >= 0.99 * (self.peak(wider) or 0)
        return precision if is_as_fast else wider

    def uses_tensor_cores(self, precision: Precision) -> bool:
        """Whether products in this precision run on tensor cores."""
        if precision == "fp32" or not self.device_class.may_have_tensor_cores:
            return False
        # Plain cores at most double their rate with each halving of the width.
        most_without = 1.1e12 * self.fp32_tflops * 32 / BITS[precision]
        return bool(self.tf32_tflops) or (self.peak(precision) or 0) > most_without

    @property
    def units(self) -> float:
        """Its multiprocessors or cores."""
        return self.sm_count or max(self.fp32_tflops * 1e6 / (_FLOPS_PER_UNIT_AND_CLOCK * self.boost_mhz), 1)

    @property
    def half_accumulation_gain(self) -> float:
        """How much faster fp16 is when it also accumulates in fp16."""
        return self.fp16_acc16_tflops / (self.fp16_tflops or 1) if self.fp16_acc16_tflops else 1

    @property
    def nanometres(self) -> float:
        """The size of the manufacturing process that its use of energy corresponds to."""
        # Ampere's large die, with HBM and twice the tensor cores, uses far less energy than its 8 nm siblings.
        is_large_ampere = self.architecture == "ampere" and self.l2_mb > 20
        return 5 if is_large_ampere else _NANOMETRES.get(self.architecture, _UNKNOWN_NANOMETRES)

    @property
    def predates_ampere(self) -> bool:
        """Whether it is one of NVIDIA's older chips, which have older runtimes too."""
        return _NANOMETRES.get(self.architecture, 0) > _NANOMETRES["ampere"]
