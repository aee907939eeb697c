"""One model on every device, at every precision and batch, for the hardware page."""

from collections.abc import Iterable, Sequence

import numpy as np

from autodoc_gen.config.precision import PRECISIONS, Precision
from autodoc_gen.devices.device import Device
from autodoc_gen.hardware.estimate import Deployment, longest, precision_shares, precision_used, rounded, support_of
from autodoc_gen.hardware.profile import fitted_profile
from autodoc_gen.hardware.support import Runtimes
from autodoc_gen.hardware.workload import Workload
from autodoc_gen.report.hardware import Bottleneck, DeviceRuns, DeviceSupport, HardwareDetail, KernelCost

_BATCHES = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_MOST_KERNELS = 400


def survey(
    workload: Workload,
    first: Device,
    devices: Iterable[Device],
    precision: Precision | None,
    runtimes: Runtimes,
) -> HardwareDetail:
    """Activations and arithmetic are taken to grow with the batch. Single kernels are given for the `first` device."""
    batches = sorted({*_BATCHES, workload.batch})
    main_precision, _ = precision_shares(workload, first, precision).most_common(1)[0]
    return HardwareDetail(
        batches=batches,
        choice=precision or "own",
        devices=[
            _device_runs(workload, device, batches, support_of(workload, device, precision, runtimes))
            for device in devices
        ],
        kernels=_slowest_kernels(Deployment(workload, first, precision, [workload.batch])),
        peak_flops=first.peak(first.runs_as(main_precision, is_own=precision is None)) or 0,
        bandwidth=first.bandwidth,
    )


def _slowest_kernels(deployment: Deployment) -> list[KernelCost]:
    times = deployment.times
    costs = []
    for index in np.argsort(-times.total[0], kind="stable")[:_MOST_KERNELS]:
        kernel = deployment.calls.call.kernels[index]
        cost = KernelCost(
            name=kernel.name,
            label=kernel.label,
            kind=kernel.kind,
            milliseconds=rounded(1e3 * times.total[0, index]),
            flops=2 * kernel.macs + kernel.flops,
            moved_bytes=int(times.moved_bytes[0, index]),
            bottleneck=longest(times.compute[0, index], times.memory[0, index], times.launch[0, index]),
        )
        costs.append(cost)
    return costs


def _device_runs(workload: Workload, device: Device, batches: Sequence[int], support: DeviceSupport) -> DeviceRuns:
    used = {}
    runs = {}
    max_batch = {}
    tokens = {}
    for precision in (None, *PRECISIONS):
        choice: str = precision or "own"
        used[choice] = precision_used(workload, device, precision)
        if precision and device.runs_as(precision) != precision:
            continue  # the page shows the one that it falls back to
        deployment = Deployment(workload, device, precision, batches)
        max_batch[choice] = deployment.max_batch()
        runs[choice] = _at_each_batch(deployment)
        if steps := deployment.seconds_of(deployment.calls.step):
            tokens[choice] = [rounded(batch / seconds, 3) for batch, seconds in zip(batches, steps, strict=True)]
    profile = fitted_profile(device)
    return DeviceRuns(
        id=device.id,
        name=device.name,
        family=device.family,
        memory_gb=device.memory_gb,
        support=support,
        range_factors=(1 / profile.range_below, profile.range_above),
        precisions=used,
        runs=runs,
        max_batch=max_batch,
        tokens_per_s=tokens,
    )


def _at_each_batch(deployment: Deployment) -> list[tuple[float, float, float, Bottleneck]]:
    rows = []
    for row, seconds in enumerate(deployment.times.latency):
        utilisation = rounded(deployment.times.ideal_compute[row] / seconds, digits=3)
        gigabytes = rounded(deployment.gigabytes(row))
        rows.append((rounded(1e3 * seconds), gigabytes, utilisation, deployment.bottleneck(row)))
    return rows
