"""The child's side of timing a model."""

import math
import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from autodoc_gen.errors import AutodocError
from autodoc_gen.runtime.session import CPU, PLUGINS, available_providers, call, node_events, open_session

_WARM_UP_RUNS = 2
_FEWEST_RUNS = 7
_FEWEST_SLOW_RUNS = 2
_ENOUGH_RUNS = 3000
_MOST_SECONDS = 15.0
_STEADY = 0.02
_PROFILED_RUNS = 5
_PROFILED_SECONDS = 3.0


class Timing(NamedTuple):
    """What many calls of a model took."""

    milliseconds: list[float]
    steady: bool
    load_ms: float
    peak_memory_bytes: int | None


class NodeTime(NamedTuple):
    """One node of the optimised graph."""

    name: str
    kernel: str
    """Its operator, which may be one of the runtime's own."""
    provider: str
    milliseconds: float


def provider_named(name: str) -> str:
    """The installed provider that `cuda`, say, stands for."""
    installed = {each.lower().removesuffix("executionprovider"): each for each in available_providers()}
    wanted = re.sub(r"[\s_-]", "", name.lower()).removesuffix("executionprovider")
    if wanted not in installed:
        advice = "Install the package that has it in place of onnxruntime, such as onnxruntime-gpu"
        for provider, package in PLUGINS.items():
            if provider.lower().startswith(wanted):
                advice = f"Install {package.replace('_', '-')} beside it"
        raise AutodocError(
            f"the installed ONNX Runtime has no provider '{name}', only {', '.join(installed)}. {advice}"
        )
    return installed[wanted]


def _timed(run: Callable[[], object], seconds: float, fewest: int, most: float = math.inf) -> list[float]:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < fewest or (len(times) < most and time.perf_counter() < deadline):
        start = time.perf_counter()
        run()
        times.append(1000 * (time.perf_counter() - start))
    return times


def median_ms(path: Path, feeds: dict[str, Any], seconds: float, threads: int | None = None) -> float:
    """How long one call takes in a default session on the CPU, from at most so many seconds of them."""
    session = open_session(path, "default", spin=True, threads=threads)
    times = _timed(lambda: call(session, path, None, feeds), seconds, _WARM_UP_RUNS + _FEWEST_RUNS, _ENOUGH_RUNS)
    return statistics.median(times[_WARM_UP_RUNS:])


def time_model(path: Path, feeds: dict[str, Any], provider: str, threads: int, seconds: float) -> Timing:
    """Runs for `seconds` at a time until the median is steady. Call it in a new process, for its peak memory."""
    available_providers()  # so that importing ONNX Runtime counts in neither figure
    memory_before = _peak_memory()
    start = time.perf_counter()
    session = open_session(path, "default", spin=True, threads=threads, provider=provider)
    load_ms = 1000 * (time.perf_counter() - start)

    def run() -> None:
        call(session, path, None, feeds)

    warm_up = _timed(run, seconds / 4, _WARM_UP_RUNS)
    is_slow = warm_up[-1] * _FEWEST_RUNS > 1000 * _MOST_SECONDS
    times = _timed(run, seconds, _FEWEST_SLOW_RUNS if is_slow else _FEWEST_RUNS)
    while not _is_steady(times) and sum(times) < 1000 * _MOST_SECONDS:
        times += _timed(run, seconds, 1)
    memory_after = _peak_memory()
    grown = None if memory_after is None or memory_before is None else memory_after - memory_before
    return Timing(times, _is_steady(times), load_ms, grown)


def _is_steady(times: list[float]) -> bool:
    """With 95% confidence, the true median lies within about the root of the count of places from the middle."""
    if len(times) < _FEWEST_RUNS:
        return False
    ordered = sorted(times)
    middle = len(ordered) // 2
    reach = min(math.ceil(math.sqrt(len(ordered))), middle - 1)
    return ordered[middle + reach] - ordered[middle - reach] <= 2 * _STEADY * ordered[middle]


def _peak_memory() -> int | None:
    if sys.platform == "linux":  # getrusage would give the parent's peak, where that is higher
        found = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
        return 1024 * int(found[1]) if found else None
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return None


def time_nodes(path: Path, feeds: dict[str, Any], provider: str, threads: int) -> list[NodeTime]:
    """What each node takes in a call, and where it runs. Raises `AutodocError` if the provider takes none."""
    session = open_session(path, "default", profile=True, spin=True, threads=threads, provider=provider)
    call(session, path, None, feeds)
    runs = len(_timed(lambda: call(session, path, None, feeds), _PROFILED_SECONDS, 1, _PROFILED_RUNS))
    microseconds = defaultdict(list)
    for name, event in node_events(session):
        microseconds[name, event["args"].get("op_name", ""), event["args"].get("provider", CPU)].append(event["dur"])
    if provider != CPU and all(ran_on != provider for _, _, ran_on in microseconds):
        raise AutodocError(f"{provider} takes none of its nodes, so it would run on the CPU")
    # A node in a loop runs several times a call. The first call, which is slow, is left out.
    return [NodeTime(*key, sum(times[len(times) // (1 + runs) :]) / runs / 1000) for key, times in microseconds.items()]
