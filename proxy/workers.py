"""The threads that plan, kept from starving the event loop that streams replies."""

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from killick_core.local.database import hurry

T = TypeVar("T")

THREADS = 32  # so that some may be stuck
WANTED_FILES = 10_240  # the most that macOS always grants
FILES_FOR_A_THREAD = 64  # it keeps each database open, and must leave most files to sockets
HEAD_START_SECONDS = 0.1
# The event loop needs the GIL back after every socket call. At the usual 5 ms, one busy thread
# would hold up a hundred streams for a second.
SWITCH_INTERVAL = 0.00005


class PlanningPool:
    """Starts jobs one at a time, as each busy thread takes a turn from the event loop.

    A job that outlasts its head start no longer holds up the next.
    """

    def __init__(self) -> None:
        sys.setswitchinterval(SWITCH_INTERVAL)
        threads = max(2, min(THREADS, _raise_file_limit() // FILES_FOR_A_THREAD))
        # One executor would drift up to all its threads, each with its own open databases.
        self._threads = [ThreadPoolExecutor(1, "planning", hurry) for _ in range(threads)]
        self._idle = asyncio.LifoQueue[ThreadPoolExecutor]()
        for thread in self._threads:
            self._idle.put_nowait(thread)
        self._spare = ThreadPoolExecutor(threads, "replaying", hurry)
        self._turn = asyncio.Lock()

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        async with self._turn:
            thread = await self._idle.get()
            done = asyncio.get_running_loop().run_in_executor(thread, work, *arguments)
            done.add_done_callback(lambda _: self._idle.put_nowait(thread))
            await asyncio.wait([done], timeout=HEAD_START_SECONDS)
        return await asyncio.shield(done)  # its thread is busy until then, whoever still waits

    async def run_apart(self, work: Callable[..., T], *arguments: object) -> T:
        """For when the usual threads might all be stuck in the same place."""
        return await asyncio.get_running_loop().run_in_executor(self._spare, work, *arguments)

    def close(self) -> None:
        for pool in (*self._threads, self._spare):
            pool.shutdown(wait=False, cancel_futures=True)


def _raise_file_limit() -> int:
    """Returns how many files may be open. macOS starts a process with 256."""
    if sys.platform == "win32":
        return WANTED_FILES
    import resource

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    now, most = (WANTED_FILES if n == resource.RLIM_INFINITY else n for n in limits)
    if now < (wanted := min(most, WANTED_FILES)):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, limits[1]))
            return wanted
    return now
