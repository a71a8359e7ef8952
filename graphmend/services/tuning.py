"""Settings of the interpreter and its allocator, for a process that graphmend has to itself."""

import ctypes
import gc
import os
import sys
from math import inf

from graphmend.graph_schema import addresses

COLLECT_AFTER = 200_000
"""Objects. By default, a quarter of the time that imports take goes into collecting garbage."""
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3
"""The names of settings in glibc's malloc.h."""
KEPT_BYTES = {M_TRIM_THRESHOLD: 2**27, M_TOP_PAD: 2**24, M_MMAP_THRESHOLD: 2**25}
"""Or glibc gives NumPy's freed arrays back at once, and the system must clear their pages again for the next."""


def tune_process() -> None:
    gc.set_threshold(COLLECT_AFTER)
    if "GRAPHMEND_MEMORY" in os.environ:
        addresses.share_one_heap()
    elif addresses.limit() == inf and sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        for setting, size in KEPT_BYTES.items():
            libc.mallopt(setting, size)
