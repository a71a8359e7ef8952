"""The machine's memory: refusing work that will not fit, and giving back what a large stage has freed."""

import ctypes
import gc
import os
import sys
from contextlib import suppress
from math import inf
from pathlib import Path

import psutil
import pyarrow as pa

from graphmend.graph_schema import addresses
from graphmend.graph_schema.errors import InputError

GB = 10**9
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
POOL_SHARE = 0.2
"""Of the available memory, for the embedded store's buffers. The run's own columns need the rest."""
BULK_CELLS = 10_000_000
ROOM_FOR_NETWORKS = 4 * GB
QUICK_LINK_TRIALS, FULL_LINK_TRIALS = 0.6 * GB, 2.5 * GB


def available() -> float:
    """The bytes that this process can have in all, those that it holds included."""
    if stated := os.environ.get("GRAPHMEND_MEMORY"):
        with suppress(ValueError):
            if float(stated) > 0:
                return float(stated) * GB
        raise InputError(f"GRAPHMEND_MEMORY is {stated!r}. Set it to a number of gigabytes, such as 16.")
    held = psutil.Process().memory_info().rss
    limits = [psutil.virtual_memory().available + psutil.swap_memory().free + held, addresses_left() + held]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is none, or it is "max"
            limits.append(int(path.read_text()))
    return min(limits)


def has_room_for_networks() -> bool:
    """Beside a part of a large graph. PyTorch takes a gigabyte once it has trained, and never gives that back."""
    return available() >= ROOM_FOR_NETWORKS


def bytes_for_link_trials() -> float:
    """What the search for links may take besides its graph. The most thorough one gets at most half of all."""
    return FULL_LINK_TRIALS if available() >= 2 * FULL_LINK_TRIALS else QUICK_LINK_TRIALS


def addresses_left() -> float:
    return max(0, addresses.limit() - psutil.Process().memory_info().vms)


def how_to_get_more() -> str:
    return addresses.CURE if addresses.limit() < inf else "Set GRAPHMEND_MEMORY to more gigabytes, if there are any."


def require(needed: float, work: str, cure: str) -> None:
    if needed > (limit := available()):
        more = addresses.CURE if addresses.limit() < inf else "To try anyway, set GRAPHMEND_MEMORY to more gigabytes."
        raise InputError(
            f"{work} needs about {needed / GB:.1f} GB of memory, and {limit / GB:.1f} GB are available. {cure} {more}"
        )


def give_back(cells: float = inf) -> None:
    """Each library has its own allocator, and none can use what another has freed and kept."""
    if cells > BULK_CELLS:
        gc.collect()
        trim()


def trim() -> None:
    """The part of `give_back` that takes next to no time."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
