"""The time of each kernel on a CPU, in ONNX Runtime: one core's work, shared among the threads that it is worth."""

import numpy as np

from autodoc_gen.config.precision import Precision
from autodoc_gen.devices.device import Device
from autodoc_gen.graph.dtypes import Array
from autodoc_gen.hardware.kernel_columns import KernelColumns, Scale, Times, missed_share, norm, padding
from autodoc_gen.hardware.profile import CpuProfile

_REFERENCE_FLOPS_PER_CLOCK = 32
"""Of a core with AVX2."""
_WIDENED_GAIN = 2
"""A vector holds twice as many 16-bit integers as floats."""


class CpuCost:
    """One model's kernels on one CPU."""

    def __init__(
        self,
        kernels: KernelColumns,
        device: Device,
        precision: Precision | None,
        profile: CpuProfile,
        scale: Scale,
    ) -> None:
        self.kernels = kernels
        self.device = device
        self.profile = profile
        self.scale = scale
        self.clock = device.boost_mhz * 1e6
        self.core_peak = device.plain_peak / device.units

        self.is_own = precision is None
        self.method = self._methods(precision)
        self.in_integers = np.isin(self.method, ("integer", "unpacked_integer"))
        self.is_packed = np.isin(self.method, ("packed", "packed_integer"))
        self.depthwise = kernels.kind == "depthwise"
        self.convolution = self.depthwise | (kernels.kind == "convolution")
        self.element_bytes = np.where(self.in_integers, 1.0, 4.0)
        self.weight_bytes = kernels.weights * np.where(self.is_packed, kernels.packed_bits / 8, self.element_bytes)
        self.integer_gain = (device.peak("int8") or device.plain_peak) / device.plain_peak

    def _methods(self, precision: Precision | None) -> Array:
        """A precision that is asked for is taken to be reached in every layer, with nothing converted between them."""
        method = self.kernels.method
        if precision is not None:
            is_convolution = np.isin(self.kernels.kind, ("convolution", "depthwise"))
            in_float = np.where(is_convolution, "blocked", "float")
            asked = "integer" if self.device.runs_as(precision) == "int8" else in_float
            method = np.where(self.kernels.packed_bits > 0, method, asked)
        return method if self.device.has_blocked_layout else np.where(method == "blocked", "float", method)

    def times(self) -> Times:
        """What the kernels take."""
        kernels = self.kernels
        device = self.device
        one_core = self._product_seconds() + self._pointwise_clocks() / self.clock
        compute = one_core / self._speed_up(one_core)
        memory = self._memory_seconds() * np.ones_like(self.scale.work)
        launch = self._launch_seconds() * np.ones_like(self.scale.work)
        peak = device.plain_peak * np.where(self.in_integers | (self.method == "packed_integer"), self.integer_gain, 1)
        ideal_compute = (self.scale.work * 2 * kernels.macs / peak).sum(axis=1)
        return Times(
            total=launch + norm(compute, memory, 2),
            compute=compute,
            memory=memory,
            launch=launch,
            call=self.profile.call_us * 1e-6,
            ideal_compute=ideal_compute,
            floor=np.maximum(ideal_compute, self._ideal_memory_seconds()),
            moved_bytes=self.scale.traffic * kernels.traffic * self.element_bytes + self.weight_bytes,
            element_bytes=self.element_bytes,
        )

    def _product_seconds(self) -> Array:
        profile = self.profile
        gain = self.integer_gain
        is_blocked = self.method == "blocked"
        is_unpacked = self.method == "unpacked_integer"
        # Without a dot product for them, two unsigned factors must be widened first.
        is_widened = self.kernels.unsigned_weights & self.is_own & (not self.device.has_unsigned_dot)
        cases = [
            (self.depthwise & is_blocked, profile.blocked_depthwise_efficiency),
            (self.depthwise & is_unpacked, profile.unpacked_depthwise_efficiency),
            (self.depthwise & self.in_integers, profile.integer_depthwise_efficiency),
            (self.depthwise, profile.depthwise_efficiency),
            (is_blocked, profile.blocked_efficiency),
            (self.in_integers & is_widened, profile.unsigned_efficiency * min(gain, _WIDENED_GAIN)),
            (self.in_integers, profile.integer_efficiency * gain),
            (self.method == "packed_integer", profile.packed_integer_efficiency * gain),
            (self.convolution, profile.convolution_efficiency),
        ]
        efficiency = np.select([when for when, _ in cases], [share for _, share in cases], profile.matrix_efficiency)
        if self.device.simd == "avx512":
            efficiency *= profile.wide_efficiency
        # Channels are filled up to whole vectors, which costs a narrow layer most.
        vector = np.select([self.depthwise, self.in_integers, is_blocked], [1, 16, 8], 1)
        filled = padding(self.kernels.channels, vector)
        return np.asarray(self.scale.work * 2 * self.kernels.macs * filled / (self.core_peak * efficiency))

    def _pointwise_clocks(self) -> Array:
        """Work that goes by the element: it is why narrow layers gain little from integers."""
        kernels = self.kernels
        profile = self.profile
        has_products = kernels.macs > 0
        results = kernels.outputs * kernels.launches
        per_result = np.select(
            [self.in_integers & self.depthwise, self.method == "unpacked_integer", self.in_integers],
            [profile.depthwise_requantize_clocks, profile.unpacked_clocks, profile.requantize_clocks],
            profile.result_clocks,
        )
        # Outside the blocked layout, a convolution first copies out the window of each output position.
        gathers = self.convolution & ~self.depthwise & (self.method != "blocked")
        gathered = np.where(gathers, kernels.macs / np.maximum(kernels.channels, 1), 0)
        per_moved = np.where(self.in_integers, profile.integer_element_clocks, profile.element_clocks)
        per_call = np.where(has_products, results * per_result + gathered * profile.gather_clocks, 0)
        per_call += kernels.flops * profile.flop_clocks
        moving = np.where(has_products | (self.method == "blocked"), 0, kernels.traffic * per_moved)
        per_call[self.method == "blocked"] = 0  # its bias and activation are applied in registers
        once = np.where(self.method == "packed", kernels.weights * profile.unpack_clocks, 0)
        if self.is_own:
            of_weights = np.where(self.method == "float", np.minimum(kernels.converted, kernels.weights), 0)
            per_call += (kernels.converted - of_weights) * profile.conversion_clocks
            once += of_weights * profile.weight_conversion_clocks
        width = min(self.core_peak / self.clock / _REFERENCE_FLOPS_PER_CLOCK, 1)
        return np.asarray((self.scale.work * per_call + self.scale.traffic * moving + once) / width)

    def _speed_up(self, one_core: Array) -> Array:
        """Each further thread adds less, and nothing to a kernel that is too short to be shared."""
        threads = self.device.units
        most = threads / (1 + self.profile.thread_loss * (threads - 1))
        each = one_core / self.kernels.launches
        return np.asarray(1 + (most - 1) * each / (each + self.profile.shared_from_us * 1e-6 * threads))

    def _memory_seconds(self) -> Array:
        """Weights come from memory unless all of them fit the cache."""
        device = self.device
        from_cache = device.units * self.clock * self.profile.cache_bytes_per_clock
        bandwidth = min(device.bandwidth * self.profile.streaming_efficiency, from_cache)
        missed = missed_share(self.weight_bytes.sum(), device.l2_mb * 2**20)
        return np.asarray(self.weight_bytes * (missed / bandwidth + (1 - missed) / from_cache))

    def _launch_seconds(self) -> Array:
        profile = self.profile
        conversions = self.kernels.conversions if self.is_own else 0
        clocks = self.kernels.launches * np.where(
            self.in_integers, profile.integer_launch_clocks, profile.launch_clocks
        )
        return np.asarray((clocks + conversions * profile.conversion_launch_clocks) / self.clock)

    def _ideal_memory_seconds(self) -> float:
        return float((self.weight_bytes / self.kernels.launches).sum() / self.device.bandwidth)
