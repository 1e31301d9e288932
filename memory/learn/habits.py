"""Requests that the user makes in session after session, such as "open a draft PR".

Nobody calls these rules, and yet they are what people repeat most. Only the way in which a chore
is done counts: "commit and push" says nothing that an agent should do unasked.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from killick_core.language.cues.english import OPENING
from killick_core.language.sentences import sentences
from killick_core.language.words import terms

# Seconds between two sessions that ask it. Those of one sitting are often parts of one job.
APART = 8 * 3600
LONGEST_PROMPT, LONGEST_REQUEST = 300, 100  # characters
MOST_PARTICULARS = 4

_CLAUSE_END = re.compile(r"[,;] |\s-+ | (?:and|then|but|so|(?:with|for|about) th(?:is|at)) ")
_CHORE = re.compile(
    rf"(?i){OPENING}(?:(?:great|can you|could you|let['’]?s|feel free to|please) )*(?P<request>"
    r"(?:create|open|raise|file|log|add|write|update|mark|label|tag|assign|reply|squash|sign|run"
    r"|delete|remove)\b.*?)(?: please)?[.!?\s]*$"
)
# What chores are done to. A request about anything else is that day's task.
_PAPERWORK = re.compile(
    r"(?i)\b(?:PRs?|MRs?|pull requests?|issues?|tickets?|commits?|change(?:log|set)s?|plan|done"
    r"|release notes)\b|^run `"
)
_ROUTINE = frozenset(
    terms(
        "create open raise file log add write update run new pr mr pull request issue ticket bug "
        "commit push merge branch main master change fix test review comment message description "
        "reply plan first finished ready ci pass check good nice clear github gitlab jira linear"
    )
)


@dataclass(frozen=True)
class Request:
    text: str  # verbatim
    particulars: str  # the same however it is worded

    @property
    def as_habit(self) -> str:
        return f"A usual request, for when it applies: “{self.text}”"


def requests_in(own: str) -> Iterator[Request]:
    if len(own) > LONGEST_PROMPT:
        return
    for clause in (c for sentence in sentences(own) for c in _CLAUSE_END.split(sentence)):
        chore = _CHORE.match(clause) if len(clause) <= LONGEST_REQUEST else None
        if chore and _PAPERWORK.search(text := chore["request"]):
            particulars = set(terms(text)) - _ROUTINE
            if 0 < len(particulars) <= MOST_PARTICULARS and not any(map(str.isdigit, particulars)):
                yield Request(text, " ".join(sorted(particulars)))


def is_habit(times: Collection[float]) -> bool:
    """Given when each session first made the request."""
    return bool(times) and max(times) - min(times) >= APART
