"""Times whole processes."""

import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

# A child inherits its parent's peak memory, so a small process of its own does the measuring.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

Command = Sequence[str | Path]


def python(*arguments: str | Path, other: Path | None = None) -> Command:
    """A command for this Python, or for that of another environment, which must not find this checkout."""
    return ["env", "-u", "PYTHONPATH", other, "-P", *arguments] if other else [sys.executable, *arguments]


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def measure(commands: Sequence[Command], repeats: int = 1) -> list[Cost]:
    """The median time and the peak memory of each command. They take turns, so that noise hits all alike."""
    runs = [[_once(command) for command in commands] for _ in range(repeats)]
    return [
        Cost(statistics.median(c.seconds for c in own), max(c.megabytes for c in own))
        for own in zip(*runs, strict=True)
    ]


def _once(command: Command) -> Cost:
    done = subprocess.run([sys.executable, "-S", "-c", _METER, *command], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, kibibytes = map(float, done.stdout.split())
    return Cost(seconds, kibibytes * 1024 / 1e6)


def inspect(model: Path, scratch: str, other: Path | None = None) -> Command:
    return python("-m", "autodoc_gen", "inspect", model, "--out-json", Path(scratch, "report.json"), other=other)


def build(config: Path, other: Path | None = None) -> Command:
    return python("-m", "mkdocs", "build", "--strict", "-f", config, other=other)


def site_megabytes(config: Path) -> float:
    return sum(path.stat().st_size for path in config.with_name("site").rglob("*") if path.is_file()) / 1e6
