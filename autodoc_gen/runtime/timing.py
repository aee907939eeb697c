"""The child's side of timing a model."""

import statistics
import time
from pathlib import Path
from typing import Any

from autodoc_gen.runtime.session import call, open_session

_WARM_UP_RUNS = 3
_FEWEST_RUNS = 7


def median_ms(path: Path, feeds: dict[str, Any], seconds: float) -> float:
    """How long one call takes in a default session, from about so many seconds of them."""
    session = open_session(path, "default", spin=True)
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < _WARM_UP_RUNS + _FEWEST_RUNS or time.perf_counter() < deadline:
        start = time.perf_counter()
        call(session, path, None, feeds)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[_WARM_UP_RUNS:])
