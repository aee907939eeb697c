"""The classes of device. All that differs between them is in this table."""

import math
from typing import NamedTuple


class DeviceClass(NamedTuple):
    """Devices that one cost model and one runtime overhead hold for."""

    title: str
    cost_profile: str
    """Its constants in `hardware/profiles.json`."""
    overhead_bytes: int
    """Assumed, not measured: the runtime's context, libraries and workspace."""
    runtimes: tuple[str, ...] = ("tensorrt", "cuda")
    """The ids of those that run models on it, the one to prefer first. Without any, support is not known."""
    may_have_tensor_cores: bool = True
    flops_per_unit_and_clock: float = 256
    """For guessing the multiprocessors or cores of a device that does not give them."""
    takes_threads: bool = False
    assumed_bandwidth_gbs: float | None = None
    """With one, a device may give no more than its memory and its int8 rate."""
    throttles: bool = True
    """Whether heavy work slows it down to keep within its power limit."""
    shares_memory: bool = False
    """Whether the system uses the same memory, and takes some of its bandwidth."""


DEVICE_CLASSES = {
    "datacenter": DeviceClass("Data centre", "gpu", overhead_bytes=600_000_000),
    "consumer": DeviceClass("Consumer", "gpu", overhead_bytes=600_000_000),
    # Its clocks already keep it within its power mode, and its overhead includes the system's own memory.
    "jetson": DeviceClass("Jetson", "gpu", overhead_bytes=1_300_000_000, throttles=False, shares_memory=True),
    "cpu": DeviceClass(
        "CPU",
        "cpu",
        overhead_bytes=100_000_000,
        runtimes=("cpu",),
        may_have_tensor_cores=False,
        flops_per_unit_and_clock=32,
        takes_threads=True,
    ),
    "npu": DeviceClass(
        "NPU", "npu", overhead_bytes=0, runtimes=(), flops_per_unit_and_clock=math.inf, assumed_bandwidth_gbs=10
    ),
    "mcu": DeviceClass(
        "Microcontroller",
        "mcu",
        overhead_bytes=0,
        runtimes=(),
        may_have_tensor_cores=False,
        flops_per_unit_and_clock=math.inf,
        assumed_bandwidth_gbs=0.5,
    ),
}
"""By the name that a device gives under the setting `family`."""
