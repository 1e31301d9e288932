"""Keeping the words of the sessions that have changed, and letting memory learn from them."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from filelock import FileLock, Timeout

from killick_core.agents import agent_named
from killick_core.errors import KillickError
from killick_core.fence import without_escapes
from killick_core.local.home import private_folder
from killick_core.local.project import Project
from killick_core.model.conversation import Role, digest_of
from killick_core.redact import redact
from killick_core.settings import Settings
from killick_core.settings.capture import AGENTS
from memory.brief.learning import learn_from_transcript
from memory.brief.store import BriefStore
from memory.capture import inbox
from memory.capture.lessons import learn_from_prompts, project_settings, unlearn_rewound
from memory.capture.selection import is_excluded, project_of, said_in, title_of
from memory.capture.sources import READERS, Found, describe, find_sources, read_transcript
from memory.capture.store import CaptureStore, Session, shown
from memory.capture.transcript import Location, Transcript

Progress = Callable[[str, int, int], None]  # what is being done, how much is done, and of how much


@dataclass
class Report:
    """One agent's part in a pass. Each session found is counted in one of the four after it."""

    agent: str
    found: int = 0
    read: int = 0
    unchanged: int = 0
    skipped: int = 0  # blank, excluded, private, forgotten or another project's
    unreadable: int = 0
    messages: int = 0  # that were new
    memories: int = 0
    problems: list[str] = field(default_factory=list)
    error: str = ""  # set if nothing at all could be read, which suggests a new format


def ingest(
    home: Path,
    settings: Settings,
    agents: Sequence[str] = AGENTS,
    *,
    path: Path | None = None,
    project: Project | None = None,
    force: bool = False,
    progress: Progress = lambda *_: None,
) -> list[Report]:
    """Capture these agents' sessions: all, those in `path`, or those of one `project`."""
    with ingest_lock(home, lambda: progress("Waiting for another ingest", 0, 0)):
        run = _Pass(home, settings, progress, project, force)
        reports = [run.read(a, find_sources(a, settings.capture, path)) for a in agents]
        run.learn(reports)
    if inbox.waiting(home):
        inbox.start_worker(home)  # the one that these were left for found the lock taken
    return reports


def serve_inbox(home: Path, settings: Settings) -> Iterator[Report]:
    """Do what the hook and the watcher asked, unless another process is capturing."""
    while inbox.waiting(home):
        lock = _lock(home)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return
        try:
            notes = inbox.waiting(home)
            run = _Pass(home, settings)
            reports = [run.read(*found) for found in _requested(notes, settings)]
            run.learn(reports)
            for note in notes:
                note.unlink(missing_ok=True)
        finally:
            lock.release()
        yield from reports


@contextmanager
def ingest_lock(home: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Keep other processes from capturing."""
    lock = _lock(home)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _lock(home: Path) -> FileLock:
    return FileLock(private_folder(home) / "ingest.lock", mode=0o600)


def _requested(notes: Iterable[Path], settings: Settings) -> Iterator[tuple[str, Found]]:
    requests = set(map(inbox.wanted, notes)) if settings.capture.automatic else set()
    for agent in AGENTS:
        paths = {request[1] for request in requests if request and request[0] == agent}
        if not paths or settings.capture.roots.get(agent) == []:
            continue
        each = [find_sources(agent, settings.capture, p) for p in paths if not p or p.exists()]
        sources = {_name(source): source for found in each for source in found.sources}
        problems = {problem for found in each for problem in found.problems}
        yield agent, Found(list(sources.values()), sorted(problems))


class _Pass:
    def __init__(
        self,
        home: Path,
        settings: Settings,
        progress: Progress = lambda *_: None,
        only: Project | None = None,
        force: bool = False,
    ) -> None:
        self._home, self._settings, self._progress = home, settings, progress
        self._only, self._force = only, force
        self._store = CaptureStore(home)
        self._stamps = {} if force else self._store.stamps()
        self._settings_of = cache(partial(project_settings, home))
        self._project_of = cache(project_of)
        # A change to either of these changes what a source yields, so it is part of the stamp.
        choices = (settings.capture.exclude, settings.capture.thinking)
        self._choices = digest_of(ascii(choices).encode()).hex()[:8]

    def read(self, agent: str, found: Found) -> Report:
        closed = len(found.problems)
        report = Report(agent, len(found.sources) + closed, unreadable=closed)
        report.problems += found.problems
        understood = 0
        for done, source in enumerate(found.sources):
            self._progress(READERS[agent].label, done, len(found.sources))
            understood += self._read_source(source, report)
        if report.unreadable and not understood:
            count = f"{report.found} {READERS[agent].label} session{'s' * (report.found != 1)}"
            report.error = f"Found {count}, read 0. {report.problems[0]}"
        return report

    def learn(self, reports: Sequence[Report]) -> None:
        learned = learn_from_prompts(self._home, self._store, self._progress)
        for report in reports:
            report.memories = learned[report.agent]
        self._store.database.close()

    def _read_source(self, source: Location, report: Report) -> bool:
        """Whether it holds a conversation that the reader understands."""
        name, stamp = _name(source), f"{source.stamp} {self._choices}"
        known_stamp, was_blank = self._stamps.get(name, ("", False))
        if stamp == known_stamp:
            report.unchanged += 1
            return not was_blank
        try:
            transcript = read_transcript(source)
        except KillickError as error:
            report.unreadable += 1
            report.problems.append(str(error))
            return False
        project = self._project_of(transcript.directory, transcript.remote, self._home)
        if self._only and project != self._only.id:
            report.skipped += 1
            return bool(transcript.turns)
        for ancestor in transcript.ancestors:  # the agent may have deleted their own files
            if not self._store.digests(ancestor.session):
                earlier = self._admitted(ancestor, project)
                report.messages += self._save(earlier, ancestor) if earlier else 0
        session = self._admitted(transcript, project)
        if session:
            report.problems += [f"{describe(source)}, {problem}" for problem in transcript.problems]
            report.messages += self._save(session, transcript)
            unlearn_rewound(self._home, session, transcript)
            if session.project and self._settings_of(session.project).learn:
                learn_from_transcript(BriefStore(self._store), session, transcript)
            report.read += 1
        else:
            report.skipped += 1
        self._store.stamp(name, stamp, blank=not transcript.turns)
        return bool(transcript.turns)

    def _admitted(self, transcript: Transcript, project: str) -> Session | None:
        """The session to store, unless it is blank or must not be captured."""
        turns, source = transcript.turns, transcript.source
        patterns = self._settings.capture.exclude
        if not turns or is_excluded(patterns, transcript.directory, project):
            return None
        opening = next((t.words for t in turns if t.role is Role.USER and t.words), "")
        started, ended = transcript.started, max(turn.at for turn in turns)
        is_unnamed = agent_named(source.agent).sends_no_session
        seen_as = self._store.wire_ids(opening, started, ended) if is_unnamed else []
        if self._store.refuses([transcript.session, *seen_as], project, started):
            return None
        title = "" if transcript.thread else title_of(transcript.title or opening)
        wire_id = seen_as[0] if seen_as else transcript.session
        path = shown(source.path)
        return Session(
            transcript.session, source.agent, project, title, started, ended, path, wire_id
        )

    def _save(self, session: Session, transcript: Transcript) -> int:
        """Returns how many messages were new."""
        said = list(said_in(transcript, self._settings.capture.thinking))
        known = self._store.digests(session.id)
        if not said and not known:
            return 0
        fresh = [s for s in said if self._force or s.digest not in known]
        redacted = [replace(s, text=redact(without_escapes(s.text))) for s in fresh]
        self._store.save(session, _name(transcript.source), redacted, {s.digest for s in said})
        return sum(s.digest not in known for s in said)


def _name(source: Location) -> bytes:
    return digest_of(os.fsencode(f"{source.agent}\0{source.path}\0{source.key}"))
