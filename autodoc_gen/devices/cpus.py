"""Makes a device of a CPU's cores, clock and instruction sets."""

from typing import Literal

from autodoc_gen.devices.device import Device

Simd = Literal["avx2", "avx512", "neon"]

FLOPS_PER_CLOCK: dict[Simd, int] = {"avx2": 32, "avx512": 64, "neon": 16}
"""Of a core with two fused multiply-add units."""
_ASSUMED_MEMORY_GB = {"sbc": 8, "laptop": 16, "desktop": 32, "server": 128}
_CLOUD_GB_PER_CORE = 4
_SMALL_CACHE_MB = 2


def cpu(
    name: str, *, cores: int, mhz: float, simd: Simd, has_int8_dot: bool, memory_gb: float, flops_per_clock: float = 0
) -> Device:
    """A CPU with the id `cpu`. Its bandwidth and its cache are assumed."""
    tflops = cores * mhz * (flops_per_clock or FLOPS_PER_CLOCK[simd]) / 1e6
    return Device(
        id="cpu",
        name=name,
        family="cpu",
        memory_gb=memory_gb,
        bandwidth_gbs=min(20 * cores, 40 + 3 * cores),  # one core cannot fill the memory bus, and a few can
        fp32_tflops=float(f"{tflops:.4g}"),
        int8_tops=float(f"{tflops * (4 if has_int8_dot else 2):.4g}"),
        sm_count=cores,
        boost_mhz=mhz,
        l2_mb=16,
        simd=simd,
    )


def listed_cpu(row: dict[str, str]) -> Device:
    """A row of `cpus.csv`. It has no memory, which belongs to the machine, so a usual size is assumed."""
    cores = int(row["cores"])
    is_wide = row["simd"] == "avx512" and row["simd_bits"] == "512"
    x86: Simd = "avx512" if is_wide else "avx2"
    device = cpu(
        row["name"],
        cores=cores,
        mhz=float(row["boost_mhz"]),
        simd="neon" if row["simd"].startswith("neon") else x86,
        has_int8_dot=row["int8_dot"] != "none",
        memory_gb=_ASSUMED_MEMORY_GB.get(row["family"], _CLOUD_GB_PER_CORE * cores),
        flops_per_clock=float(row["fp32_flops_per_cycle"]),
    )
    known = {
        "id": row["id"],
        "bandwidth_gbs": float(row["bandwidth_gbs"] or device.bandwidth / 1e9),
        "l2_mb": _SMALL_CACHE_MB if row["family"] == "sbc" else device.l2_mb,
    }
    return device.model_copy(update=known)
