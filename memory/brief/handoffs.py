"""Where a session left off: what was asked, what was changed, and what the agent last said."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from killick_core.agents import agent_named
from killick_core.agents.tools import Verb, actions
from killick_core.fence import clip, one_line
from killick_core.language.sentences import sentences
from killick_core.language.statements import Strength, statements
from killick_core.language.words import terms
from killick_core.memo import per_object
from killick_core.model.conversation import Conversation, Message, Role, Text, ToolCall, Voice
from killick_core.redact import redact
from memory.brief.attempts import relative
from memory.learn.own_words import is_scripted, is_withheld

KEPT_PROMPTS, KEPT_FILES, KEPT_TODOS = 8, 30, 5
PROMPT_CHARACTERS, REPLY_CHARACTERS, READ_CHARACTERS = 400, 1200, 12_000
SHORTEST_REPLY = 50  # characters, for a session that changed nothing to be worth a mention

_IN_EVERY_PACKAGE = frozenset({"src", "lib", "bin", "test", "tests"})
_TAGGED = re.compile(r"(?s)<([\w-]+)>.*?</\1>")
_MARKUP = re.compile(r"(?m)\*\*|^#+ ")
_OPEN = re.compile(
    r"(?i)\b(?:still|remain(?:s|ing)?|left to|next steps?|to[- ]?do|not yet|haven't|blocked"
    r"|pending|unfinished|follow-up)\b|\?$"
)


@dataclass(frozen=True)
class Handoff:
    prompts: tuple[str, ...]  # the first, and the last few
    reply: str  # the last words since the last prompt, so the user has not answered them
    files: tuple[str, ...]  # that were changed, the most often first
    todos: tuple[str, ...]  # that are open
    is_finished: bool  # otherwise it was cut off in the middle of a turn, or is still running

    @property
    def is_telling(self) -> bool:
        """If not, it is only worth showing to someone who asks for it."""
        return bool(self.files or self.todos or self.is_finished)


@dataclass(frozen=True)
class PastSession:
    id: str
    agent: str
    branch: str
    at: float
    handoff: Handoff
    is_captured: bool = False  # so that `killick show` prints it

    @property
    def item(self) -> str:
        """Its name among what a plan has shown."""
        return f"session:{self.id}"


@dataclass(frozen=True)
class HandoffLimits:
    prompt: int
    reply: int
    files: int


SHORT, LONG = HandoffLimits(130, 220, 5), HandoffLimits(240, 600, 10)


def handoff_of(
    conversation: Conversation, root: str, reply: str = "", *, is_finished: bool
) -> Handoff | None:
    """None if it did nothing to speak of. `reply` is the answer to its last message."""
    messages, last = conversation.messages, conversation.latest_prompt
    if last is None:
        return None
    asked = [prompt_of(message) for message in messages if message.typed]
    if not asked[-1]:
        reply = ""  # it may well repeat what was not to be kept
    elif not reply.strip():
        reply = next(filter(None, map(_said, reversed(messages[last:]))), "")
    prompts = [prompt for prompt in asked if prompt]
    calls = [call for message in messages for call in message.calls]
    files = _changed(calls, root)
    has_said_much = len(reply) >= SHORTEST_REPLY or (calls and not is_finished)
    if not prompts or not (files or (has_said_much and not is_scripted(prompts[0]))):
        return None
    kept = (prompts[0], *prompts[1:][1 - KEPT_PROMPTS :])
    gist = _gist(redact(reply[:READ_CHARACTERS]), REPLY_CHARACTERS)
    return Handoff(kept, gist, files, _todos(calls), is_finished)


def card(session: PastSession, size: HandoffLimits) -> str:
    handoff = session.handoff
    when = datetime.fromtimestamp(session.at)
    facts = [f"{when:%Y-%m-%d %H:%M}", agent_named(session.agent).label]
    facts += [f"branch {session.branch}"] * bool(session.branch)
    facts += [f"session {session.id[:13]}"] * session.is_captured
    facts += ["cut off or still running"] * (not handoff.is_finished)
    first, *rest = (clip(prompt, size.prompt) for prompt in handoff.prompts)
    later = [prompt for prompt in rest if prompt != first and not _is_bare_answer(prompt)]
    gist = _gist(handoff.reply, size.reply)
    more = len(handoff.files) - size.files
    fields = {
        "Asked": f'"{first}"',
        "Last asked": f'"{later[-1]}"' if later else "",
        "Changed": _listed(handoff.files[: size.files]) + f" and {more} more" * (more > 0),
        "Open to-dos": clip("; ".join(handoff.todos), size.reply),
        "Last reply" if handoff.is_finished else "Last said": gist and f'"{gist}"',
    }
    told = " ".join(f"{name}: {value}." for name, value in fields.items() if value)
    return f"- {one_line(', '.join(facts))}. {one_line(told)}"


@per_object
def prompt_of(message: Message) -> str:
    """Empty if it is withheld. What it lays down is left to memory, which can withdraw it."""
    if is_withheld(message.typed):
        return ""
    typed = _TAGGED.sub(" ", message.typed).strip()[: 4 * PROMPT_CHARACTERS]
    for statement in statements(typed):
        if statement.strength is Strength.STRONG:
            typed = typed.replace(statement.text, "")
    return one_line(_MARKUP.sub("", redact(typed)), PROMPT_CHARACTERS)


def _is_bare_answer(prompt: str) -> bool:
    """Such as "yes please" or "3", which means nothing without its question."""
    return all(map(str.isdigit, terms(prompt)))


def _said(message: Message) -> str:
    parts = message.parts if message.role is Role.ASSISTANT else ()
    return "\n".join(p.text for p in parts if isinstance(p, Text) and p.voice is Voice.OWN).strip()


def _gist(reply: str, limit: int) -> str:
    """Its opening, and from its end what it leaves open."""
    said = [" ".join(sentence.split()) for sentence in sentences(_MARKUP.sub("", reply))]
    if len(whole := "\n".join(said)) <= limit:
        return whole
    opens = (at for at in range(len(said) // 2, len(said)) if _OPEN.search(said[at]))
    cut = next(opens, 0)
    ending = clip("\n".join(said[cut:]), limit // 2) if cut else ""
    opening = clip("\n".join(said[: cut or None]), limit - len(ending))
    return f"{opening}\n{ending}".strip()


def _changed(calls: Sequence[ToolCall], root: str) -> tuple[str, ...]:
    edits = (a for call in calls for a in actions(call) if a.verb in (Verb.EDIT, Verb.WRITE))
    counts = Counter(relative(edit.path, root) for edit in edits)
    local = [path for path, _ in counts.most_common() if not path.startswith(("/", "~"))]
    return tuple(local[:KEPT_FILES])


def _listed(paths: Sequence[str]) -> str:
    return ", ".join(_shortened(path, before) for before, path in pairwise(("", *paths)))


def _shortened(path: str, before: str) -> str:
    """A deep path from its last telling folder, unless the path before it has named that."""
    *folders, name = path.split("/")
    if len(folders) < 3:
        return path
    if folders == before.split("/")[:-1]:
        return f"…/{name}"
    telling = (at for at, folder in enumerate(folders) if folder not in _IN_EVERY_PACKAGE)
    return "/".join(("…", *folders[max(telling, default=0) :], name))


def _todos(calls: Sequence[ToolCall]) -> tuple[str, ...]:
    latest = next((call for call in reversed(calls) if actions(call)[0].verb is Verb.TODO), None)
    return tuple(_open_items(latest))[:KEPT_TODOS] if latest else ()


def _open_items(call: ToolCall) -> Iterator[str]:
    given = call.arguments if isinstance(call.arguments, dict) else {}
    items = given.get("todos") or given.get("plan")
    for item in items if isinstance(items, list) else ():
        if isinstance(item, dict) and item.get("status") in ("pending", "in_progress"):
            text = item.get("content") or item.get("step") or item.get("description")
            yield one_line(redact(str(text)), 100)
