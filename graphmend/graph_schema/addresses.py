"""Living within `ulimit -v`. It counts the addresses that libraries and threads reserve, far more than they use."""

import ctypes
import os
import sys
from math import inf

M_ARENA_MAX = -8
"""The name of a setting in glibc's malloc.h."""
CURE = "Raise the limit of `ulimit -v`."


def limit() -> float:
    if sys.platform != "linux":  # no other system enforces it
        return inf
    import resource

    soft, _ = resource.getrlimit(resource.RLIMIT_AS)
    return inf if soft == resource.RLIM_INFINITY else soft


def reserve_few() -> None:
    """Arrow's allocator reserves a gigabyte, and glibc's 64 MB for each thread. Call this before importing Arrow."""
    if limit() < inf:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        os.environ.setdefault("MALLOC_ARENA_MAX", "1")  # for the processes that this one starts
        share_one_heap()


def share_one_heap() -> None:
    """Or glibc gives each new thread its own, and what one has freed is of no use to the others."""
    is_wanted = os.environ.get("MALLOC_ARENA_MAX", "1") == "1"
    if is_wanted and sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(M_ARENA_MAX, 1)


def ran_out(error: Exception) -> str | None:
    """What to tell the user, if the error is for lack of memory or of addresses."""
    if limit() == inf:
        return "The memory ran out. Use a machine with more." if isinstance(error, MemoryError) else None
    if "failed to map segment" in str(error):
        return f"There is no room to load a library. {CURE} `--engine rules` spares the largest, PyTorch."
    is_short = isinstance(error, MemoryError) or "can't start new thread" in str(error)
    return f"The memory ran out. {CURE}" if is_short else None
