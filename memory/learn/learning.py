"""Taking in a new memory: merged if it is known, superseding what it contradicts."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from killick_core.language.claims import restates, supersedes
from killick_core.language.statements import is_outright
from killick_core.language.words import STOPWORDS, words
from killick_core.settings.memory import MemorySettings
from memory.learn.extraction import Utterance, extract, is_reworded
from memory.store import aging, restatements
from memory.store.heard import hear
from memory.store.memories import MemoryStore, clean
from memory.store.records import Memory, Origin

COMPARED = 40  # the stored memories that share most words with a new one
LONGEST_CLAIM = 600  # a longer text says many things, and one of them cannot retire it

_DEFAULTS = MemorySettings()


@dataclass(frozen=True)
class Remembered:
    memory: Memory
    merged: bool = False  # it was known already, and `memory` is the older wording
    superseded: tuple[Memory, ...] = ()


def remember(
    store: MemoryStore, memory: Memory, settings: MemorySettings = _DEFAULTS
) -> Remembered:
    """Store one memory, weighed against those of its own scope."""
    said_at = time.time() if memory.created_at is None else memory.created_at
    memory = replace(memory, text=clean(memory.text), quote=clean(memory.quote), created_at=said_at)
    with store.database.transaction() as connection:
        if memory.rule:  # written with care, so only one of the same words replaces it
            same = (m.id for m in store.with_text(memory.project, memory.text) if m.kind == "rule")
            return Remembered(store.put([replace(memory, id=memory.id or next(same, ""))])[0])
        others = _comparable(store, memory)
        similarity = settings.lifecycle.merge_similarity
        known = next((m for m in others if restates(memory.text, m.text, similarity)), None)
        if known and not memory.id:
            if _is_trusted(memory):
                restatements.note(connection, known, memory)
            return Remembered(_merge(store, known, memory), merged=True)
        [stored] = store.put([memory])
        replaced = []
        for other in others:
            older, newer = sorted((other, stored), key=lambda m: (m.created_at or 0, m.key))
            if _may_supersede(newer, older) and supersedes(newer.text, older.text):
                if older.lasting and not newer.lasting:
                    store.update(newer, lasting=True)  # a decision's correction must not fade
                store.supersede(older, newer)
                if older is stored:
                    break
                replaced.append(older)
        return Remembered(store.get(stored.project, stored.id), superseded=tuple(replaced))


def learn(
    store: MemoryStore,
    utterance: Utterance,
    settings: MemorySettings = _DEFAULTS,
    *,
    live: bool = False,
    found: Sequence[Memory] | None = None,
) -> list[Remembered]:
    """Remember what a prompt states or accepts, or else what was `found` in it.

    Words heard before are skipped unless they are `live` (just typed), so reading a transcript
    again cannot bring back a memory that was forgotten since.
    """
    if not utterance.project or not settings.learn:
        return []
    candidates = extract(utterance) if found is None else found
    if not candidates:
        return []
    with store.database.transaction():
        occasion = (utterance.project, utterance.session, utterance.at)
        news = [m for m in candidates if hear(store, m.quote or m.text, *occasion) or live]
        learned = [remember(store, memory, settings) for memory in news]
        if learned:
            aging.evict(store, utterance.project, utterance.session, settings)
    return learned


def _comparable(store: MemoryStore, memory: Memory) -> list[Memory]:
    """The standing memories of the same scope that have most words in common with this one."""
    longest = sorted(words(memory.text) - STOPWORDS, key=lambda word: (-len(word), word))[:12]
    return store.resembling(memory, [f"%{word[:5]}%" for word in longest], COMPARED)


def _merge(store: MemoryStore, known: Memory, new: Memory) -> Memory:
    """Keep the older wording, with the greater standing of the two."""
    if _is_trusted(new):
        raised = [
            name
            for name in ("lasting", "pinned", "deliberate", "reviewed")
            if getattr(new, name) and not getattr(known, name)
        ]
        if raised:
            store.update(known, **dict.fromkeys(raised, True))
    if known.session_only and not new.session_only:
        store.put([replace(store.get(known.project, known.id), session_only=False, kind=new.kind)])
    store.touch([store.get(known.project, known.id)], "merged")
    return store.get(known.project, known.id)


def _may_supersede(newer: Memory, older: Memory) -> bool:
    """A model's words, or a teammate's unreviewed ones, cannot retire the user's own.

    Nor can a passing remark retire what the user has pinned or called deliberate.
    """
    if max(len(newer.text), len(older.text)) > LONGEST_CLAIM:
        return False
    if newer.session_only and not older.session_only:
        return False
    if (older.pinned or older.deliberate) and not _is_meant(newer):
        return False
    if not _is_trusted(older):
        return True
    return _is_trusted(newer) and (is_reworded(older) or not is_reworded(newer))


def _is_meant(memory: Memory) -> bool:
    if memory.origin is Origin.STATED:
        return is_outright(memory.quote or memory.text)
    return memory.origin is Origin.ADDED


def _is_trusted(memory: Memory) -> bool:
    return memory.reviewed and memory.origin is not Origin.DERIVED
