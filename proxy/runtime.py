"""Sharing one interpreter, so that planning does not stall the replies that are streaming."""

import asyncio
import gc
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# The event loop needs the GIL back after every socket call. At the usual 5 ms, one busy planning
# thread would hold up a hundred streams for a second.
SWITCH_INTERVAL = 0.00005

# A full garbage collection holds the GIL while it visits every cached message, for 0.1 s or more.
# These count the young collections since the last full one.
DUE, OVERDUE = 10, 1000
LULL_SECONDS = 2

THREADS = 32  # so that some may be stuck
HEAD_START_SECONDS = 0.1


class Workers:
    """Threads that start jobs one at a time, as each busy one takes a turn from the event loop.

    A job that outlasts its head start no longer holds up the next.
    """

    def __init__(self) -> None:
        sys.setswitchinterval(SWITCH_INTERVAL)
        self._pool = ThreadPoolExecutor(THREADS, "planning")
        self._turn = asyncio.Lock()

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        async with self._turn:
            done = asyncio.get_running_loop().run_in_executor(self._pool, work, *arguments)
            await asyncio.wait([done], timeout=HEAD_START_SECONDS)
        return await done

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


async def collect_in_lulls(idle_seconds: Callable[[], float]) -> None:
    """Do full collections while no call is under way. Python does only those long overdue."""
    usual = gc.get_threshold()
    gc.set_threshold(*usual[:2], OVERDUE)
    try:
        while True:
            await asyncio.sleep(LULL_SECONDS)
            if gc.get_count()[2] >= DUE and idle_seconds() >= LULL_SECONDS:
                gc.collect()
    finally:
        gc.set_threshold(*usual)
