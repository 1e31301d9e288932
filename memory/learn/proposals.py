"""The assistant's proposal that a user's reply accepts."""

import re
from itertools import takewhile

from killick_core.language.sentences import sentences
from killick_core.language.statements import LONGEST
from killick_core.language.words import terms
from memory.recall.prompts import is_action

READ = 1500  # characters at the end of a reply, where its recommendation is

_ASSENT = re.compile(
    r"(?i)\W*(?:(?:yes|yeah|yep|yup|ok(?:ay)?|sure|agreed?|i agree|great|perfect|approved|lgtm|cool"
    r"|(?:that )?(?:sounds|looks) (?:good|great|right|fine)|(?:that )?makes sense|good (?:idea"
    r"|call)|(?:let'?s )?(?:do|go with|use) (?:it|that|this|your \w+)|go ahead|go for it|"
    r"(?:that )?works|fine|(?:by|for|to) me|please|thanks|then|好的?|可以|同意|はい|sí|oui|ja"
    r"|да)\b\W*)+$"
)
_ONLY_POLITE = re.compile(r"(?i)(?:\W|thanks|please)*$")
# These may mean no more than "I have read that".
_ONLY_HEARD = re.compile(r"(?i)(?:\W|thanks|please|then|ok(?:ay)?|sure|cool|great|fine|好的?)*$")
_RESERVATION = re.compile(
    r"(?i)\b(?:but|instead|rather|however|except|no|not|later|actually|wait|hold|maybe|think"
    r"|alternatives?|others?|options|compare)\b|n['’]t|[?？]"
)
_CHOOSING = r"(?:us(?:e|ing)\b|adopt|switch|go(?:ing)? with|standardi[sz]|stor(?:e|ing)|keep|stick)"
_CHOICE = re.compile(rf"(?i)\b(?:{_CHOOSING}|pick|prefer|try|make it|option)")
_PROPOSAL = re.compile(
    r"(?i)\b(?:I(?:['’]d| would)? (?:\w+ly )?(?:recommend|suggest|propose)|(?:I think )?we should"
    r"|my (?:recommendation|suggestion|advice)(?: is|:)|shall we"
    rf"|should we)\b.{{0,20}}?\b{_CHOOSING}"
    r"|\bI(?:['’]d| would) (?:go with|use|pick|choose)\b"
    r"|\bI(?:['’]d| would)? (?:recommend|suggest) (?:\S+ ){1,3}(?:for|over|as|instead of)\b"
    r"|\bI(?:['’]d| would)? (?:recommend|suggest) (?!\w+ing\b)\S+ (?:since|because)\b"
    r"|\bmy recommendation(?: is|:) (?!\w+ing\b)\S+ (?:for|over|as)\b"
    r"|\b(?:is the (?:best|better|right) (?:fit|choice|tool)|the best (?:fit|choice"
    r"|tool) \w* ?is)\b"
)
_UNSETTLED = re.compile(
    r"(?i)\b(?:option|approach|above|below|this|these|those|either|or|if)\b|#\d"
)
# Without one of these it is a label, such as "Signed cookies", with no meaning outside its list.
_SAYS_WHAT_FOR = re.compile(r"(?i) (?:for|in|as|on|to|over|instead of|since|because) ")
_ABOUT_IT = re.compile(r"(?i)\b(?:it|that|this|proceed|go ahead|sounds?|agree|ok(?:ay)?|think)\b")
_PICK = re.compile(
    r"(?i)\W*(?:(?:yes|yeah|ok(?:ay)?|so|please|i think|let'?s|we'll|i'll)\W+){0,3}"
    r"(?:(?:go|going) with (?:option |approach )?|(?:do |use |take )?(?:option|approach) )"
    r"#?([1-9a-e])\W*(?:please\W*|then\W*)?$"
)
_OPTION = re.compile(r"(?im)^[#* -]*(?:option|approach) ([1-9a-e])\b[*:.) —–-]+(\S.*)$")


def agrees(typed: str) -> bool:
    """Whether a reply opens by agreeing, and takes none of it back."""
    said = sentences(typed[:READ])
    assent = " ".join(takewhile(_is_assent, said))
    if _ONLY_POLITE.match(assent):
        return False
    if _ONLY_HEARD.match(assent):
        return all(map(_is_assent, said)) and not _RESERVATION.search(assent)
    return not _RESERVATION.search(assent) and all(map(_carries_on, said[1:]))


def accepted(typed: str, before: str) -> str | None:
    """The assistant's words, verbatim: its one recommendation, or the option that was picked."""
    opening, *rest = sentences(typed[:READ]) or [""]
    if (pick := _PICK.match(opening)) and "?" not in opening and all(map(_carries_on, rest)):
        found = [text for name, text in _OPTION.findall(before) if name.lower() == pick[1].lower()]
    elif agrees(typed):
        said = sentences(before[-READ:])
        found = [s for s in said if _PROPOSAL.search(s)]
        if found and _asks_something_else(said[-1], found[-1]):
            return None
    else:
        return None
    if len(found) != 1:
        return None
    proposal = found[0].strip()
    stands_alone = len(terms(proposal)) >= 3 and not _UNSETTLED.search(proposal)
    stands_alone &= bool(_SAYS_WHAT_FOR.search(proposal))
    return proposal if stands_alone and len(proposal) <= LONGEST and proposal[-1] != ":" else None


def _asks_something_else(closing: str, proposal: str) -> bool:
    """Then "yes" answers that, as after "Shall I run the tests first?"."""
    is_related = _ABOUT_IT.search(closing) or set(terms(closing)) & set(terms(proposal))
    return closing.endswith("?") and not is_related


def _is_assent(sentence: str) -> bool:
    return len(sentence) <= 80 and bool(_ASSENT.match(sentence))


def _carries_on(sentence: str) -> bool:
    """Whether it agrees again, or orders some work without choosing anything."""
    if _RESERVATION.search(sentence):
        return False
    return _is_assent(sentence) or (is_action(sentence) and not _CHOICE.search(sentence))
