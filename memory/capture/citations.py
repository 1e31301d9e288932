"""Finding the past exchange that a prompt is clearly about, if there is one.

A wrong citation costs tokens and attention on every later call, so this abstains readily: one
short excerpt must hold most of what is distinctive in the prompt.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from killick.statements import Strength, statements
from killick.words import terms, words
from memory.capture.search import literal
from memory.capture.spacing import unspaced
from memory.capture.store import CaptureStore

MIN_COVERAGE = 0.65  # of the prompt's distinctive words, weighted by their rarity
MAX_WORDS = 32  # a longer prompt is about more than one exchange can be
SEARCHED_WORDS = 6
CANDIDATES = 8
QUESTION_CHARACTERS, ANSWER_CHARACTERS, SHORTEST_ANSWER = 300, 700, 40
READ_CHARACTERS = 6000  # of one message
COMMON = 2000  # a word's messages are counted no further
BACKGROUND = 200  # imagined messages, without which no word of a small store would look rare

# The words of every working day. A prompt made of these is not about any one exchange.
ROUTINE = frozenset(
    terms(
        """add agree ahead back branch build change check code comment commit continue create
        decide done error explain fail file find fix give go good great happen help implement issue
        keep last lint look main make merge need new next one open plan pr problem pull push read
        remove request review right run say see session show start still suite take test time today
        try update use way work write yesterday"""
    )
)

_COUNT = f"SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT {COMMON})"
_CANDIDATES = f"""
    SELECT m.id, m.session, m.role, m.at, m.position, s.agent
    FROM words CROSS JOIN messages m ON m.id = words.rowid CROSS JOIN sessions s ON s.id = m.session
    WHERE words MATCH ? AND s.project = ? AND ? NOT IN (s.id, s.wire_id) AND s.author = ''
        AND m.role IN ('user', 'assistant')
    ORDER BY bm25(words, 0, 1) LIMIT {CANDIDATES}
"""
_QUESTION = """
    SELECT digest, at, position, text FROM messages
    WHERE session = ? AND role = 'user' AND (at, position) <= (?, ?)
    ORDER BY at DESC, position DESC LIMIT 1
"""
_LATER = """
    SELECT id, role FROM messages WHERE session = ? AND (at, position) > (?, ?)
    ORDER BY at, position LIMIT 200
"""
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n+")


@dataclass(frozen=True)
class Exchange:
    id: str
    session: str
    agent: str
    at: float
    question: str
    answer: str
    coverage: float


def relevant_exchanges(
    store: CaptureStore, prompt: str, project_id: str, session_id: str
) -> list[Exchange]:
    """Best first, from the project's other sessions."""
    spellings = _distinctive(prompt)
    if not 2 <= len(spellings) <= MAX_WORDS:
        return []
    if not store.database.first("SELECT 1 FROM sessions WHERE project = ? LIMIT 1", (project_id,)):
        return []
    size = store.database.query("SELECT ifnull(max(id), 0) FROM messages")[0][0]
    counts = {t: store.database.query(_COUNT, (literal(w),))[0][0] for t, w in spellings.items()}
    weights = {term: math.log((size + BACKGROUND) / (count + 2)) for term, count in counts.items()}
    present = sorted((term for term in counts if counts[term]), key=counts.__getitem__)
    rare = [term for term in present[:SEARCHED_WORDS] if counts[term] < COMMON]
    if not rare or _coverage(set(present), weights) < MIN_COVERAGE:
        return []
    query = " OR ".join(literal(spellings[term]) for term in rare)
    found = _exchanges(store, (query, project_id, session_id), weights)
    return sorted(found, key=lambda exchange: (-round(exchange.coverage, 1), -exchange.at))


def _distinctive(prompt: str) -> dict[str, str]:
    """Each distinctive stem, with a word that has it."""
    stems = ((terms(word), word) for word in sorted(words(prompt[:READ_CHARACTERS])))
    return {found[0]: word for found, word in stems if found and found[0] not in ROUTINE}


def _exchanges(
    store: CaptureStore, search: tuple[str, str, str], weights: Mapping[str, float]
) -> Iterator[Exchange]:
    for hit in store.database.query(_CANDIDATES, search):
        asked = store.database.first(_QUESTION, (hit["session"], hit["at"], hit["position"]))
        if not asked:
            continue
        reply = hit["id"]
        if hit["role"] == "user":
            reply = _final_reply(store, hit["session"], asked["at"], asked["position"])
        row = store.database.first("SELECT text FROM messages WHERE id = ?", (reply,))
        if not row:
            continue
        question = _passage(asked["text"], weights, QUESTION_CHARACTERS)
        answer = _passage(row["text"], weights, ANSWER_CHARACTERS)
        matched = weights.keys() & terms(f"{question}\n{answer}")
        coverage = _coverage(matched, weights)
        is_clear = coverage >= MIN_COVERAGE and len(matched) >= min(3, len(weights))
        if is_clear and len(answer) >= SHORTEST_ANSWER and not _is_memorys(asked["text"], matched):
            name = f"exchange:{asked['digest'].hex()[:12]}"
            yield Exchange(
                name, hit["session"], hit["agent"], asked["at"], question, answer, coverage
            )


def _final_reply(store: CaptureStore, session: str, at: float, position: int) -> int | None:
    reply = None
    for row_id, role in store.database.query(_LATER, (session, at, position)):
        if role == "user":
            break
        reply = row_id if role == "assistant" else reply
    return reply


def _is_memorys(question: str, matched: set[str]) -> bool:
    """Memory recalls what the user laid down, and knows when it was superseded or deleted."""
    found = statements(unspaced(question[:READ_CHARACTERS]))
    return any(s.strength is Strength.STRONG and matched & set(terms(s.text)) for s in found)


def _coverage(matched: set[str], weights: Mapping[str, float]) -> float:
    return sum(weights[term] for term in matched) / sum(weights.values())


def _passage(stored: str, weights: Mapping[str, float], limit: int) -> str:
    """The run of sentences, within `limit` characters, that holds most of the weight."""
    text = unspaced(stored[:READ_CHARACTERS])
    if len(text) <= limit:
        return text
    sentences = [sentence[:limit] for sentence in _SENTENCE_END.split(text) if sentence.strip()]
    held = [weights.keys() & terms(sentence) for sentence in sentences]
    best, best_weight = "", -1.0
    for start in (at for at, found in enumerate(held) if found or not at):
        end, size = start, 0
        while end < len(sentences) and (size := size + len(sentences[end]) + 1) <= limit + 1:
            end += 1
        weight = _coverage(set().union(*held[start:end]), weights)
        if weight > best_weight:
            opening, close = "… " * bool(start), " …" * (end < len(sentences))
            best, best_weight = opening + " ".join(sentences[start:end]) + close, weight
    return best
