"""Why a file changed: which memories an edit or a commit follows from."""

import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache

from killick.call import Call
from killick.conversation import Conversation, Message, Role, Text
from killick.project import Project
from killick.tools import actions, same_file
from killick.words import containment, named_paths, terms
from memory.knowledge.companions import MAX_FILES
from memory.knowledge.failures import Ending, ending_of
from memory.knowledge.git import git
from memory.knowledge.links import Commit, Links
from memory.knowledge.paths import in_project
from memory.knowledge.store import KnowledgeStore
from memory.records import FADING_KINDS, KINDS, Memory
from memory.store import MemoryStore, clean

CANDIDATES = 200
LEAD_UP_PROMPTS = 3
LEAD_UP_MESSAGES = 400
STATED_SHARE = 0.7  # of a memory's terms, found in one message
BEARING_SHARE = 0.3  # of a memory's terms, found in a change
READ_CHARACTERS = 4000  # of a message or a change
RECENT_SECONDS = 24 * 3600

_ID = re.compile(r"\w+(?:-\w+)+")  # a plain word or number could match an id by accident
_GO_AHEAD = frozenset(
    terms(
        "go ahead proceed continue carry start implement apply make change update code fix work "
        "plan sounds looks good great right agreed accordingly"
    )
)


@dataclass(frozen=True)
class Candidate:
    memory: Memory

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.memory.text))

    @cached_property
    def paths(self) -> list[str]:
        return named_paths(self.memory.text)

    def is_stated_in(self, lead_up: Collection[frozenset[str]]) -> bool:
        return any(containment(self.terms, said) >= STATED_SHARE for said in lead_up)

    def is_carried_out_by(self, prompt: frozenset[str], change: frozenset[str]) -> bool:
        """For a decision just stated: unless the user has moved on to something else."""
        return prompt <= _GO_AHEAD or bool(self.terms & (prompt | change))

    def bears_on(self, path: str, change: frozenset[str]) -> bool:
        if any(same_file(named, path) for named in self.paths):
            return True
        return len(self.terms & change) >= max(2, BEARING_SHARE * len(self.terms))


def candidates(memories: MemoryStore, project_id: str) -> list[Candidate]:
    lasting = [kind for kind in KINDS if kind not in FADING_KINDS]
    return list(map(Candidate, memories.memories(project_id, kinds=lasting, limit=CANDIDATES)))


def terms_of(text: str) -> frozenset[str]:
    return frozenset(terms(text[:READ_CHARACTERS]))


def lead_up(conversation: Conversation) -> list[frozenset[str]]:
    """The terms of what led to this turn's edits: its prompt, then the talk before it."""
    prompt = conversation.latest_prompt
    if prompt is None:
        return []
    said, prompts = [], 0
    for at in range(prompt, max(-1, prompt - LEAD_UP_MESSAGES), -1):
        message = conversation.messages[at]
        prompts += bool(message.typed)
        if prompts > LEAD_UP_PROMPTS or _edits(message):
            break
        said.append(terms_of(_said(message)))
    return said


class EditLinker:
    """Ties the edits that the proxy sees to the memories behind them."""

    def __init__(self, store: KnowledgeStore, memories: MemoryStore) -> None:
        self._store = store
        self._memories = memories
        self._candidates = lru_cache(maxsize=8)(
            lambda project, revision: candidates(memories, project)
        )

    def link(self, call: Call, project: Project, recalled: Collection[str]) -> list[str]:
        """Link the newest edits, and return the decisions that this very turn has stated."""
        if not (edits := _newest_edits(call.conversation, project)):
            return []
        known = self._candidates(project.id, self._memories.revision(project.id))
        said = lead_up(call.conversation) if known else []
        stated = [
            c
            for c in known
            if c.memory.kind == "decision"
            # Earlier talk of another session's decision is a question or a quotation.
            and c.is_stated_in(said if c.memory.session == call.session else said[:1])
        ]
        in_mind = [c for c in known if c.memory.id in recalled or c.memory.session == call.session]
        for path, text in edits.items():
            change = terms_of(text) if in_mind or stated else frozenset()
            causes = [c for c in stated if c.is_carried_out_by(said[0], change)]
            if causes := causes + [c for c in in_mind if c.bears_on(path, change)]:
                ids = {cause.memory.id for cause in causes}
                Links(self._store, project.id).add_edit(path, sorted(ids), call.session, call.at)
        return [candidate.memory.id for candidate in stated]


def note_commit(project: Project, links: Links, memories: MemoryStore) -> None:
    """Record the commit just made. It is tied to the memories it cites or evidently follows."""
    described = git(project.root, "log", "-1", "--format=%H%x00%at%x00%s%x00%B")
    if not described:
        return
    commit_hash, authored_at, subject, message = described.split("\0", 3)
    commit = Commit(commit_hash, clean(subject), int(authored_at))
    show = ("show", "--format=", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")
    paths = git(project.root, *show, "--name-only", "-z").split("\0")[:-1]
    earlier = [
        line.split() for line in git(project.root, "log", "-99", "--format=%H %ct").splitlines()
    ]
    links.follow_rewrite(commit, paths, {found for found, _ in earlier})

    cited = memories.find(project.id, _ID.findall(message))
    since = (int(earlier[1][1]) if earlier[1:] else time.time()) - RECENT_SECONDS
    recent = [
        candidate
        for candidate in candidates(memories, project.id)
        if candidate.memory.kind == "decision" and (candidate.memory.created_at or 0) >= since
    ]
    causes = {path: list(cited) for path in paths}
    for path in paths if recent and len(paths) <= MAX_FILES else ():
        diff = git(project.root, *show, "--unified=0", "--", path)
        added = "\n".join(line for line in diff.splitlines() if line.startswith("+"))
        change = terms_of(f"{message}\n{added}")
        causes[path] += (c.memory.id for c in recent if c.bears_on(path, change))
    links.add_commit(commit, causes, time.time())


def _newest_edits(conversation: Conversation, project: Project) -> dict[str, str]:
    """The files just changed, each with the text of the call that changed it."""
    return {
        path: use.call.text
        for use in conversation.tool_uses(conversation.newest)
        for action in actions(use.call)
        if action.verb.changes
        and ending_of(use.result) is Ending.SUCCEEDED
        and (path := in_project(project, action.path))
    }


def _said(message: Message) -> str:
    if message.role is Role.ASSISTANT and not message.calls:  # a proposal, perhaps accepted
        return "\n".join(part.text for part in message.parts if isinstance(part, Text))
    return message.typed


def _edits(message: Message) -> bool:
    return any(action.verb.changes for call in message.calls for action in actions(call))
