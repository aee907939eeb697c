"""Which of a device's runtimes would run a model, if any would."""

from collections.abc import Mapping

from autodoc_gen.devices.device import Device
from autodoc_gen.errors import some
from autodoc_gen.report.hardware import DeviceSupport
from autodoc_gen.report.runtimes import RuntimeSupport

Runtimes = Mapping[str, RuntimeSupport]
"""What each does with a model, by id."""

_BEST_FIRST = ("yes", "partly", "unknown", "no")


def support_on(device: Device, runtimes: Runtimes) -> DeviceSupport:
    """By the best verdict among the runtimes of its class. A class without any gives `unknown`."""
    candidates = [runtimes[name] for name in device.device_class.runtimes if name in runtimes]
    if not candidates:
        return DeviceSupport(reason="which operators it runs is not known")
    best = min(candidates, key=lambda runtime: _BEST_FIRST.index(runtime.verdict))
    reason = ""
    if best.verdict == "partly":
        reason = f"{best.title} leaves {some(best.fallback, 3)} to the CPU"
    elif best.verdict == "no":
        reason = f"{best.title} refuses {some(best.fallback, 3) if best.fallback else 'it'}"
    elif best is not candidates[0]:
        reason = f"{candidates[0].title} does not take all of it, so this is for {best.title}"
    return DeviceSupport(runtime=best.id, verdict=best.verdict, reason=reason)
