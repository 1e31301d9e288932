"""What `killick serve` and the daemon both need to run a proxy."""

import os
import re
import signal

from killick_core.local.launches import LAUNCH_PROXY
from killick_core.settings import Settings


def avoid_own_interception(settings: Settings) -> None:
    """Started under interception, as from an agent's shell, it would call itself for ever."""
    for name, value in list(os.environ.items()):
        if name.lower().endswith("_proxy") and is_own_interception(value, settings):
            del os.environ[name]


def is_own_interception(proxy: str, settings: Settings) -> bool:
    ours = rf"(https?://)?(127\.0\.0\.1|localhost):{settings.intercept.port}/?"
    return bool(re.fullmatch(ours, proxy) or LAUNCH_PROXY.fullmatch(proxy))


async def until_signalled() -> None:
    import asyncio

    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        try:
            loop.add_signal_handler(number, stop.set)  # wakes the loop, whichever thread takes it
        except NotImplementedError:  # Windows, whose loop always wakes
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    await stop.wait()
