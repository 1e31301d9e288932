"""What a prompt is: a question, a task, or too little to search with."""

import re

from killick_core.language.sentences import sentences
from killick_core.language.words import terms, words

_PRONOUNS = frozenset({"it", "this", "that", "these", "those", "them", "they"})
_LEAD_INS = """
    please pls ok okay now can could would will you we i lets just so and then also hey hi yes yeah
    no well alright right first next quickly kindly actually want need to like id should maybe btw
    shall mind
"""
_VERBS = """
    add apply build bump carry change check clean commit compile configure continue convert copy
    create cut debug delete deploy do draft drop edit extract finish fix generate go help implement
    install integrate investigate keep land look make merge migrate move open optimise optimize
    patch port proceed publish push put rebase refactor release remove rename replace restart
    resume retry revert review rewrite rework run scaffold set ship split start stop switch tag
    take test try update upgrade use verify wire write
"""
LEAD_INS = frozenset(_LEAD_INS.split())
ACTION_VERBS = frozenset(_VERBS.split())

_ASKING = re.compile(
    r"(?i)\W*(?:(?:ok|okay|so|and|hey|btw|please|can you|could you)\W+)*"
    r"(?:what|which|who|whose|where|when(?= (?:did|do|does|is|was|will))|why|how"
    r"|(?:remind|tell) me(?! to\b)|do you (?:remember|recall|know)"
    r"|(?:do|did|does|have|has|is|are|was|were) (?:we|i|there|our|my))\b"
)
_NEXT_CLAUSE = re.compile(r"(?i)[,;:.!?]\s|\n|\s[-–—]|—|\b(?:and|then|so|please)\s")
# A request in the shape of a question. No list of verbs could know "can you dockerize this?".
_REQUESTING = re.compile(
    r"(?i)\b(?:(?:can|could|would|will) (?:you|we|u)|how about|what about|why (?:not|don'?t))\b"
    r"(?! (?:please )?(?:tell|remind|recall|remember|explain)\b)"
)
_DO_AS_QUESTION = re.compile(r"(?i)\W*(?:\w+\W+){0,3}do (?:we|i|you|they|our|the \w+s)\b")
_ABOUT_THE_WORK = re.compile(
    r"(?i)\b(?:(?:did|didn'?t|have|haven'?t|are|were) you|you(?:'ve| just| \w+ed| made| wrote| did)"
    r"|your (?:\w+ )?(?:changes?|edits?|fix|plan|answer)|so far|just now|above|what's (?:next|left)"
    r"|(?:this|these|those)\b(?! (?:project|repo|codebase|team|app|service)))\b"
)


def is_about_the_work(prompt: str) -> bool:
    """Whether a follow-up asks what the assistant did, or points at what is on the screen."""
    return bool(_ABOUT_THE_WORK.search(_ends(prompt)))


def is_searchable(prompt: str) -> bool:
    """False for "thanks" and "fix it", which would match by accident or not at all."""
    if len(set(terms(prompt[:200]))) > 1:
        return True
    said = _ends(prompt)
    informative = len(set(terms(said)))
    return informative > 1 or (informative == 1 and not words(said) & _PRONOUNS)


def is_question(prompt: str) -> bool:
    """Whether the prompt asks something and orders nothing."""
    said = sentences(_ends(prompt))
    return any(map(_asks, said)) and not any(map(is_action, said))


def is_lookup(prompt: str) -> bool:
    """Whether the prompt is one short question, to which a stored text could be the answer.

    A second clause could be an order, in a verb that no list holds, so it rules that out.
    """
    asking = _ASKING.match(prompt) if len(prompt) <= 200 else None
    if not asking or _NEXT_CLAUSE.search(prompt[asking.end() :].strip()):
        return False
    return is_question(prompt)


def is_action(sentence: str) -> bool:
    if _REQUESTING.search(sentence):
        return True
    first = _first_word(sentence)
    return first is None or (first in ACTION_VERBS and not _DO_AS_QUESTION.match(sentence))


def _ends(prompt: str) -> str:
    return prompt if len(prompt) < 4000 else f"{prompt[:2000]}\n{prompt[-2000:]}"


def _asks(sentence: str) -> bool:
    return sentence.rstrip("!) ").endswith(("?", "？", "؟")) or bool(_ASKING.match(sentence))


def _first_word(sentence: str) -> str | None:
    """The first of the opening six words that is not a lead-in."""
    opening = ("".join(filter(str.isalpha, word)) for word in sentence.lower().split()[:6])
    return next((word for word in opening if word and word not in LEAD_INS), None)
