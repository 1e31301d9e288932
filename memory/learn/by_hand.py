"""Memories that the user writes or rewrites, by a command or in the dashboard."""

from dataclasses import replace

from killick_core.language.statements import Kind, classify
from memory.store.memories import MemoryStore
from memory.store.records import Memory


def written(text: str, project: str | None) -> Memory:
    """A new memory, of the kind that its wording tells."""
    statement = classify(text)
    kind = statement.kind if statement and statement.kind is not Kind.CONTEXT else Kind.NOTE
    return Memory(text, project, kind)


def wording_of(memory: Memory) -> str:
    """What the user edits: its text, or a rule's statement."""
    return memory.rule.statement if memory.rule else memory.text


def reworded(memory: Memory, wording: str) -> Memory:
    if not memory.rule:
        return replace(memory, text=wording)
    rule = replace(memory.rule, statement=wording)
    return replace(memory, text=f"{rule.trigger}\n{wording}", rule=rule)


def save_edit(store: MemoryStore, memory: Memory, edited: Memory) -> Memory:
    """Store the fields that differ. Returns `memory` itself if none does."""
    changes = {k: value for k, value in vars(edited).items() if value != getattr(memory, k)}
    if "text" in changes:
        changes["quote"] = ""
    return store.update(memory, **changes) if changes else memory
