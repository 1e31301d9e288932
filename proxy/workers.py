"""The threads that plan, kept from starving the event loop that streams replies."""

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

THREADS = 32  # so that some may be stuck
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
        self._pool = ThreadPoolExecutor(THREADS, "planning")
        self._turn = asyncio.Lock()

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        async with self._turn:
            done = asyncio.get_running_loop().run_in_executor(self._pool, work, *arguments)
            await asyncio.wait([done], timeout=HEAD_START_SECONDS)
        return await done

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
