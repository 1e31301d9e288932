"""Whether one statement restates or replaces another.

Word overlap cannot tell: "prefers Go over Python" and its reverse share every word. So two
claims are compared word for word, and may differ in one known way only: one denies the other,
names it as replaced, or has another value of the same type. In doubt both statements stand,
because hiding a decision is the worse mistake.
"""

from killick_core.language.reading import Claim, Words, claim_words, read_claim
from killick_core.language.rivals import are_addresses, are_opposites, are_rivals
from killick_core.language.words import jaccard, terms, words

_PLACES = frozenset(claim_words("port host url address region server service environment"))
_BOUNDS = frozenset(claim_words("under below within most least max maximum"))
_NARROWING = frozenset(claim_words("to before after on with at"))


def supersedes(newer: str, older: str) -> bool:
    """Whether `newer` contradicts `older`, so that only the newer should be followed."""
    new, old = read_claim(newer), read_claim(older)
    if not new.value or not old.value:
        return False
    if new.negative != old.negative:
        return _reverses(new, old)
    if new.is_relocation and not new.negative and _relocates(new, old):
        return True
    if new.negative or not _have_one_verb(new, old):
        return False
    return _rejects(new, old) if new.rejected else _revalues(new, old)


def restates(newer: str, older: str, similarity: float) -> bool:
    """Whether `newer` makes the claim that `older` does, and adds no reason or rejected choice."""
    if newer.casefold().split() == older.casefold().split():
        return True
    new, old = read_claim(newer), read_claim(older)
    if not new.value or new.negative != old.negative or new.gist != old.gist:
        return False
    if new.rejected not in ((), old.rejected) or not set(terms(new.reason)) <= set(terms(older)):
        return False
    return max(jaccard(words(newer), words(older)), jaccard(new.said, old.said)) >= similarity


def concerns(topic: str, rule: str) -> bool:
    """Whether `topic` is the very thing that `rule` demands or forbids, and not a part of it."""
    named, ruled = read_claim(topic), read_claim(rule)
    return bool(named.value) and named.value == ruled.value and named.about in ((), ruled.about)


def _reverses(new: Claim, old: Claim) -> bool:
    """As in "never squash commits", after "always squash commits"."""
    denial, assertion = (new, old) if new.negative else (old, new)
    if denial.rejected not in ((), assertion.rejected):
        return False
    # "We no longer use Redis" gives it up for every purpose.
    is_general = new.negative and new.is_withdrawal and not new.about
    return new.gist == old.gist or (is_general and _is_a_case_of(old, new))


def _is_a_case_of(old: Claim, new: Claim) -> bool:
    """As "add docstrings to new functions" is of "add docstrings"."""
    head, rest = old.value[: len(new.value)], old.value[len(new.value) :]
    is_narrower = not rest or (len(head) > 1 and rest[0] in _NARROWING)
    return (old.verb, head) == (new.verb, new.value) and is_narrower


def _rejects(new: Claim, old: Claim) -> bool:
    """As in "use pnpm instead of npm", after "we use npm"."""
    _, _, lost = _difference(new.value, old.value)
    is_named = bool(lost) and set(lost) <= set(new.rejected) <= set(old.value)
    is_general = (new.is_correction or new.is_withdrawal) and not new.about
    return is_named and (new.about == old.about or is_general)


def _revalues(new: Claim, old: Claim) -> bool:
    """As in "the port is now 9000", after "the port is 8000"."""
    place, gained, lost = _difference(new.value, old.value)
    if new.about != old.about or new.is_addition or len(gained) != 1 or len(lost) != 1:
        return False
    pair = (gained[0], lost[0])
    if are_opposites(*pair):  # tests can run both before and after a merge
        return new.is_correction
    # A service supports many versions, and is blocked by many tickets, but it listens on one port.
    is_only_value = new.is_setting and old.is_setting and place <= 1
    is_only_value |= place > 1 and new.value[place - 1] in _BOUNDS
    if are_addresses(*pair):  # and it uses many files, but lives in one
        return new.is_correction or (is_only_value and bool(new.verb))
    return (is_only_value or new.is_correction) and are_rivals(*pair, new.said)


def _relocates(new: Claim, old: Claim) -> bool:
    """As in "staging moved to 9443", after "the staging server listens on port 8443"."""
    what, was = ({*claim.about, *claim.value[:-1]} - _PLACES for claim in (new, old))
    there, here = new.value[-1], old.value[-1]
    is_elsewhere = here != there and (
        are_rivals(there, here, new.said) or are_addresses(there, here)
    )
    return bool(what) and what == was and is_elsewhere


def _have_one_verb(new: Claim, old: Claim) -> bool:
    is_move = new.is_correction and new.is_setting and not new.verb
    return new.verb == old.verb or is_move or {new.verb, old.verb} == {"", "is"}


def _difference(new: Words, old: Words) -> tuple[int, Words, Words]:
    """How many words open both, and what each has between those and the words that close both."""
    place = 0
    while new and old and new[0] == old[0]:
        place, new, old = place + 1, new[1:], old[1:]
    while new and old and new[-1] == old[-1]:
        new, old = new[:-1], old[:-1]
    return place, new, old
