"""The daemon's process: the proxy, the watcher, and the socket that hooks poke."""

import asyncio
import json
import logging
import os
import socket
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import asdict
from pathlib import Path

from killick.launch.ports import Port
from killick.serving import avoid_own_interception, until_signalled
from killick.succession import Succession
from killick_core.local.home import has_room, write_private
from killick_core.settings import Settings
from killick_core.settings.capture import CaptureSettings
from killick_core.settings.live import LiveSettings
from memory.capture.presence import Presence, presence_file
from memory.capture.watcher import Watcher
from proxy.http.server import HOST, serving

LONGEST_SOCKET_PATH = 100  # bytes: macOS allows 104, and Linux 108
SETTINGS_SECONDS = 2.0

log = logging.getLogger("killick.daemon")


async def run_daemon(
    home: Path,
    settings: Settings,
    port: socket.socket,
    upstream: str | None,
    succession: Succession,
) -> None:
    """Run until signalled or succeeded. The caller holds the daemon's lock."""
    avoid_own_interception(settings)
    signalled = asyncio.create_task(until_signalled())
    capturing = _Capturing(home, settings)
    async with AsyncExitStack() as stack:
        presence_file(home).unlink(missing_ok=True)
        stack.callback(presence_file(home).unlink, missing_ok=True)
        poked = await stack.enter_async_context(_listening(home, capturing.poke))
        async with serving(home, settings, port=port, upstream=upstream) as bound:
            Port(home, bound).announce(settings, upstream, for_launches=False)
            stack.push_async_callback(capturing.stop)
            await capturing.follow_settings()
            url = f"http://{HOST}:{bound}"
            presence = Presence(os.getpid(), url, time.time(), str(poked))
            write_private(presence_file(home), json.dumps(asdict(presence)).encode())
            log.info("Killick is listening on %s", url)
            ends = [signalled, asyncio.create_task(succession.until_due(Port(home, bound)))]
            while not await _first_of(ends, SETTINGS_SECONDS):
                await capturing.follow_settings()
    log.info("Stopped")


async def run_without_disk(
    home: Path,
    settings: Settings,
    port: socket.socket,
    upstream: str | None,
    succession: Succession,
) -> None:
    """Only the proxy, which agents depend on, until there is room for the rest."""
    avoid_own_interception(settings)
    async with serving(home, settings, port=port, upstream=upstream) as bound:
        log.warning("%s is full or read-only, so nothing is captured until it has room", home)
        due = succession.until_due(Port(home, bound), or_when=lambda: has_room(home))
        await _first_of(list(map(asyncio.create_task, [until_signalled(), due])), None)


async def _first_of(tasks: list[asyncio.Task[None]], seconds: float | None) -> bool:
    done, _ = await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    return bool(done)


class _Capturing:
    """A watcher for the capture settings as they now are."""

    def __init__(self, home: Path, settings: Settings) -> None:
        self._home = home
        self._settings = LiveSettings(home, settings)
        self._followed: CaptureSettings | None = None
        self._watcher: Watcher | None = None
        self._running = AsyncExitStack()

    def poke(self) -> None:
        if self._watcher:
            self._watcher.poke()

    async def follow_settings(self) -> None:
        wanted = await asyncio.to_thread(lambda: self._settings.current.capture)
        if wanted != self._followed:
            await self.stop()
            self._followed = wanted
            if wanted.automatic:
                self._watcher = Watcher(self._home, wanted)
                await self._running.enter_async_context(self._watcher.running())

    async def stop(self) -> None:
        await self._running.aclose()
        self._watcher = None


@asynccontextmanager
async def _listening(home: Path, on_poke: Callable[[], None]) -> AsyncIterator[Path]:
    def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.close()
        on_poke()

    with _socket_path(home) as path:
        path.unlink(missing_ok=True)
        try:
            async with await asyncio.start_unix_server(answer, path):
                path.chmod(0o600)
                yield path
        finally:
            path.unlink(missing_ok=True)


@contextmanager
def _socket_path(home: Path) -> Iterator[Path]:
    if len(os.fsencode(home / "daemon.sock")) <= LONGEST_SOCKET_PATH:
        yield home / "daemon.sock"
        return
    # Not TMPDIR, which may be as deep as the home.
    with tempfile.TemporaryDirectory(prefix="killick-", dir="/tmp") as folder:
        yield Path(folder) / "daemon.sock"
