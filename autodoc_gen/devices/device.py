"""One device's published figures."""

from typing import Annotated, Literal

from pydantic import Field

from autodoc_gen.config.precision import Precision
from autodoc_gen.config.values import Strict

_NEXT_BEST: dict[Precision, Precision] = {"int8": "fp16", "fp8": "fp16", "bf16": "fp16", "fp16": "fp32", "tf32": "fp32"}

Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Device(Strict):
    id: str
    name: str
    """As pages show it."""
    family: Literal["datacenter", "consumer", "jetson", "cpu"] = "datacenter"
    """Chooses the constants and the runtime overhead."""
    architecture: str = ""
    """Such as `ampere`. It tells the process that the chip is made in."""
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

    def peak(self, precision: Precision) -> float | None:
        """Operations a second."""
        tera: float | None = self.int8_tops if precision == "int8" else getattr(self, f"{precision}_tflops")
        return tera and tera * 1e12

    def runs_as(self, precision: Precision) -> Precision:
        """A runtime falls back where a type is missing, or is slower than a wider one."""
        if precision == "fp32":
            return precision
        wider = self.runs_as(_NEXT_BEST[precision])
        return precision if (self.peak(precision) or 0) >= 0.99 * (self.peak(wider) or 0) else wider

    @property
    def units(self) -> float:
        return self.sm_count or max(self.fp32_tflops * 1e6 / (256 * self.boost_mhz), 1)
