"""The soak itself: a calm stretch, an audit, a stretch with one fault, and again."""

import asyncio
import sqlite3
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing
from email.utils import formatdate
from itertools import count
from pathlib import Path
from random import Random

import aiohttp

from benchmarks.soak.books import Books, Entry
from benchmarks.soak.process import Proxy
from benchmarks.soak.provider import CALL_HEADER, Call, Provider, Refusal
from benchmarks.soak.sessions import Session, Step
from proxy.recorder import LEDGER_WAIT_SECONDS

AGENTS = 2  # at work at once
OPEN_SESSIONS = 12  # that they take turns with
PROJECTS = 3
CALM_CALLS, FAULTY_CALLS = (50, 500), (4, 40)
REFUSALS = {None: 988, Refusal.OVERLOAD: 6, Refusal.SIZE: 5, Refusal.EDIT: 1}
KILLS = ("kill", "kill on a full disk")
DISK_FAULTS = ("full disk", "locked database")
STORES = ("plans.db", "ledger.db", "memory.db", "capture.db")
LOCK_SECONDS = 0.6

CUT, UNWRITTEN = "cut by a kill", "killed before the ledger could be written"


class Script:
    """A session, and the step that it has yet to get a reply to."""

    def __init__(self, session: Session) -> None:
        self.session, self._steps = session, session.steps()
        self.step: Step | None = next(self._steps)

    def advance(self, reply: list[dict]) -> None:
        self.session.items += reply
        self.step = next(self._steps, None)


class Soak:
    def __init__(
        self, seed: int, folder: Path, proxy: Proxy, provider: Provider, http: aiohttp.ClientSession
    ) -> None:
        self.totals = Counter[str]()
        self.broken: list[str] = []
        self.books = Books(proxy.home)
        self._proxy, self._provider, self._http = proxy, provider, http
        self._faults, self._refusals = Random(f"{seed}/faults"), Random(f"{seed}/refusals")
        self._new_scripts = _scripts(seed, folder)
        self._waiting = [next(self._new_scripts) for _ in range(OPEN_SESSIONS)]
        self._left = 0
        self._killed = False
        self._behind: list[Entry] | None = None  # the calls since the ledger last kept up

    async def calm(self, most: int) -> None:
        await self._work(min(most, self._faults.randint(*CALM_CALLS)))
        while (await self.health())["pending"]:
            await asyncio.sleep(0.02)
        self.books.audit()
        self._behind = None

    async def fault(self, *, may_kill: bool) -> None:
        kind = self._faults.choice(DISK_FAULTS + KILLS * may_kill)
        calls = self._faults.randint(*FAULTY_CALLS)
        self.totals[kind] += 1
        if "full disk" in kind:
            self._behind = []
            self._proxy.fill_disk(True)
        if kind in KILLS:
            await self._kill_after(calls, self._faults.random() * 0.03)
        if kind == "locked database":
            async with _locked(self._proxy.home / self._faults.choice(STORES)):
                await self._work(calls)
        else:
            await self._work(calls)
        self._proxy.fill_disk(False)

    async def _kill_after(self, calls: int, seconds: float) -> None:
        await self._work(calls)
        working = asyncio.create_task(self._work(FAULTY_CALLS[1]))
        await asyncio.sleep(seconds)
        self._killed, self._left = True, 0
        self._note_peak()
        await self._proxy.kill()
        await working
        for entry in self._behind or ():
            entry.excuse = entry.excuse or UNWRITTEN
        await self._proxy.start()
        self._killed = False

    async def health(self) -> dict:
        self._note_peak()
        async with self._http.get(f"{self._proxy.url}/_killick/health") as health:
            return await health.json()

    def _note_peak(self) -> None:
        self.totals["peak MB"] = max(self.totals["peak MB"], self._proxy.megabytes("VmHWM"))

    async def _work(self, calls: int) -> None:
        self._left = calls
        await asyncio.gather(*(self._agent() for _ in range(AGENTS)))

    async def _agent(self) -> None:
        while self._left > 0:
            self._left -= 1
            script = self._waiting.pop(0)
            await self._call(script)
            if not script.step:
                self.totals["sessions"] += 1
            self._waiting.append(script if script.step else next(self._new_scripts))

    async def _call(self, script: Script) -> None:
        session, started = script.session, time.monotonic()
        refusal = self._refusals.choices(list(REFUSALS), list(REFUSALS.values()))[0]
        call = Call(session, script.step, session.request(), refusal)
        session.clock += 5
        self.totals.update(calls=1, refusals=bool(refusal), bytes=len(call.request))
        try:
            status, reply = await self._post(call)
        except aiohttp.ClientError as error:
            status, reply = 0, repr(error).encode()
        self.totals["resends"] += max(call.attempts - 1, 0)
        is_cut = self._killed and not status
        entry = self.books.enter(call, CUT * is_cut)
        if self._behind is None and time.monotonic() - started >= LEDGER_WAIT_SECONDS:
            self._behind = []
        if self._behind is not None:
            self._behind.append(entry)
        if (status, reply) == (200, call.reply):
            script.advance(call.items)
        elif not (is_cut or (call.would_fail_directly and status in (400, 529))):
            self.broken.append(f"{session.id} ({session.dialect}, {refusal}): {status} {reply!r}")
            script.step = None

    async def _post(self, call: Call) -> tuple[int, bytes]:
        session, calls = call.session, self._provider.calls
        calls[name := f"{session.id}/{session.clock}"] = call
        headers = {
            "content-type": "application/json",
            "x-api-key": "dummy",
            "date": formatdate(session.clock, usegmt=True),
            session.api.session_header: session.id,
            CALL_HEADER: name,
        }
        try:
            url = self._proxy.url + session.path
            async with self._http.post(url, data=call.request, headers=headers) as response:
                return response.status, await response.read()
        finally:
            del calls[name]


def _scripts(seed: int, folder: Path) -> Iterator[Script]:
    for number in count():
        project = folder / f"project-{number // 7 % PROJECTS}"
        project.mkdir(exist_ok=True)
        yield Script(Session(seed, number, project))


@asynccontextmanager
async def _locked(path: Path) -> AsyncIterator[None]:
    """Another program holds the write lock for a while."""
    with closing(sqlite3.connect(path, 60, isolation_level=None)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        release = asyncio.get_running_loop().call_later(LOCK_SECONDS, holder.rollback)
        yield
        release.cancel()
