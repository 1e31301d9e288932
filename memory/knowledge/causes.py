"""Why a file changed: which memories an edit follows from."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from killick_core.agents.tools import actions, same_file
from killick_core.language.words import containment, named_paths, terms
from killick_core.local.project import Project
from killick_core.model.call import Call
from killick_core.model.conversation import Conversation, Message, Role, Text
from killick_core.model.tool_status import ToolStatus, status_of
from memory.knowledge.links import Links
from memory.knowledge.paths import in_project
from memory.knowledge.store import KnowledgeStore
from memory.store.memories import MemoryStore
from memory.store.records import FADING_KINDS, KINDS, Memory

CANDIDATES = 200
LEAD_UP_PROMPTS = 3
LEAD_UP_MESSAGES = 400
STATED_SHARE = 0.7  # of a memory's terms, found in one message
BEARING_SHARE = 0.3  # of a memory's terms, found in a change
READ_CHARACTERS = 4000  # of a message or a change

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


@dataclass(frozen=True)
class _Turn:
    """What one turn's edits may follow from."""

    key: Hashable
    prompt: frozenset[str]
    stated: list[Candidate]  # the decisions in its prompt, or in the talk that led up to that


class EditLinker:
    """Ties the edits that the proxy sees to the memories behind them."""

    def __init__(self, store: KnowledgeStore, memories: MemoryStore) -> None:
        self._store = store
        self._memories = memories
        self._turn: _Turn | None = None  # the latest, as one turn makes many edits
        self._candidates = lru_cache(maxsize=8)(
            lambda project, revision: candidates(memories, project)
        )

    def link(self, call: Call, project: Project, recalled: Collection[str]) -> list[str]:
        """Link the newest edits, and return the decisions that this very turn has stated."""
        if not (edits := _newest_edits(call.conversation, project)):
            return []
        known = self._candidates(project.id, revision := self._memories.revision(project.id))
        if not known:
            return []
        key = (project.id, revision, call.session, call.thread, _prompt_of(call.conversation))
        turn = self._turn
        if turn is None or turn.key != key:
            turn = self._turn = _read_turn(key, call, known)
        in_mind = [c for c in known if c.memory.id in recalled or c.memory.session == call.session]
        for path, text in edits.items() if in_mind or turn.stated else ():
            change = terms_of(text)
            causes = [c for c in turn.stated if c.is_carried_out_by(turn.prompt, change)]
            if causes := causes + [c for c in in_mind if c.bears_on(path, change)]:
                ids = {cause.memory.id for cause in causes}
                Links(self._store, project.id).add_edit(path, sorted(ids), call.session, call.at)
        return [candidate.memory.id for candidate in turn.stated]


def _prompt_of(conversation: Conversation) -> Hashable:
    at = conversation.latest_prompt
    return None if at is None else (at, conversation.messages[at].digest)


def _read_turn(key: Hashable, call: Call, known: list[Candidate]) -> _Turn:
    said = lead_up(call.conversation)
    stated = [
        candidate
        for candidate in known
        if candidate.memory.kind == "decision"
        # Earlier talk of another session's decision is a question or a quotation.
        and candidate.is_stated_in(said if candidate.memory.session == call.session else said[:1])
    ]
    return _Turn(key, said[0] if said else frozenset(), stated)


def _newest_edits(conversation: Conversation, project: Project) -> dict[str, str]:
    """The files just changed, each with the text of the call that changed it."""
    return {
        path: use.call.text
        for use in conversation.tool_uses(conversation.newest)
        for action in actions(use.call)
        if action.verb.changes
        and status_of(use.call, use.result) is ToolStatus.SUCCEEDED
        and (path := in_project(project, action.path))
    }


def _said(message: Message) -> str:
    if message.role is Role.ASSISTANT and not message.calls:  # a proposal, perhaps accepted
        return "\n".join(part.text for part in message.parts if isinstance(part, Text))
    return message.typed


def _edits(message: Message) -> bool:
    return any(action.verb.changes for call in message.calls for action in actions(call))
