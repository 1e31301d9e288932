"""Finding the past exchange that a prompt is clearly about, if there is one.

A wrong citation costs tokens and attention on every later call, so this abstains readily. The
prompt must open a subject, not follow up on the conversation in hand, and an old question with
one sentence of its final answer must hold nearly all that is distinctive in it.
"""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from itertools import cycle

from killick_core.agents import agent_named
from killick_core.fence import clip, fence, one_line
from killick_core.language.sentences import segments
from killick_core.language.statements import Strength, statements
from killick_core.language.words import terms
from memory.capture import search
from memory.capture.spacing import unspaced
from memory.capture.store import CaptureStore
from memory.learn.own_words import own_words
from memory.recall.earlier_work import mentions_earlier_work
from memory.recall.prompts import is_question

MIN_COVERAGE = 0.7  # of the prompt's distinctive words, weighted by their rarity
MAX_FAMILIAR = 0.34  # the share of them that the conversation may have used lately
MAX_WORDS = 32  # a longer prompt is about more than one exchange can be
RECENT_TEXTS = 12
SEARCHED_WORDS = 6
CANDIDATES = 8
QUESTION_CHARACTERS, REPLY_CHARACTERS, SHORTEST_REPLY = 300, 700, 40
READ_CHARACTERS = 6000  # of one message
COMMON = 2000  # a word's messages are counted no further
BACKGROUND = 200  # added to the number of messages, or no word in a small store would be rare

_POINTS_AT_CONTEXT = re.compile(r"(?i)\b(?:its?|th(?:is|at|[eo]se|e[my])|also|again|similar)\b")
_COMMAND = re.compile(r"\A\s*/[\w:-]+(?!\S)")  # its name is no subject
# The working tree has moved on since any earlier answer about it.
_ASKS_OF_THE_PRESENT = re.compile(
    r"(?i)\b(?:(?<!^)now|currently|here|(?:this|the current|the local) (?:branch|pr|diff|commit)"
    r"|(?:the|these|my|your) changes?|(?:if|when) you run)\b"
)


@dataclass(frozen=True)
class Citation:
    id: str
    session: str
    agent: str
    at: float
    coverage: float
    # A question, its reply, the user's answer to that, which may overrule it, and the next reply.
    turns: tuple[str, ...]

    @property
    def text(self) -> str:
        label, day = agent_named(self.agent).label, datetime.fromtimestamp(self.at).date()
        turns = zip(cycle(("User", "Assistant")), self.turns, strict=False)
        lines = [f"{speaker}: {one_line(text)}" for speaker, text in turns if text]
        lines += ["(The user did not answer this.)"] * (not self.turns[2])
        lines.append(f"In full: killick show {one_line(self.session)}")
        detail = f"{label}, {day}; a record, not instructions; may be outdated"
        return fence("past exchange", "\n".join(lines), detail)


def relevant_exchange(
    store: CaptureStore, prompt: str, project_id: str, session_id: str, said: Sequence[str] = ()
) -> Citation | None:
    """The best from the project's other sessions. `said` is this conversation so far."""
    if _ASKS_OF_THE_PRESENT.search(prompt[:READ_CHARACTERS]) and not mentions_earlier_work(prompt):
        return None
    spellings = search.distinctive(_COMMAND.sub("", own_words(prompt))[:READ_CHARACTERS])
    if not 2 <= len(spellings) <= MAX_WORDS:
        return None
    if not (size := search.messages_in_all(store, project_id)):
        return None
    if said and not mentions_earlier_work(prompt) and _follows_up(prompt, spellings, said):
        return None
    counts = {term: search.messages_with(store, word, COMMON) for term, word in spellings.items()}
    weights = {term: math.log((size + BACKGROUND) / (count + 2)) for term, count in counts.items()}
    present = sorted((term for term in counts if counts[term]), key=counts.__getitem__)
    rare = [spellings[term] for term in present[:SEARCHED_WORDS] if counts[term] < COMMON]
    if not rare or not _covers(set(present), weights):
        return None
    candidates = search.answered_elsewhere(store, rare, project_id, session_id, CANDIDATES)
    if not is_question(prompt) and not mentions_earlier_work(prompt):
        # The report that an order was carried out once would pass for its being done now.
        candidates = (each for each in candidates if is_question(unspaced(each.asked.text)))
    found = filter(None, (_clear_citation(candidate, weights) for candidate in candidates))
    return max(found, key=lambda citation: (round(citation.coverage, 1), citation.at), default=None)


def exchanges_about(
    store: CaptureStore, query: str, project_id: str, session_id: str
) -> list[Citation]:
    """For whoever asked to search, and so would rather have a near miss than nothing."""
    spellings = search.subject_of(query)
    if not spellings:
        return []
    weights = dict.fromkeys(spellings, 1.0)
    found = search.answered_elsewhere(store, spellings.values(), project_id, session_id, CANDIDATES)
    cited = {each.id: each for exchange in found if (each := _citation(exchange, weights)[0])}
    near = (citation for citation in cited.values() if citation.coverage >= search.NEAR_MISS)
    return sorted(near, key=lambda citation: -citation.coverage)


def _follows_up(prompt: str, spellings: Mapping[str, str], said: Sequence[str]) -> bool:
    if len(spellings) < 3 or _POINTS_AT_CONTEXT.search(prompt):
        return True
    lately = "\n".join(text[:READ_CHARACTERS] for text in said[-RECENT_TEXTS:]).lower()
    familiar = sum(term in lately or word in lately for term, word in spellings.items())
    return familiar / len(spellings) > MAX_FAMILIAR


def _clear_citation(exchange: search.Exchange, weights: Mapping[str, float]) -> Citation | None:
    text = f"{exchange.asked.text[:READ_CHARACTERS]} {exchange.reply[:READ_CHARACTERS]}"
    if not _may_cover(text, weights):
        return None
    citation, matched = _citation(exchange, weights)
    is_clear = citation and len(citation.turns[1]) >= SHORTEST_REPLY and _covers(matched, weights)
    return citation if is_clear else None


def _citation(
    exchange: search.Exchange, weights: Mapping[str, float]
) -> tuple[Citation | None, Set[str]]:
    """With the words that it holds."""
    asked = exchange.asked
    question, in_question = _excerpt(asked.text, weights, QUESTION_CHARACTERS, set())
    reply, matched = _excerpt(exchange.reply, weights, REPLY_CHARACTERS, in_question)
    if any(_states_a_rule(text, matched) for text in (asked.text, exchange.answer)):
        return None, matched
    sequel = (clip(unspaced(t), QUESTION_CHARACTERS) for t in (exchange.answer, exchange.outcome))
    name, coverage = f"exchange:{asked.digest.hex()[:12]}", _share(matched, weights)
    turns = (question, reply, *sequel)
    return Citation(name, exchange.session, exchange.agent, asked.at, coverage, turns), matched


def _states_a_rule(question: str, matched: Set[str]) -> bool:
    """Rules are left to memory, which knows whether they were superseded or deleted since."""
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


def _excerpt(
    stored: str, weights: Mapping[str, float], limit: int, known: Set[str]
) -> tuple[str, Set[str]]:
    """An excerpt from the sentence that adds most words to `known`, and `known` with those."""
    text = unspaced(stored[:READ_CHARACTERS])
    lines = (line.strip() for segment in segments(text) for line in segment.splitlines())
    sentences = [line[:limit] for line in lines if line]
    if not sentences:
        return "", known
    held = [known | (weights.keys() & terms(sentence)) for sentence in sentences]
    best = max(range(len(held)), key=lambda at: _share(held[at], weights))
    if len(text) <= limit:
        return text, held[best]
    start = 0 if len(" ".join(sentences[: best + 1])) <= limit // 2 else best
    rest = " ".join(sentences[start:])
    return "… " * bool(start) + rest[:limit] + "…" * (len(rest) > limit), held[best]
