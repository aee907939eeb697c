"""The cores and the memory that this process may use."""

import os


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory_share(share: float) -> int | None:
    """A share of this machine's memory in bytes, where the system tells."""
    if not hasattr(os, "sysconf"):
        return None
    return int(share * os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
