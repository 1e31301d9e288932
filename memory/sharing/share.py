"""Sharing a project's knowledge through its repository, and taking in what others shared."""

import getpass
import hashlib
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from killick_core.errors import KillickError
from killick_core.local.project import Project
from killick_core.model.conversation import digest_of
from killick_core.redact import redact
from memory.capture.store import CaptureStore, Said, Session, shown
from memory.knowledge.git import git
from memory.sharing.folder import RULE_FIELDS, SharedFolder, SharedItem
from memory.sharing.scrubbing import dialogue, scrub
from memory.store.memories import MemoryStore
from memory.store.records import KINDS, SEVERITIES, Memory, Origin, Rule

SESSION = "session"
SHORTEST_SESSION = 100  # characters
_SPEAKER = re.compile(r"^## (User|Assistant)$", re.MULTILINE)


@dataclass
class Changes:
    added: list[str] = field(default_factory=list)  # files for `share`, ids for `sync`
    removed: list[str] = field(default_factory=list)
    unchanged: int = 0
    problems: list[str] = field(default_factory=list)
    leaked: list[str] = field(default_factory=list)  # files that were shared with a secret in them


def share(
    home: Path,
    project: Project,
    sessions: Sequence[str] = (),
    *,
    dry_run: bool = False,
) -> Changes:
    """Write the project's lasting memories and these sessions, and withdraw what they replace."""
    folder, captured, author = SharedFolder(project), CaptureStore(home), _author(project)
    files, problems = folder.read()
    memories = _own_memories(MemoryStore(home), project)
    offered = {m.id: _as_item(m, project, author) for m in memories if _is_shareable(m)}
    for session in (_find_session(captured, name, project) for name in sessions):
        offered[session.id] = _session_item(captured, session, project, author)
    for origin, item in list(offered.items()):
        try:
            folder.check(item, origin)
        except KillickError as error:
            problems.append(str(error))
            del offered[origin]
    wanted = {item.id: item for item in offered.values()}  # of equal memories, the oldest
    superseded = {m.id: _as_item(m, project, author).id for m in memories if m.superseded_by}
    retired = {*superseded.values(), *captured.shared(project.id, [*offered, *superseded])}
    retired |= _earlier_wordings(MemoryStore(home), memories, files, author)
    leaked = {path: item for path, item in files.items() if item.redacted() != item}
    for item in (item for item in leaked.values() if item.author == author):
        if item.id not in retired:
            wanted.setdefault(item.redacted().id, item.redacted())
        retired.add(item.id)
    retired -= set(wanted)
    present = {item.id for item in files.values()}
    fresh = [item for item in wanted.values() if item.id not in present]
    stale = [path for path, item in files.items() if item.id in retired]
    changes = Changes([], [str(path) for path in stale], len(wanted) - len(fresh), problems)
    changes.added = [str(folder.path_for(item)) for item in fresh]
    changes.leaked = [str(path) for path in leaked]
    if not dry_run and (fresh or files):
        for path in stale:
            folder.remove(path)
            del files[path]
        files |= {folder.add(item): item for item in fresh}
        folder.write_index(files.items())
        # A teammate's file that happens to say the same is not ours to withdraw.
        ours = set(wanted) - {
            i.id for i in files.values() if i.id in present and i.author != author
        }
        captured.note_shared(project.id, {o: i.id for o, i in offered.items() if i.id in ours})
    return changes


def sync(home: Path, project: Project) -> Changes:
    """Import what is new, unreviewed, and drop the unreviewed items that are no longer shared."""
    memories, captured = MemoryStore(home), CaptureStore(home)
    files, problems = SharedFolder(project).read()
    changes = Changes(problems=problems)
    mine = _own_memories(memories, project)
    own = {_as_item(m, project, "").id for m in mine}
    own |= _earlier_wordings(memories, mine, files, _author(project))
    own |= captured.shared(project.id)  # words since edited or forgotten must not come back
    imported, seen = captured.synced(project.id), set[str]()
    for path, item in files.items():
        is_known = item.id in own or item.id in imported or item.id in seen
        if item.category != SESSION and item.category not in KINDS:
            changes.problems.append(f"{path}: the category must be one of {', '.join(KINDS)}")
            continue
        seen.add(item.id)
        if is_known or (item.category == SESSION and _has_session(captured, item, project)):
            changes.unchanged += 1
        elif item.category == SESSION:
            changes.added.append(_import_session(captured, item, project, path))
        else:
            changes.added.append(memories.put([_as_memory(item, project)])[0].id)
    # A file that cannot be read may be the very one that seems to be gone.
    gone = set() if changes.problems else imported - seen
    changes.removed = _withdraw(memories, captured, project, gone)
    captured.set_synced(project.id, (imported - gone) | seen)
    return changes


def _author(project: Project) -> str:
    return git(project.root, "config", "user.name").strip() or getpass.getuser()


def unsynced(home: Path, project: Project, since: float) -> int:
    """How many teammates' files have come since then, and are not imported. It parses none."""
    if not (paths := SharedFolder(project).changed_since(since)):
        return 0
    captured = CaptureStore(home)
    known = captured.synced(project.id) | captured.shared(project.id)
    return len({path.stem[-6:] for path in paths} - {item_id[2:8] for item_id in known})


def _own_memories(store: MemoryStore, project: Project) -> list[Memory]:
    """User-wide memories are personal, and stay here."""
    return [m for m in store.memories(project.id, superseded=True) if m.project == project.id]


def _earlier_wordings(
    store: MemoryStore, memories: Sequence[Memory], files: Mapping[Path, SharedItem], author: str
) -> set[str]:
    """Items shared from here before Killick kept a record of that, whose memory was then edited.

    A file states its author and when its memory was made. Its name ends with the start of its id,
    unless someone has changed its text.
    """
    ours = [
        item
        for path, item in files.items()
        if item.author == author and item.category != SESSION and path.stem.endswith(item.id[2:8])
    ]
    stated = {int(item.created_at) for item in ours}
    edited = {
        int(memory.created_at or 0)
        for memory in memories
        if int(memory.created_at or 0) in stated
        and not _is_a_teammates(memory)
        and any(event.what == "edited" for event in store.history(memory))
    }
    return {item.id for item in ours if int(item.created_at) in edited}


def _is_a_teammates(memory: Memory) -> bool:
    return memory.origin is Origin.IMPORTED and memory.id.startswith("s-")


def _is_shareable(memory: Memory) -> bool:
    is_vouched_for = memory.reviewed and memory.origin is not Origin.DERIVED
    stands = (memory.lasting or memory.pinned) and memory.is_recallable()
    return stands and is_vouched_for and not _is_a_teammates(memory)


def _as_item(memory: Memory, project: Project, author: str) -> SharedItem:
    rule = memory.rule
    details = {name: scrub(getattr(rule, name), project) for name in RULE_FIELDS} if rule else {}
    return SharedItem(
        memory.kind if memory.kind in KINDS else "note",
        scrub(memory.text, project),
        author,
        memory.created_at or time.time(),
        memory.agent,
        tuple(scrub(tag, project) for tag in memory.tags),
        {name: value for name, value in details.items() if value},
    )


def _as_memory(item: SharedItem, project: Project) -> Memory:
    """Never mandatory, pinned or verified: a file cannot grant itself that."""
    rule = None
    if trigger := item.details.get("trigger"):
        severity = item.details.get("severity")
        rule = Rule(
            trigger,
            item.details.get("statement") or item.text,
            severity if severity in SEVERITIES else "medium",
            rationale=item.details.get("rationale", ""),
            bad_example=item.details.get("bad_example", ""),
            good_example=item.details.get("good_example", ""),
        )
    return Memory(
        item.text,
        project.id,
        item.category,
        id=item.id,
        origin=Origin.IMPORTED,
        created_at=min(item.created_at, time.time()),
        tags=item.tags,
        rule=rule,
        agent=item.agent,
        author=item.author,
        reviewed=False,
    )


def _find_session(store: CaptureStore, name: str, project: Project) -> Session:
    session = store.session(name)
    if not session or session.project != project.id:
        raise KillickError(f"this project has no captured session called {name}")
    return session


def _session_item(
    store: CaptureStore, session: Session, project: Project, author: str
) -> SharedItem:
    turns = dialogue(store.messages(session.id), project)
    if len(turns) < 2 or sum(len(turn.text) for turn in turns) <= SHORTEST_SESSION:
        raise KillickError(
            f"session {session.id} has too little to share once its noise is removed"
        )
    quoted = ((turn.role.title(), _SPEAKER.sub(r"\\\g<0>", turn.text)) for turn in turns)
    text = "\n\n".join(f"## {role}\n\n{said}" for role, said in quoted)
    title = {"title": scrub(session.title, project)}
    author = session.author or author
    return SharedItem(SESSION, text, author, session.started, session.agent, (), title)


def _has_session(store: CaptureStore, item: SharedItem, project: Project) -> bool:
    """Whether it was shared from here."""
    sessions = store.sessions(project.id)
    return any(not s.author and int(s.started) == int(item.created_at) for s in sessions)


def _session_id(item_id: str, project: Project) -> str:
    return "s-" + hashlib.sha256(f"{project.id} {item_id}".encode()).hexdigest()[:16]


def _import_session(store: CaptureStore, item: SharedItem, project: Project, path: Path) -> str:
    name, at = _session_id(item.id, project), item.created_at
    pieces = ["Assistant", *_SPEAKER.split(redact(item.text))]
    turns = zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True)
    said = [
        Said(role.lower(), at, text, digest_of(f"{position}".encode()), position)
        for position, (role, text) in enumerate(turns)
        if text
    ]
    title = redact(item.title)
    session = Session(name, item.agent, project.id, title, at, at, shown(path), name, item.author)
    store.save(session, b"", said, {message.digest for message in said})
    return name


def _withdraw(
    memories: MemoryStore, captured: CaptureStore, project: Project, items: set[str]
) -> list[str]:
    removed = []
    for memory in memories.find(project.id, items).values():
        if not memory.reviewed:
            memories.forget(memory)
            removed.append(memory.id)
    for name in (_session_id(item, project) for item in items):
        if captured.session(name):
            captured.remove(name)
            removed.append(name)
    return sorted(removed)
