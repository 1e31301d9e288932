"""Keeping the words of the sessions that have changed, and letting memory learn from them."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import cache
from pathlib import Path, PurePath, PureWindowsPath

from filelock import FileLock, Timeout

from killick.conversation import Role, digest_of
from killick.errors import KillickError
from killick.home import private_folder
from killick.project import Project, project_at
from killick.redact import redact
from killick.settings import Settings
from killick.settings.capture import AGENTS
from memory.capture import inbox
from memory.capture.lessons import learn_from_prompts
from memory.capture.sources import READERS, Found, describe, find_sources, read_transcript
from memory.capture.store import CaptureStore, Said, Session, shown
from memory.capture.transcript import Source, Transcript

TITLE_CHARACTERS = 100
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
        self._project_of = cache(_project_of)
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

    def _read_source(self, source: Source, report: Report) -> bool:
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
        project = self._project_of(transcript.directory)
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
            report.read += 1
        else:
            report.skipped += 1
        self._store.stamp(name, stamp, blank=not transcript.turns)
        return bool(transcript.turns)

    def _admitted(self, transcript: Transcript, project: str) -> Session | None:
        """The session to store, unless it is blank or must not be captured."""
        turns, source = transcript.turns, transcript.source
        patterns = self._settings.capture.exclude
        if not turns or _is_excluded(patterns, transcript.directory, project):
            return None
        opening = next((t.words for t in turns if t.role is Role.USER and t.words), "")
        started, ended = transcript.started, max(turn.at for turn in turns)
        seen_as = self._store.wire_ids(opening, started, ended) if source.agent == "gemini" else []
        if self._store.refuses([transcript.session, *seen_as], project, started):
            return None
        title = "" if transcript.thread else _title(transcript.title or opening)
        wire_id = seen_as[0] if seen_as else transcript.session
        path = shown(source.path)
        return Session(
            transcript.session, source.agent, project, title, started, ended, path, wire_id
        )

    def _save(self, session: Session, transcript: Transcript) -> int:
        """Returns how many messages were new."""
        said = list(_said(transcript, self._settings.capture.thinking))
        known = self._store.digests(session.id)
        if not said and not known:
            return 0
        fresh = [s for s in said if self._force or s.digest not in known]
        redacted = [replace(s, text=redact(s.text)) for s in fresh]
        self._store.save(session, _name(transcript.source), redacted, {s.digest for s in said})
        return sum(s.digest not in known for s in said)


def _said(transcript: Transcript, with_thinking: bool) -> Iterator[Said]:
    """What is worth searching. Of a sub-agent that is its report: its prompts are a model's."""
    said = []
    for turn in transcript.turns:
        if not turn.copied and turn.role is not Role.SYSTEM:
            said.append(Said("thinking", turn.at, turn.thinking.strip() if with_thinking else ""))
            said.append(Said(turn.role.value, turn.at, turn.words))
    said = [item for item in said if item.text]
    if transcript.thread:
        said = [replace(s, role="sub-agent") for s in said if s.role == Role.ASSISTANT][-1:]
    repeats = Counter[str]()
    for position, item in enumerate(said):
        content = f"{item.role} {item.at * transcript.dated} {item.text}"
        repeats[content] += 1
        digest = digest_of(f"{repeats[content]} {content}".encode())
        yield replace(item, digest=digest, position=position)


def _title(text: str) -> str:
    return " ".join(redact(text).split())[:TITLE_CHARACTERS].rstrip()


def _name(source: Source) -> bytes:
    return digest_of(os.fsencode(f"{source.agent}\0{source.path}\0{source.key}"))


def _project_of(directory: str) -> str:
    """A relative path would be taken for a folder below wherever this process happens to be."""
    is_absolute = directory.startswith("/") or PureWindowsPath(directory).is_absolute()
    try:
        return shown(Path(project_at(directory).id)) if is_absolute else ""
    except (OSError, ValueError, RuntimeError):
        return ""


def _is_excluded(patterns: Sequence[str], *directories: str) -> bool:
    paths = [PurePath(directory) for directory in directories if directory]
    folders = [folder for path in paths for folder in (path, *path.parents)]
    for pattern in (Path(pattern).expanduser() for pattern in patterns):
        if not pattern.is_absolute():
            spellings = [str(pattern), f"*{os.sep}{pattern}"]
        else:  # a folder's own name may hold characters that mean something in a pattern
            plain = re.sub(r"[\[*?]", r"[\g<0>]", str(pattern.resolve()))
            spellings = [str(pattern), plain]
        if any(fnmatch(str(folder), spelling) for folder in folders for spelling in spellings):
            return True
    return False
