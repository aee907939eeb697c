"""Worker processes, each watched by a thread. A worker that fails costs the one job that it had."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

from autodoc_gen.system.child import Child
from autodoc_gen.system.machine import memory_share, usable_cores

T = TypeVar("T")
R = TypeVar("R")

_MOST_WORKERS = 8
_MEMORY_SHARE = 0.8


class Pool:
    def __init__(self, workers: int | None, seconds: float) -> None:
        self._threads = ThreadPoolExecutor(workers or min(usable_cores(), _MOST_WORKERS))
        self._seconds = seconds
        self._own = threading.local()
        self._children: list[Child] = []

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        return list(self._threads.map(function, items))

    def call(self, job: str, *arguments: Any) -> dict[str, str]:
        """Run a function of `catalog.jobs` in this thread's worker, which starts only when it is first needed."""
        if not hasattr(self._own, "child"):
            self._own.child = Child(memory_share(_MEMORY_SHARE))
            self._children.append(self._own.child)
        child: Child = self._own.child
        return child.call(_dispatch, job, arguments, seconds=self._seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for child in self._children:
            child.close()


def _dispatch(job: str, arguments: tuple[Any, ...]) -> dict[str, str]:
    from autodoc_gen.catalog import jobs  # by name, so that the main process never imports onnx

    return dict(getattr(jobs, job)(*arguments))
