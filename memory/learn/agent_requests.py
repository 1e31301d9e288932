"""An agent's requests to remember and to forget. Without the user's words, they await review."""

import re
from dataclasses import replace

from killick_core.errors import KillickError
from killick_core.language.statements import Kind
from killick_core.language.words import terms
from killick_core.settings.memory import MemorySettings
from memory.learn import quoting
from memory.learn.extraction import wording
from memory.learn.learning import announce, is_learned_by_phrase, remember, withdraw
from memory.learn.withdrawals import is_personal
from memory.store import prompts
from memory.store.heard import hear
from memory.store.memories import MemoryStore
from memory.store.notices import NoticeKind
from memory.store.prompts import TypedPrompt
from memory.store.records import WITHDRAWN, Memory

_TAKES_BACK = re.compile(
    r"(?i)\b(?:forget|unlearn|disregard|never ?mind|no longer|any ?more|take (?:\w+ )?back"
    r"|changed my mind|out ?dated|obsolete|(?:fine|ok|okay|allowed) (?:\w+ )?(?:now|again)"
    r"|(?:drop|remove|delete|scrap|ignore|withdraw)\b.{0,60}\b(?:rule|memory|note|preference)s?"
    r"|vergiss|oublie|olvida|esque[cç]\w|dimentica|забудь)\b|忘"
)


def remember_for_agent(
    store: MemoryStore, memory: Memory, quote: str, settings: MemorySettings
) -> str:
    """Returns what to tell the agent."""
    with store.database.transaction():
        prompt, said = _witnessed(store, memory.project, quote)
        if prompt and quoting.is_about(memory.text, said):
            return _remember_quoted(store, memory, said, prompt, settings)
        result = remember(store, replace(memory, reviewed=False), settings)
        if result.merged:
            return f"Already known as {result.memory.id}."
        announce(store, result.memory, memory.session, NoticeKind.PROPOSED)
    return (
        f"Remembered as {result.memory.id}. It awaits the user's review (`killick review`), "
        "since no quote showed that they typed it."
    )


def forget_for_agent(store: MemoryStore, project: str, id: str, quote: str, session: str) -> str:
    """Returns what to tell the agent."""
    with store.database.transaction():
        memory = store.get(project, id.strip("[] "))
        if memory.superseded_by == WITHDRAWN:
            return f"{memory.id} is already withdrawn."
        if memory.superseded_by:
            raise KillickError(f"{memory.id} has been replaced by {memory.superseded_by}")
        prompt, said = _witnessed(store, project, quote)
        if prompt and is_personal(memory) and _asks_to_forget(said, memory, prompt):
            withdraw(store, memory, prompt.session)
            return f"Withdrew {memory.id}."
        store.doubt(memory)
        announce(store, memory, prompt.session if prompt else session, NoticeKind.DOUBTED)
    return f"{memory.id} stands until the user confirms, with `killick memory forget {memory.id}`."


def _witnessed(
    store: MemoryStore, project: str | None, quote: str
) -> tuple[TypedPrompt | None, str]:
    """The latest prompt that holds the quotation, and its sentences that do."""
    for prompt in reversed(prompts.recent(store, project) if project and quote else []):
        if said := quoting.quoted(quote, prompt.text):
            return prompt, said
    return None, ""


def _remember_quoted(
    store: MemoryStore, memory: Memory, said: str, prompt: TypedPrompt, settings: MemorySettings
) -> str:
    is_faithful = quoting.is_faithful(memory.text, said)
    memory = replace(
        memory,
        text=memory.text if is_faithful else wording(said),
        kind=Kind.INSTRUCTION if memory.kind == Kind.NOTE else memory.kind,
        quote=said,
        session=prompt.session,
        agent=prompt.agent,
    )
    learned = store.memories(memory.project, session=memory.session, superseded=True)
    if known := next((m for m in learned if is_learned_by_phrase(m, memory)), None):
        if known.superseded_by:
            raise KillickError("the user has since withdrawn or replaced that")
        if memory.is_standing and not known.is_standing:
            store.update(known, kind=memory.kind, lasting=True)
        return f"Already known as {known.id}."
    hear(store, said, prompt.project, prompt.session, prompt.at)
    result = remember(store, memory, settings)
    if result.merged:
        return f"Already known as {result.memory.id}."
    announce(store, result.memory, prompt.session, NoticeKind.REMEMBERED)
    how = "." if is_faithful else f", in the user's own words: {memory.text}"
    return f"Remembered as {result.memory.id}{how}"


def _asks_to_forget(said: str, memory: Memory, prompt: TypedPrompt) -> bool:
    """It must take something back, and name this memory, unless it was learned just now."""
    is_meant = memory.id in said or quoting.is_about(f"{memory.text} {memory.quote}", said)
    is_just_said = memory.session == prompt.session and len(terms(said)) <= 2
    return bool(_TAKES_BACK.search(said)) and (is_meant or is_just_said)
