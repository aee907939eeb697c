"""The scales of formats that fix their own blocks: OCP's Microscaling (MX) formats, and NVIDIA's NVFP4."""

import math
from typing import NamedTuple

import ml_dtypes
import numpy as np

from autodoc_gen.graph.dtypes import Array

_E8M0_EXPONENTS = (-127, 127)
_E4M3_LEAST = 2.0**-9
_E4M3_GREATEST = 448.0
_LEAST_NORMAL_FLOAT32 = 2.0**-126


class Microscaling(NamedTuple):
    """How the elements of a block share one 8-bit scale."""

    block_size: int
    has_tensor_scale: bool
    """If true, the scale is an E4M3 float under one float32 for the tensor. If false, it is a power of two."""

    def scales(self, block_peaks: Array, tensor_peak: float, largest_code: float) -> Array:
        """The scale of each block, from its largest magnitude and that of the whole tensor."""
        if self.has_tensor_scale:
            return _two_levels(block_peaks, tensor_peak, largest_code)
        return _powers_of_two(block_peaks, largest_code)

    def scale_bytes(self, blocks: int) -> int:
        """What a tensor's scales take to store."""
        return blocks + 4 if self.has_tensor_scale else blocks


MX = Microscaling(32, has_tensor_scale=False)
NVFP4 = Microscaling(16, has_tensor_scale=True)


def _powers_of_two(peaks: Array, largest_code: float) -> Array:
    """The peak gets the exponent of the largest code, and so is clipped if its mantissa is the greater."""
    _, peak_exponents = np.frexp(peaks)
    _, code_exponent = math.frexp(largest_code)
    return np.asarray(np.ldexp(np.float32(1), np.clip(peak_exponents - code_exponent, *_E8M0_EXPONENTS)))


def _two_levels(peaks: Array, tensor_peak: float, largest_code: float) -> Array:
    """The tensor's scale gives the widest block the greatest E4M3. No block's scale may round to zero."""
    tensor_scale = np.float32(max(tensor_peak / (largest_code * _E4M3_GREATEST), _LEAST_NORMAL_FLOAT32))
    wanted = np.clip(peaks / np.float32(largest_code) / tensor_scale, _E4M3_LEAST, _E4M3_GREATEST)
    return np.asarray(wanted.astype(ml_dtypes.float8_e4m3fn).astype(np.float32) * tensor_scale)
