"""What an agent works from: skills, plans, tickets, documents and the user's attachments."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from compaction.analysis.history import History, Step
from compaction.analysis.names import PROSE
from killick_core.agents.speech import is_skill
from killick_core.agents.tools import Verb
from killick_core.model.conversation import Message, Opaque, Role

OPENING_MESSAGES = 8  # an agent fetches its assignment before it does anything else
SHORT_PROMPT = 600  # characters: a longer one is the description
DOCUMENTS = (*PROSE, ".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp")

_WORD = re.compile(r"\w[\w.-]*\w")
_FETCHES = re.compile(r"\b(?:view|show|get|curl|wget|api)\b")
_TICKET = re.compile(r"(?i)\b(?:ticket|spec|specification|requirements|acceptance criteria)\b")
_PLAN = re.compile(r"(?i)\b(?:the|your|our|that) plan\b|\bphase \d")
_ATTACHMENT = re.compile(
    r"(?i)(?<!docker )(?<!base )(?<!container )(?<!take a )"
    r"\b(?:pictures?|pics?|images?|screen ?shots?|mock-?ups?|wireframes?|photos?|diagrams?"
    r"|sketch(?:es)?|attachments?|pdfs?)\b"
)


@dataclass(frozen=True)
class Assignment:
    """What the agent fetched because a prompt pointed at it: "do #412", "follow PLAN.md"."""

    step: Step
    names: frozenset[str]  # by which the prompt knew it


def assignments(history: History) -> Iterator[Assignment]:
    changed = {action.path for step in history.steps for action in step.changes}
    for at, end in zip(
        history.prompts, [*history.prompts[1:], len(history.messages)], strict=False
    ):
        typed = history.messages[at].typed
        words = set(_WORD.findall(typed)) if len(typed) <= SHORT_PROMPT else set()
        tickets = {word for word in words if "-" in word or any(map(str.isdigit, word))}
        documents = {word for word in words if word.lower().endswith(DOCUMENTS)}
        for step in history.steps_in(range(at, end)[:OPENING_MESSAGES]):
            # A document that the agent goes on to change is in the working set, with its edits.
            if step.failed or not changed.isdisjoint(step.files):
                continue
            is_fetch = Verb.OTHER in step.verbs or _FETCHES.search(step.command)
            named = tickets.intersection(_WORD.findall(step.use.call.text)) if is_fetch else set()
            if names := named | (step.file_names & documents):
                yield Assignment(step, frozenset(names))
                break


def pointed_at(history: History, prompt: int) -> list[Step]:
    """The earlier tickets, documents and plan that a prompt refers to."""
    typed = history.messages[prompt].typed[: 4 * SHORT_PROMPT]
    words = set(_WORD.findall(typed))
    earlier = [each for each in assignments(history) if each.step.use.result_at[0] < prompt]
    named = [each for each in earlier if each.names & words] or earlier * bool(
        _TICKET.search(typed)
    )
    plan = latest_plan(history) if _PLAN.search(typed) else None
    return [each.step for each in named[-1:]] + ([plan] if plan else [])


def latest_plan(history: History) -> Step | None:
    """Approved or not: one that was turned down is what the next is made from."""
    return next((step for step in reversed(history.steps) if Verb.PLAN in step.verbs), None)


def skill_loads(history: History) -> Iterator[Step]:
    """The steps whose result is a skill, be it loaded by a tool or read as a file."""
    changed = {action.path for step in history.steps for action in step.changes}
    for step in history.steps:
        read = (path for path in step.files if path not in changed)
        is_read = not step.failed and "SKILL.md" in map(posixpath.basename, read)
        if is_read or is_skill(step.use.result):
            yield step


def attachments_of(message: Message) -> list[int]:
    """Where the pictures and documents that the user attached are."""
    parts = enumerate(message.parts if message.role is Role.USER else ())
    return [place for place, part in parts if isinstance(part, Opaque) and not part.standing]


def attachment_pointed_at(history: History, prompt: int) -> int | None:
    """The earlier message whose pictures a prompt that has none of its own speaks of."""
    message = history.messages[prompt]
    if not (word := _ATTACHMENT.search(message.typed, 0, SHORT_PROMPT)) or attachments_of(message):
        return None
    earlier = [at for at in history.prompts if at < prompt and attachments_of(history.messages[at])]
    stem = word[0].lower()[:4]
    alike = [at for at in earlier if stem in history.messages[at].typed.lower()]
    return max(alike or earlier, default=None)
