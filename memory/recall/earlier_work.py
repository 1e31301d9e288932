"""Whether a prompt refers to work from before this conversation."""

import re

from killick_core.language.sentences import sentences
from memory.recall.prompts import is_question

LONGEST = 2000  # characters. A longer prompt brings its own context
LONGEST_FOLLOW_UP = 200
LEADING = 3  # sentences. After these, "continue" or "we just" is about what they have described

_ELSEWHERE = re.compile(
    r"""(?ix)\b(?:(?:left|leave)\ off|lost\ track|catch\ me\ up|remind\ me(?!\ to\b)
    |(?<!for\ )yesterday|last\ (?:time|night|week|month)|(?:days?|weeks?)\ ago|the\ other\ day
    |(?:in|from|during|of|up|continue|resume|our|my|your)\ (?:the\ |an?\ )?
        (?:earlier|previous|prior|last|(?:an)?other)\ (?:\w+\ )?(?:session|chat|conversation)
    |where\ (?:were|was)\ (?:we|i)\b(?!\ \w+ing)
    |where\ (?:did\ )?\w+\ (?:stop(?:ped)?|g[eo]t\ to|w(?:as|ere)\ up\ to
        |le(?:ft|ave)\ (?:it|things))
    |what\ (?:(?:were|was|have|had|has|did)\ \w+|\w+\ (?:were|was))\ (?:been\ )?(?:last\ )?
        (?:work(?:ing)?\ on|doing\W*$|do\ last|up\ to))"""
)
# Once a conversation has begun, these are about its own past.
_BEFORE_THIS = re.compile(
    r"""(?ix)\b(?:(?:we|you)(?:['’]ve|\ have|\ had)?\ (?:just|recently|already|were)\ (?:\w+\ ){0,2}
        (?:\w+ed|\w+ing|did|made|built|wrote|said)
    |(?:we|you)\ (?:said|discussed|talked|agreed|started|began)|(?:work|progress)\ so\ far
    |this\ morning|what(?:['’]s|\ is)\ (?:left|next|remaining)|take\ over)\b
    |^\W*(?:(?:ok(?:ay)?|please|let['’]?s|now)\W+)*
        (?:continue|carry\ on|keep\ going|resume
        |pick\ (?:it\ |this\ )?up|finish\ (?:up|it|what))\b"""
)
# A program's, pasted with its output: "To resume the last session, run ...".
_DIRECTIONS = re.compile(r"To \w+ [^,]+, (?:\w+ ){0,3}(?:run|use|press|type)\b")
_ASKS_MEMORY = re.compile(
    r"""(?ix)\b(?:(?:do|did)\ you\ (?:remember|recall)|(?:in|from)\ your\ memory
    |(?:did(?:n['’]?t)?|have|had)\ (?:we|i)\ (?:\w+\ )?
        (?:decided?|agreed?|cho[os]+en?|pick(?:ed)?|settled?|say|said|tell|told|discuss(?:ed)?
        |go\ with|mention(?:ed)?)
    |(?:what|which)\ (?:\w+\ ){1,3}(?:decided|agreed|our\ decision)
    |we\ (?:decided|agreed|chose))\b"""
)


def pointing_back(prompt: str, *, is_opening: bool) -> str:
    """The sentences that do. Later in a conversation, only a short question can."""
    if len(prompt) > (LONGEST if is_opening else LONGEST_FOLLOW_UP):
        return ""
    found = " ".join(
        said
        for place, said in enumerate(sentences(prompt))
        if _ELSEWHERE.search(said) or (is_opening and place < LEADING and _BEFORE_THIS.search(said))
        if not _DIRECTIONS.match(said)
    )
    return found if found and (is_opening or "left off" in found or is_question(found)) else ""


def leans_on_the_last_session(prompt: str) -> bool:
    """Of a prompt that points back: a long one may mean its own words by "the work so far"."""
    return len(prompt) <= LONGEST_FOLLOW_UP or bool(_ELSEWHERE.search(prompt))


def mentions_earlier_work(prompt: str) -> bool:
    return len(prompt) <= LONGEST and any(cue.search(prompt) for cue in (_ELSEWHERE, _ASKS_MEMORY))


def asks_about_earlier_work(prompt: str) -> bool:
    """Only then is it news that Killick holds nothing."""
    return mentions_earlier_work(prompt) and is_question(prompt)
