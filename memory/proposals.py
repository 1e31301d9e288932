"""The assistant's proposal that a user's reply accepts."""

import re

from killick.sentences import sentences
from killick.statements import LONGEST
from killick.words import terms

READ = 1500  # characters at the end of a reply, where its recommendation is

_ASSENT = re.compile(
    r"(?i)\W*(?:(?:yes|yeah|yep|yup|ok(?:ay)?|sure|agreed?|i agree|great|perfect|approved|lgtm|cool"
    r"|(?:that )?(?:sounds|looks) (?:good|great|right|fine)|(?:that )?makes sense|good (?:idea"
    r"|call)|(?:let'?s )?(?:do|go with|use) (?:it|that|this|your \w+)|go ahead|go for it|"
    r"(?:that )?works|fine|(?:by|for|to) me|please|thanks|then|好的?|可以|同意|はい|sí|oui|ja"
    r"|да)\b\W*)+$"
)
_ONLY_POLITE = re.compile(r"(?i)(?:\W|thanks|please)*$")
_RESERVATION = re.compile(r"(?i)\b(?:but|instead|rather|however|except|no|not|later)\b|n['’]t")
_CHOOSING = r"(?:us(?:e|ing)|adopt|switch|go(?:ing)? with|standardi[sz]|stor(?:e|ing)|keep|stick)"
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
_PICK = re.compile(
    r"(?i)\W*(?:(?:yes|yeah|ok(?:ay)?|so|please|i think|let'?s|we'll|i'll)\W+){0,3}"
    r"(?:(?:go|going) with (?:option |approach )?|(?:do |use |take )?(?:option|approach) )"
    r"#?([1-9a-e])\W*(?:please\W*|then\W*)?$"
)
_OPTION = re.compile(r"(?im)^[#* -]*(?:option|approach) ([1-9a-e])\b[*:.) —–-]+(\S.*)$")


def agrees(typed: str) -> bool:
    """Whether a reply opens by agreeing, and takes none of it back."""
    opening = _opening(typed)
    if len(opening) > 80 or opening.endswith("?") or _ONLY_POLITE.match(opening):
        return False
    return bool(_ASSENT.match(opening)) and not _RESERVATION.search(typed[:READ])


def accepted(typed: str, before: str) -> str | None:
    """The assistant's words, verbatim: its one recommendation, or the option that was picked."""
    if pick := _PICK.match(_opening(typed)):
        found = [text for name, text in _OPTION.findall(before) if name.lower() == pick[1].lower()]
    elif agrees(typed):
        found = [s for s in sentences(before[-READ:]) if _PROPOSAL.search(s)]
    else:
        return None
    if len(found) != 1:
        return None
    proposal = found[0].strip()
    stands_alone = len(terms(proposal)) >= 3 and not _UNSETTLED.search(proposal)
    return proposal if stands_alone and len(proposal) <= LONGEST and proposal[-1] != ":" else None


def _opening(typed: str) -> str:
    return next(iter(sentences(typed[:300])), "")
