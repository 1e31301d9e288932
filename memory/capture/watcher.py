"""Noticing that transcripts change, and having them read once they rest."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import Popen

from watchfiles import Change, awatch

from killick_core.errors import KillickError
from killick_core.settings.capture import AGENTS, CaptureSettings
from memory.capture import inbox
from memory.capture.sources import is_transcript, roots, watches_below
from memory.capture.store import CaptureStore

PATIENCE = 4  # a project that never rests is read after this many debounce periods
NEW_ROOT_SECONDS = 2.0
RESCAN_SECONDS = 60.0  # of a folder that cannot be watched
SHUTDOWN_SECONDS = 15.0

log = logging.getLogger("killick.capture")
Request = tuple[str, Path | None]  # an agent, and one of its files or None for all of them


@dataclass
class _Group:
    first: float
    last: float
    requests: set[Request] = field(default_factory=set)


class Debouncer:
    """Holds each group's requests until it has been quiet for a while, or has waited too long."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._groups: dict[Hashable, _Group] = {}

    def add(self, key: Hashable, request: Request, now: float) -> None:
        group = self._groups.setdefault(key, _Group(now, now))
        group.last = now
        group.requests.add(request)

    def wait(self, now: float) -> float | None:
        """Seconds until a group is due."""
        return min((max(0, self._due(g) - now) for g in self._groups.values()), default=None)

    def take(self, now: float = float("inf")) -> set[Request]:
        due = [key for key, group in self._groups.items() if self._due(group) <= now]
        return {request for key in due for request in self._groups.pop(key).requests}

    def _due(self, group: _Group) -> float:
        return min(group.last + self._seconds, group.first + self._seconds * PATIENCE)


class Watcher:
    def __init__(self, home: Path, settings: CaptureSettings) -> None:
        self._home = home
        self._settings = settings
        self._store = CaptureStore(home)
        self._pending = Debouncer(settings.debounce_seconds)
        self._wake = asyncio.Event()
        self._stopping = asyncio.Event()
        self._is_poked = False

    def poke(self) -> None:
        """Read what is waiting now."""
        self._is_poked = True
        self._wake.set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Scan at the start, watch, and flush at the end."""
        places = [(agent, root) for agent in AGENTS for root in roots(agent, self._settings)]
        watching = [asyncio.create_task(self._watch(agent, root)) for agent, root in places]
        await asyncio.sleep(0)  # setting up a watch holds the GIL, so get that over with now
        flushing = asyncio.create_task(self._flush_when_due())
        self.poke()
        try:
            yield
        finally:
            self._stopping.set()
            await asyncio.gather(*watching)
            self._wake.set()
            with suppress(TimeoutError):  # the worker is detached, and finishes by itself
                await asyncio.wait_for(flushing, SHUTDOWN_SECONDS)

    async def _watch(self, agent: str, root: Path) -> None:
        while not self._stopping.is_set():
            pause = NEW_ROOT_SECONDS
            try:
                if root.is_dir():
                    self._add(root, (agent, None))
                    await self._follow(agent, root)
            except (OSError, RuntimeError) as error:
                log.warning("cannot watch %s, so it is scanned every minute: %s", root, error)
                pause = RESCAN_SECONDS
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), pause)

    async def _follow(self, agent: str, root: Path) -> None:
        """Until the folder is removed or the daemon stops."""
        async for changes in awatch(
            root,
            watch_filter=None,
            step=200,
            recursive=watches_below(agent, self._settings, root),
            stop_event=self._stopping,
            ignore_permission_denied=True,
        ):
            if (Change.deleted, str(root)) in changes or not root.is_dir():
                return
            for key, request in await asyncio.to_thread(self._requests, agent, root, changes):
                self._add(key, request)

    def _requests(
        self, agent: str, root: Path, changes: set[tuple[Change, str]]
    ) -> list[tuple[Hashable, Request]]:
        requests: list[tuple[Hashable, Request]] = []
        for change, name in changes:
            path = Path(name.removesuffix("-wal"))
            if is_transcript(agent, self._settings, path):
                requests.append((self._project_of(path) or path, (agent, path)))
            elif change is Change.added and path.is_dir():
                requests.append((root, (agent, None)))  # it may have filled before it was watched
        return requests

    def _project_of(self, path: Path) -> str:
        try:
            return self._store.project_of(path) if self._store.exists else ""
        except KillickError:
            return ""  # the worker reports it

    def _add(self, key: Hashable, request: Request) -> None:
        self._pending.add(key, request, time.monotonic())
        self._wake.set()

    async def _flush_when_due(self) -> None:
        while not self._stopping.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), self._pending.wait(time.monotonic()))
            self._wake.clear()
            is_poked, self._is_poked = self._is_poked, False
            requests = self._pending.take() if is_poked else self._pending.take(time.monotonic())
            if requests or is_poked:
                await self._flush(requests)
        # A change of the last moment may not have been reported yet.
        await self._flush({(agent, None) for agent in AGENTS})

    async def _flush(self, requests: set[Request]) -> None:
        try:
            worker = await asyncio.to_thread(self._hand_over, requests)
        except (OSError, KillickError) as error:
            log.error("cannot start capturing: %s", error)
            return
        while worker and worker.poll() is None:
            await asyncio.sleep(0.1)

    def _hand_over(self, requests: set[Request]) -> Popen[bytes] | None:
        for agent, path in requests:
            inbox.request(self._home, agent, path)
        return inbox.start_worker(self._home) if inbox.waiting(self._home) else None
