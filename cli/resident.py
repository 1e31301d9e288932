"""The daemon's process: the proxy, the watcher, and the socket that hooks poke."""

import asyncio
import json
import logging
import os
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import asdict
from pathlib import Path

from cli.ports import Port
from cli.serve import avoid_own_interception, until_signalled
from killick.home import write_private
from killick.settings import Settings
from memory.capture.presence import Presence, presence_file
from memory.capture.watcher import Watcher
from proxy.server import HOST, serving

LONGEST_SOCKET_PATH = 100  # bytes: macOS allows 104, and Linux 108

log = logging.getLogger("killick.daemon")


async def reside(home: Path, settings: Settings, port: int | None, upstream: str | None) -> None:
    """Run until signalled. The caller holds the daemon's lock."""
    avoid_own_interception(settings)
    signalled = asyncio.create_task(until_signalled())
    watcher = Watcher(home, settings.capture)
    async with AsyncExitStack() as stack:
        presence_file(home).unlink(missing_ok=True)
        stack.callback(presence_file(home).unlink, missing_ok=True)
        socket = await stack.enter_async_context(_listening(home, watcher.poke))
        async with serving(home, settings, port=port, upstream=upstream) as bound:
            Port(home, bound).announce(settings, upstream, for_launches=False)
            if settings.capture.automatic:
                await stack.enter_async_context(watcher.running())
            url = f"http://{HOST}:{bound}"
            presence = Presence(os.getpid(), url, time.time(), str(socket))
            write_private(presence_file(home), json.dumps(asdict(presence)).encode())
            log.info("Killick is listening on %s", url)
            await signalled
    log.info("Stopped")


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
