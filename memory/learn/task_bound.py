"""Statements that only say how to do the work that the same prompt orders.

"Never block the main thread" is a rule. After "Rewrite the uploader.", "Stream the file and never
hold it in memory" is part of the order, and would be a stale one in every later brief.
"""

import re

from killick_core.language.cues.english import OPENING
from killick_core.language.sentences import sentences
from killick_core.language.statements import Strength, classify, is_outright
from killick_core.language.words import terms
from memory.recall.prompts import is_action

_FOR_GOOD = re.compile(
    r"(?i)\b(?:from now on|going forward|future|every(?:where)?|each|whenever"
    r"|(?:this|our) (?:project|repo|codebase|team)"
    r"|(?:remember to|always|never) .* (?:before|after) \w+ing)\b"
)
_REMINDER = re.compile(
    rf"(?i){OPENING}(?:(?:keep|bear) in mind|remember to)\b"
    r"(?!.*\b(?:always|never|we (?:use|only))\b)"
)
# Of the one branch, commit or file that is about to be made.
_NAMING = re.compile(
    rf"(?i){OPENING}use .* (?:for|as|in) the (?:\w+ )?"
    r"(?:name|title|message|description|label|tag|branch|commit|pr)\W*$"
)
_CAUTION = re.compile(r"(?i)\W*(?:(?:and|but|please) )*(?:don['’]?t|do not|avoid) ")
_BUILDING = re.compile(
    rf"(?i){OPENING}(?:(?:can|could) you |let['’]?s )?"
    r"(?:add|build|convert|implement|migrate|port|refactor|rewrite|write) "
)
_RIDER = re.compile(r"(?i),? (?:and|but) (?:always|never) ")


def is_task_bound(sentence: str, prompt: str) -> bool:
    is_detail = _REMINDER.match(sentence) or _NAMING.match(sentence) or _has_rider(sentence)
    is_caution = _CAUTION.match(sentence) and not is_outright(sentence)
    if not (is_detail or is_caution) or _FOR_GOOD.search(sentence):
        return False
    orders = [other for other in sentences(prompt) if other not in sentence and _orders_work(other)]
    # What is said of a chore, as in "Commit this. Don't add emojis.", holds for the next one too.
    return any(is_detail or _BUILDING.match(order) for order in orders)


def _has_rider(sentence: str) -> bool:
    """Whether its "always" or "never" only hangs on a clause that lays nothing down."""
    head, *riders = _RIDER.split(sentence, maxsplit=1)
    return bool(riders) and not _is_lasting(head)


def _orders_work(sentence: str) -> bool:
    return bool(terms(sentence)) and is_action(sentence) and not _is_lasting(sentence)


def _is_lasting(sentence: str) -> bool:
    statement = classify(sentence)
    return statement is not None and statement.strength is Strength.STRONG
