"""The times of a model's kernels on a device, by the cost model that the device's profile is for."""

from autodoc_gen.config.precision import Precision
from autodoc_gen.devices.device import Device
from autodoc_gen.hardware.accelerator_cost import AcceleratorCost
from autodoc_gen.hardware.cpu_cost import CpuCost
from autodoc_gen.hardware.kernel_columns import KernelColumns, Scale, Times
from autodoc_gen.hardware.profile import CostProfile, CpuProfile


def kernel_times(
    kernels: KernelColumns,
    device: Device,
    precision: Precision | None,
    profile: CostProfile,
    scale: Scale | None = None,
) -> Times:
    """At the batch that the kernels were found at, or at each batch of `scale`."""
    scale = scale or Scale.even()
    if isinstance(profile, CpuProfile):
        return CpuCost(kernels, device, precision, profile, scale).times()
    return AcceleratorCost(kernels, device, precision, profile, scale).times()
