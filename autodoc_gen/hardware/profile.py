"""The constants of the cost model, for GPUs and for CPUs. `scripts/calibrate.py` fits them."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

from autodoc_gen.devices.device import Device

FILE = Path(__file__).parent / "profiles.json"


@dataclass(frozen=True)
class CostProfile:
    """Each has a physical meaning. The defaults are where a fit starts from, and what it is pulled back to."""

    call_us: float = 40
    """Starting a call and waiting for its end."""
    launch_us: float = 6
    """The least that a kernel takes at a clock of 1.5 GHz, from Ampere on."""
    launch_before_ampere: float = 1.5
    """How much longer that is on older chips, with their older runtimes."""
    tensor_efficiency: float = 0.75
    """The share of the peak that a large product reaches on tensor cores."""
    plain_efficiency: float = 0.7
    """The same without tensor cores."""
    narrow_efficiency: float = 0.9
    """What remains of it at 8 bits."""
    convolution_efficiency: float = 0.9
    """A convolution against a matrix product."""
    attention_efficiency: float = 0.5
    depthwise_efficiency: float = 0.2
    """The share of the fp32 peak that a depthwise convolution reaches."""
    pointwise_efficiency: float = 0.3
    """Likewise for element-wise work."""
    winograd_gain: float = 1.5
    """How much faster a 3×3 convolution is without tensor cores."""
    half_accumulation: float = 0.3
    """How far runtimes use the faster fp16 accumulation of GeForce cards, from 0 to 1."""
    tile: float = 4096
    """Outputs that one multiprocessor works on at a time. A kernel ends by waiting for its last tile."""
    bandwidth_efficiency: float = 0.7
    """The share of the memory's bandwidth that activations reach, in tiles and in both directions."""
    streaming_efficiency: float = 0.85
    """The same for weights, which are read straight through."""
    shared_memory_efficiency: float = 0.8
    """What remains of both on a Jetson."""
    cache_bytes_per_clock: float = 24
    """What one multiprocessor reads from the L2 cache."""
    overlap: float = 2
    """The order of the norm that combines compute and memory time: 1 adds them, and infinity takes the longer."""
    tensor_picojoules: float = 2.5
    """An fp16 operation on tensor cores at 12 nm, with the rest of the board's draw."""
    plain_picojoules: float = 14
    """An fp32 operation without them."""
    process_exponent: float = 0.65
    """Energy goes with the process size to this power."""
    range_below: float = 1.6
    """The likely range is the estimate divided by this, up to the estimate times the next."""
    range_above: float = 2.0


def fitted_profile(device: Device) -> CostProfile:
    """The constants that were fitted for the device's class."""
    return _profiles()[device.device_class.cost_profile]


@functools.cache
def _profiles() -> dict[str, CostProfile]:
    return {name: CostProfile(**constants) for name, constants in json.loads(FILE.read_text()).items()}
