"""Keeping a day-long process small, without pausing the replies that it streams."""

import asyncio
import ctypes
import gc
import sys
from collections.abc import Callable

TICK_SECONDS = 5
LULL_SECONDS = 2
MOST_TICKS_WAITED = 60  # for a lull, which several busy agents may never leave
# A full garbage collection holds the GIL while it visits every cached message, for 0.1 s or more.
# These count the young collections since the last full one.
DUE, OVERDUE = 10, 1000
M_ARENA_MAX = -8  # from glibc's malloc.h

_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_GLIBC = _LIBC if hasattr(_LIBC, "malloc_trim") else None


def use_one_arena() -> None:
    """Otherwise glibc keeps a heap for each thread, and each grows to hold the largest request."""
    if _GLIBC:
        _GLIBC.mallopt(M_ARENA_MAX, 1)


async def keep_tidy(idle_seconds: Callable[[], float]) -> None:
    """Return freed memory, and collect garbage in lulls. Python collects only when long overdue."""
    usual = gc.get_threshold()
    gc.set_threshold(*usual[:2], OVERDUE)
    waited = 0
    try:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            waited = waited + 1 if gc.get_count()[2] >= DUE else 0
            if waited > MOST_TICKS_WAITED or (waited and idle_seconds() >= LULL_SECONDS):
                gc.collect()
            if _GLIBC and idle_seconds() < 2 * TICK_SECONDS:
                _GLIBC.malloc_trim(0)
    finally:
        gc.set_threshold(*usual)
