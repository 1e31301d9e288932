"""A model's account of what the user said, which is trusted only as far as its quotation.

A model may have read anything, so text that it found in a tool's output must not become a rule by
standing next to something that the user really typed.
"""

import re
from collections.abc import Set

from killick_core.language.claims import supersedes
from killick_core.language.sentences import sentences
from killick_core.language.words import terms
from memory.store.memories import clean

MOST_ADDED = 2  # plain words that a faithful rewording may bring in

_TOKEN = re.compile(r"\w+")
_EXACT = re.compile(r"\S*[\w`][/.:_=|$@]\w\S*|(?<!\w)--?\w[\w-]*|\b\d+\b")
_CLAUSE_END = re.compile(r"[,;:.!?](?:\s|$)|\n|\s[-—–]+\s| (?:and|then|but|also) ")
_DENIAL = re.compile(
    r"(?i)\b(?:no|not|never|dont|stop|quit|avoid|without|instead of|rather than|over|hate)\b"
    r"|n['’]t\b"
)
# The words in which any rule may be put.
_PHRASING = frozenset(
    terms(
        "always never use using prefer avoid instead rather user wants project repo repository "
        "codebase code rule every new add write keep make run stop longer need include"
    )
)


def quoted(quote: str, typed: str) -> str:
    """The whole sentences of `typed` that hold the quotation, or "" if it is not there.

    Case, spacing and punctuation may differ. The sentences come whole, or else "push to main"
    could be quoted from "never push to main".
    """
    wanted = _TOKEN.findall(clean(quote).replace("’", "'"))
    pattern = r"(?<!\w)" + r"\W+".join(map(re.escape, wanted)) + r"(?!\w)"
    found = re.search(pattern, typed, re.IGNORECASE) if terms(quote) else None
    spans, end = [], 0
    for sentence in sentences(typed) if found else ():
        end = (start := typed.index(sentence, end)) + len(sentence)
        if found and start < found.end() and found.start() < end:
            spans += [start, end]
    return typed[spans[0] : spans[-1]] if spans else ""


def is_faithful(text: str, said: str) -> bool:
    """Whether `text` says what `said` does, and adds no clause, name, figure or denial."""
    known = set(terms(said))
    clauses = [set(terms(clause)) - _PHRASING for clause in _CLAUSE_END.split(text)]
    added = set[str]().union(*clauses) - known
    if len(added) > MOST_ADDED or not all(clause & known for clause in clauses if clause):
        return False
    if any(exact.strip("`'\".,;()").lower() not in said.lower() for exact in _EXACT.findall(text)):
        return False
    denied, was_denied = _denied(text), _denied(said)
    agrees = denied & was_denied or not (denied or was_denied & set(terms(text)))
    return is_about(text, said) and bool(agrees) and not supersedes(text, said)


def is_about(text: str, said: str) -> bool:
    return bool((set(terms(text)) - _PHRASING) & set(terms(said)))


def _denied(text: str) -> Set[str]:
    """The words that follow a denial in their clause."""
    after = (_DENIAL.split(clause, maxsplit=1)[1:] for clause in _CLAUSE_END.split(text))
    return {term for rest in after for term in terms("".join(rest))} - _PHRASING
