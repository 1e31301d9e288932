"""Finding the past exchange that a prompt is clearly about, if there is one.

A wrong citation costs tokens and attention on every later call, so this abstains readily. The
prompt must open a subject, not follow up on the conversation in hand, and an old question with
one sentence of its final answer must hold nearly all that is distinctive in it.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from killick_core.language.statements import Strength, statements
from killick_core.language.words import terms, words
from memory.capture.search import literal
from memory.capture.spacing import unspaced
from memory.capture.store import CaptureStore
from memory.recall.routine import ROUTINE

MIN_COVERAGE = 0.7  # of the prompt's distinctive words, weighted by their rarity
MAX_FAMILIAR = 0.34  # the share of them that the conversation may have used lately
MAX_WORDS = 32  # a longer prompt is about more than one exchange can be
RECENT_TEXTS = 12
SEARCHED_WORDS = 6
CANDIDATES = 8
QUESTION_CHARACTERS, ANSWER_CHARACTERS, SHORTEST_ANSWER = 300, 700, 40
READ_CHARACTERS = 6000  # of one message
COMMON = 2000  # a word's messages are counted no further
BACKGROUND = 200  # imagined messages, without which no word of a small store would look rare

_LOOKS_BACK = re.compile(
    r"(?i)\b(?:yesterday|last (?:time|week|month)|(?:days?|weeks?) ago|the other day|remind me"
    r"|(?:earlier|previous|last|another|other) (?:session|chat|conversation))\b"
)
_POINTS_AT_CONTEXT = re.compile(r"(?i)\b(?:it|its|this|that|these|those|them|they|also|again)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n+")

_COUNT = f"SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT {COMMON})"
_CANDIDATES = f"""
    SELECT m.session, m.at, m.position, s.agent
    FROM words CROSS JOIN messages m ON m.id = words.rowid CROSS JOIN sessions s ON s.id = m.session
    WHERE words MATCH ? AND s.project = ? AND ? NOT IN (s.id, s.wire_id) AND s.author = ''
    ORDER BY bm25(words, 0, 1), m.at DESC LIMIT {CANDIDATES}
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


@dataclass(frozen=True)
class Exchange:
    id: str
    session: str
    agent: str
    at: float
    question: str
    answer: str
    coverage: float


def relevant_exchange(
    store: CaptureStore, prompt: str, project_id: str, session_id: str, said: Sequence[str] = ()
) -> Exchange | None:
    """The best from the project's other sessions. `said` is this conversation so far."""
    spellings = _distinctive(prompt)
    if not 2 <= len(spellings) <= MAX_WORDS:
        return None
    if not store.database.first("SELECT 1 FROM sessions WHERE project = ? LIMIT 1", (project_id,)):
        return None
    if said and not _LOOKS_BACK.search(prompt) and _follows_up(prompt, spellings, said):
        return None
    size = store.database.query("SELECT ifnull(max(id), 0) FROM messages")[0][0]
    counts = {t: store.database.query(_COUNT, (literal(w),))[0][0] for t, w in spellings.items()}
    weights = {term: math.log((size + BACKGROUND) / (count + 2)) for term, count in counts.items()}
    present = sorted((term for term in counts if counts[term]), key=counts.__getitem__)
    rare = [term for term in present[:SEARCHED_WORDS] if counts[term] < COMMON]
    if not rare or not _covers(set(present), weights):
        return None
    query = " OR ".join(literal(spellings[term]) for term in rare)
    found = _exchanges(store, (query, project_id, session_id), weights)
    return max(found, key=lambda exchange: (round(exchange.coverage, 1), exchange.at), default=None)


def _distinctive(prompt: str) -> dict[str, str]:
    """Each distinctive stem, with a word that has it."""
    stems = ((terms(word), word) for word in sorted(words(prompt[:READ_CHARACTERS])))
    return {found[0]: word for found, word in stems if found and found[0] not in ROUTINE}


def _follows_up(prompt: str, spellings: Mapping[str, str], said: Sequence[str]) -> bool:
    if len(spellings) < 3 or _POINTS_AT_CONTEXT.search(prompt):
        return True
    lately = "\n".join(text[:READ_CHARACTERS] for text in said[-RECENT_TEXTS:]).lower()
    familiar = sum(term in lately or word in lately for term, word in spellings.items())
    return familiar / len(spellings) > MAX_FAMILIAR


def _exchanges(
    store: CaptureStore, search: tuple[str, str, str], weights: Mapping[str, float]
) -> Iterator[Exchange]:
    for session, at, position, agent in store.database.query(_CANDIDATES, search):
        if not (asked := store.database.first(_QUESTION, (session, at, position))):
            continue
        reply = _final_reply(store, session, asked["at"], asked["position"])
        if not _may_cover(f"{asked['text'][:READ_CHARACTERS]} {reply[:READ_CHARACTERS]}", weights):
            continue
        question, in_question = _passage(asked["text"], weights, QUESTION_CHARACTERS, set())
        answer, matched = _passage(reply, weights, ANSWER_CHARACTERS, in_question)
        is_clear = len(answer) >= SHORTEST_ANSWER and _covers(matched, weights)
        if is_clear and not _is_memorys(asked["text"], matched):
            name, coverage = f"exchange:{asked['digest'].hex()[:12]}", _share(matched, weights)
            yield Exchange(name, session, agent, asked["at"], question, answer, coverage)


def _final_reply(store: CaptureStore, session: str, at: float, position: int) -> str:
    """What comes before it is narration between tool calls."""
    last = None
    for row_id, role in store.database.query(_LATER, (session, at, position)):
        if role == "user":
            break
        last = row_id if role == "assistant" else last
    row = store.database.first("SELECT text FROM messages WHERE id = ?", (last,))
    return row[0] if row else ""


def _is_memorys(question: str, matched: Set[str]) -> bool:
    """Memory recalls what the user laid down, and knows when it was superseded or deleted."""
    found = statements(unspaced(question[:READ_CHARACTERS]))
    return any(s.strength is Strength.STRONG and matched & set(terms(s.text)) for s in found)


def _may_cover(text: str, weights: Mapping[str, float]) -> bool:
    """Spares most candidates the cost of stemming. A stem's last letter may not be the word's."""
    plain = unspaced(text).lower()
    if not plain.isascii():  # stems have no accents
        plain += unicodedata.normalize("NFKD", plain).encode("ascii", "ignore").decode()
    return _covers({term for term in weights if term[:-1] in plain}, weights)


def _covers(matched: Set[str], weights: Mapping[str, float]) -> bool:
    """Another number is another ticket, version or port, however alike the rest is."""
    numbers = {term for term in weights if any(map(str.isdigit, term))}
    is_enough = len(matched) >= min(3, len(weights)) and _share(matched, weights) >= MIN_COVERAGE
    return is_enough and numbers <= matched


def _share(matched: Set[str], weights: Mapping[str, float]) -> float:
    return sum(weights[term] for term in matched) / sum(weights.values())


def _passage(
    stored: str, weights: Mapping[str, float], limit: int, known: Set[str]
) -> tuple[str, Set[str]]:
    """An excerpt from the sentence that adds most to `known` words, and those words with its."""
    text = unspaced(stored[:READ_CHARACTERS])
    sentences = [sentence[:limit] for sentence in _SENTENCE_END.split(text) if sentence.strip()]
    if not sentences:
        return "", known
    held = [known | (weights.keys() & terms(sentence)) for sentence in sentences]
    best = max(range(len(held)), key=lambda at: _share(held[at], weights))
    if len(text) <= limit:
        return text, held[best]
    start = 0 if len(" ".join(sentences[: best + 1])) <= limit // 2 else best
    rest = " ".join(sentences[start:])
    return "… " * bool(start) + rest[:limit] + "…" * (len(rest) > limit), held[best]
