"""Full-text search of captured sessions."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from killick_core.errors import KillickError
from killick_core.language.words import terms, words
from killick_core.local.files import valid_text
from memory.capture.spacing import spaced, unspaced
from memory.capture.store import CaptureStore, Said
from memory.recall.prompts import is_question
from memory.recall.routine import ROUTINE

NEAR_MISS = 0.5  # the share of a question's subject that a result must hold
SUBJECT_WORDS = 32
CANDIDATES = 200  # whose share is worked out
READ_CHARACTERS = 6000  # of each

_OPEN, _CLOSE = "\ufdd0", "\ufdd1"  # non-characters, which no text should hold
_TERM = re.compile(r'"([^"]*)"|(\S+)')
_SEARCH = f"""
    SELECT s.id, s.agent, s.project, s.title, s.author, m.role, m.at,
        snippet(words, 1, '{_OPEN}', '{_CLOSE}', '…', 32), -rank,
        substr(m.text, 1, {READ_CHARACTERS})
    FROM words CROSS JOIN messages m ON m.id = words.rowid CROSS JOIN sessions s ON s.id = m.session
    WHERE words MATCH :query AND rank MATCH 'bm25(10, 5)'
        AND (:project IS NULL OR s.project = :project) AND (:agent IS NULL OR s.agent = :agent)
        AND (:since IS NULL OR m.at >= :since) AND (:before IS NULL OR m.at < :before)
    ORDER BY rank LIMIT :limit
"""
_ELSEWHERE = """
    SELECT m.session, m.at, m.position, s.agent
    FROM words CROSS JOIN messages m ON m.id = words.rowid CROSS JOIN sessions s ON s.id = m.session
    WHERE words MATCH ? AND s.project = ? AND ? NOT IN (s.id, s.wire_id) AND s.author = ''
    ORDER BY bm25(words, 0, 1), m.at DESC LIMIT ?
"""
_QUESTION = """
    SELECT role, at, text, digest, position FROM messages
    WHERE session = ? AND role = 'user' AND (at, position) <= (?, ?)
    ORDER BY at DESC, position DESC LIMIT 1
"""
_LATER = """
    SELECT id, role FROM messages WHERE session = ? AND (at, position) > (?, ?)
    ORDER BY at, position LIMIT 1000
"""


@dataclass(frozen=True)
class Filter:
    project: str | None = None
    agent: str | None = None
    since: float | None = None
    before: float | None = None
    limit: int = 20


@dataclass(frozen=True)
class MessageHit:
    session: str
    agent: str
    project: str
    title: str
    author: str
    role: str
    at: float
    excerpt: str
    highlights: tuple[tuple[int, int], ...]  # where each match starts and ends in the excerpt
    score: float


@dataclass(frozen=True)
class Exchange:
    session: str
    agent: str
    asked: Said
    reply: str
    answer: str = ""  # the user's, to that reply
    outcome: str = ""  # the reply to that in turn


def search(store: CaptureStore, query: str, within: Filter) -> list[MessageHit]:
    """The messages that hold every word, best first. `"a phrase"` and `prefix*` are understood.

    For a question, or words that no message holds together, those that hold most of it follow.
    """
    wanted = [phrase or word for phrase, word in _TERM.findall(query)]
    wanted = [term for term in wanted if any(map(str.isalnum, term))]
    if not wanted:
        raise KillickError("give at least one word to search for")
    if not store.exists:
        return []
    expression = " ".join(literal(term) + ("*" if term.endswith("*") else "") for term in wanted)
    found = _matches(store, expression, within)
    is_exact = '"' in query or any(term.endswith("*") for term in wanted)
    if not is_exact and (is_question(query) or not found):
        listed = {(hit.session, text) for hit, text in found}
        near = _near_misses(store, query, within)
        found += [(hit, text) for hit, text in near if (hit.session, text) not in listed]
    return [hit for hit, _ in found[: within.limit]]


def distinctive(text: str, ordinary: Set[str] = ROUTINE) -> dict[str, str]:
    """Each distinctive stem, with a word that has it."""
    stems = ((terms(word), word) for word in sorted(words(text)))
    return {found[0]: word for found, word in stems if found and found[0] not in ordinary}


def subject_of(question: str) -> dict[str, str]:
    """What to look for. "Why did the build fail?" has nothing but everyday words to offer."""
    found = distinctive(question) or distinctive(question, ordinary=frozenset())
    return dict(islice(found.items(), SUBJECT_WORDS))


def _near_misses(store: CaptureStore, query: str, within: Filter) -> list[tuple[MessageHit, str]]:
    if not (subject := subject_of(query)):
        return []
    wider = replace(within, limit=max(within.limit, CANDIDATES))
    found = _matches(store, " OR ".join(map(literal, subject.values())), wider)
    held = {text: len(subject.keys() & terms(unspaced(text))) for _, text in found}
    # Of bare words, one of two is no match: whoever typed them meant both.
    least = max(NEAR_MISS * len(subject), 1 if is_question(query) else 2)
    near = (match for match in found if held[match[1]] >= least)
    return sorted(near, key=lambda match: -held[match[1]])


def _matches(store: CaptureStore, expression: str, within: Filter) -> list[tuple[MessageHit, str]]:
    """Each with the start of its text."""
    rows = store.database.query(_SEARCH, vars(within) | {"query": expression})
    return [
        (MessageHit(session, agent, project, title, by, role, at, *_highlighted(cut), score), text)
        for session, agent, project, title, by, role, at, cut, score, text in rows
    ]


def messages_in_all(store: CaptureStore, project_id: str) -> int:
    """A quick upper bound over every project, or 0 if this one has no sessions."""
    sql = "SELECT (SELECT max(id) FROM messages) FROM sessions WHERE project = ? LIMIT 1"
    return (row[0] or 0) if (row := store.database.first(sql, (project_id,))) else 0


def messages_with(store: CaptureStore, word: str, limit: int) -> int:
    sql = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
    return int(store.database.query(sql, (literal(word), limit))[0][0])


def answered_elsewhere(
    store: CaptureStore, any_of: Iterable[str], project_id: str, session_id: str, limit: int
) -> Iterator[Exchange]:
    """The exchange around each best match in other sessions."""
    values = (" OR ".join(map(literal, any_of)), project_id, session_id, limit)
    for session, at, position, agent in store.database.query(_ELSEWHERE, values):
        if row := store.database.first(_QUESTION, (session, at, position)):
            asked = Said(*row)
            later = store.database.query(_LATER, (session, asked.at, asked.position))
            texts = (_text(store, row_id) for row_id in islice(_turns(later), 3))
            yield Exchange(session, agent, asked, *texts)


def _turns(rows: Iterable[Sequence[Any]]) -> Iterator[int | None]:
    """Final replies and prompts by turns. Earlier replies are narration between tool calls."""
    reply = None
    for row_id, role in rows:
        if role == "user":
            yield from (reply, row_id)
            reply = None
        elif role == "assistant":
            reply = row_id
    yield reply


def _text(store: CaptureStore, row_id: int | None) -> str:
    row = store.database.first("SELECT text FROM messages WHERE id = ?", (row_id,))
    return row[0] if row else ""


def literal(text: str) -> str:
    """Text as an FTS5 phrase, in which nothing is an operator."""
    valid = valid_text(text).replace("\0", " ")
    return '"' + spaced(valid).replace('"', '""') + '"'


def _highlighted(snippet: str) -> tuple[str, tuple[tuple[int, int], ...]]:
    excerpt, spans = "", []
    pieces = re.split(f"[{_OPEN}{_CLOSE}]", " ".join(unspaced(snippet).split()))
    for number, piece in enumerate(pieces):
        if number % 2:
            spans.append((len(excerpt), len(excerpt) + len(piece)))
        excerpt += piece
    return excerpt, tuple(spans)
