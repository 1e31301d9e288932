"""Taking in a new memory: merged if it is known, superseding what it contradicts."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from killick_core.language.claims import restates, supersedes
from killick_core.language.reading import read_claim
from killick_core.language.rivals import rivals_of
from killick_core.language.statements import Kind, is_outright
from killick_core.language.words import STOPWORDS, words
from killick_core.settings.memory import MemorySettings
from memory.learn import habits
from memory.learn.extraction import Utterance, extract, is_reworded
from memory.learn.quoting import is_about
from memory.learn.withdrawals import withdrawn
from memory.store import aging, notices, restatements
from memory.store.heard import hear, times_heard
from memory.store.memories import MemoryStore, clean
from memory.store.notices import NoticeKind
from memory.store.records import Memory, Origin

COMPARED = 40  # the stored memories that share most words with a new one
LONGEST_CLAIM = 600  # a longer text says many things, and one of them cannot retire it
FOR_EVERY_PROJECT = "for every project"  # the tag of a proposal, which stays in one until accepted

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
        return _settle(store, stored, others)


def accept(store: MemoryStore, memory: Memory) -> Memory:
    """Give it the standing of the user's own words, once they have read and approved it."""
    with store.database.transaction():
        accepted = store.update(memory, reviewed=True, unvetted=False)
        if accepted.origin is not Origin.DERIVED:
            return accepted
        if FOR_EVERY_PROJECT in accepted.tags:
            store.forget(accepted)
            [accepted] = store.put([replace(accepted, project=None, id="", tags=())])
        for learned in store.memories(memory.project, session=accepted.session):
            if is_learned_by_phrase(learned, accepted):  # which the accepted wording improves on
                store.supersede(learned, accepted)
        return _settle(store, accepted, _comparable(store, accepted)).memory


def is_learned_by_phrase(known: Memory, reworded: Memory) -> bool:
    """Whether `known` is what the phrase rules made of the words that a model has put anew."""
    is_stated = known.origin is Origin.STATED and not (known.session_only or known.pinned)
    return is_stated and known.source in reworded.quote and is_about(reworded.text, known.text)


def _settle(store: MemoryStore, stored: Memory, others: Sequence[Memory]) -> Remembered:
    """Of two memories that contradict each other, let the newer stand."""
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
    previous: str = "",
) -> list[Remembered]:
    """Withdraw what a prompt takes back, and remember what it states or accepts.

    Words heard before are skipped unless they are `live` (just typed), so reading a transcript
    again cannot bring back a memory that was forgotten since. `previous` is the prompt before.
    """
    if not utterance.project or not settings.learn:
        return []
    occasion = (utterance.project, utterance.session, utterance.at)
    if taken_back := withdrawn(store, utterance.own, *occasion, previous):
        with store.database.transaction():
            if hear(store, f"withdrew: {utterance.own}", *occasion) or live:
                for memory in taken_back:
                    withdraw(store, memory, utterance.session)
    found = extract(utterance) or list(_new_habits(store, utterance, utterance.project))
    return take(store, utterance, found, settings, live=live)


def take(
    store: MemoryStore,
    utterance: Utterance,
    found: Sequence[Memory],
    settings: MemorySettings,
    *,
    live: bool,
) -> list[Remembered]:
    """Remember what was found in a prompt."""
    if not found or not utterance.project:
        return []
    occasion = (utterance.project, utterance.session, utterance.at)
    learned = []
    with store.database.transaction():
        this_session = store.memories(utterance.project, session=utterance.session)
        quoted = [m.quote for m in this_session if m.origin is Origin.DERIVED and m.reviewed]
        for memory in found:
            is_new = hear(store, memory.source, *occasion) or live
            if not is_new:
                _vet(store, memory)
            elif clean(memory.source) not in "\n".join(quoted):  # the agent may have been quicker
                learned.append(lesson := remember(store, memory, settings))
                if (
                    not lesson.merged
                    and not memory.session_only
                    and not lesson.memory.superseded_by
                ):
                    announce(store, lesson.memory, utterance.session, NoticeKind.REMEMBERED)
        if learned:
            aging.evict(store, utterance.project, utterance.session, settings)
    return learned


def withdraw(store: MemoryStore, memory: Memory, session: str) -> None:
    store.withdraw(memory)
    announce(store, memory, session, NoticeKind.WITHDRAWN)


def announce(store: MemoryStore, memory: Memory, session: str, change: NoticeKind) -> None:
    notices.post(store.database, session, memory.project, memory.id, change)


def unlearn(
    store: MemoryStore,
    project: str,
    session: str,
    rewound: Sequence[tuple[float, str]],
    standing: Sequence[str],
) -> None:
    """Undo what came of the prompts typed at these times, unless a `standing` one says it too."""
    times, texts = zip(*rewound, strict=True)
    gone, kept = clean("\n\n".join(texts)), clean("\n\n".join(standing))
    for memory in store.memories(project, session=session, superseded=True):
        was_accepted = memory.origin is Origin.ACCEPTED and memory.created_at in times
        if was_accepted or (memory.source in gone and memory.source not in kept):
            store.unsay(memory)


def _new_habits(store: MemoryStore, utterance: Utterance, project: str) -> Iterator[Memory]:
    """An opening prompt is left out, since it may be one task that was begun again."""
    for request in habits.requests_in(utterance.own) if utterance.before else ():
        asked = f"asked: {request.particulars}"
        was_habit = habits.is_habit(times_heard(store, asked, project))
        is_new = hear(store, asked, project, utterance.session, utterance.at)
        if is_new and not was_habit and habits.is_habit(times_heard(store, asked, project)):
            yield utterance.memory(request.as_habit, Kind.PREFERENCE, Origin.STATED, request.text)


def _vet(store: MemoryStore, memory: Memory) -> None:
    """What an earlier release learned counts in full once today's rules find it too."""
    for known in store.with_text(memory.project, clean(memory.text)):
        if known.unvetted:
            store.update(known, unvetted=False, kind=memory.kind)


def _comparable(store: MemoryStore, memory: Memory) -> list[Memory]:
    """The standing memories of the same scope that have most words in common with this one."""
    longest = sorted(words(memory.text) - STOPWORDS, key=lambda word: (-len(word), word))[:12]
    claim = read_claim(memory.text)
    # "We switched to bun" has no word in common with "use pnpm".
    rivals = sorted(rivals_of(claim.said)) if claim.is_correction else []
    return store.resembling(memory, [f"%{word[:5]}%" for word in longest + rivals], COMPARED)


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
        if new.is_standing and not known.is_standing:
            store.update(known, unvetted=False, kind=new.kind)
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
    is_checked = newer.origin is Origin.DERIVED  # against its quotation, or by the user
    return _is_trusted(newer) and (is_checked or is_reworded(older) or not is_reworded(newer))


def _is_meant(memory: Memory) -> bool:
    if memory.origin is Origin.STATED:
        return is_outright(memory.source)
    return memory.origin is Origin.ADDED


def _is_trusted(memory: Memory) -> bool:
    """A model's words are trusted only with a quotation of the user's."""
    return memory.reviewed and (memory.origin is not Origin.DERIVED or bool(memory.quote))
