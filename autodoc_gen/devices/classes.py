"""The classes of device. All that differs between them is in this table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DeviceClass:
    """Devices that one cost model and one runtime overhead hold for."""

    title: str
    cost_profile: str
    """Its constants in `hardware/profiles.json`."""
    overhead_bytes: int
    """Assumed, not measured: the runtime's context, libraries and workspace."""
    may_have_tensor_cores: bool = True
    throttles: bool = True
    """Whether heavy work slows it down to keep within its power limit."""
    shares_memory: bool = False
    """Whether the system uses the same memory, and takes some of its bandwidth."""


DEVICE_CLASSES = {
    "datacenter": DeviceClass("Data centre", "gpu", overhead_bytes=600_000_000),
    "consumer": DeviceClass("Consumer", "gpu", overhead_bytes=600_000_000),
    # Its clocks already keep it within its power mode, and its overhead includes the system's own memory.
    "jetson": DeviceClass("Jetson", "gpu", overhead_bytes=1_300_000_000, throttles=False, shares_memory=True),
    "cpu": DeviceClass("CPU", "cpu", overhead_bytes=100_000_000, may_have_tensor_cores=False),
}
"""By the name that a device gives under the setting `family`."""
