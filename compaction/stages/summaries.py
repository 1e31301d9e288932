"""The two tiers: recent chapters in some detail, older ones in a line each, the oldest folded.

A chapter's entry depends on that chapter alone, so a tier is stable while its input is.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator

from compaction.analysis.history import Chapter, History, Step, spoken
from compaction.analysis.outputs import first_error
from compaction.draft import Draft
from killick_core.agents.tools import Verb
from killick_core.fence import fence_record, inert_line
from killick_core.language.sentences import sentences
from killick_core.language.statements import classify
from killick_core.memo import per_object
from killick_core.model.conversation import Message, Role
from killick_core.model.tokens import count_tokens

FAR_SHARE = 0.05
NEAR_SHARE = 0.15
NEAR_CHAPTERS = 3
FENCE_TOKENS = 30
SYNOPSIS_TOKENS = 60
BRIEF_CHARS = 12_000

_MARKUP = re.compile(r"\*\*|^THOUGHT: |^#+ ", re.MULTILINE)
_BULLET = re.compile(r"^[ \t]*(?:[-*•]|\d[.)]) +(\S.*)", re.MULTILINE)
_NARRATION = re.compile(
    r"(?:(?:now|next|first|then|good|ok(?:ay)?|finally),? )*"
    r"(?:let me|let'?s|i'?ll|i will|i need to|i (?:now )?(?:have a|understand|see the issue))\b"
    r"|now (?:add|update|fix|run|create|write|check)\b",
    re.IGNORECASE,
)


def summarise(draft: Draft) -> None:
    chapters = zip(draft.history.chapters, draft.chapter_refs, strict=True)
    past = [(c, ref) for c, ref in chapters if c.messages.start < draft.tail_from]
    live = [(c, ref) for c, ref in past if not draft.is_dead(c.messages.start)]
    recent = live if draft.context.budget_is_fixed else live[-NEAR_CHAPTERS:]
    details = (_detail(draft, chapter, ref) for chapter, ref in reversed(recent))
    near = _newest_within(details, draft.budget * NEAR_SHARE - FENCE_TOKENS)
    far = _far_lines(draft, live[: len(live) - len(near)])

    dead = sum(topic.is_dead for topic in draft.topics)
    blocks = [
        draft.markers.preface(draft.contents_ref),
        fence_record("earlier work", far) if far else "",
        f"[{dead} dead-topic turns suppressed]" if dead else "",
    ]
    draft.add_note("far", "\n".join(filter(None, blocks)))
    if near:
        draft.add_note("near", fence_record("recent work", near))


def brief(history: History, chapter: Chapter) -> str:
    """A chapter as a summarising model reads it, which is also the key to what that wrote."""
    lines = []
    for at in chapter.messages:
        message = history.messages[at]
        if text := spoken(message) if message.role is Role.ASSISTANT else message.typed:
            lines.append(f"{message.role}: {inert_line(text, 1200)}")
        for step in history.steps_in(range(at, at + 1)):
            outcome = inert_line(first_error(step.output) if step.failed else step.output, 200)
            lines.append(f"tool: {inert_line(step.use.call.text, 160)} => {outcome}")
    return "\n".join(lines)[-BRIEF_CHARS:]


def _far_lines(draft: Draft, chapters: list[tuple[Chapter, str]]) -> list[str]:
    room = draft.budget * FAR_SHARE - FENCE_TOKENS - SYNOPSIS_TOKENS
    lines = _newest_within((_line(draft, c, ref) for c, ref in reversed(chapters)), room)
    folded = [chapter for chapter, _ in chapters[: len(chapters) - len(lines)]]
    if not folded or room < 0:
        return lines
    steps = [step for chapter in folded for step in draft.history.steps_in(chapter.messages)]
    span = f"turns {folded[0].turn} to {folded[-1].turn}"
    return [f"- {span}: {len(steps)} tool calls; changed {_changed(steps) or 'nothing'}", *lines]


def _newest_within(entries: Iterable[str], room: float) -> list[str]:
    """Takes entries that come newest first, and returns them oldest first."""
    taken = []
    for entry in entries:
        room -= count_tokens(entry) + 1
        if room < 0:
            break
        taken.append(entry)
    return taken[::-1]


def _line(draft: Draft, chapter: Chapter, ref: str) -> str:
    steps = list(draft.history.steps_in(chapter.messages))
    said = _written(draft, chapter) or _said(draft, chapter)[-1:] or [_asked(draft, chapter)]
    changed = _changed(steps, most=3)
    outcome = inert_line(said[0], 110) + (f" Changed {changed}." if changed else "")
    return f"- turn {chapter.turn} (ref {ref}): {outcome.strip() or f'{len(steps)} tool calls'}"


def _detail(draft: Draft, chapter: Chapter, ref: str) -> str:
    span = range(chapter.messages.start, min(chapter.messages.stop, draft.tail_from))
    steps = list(draft.history.steps_in(span))
    written, said = _written(draft, chapter), _said(draft, chapter)
    facts = [
        ("asked", "" if written else inert_line(_asked(draft, chapter), 100)),
        *(("summary", inert_line(line, 300)) for line in written),
        ("did", "" if written else " / ".join(inert_line(text, 110) for text in said[:-1][-3:])),
        ("ran", _ran(steps)),
        ("changed", _changed(steps)),
        ("found", "" if written or not said else inert_line(said[-1], 400)),
        *(("open error", error) for error in list(_open_errors(draft.history, steps))[-2:]),
    ]
    lines = (f"  {label}: {text}" for label, text in facts if text)
    return "\n".join((f"- turn {chapter.turn} (ref {ref})", *lines))


def _written(draft: Draft, chapter: Chapter) -> list[str]:
    summary_of = draft.context.recollection.summary_of
    summary = summary_of(brief(draft.history, chapter)) if summary_of else None
    # Only its bullets: a small model may also introduce its answer, or decline.
    return _BULLET.findall(summary or "")[:4]


def _asked(draft: Draft, chapter: Chapter) -> str:
    """The request. Rules are left to the anchors, which know if they still hold."""
    typed = "\n".join(draft.messages[at].typed for at in chapter.messages)
    return next((text for text in sentences(typed[:2000]) if not classify(text)), "")


def _said(draft: Draft, chapter: Chapter) -> list[str]:
    """The agent's own account of its work, up to the tail."""
    before_tail = draft.messages[
        chapter.messages.start : min(chapter.messages.stop, draft.tail_from)
    ]
    return list(filter(None, (_findings(m) for m in before_tail if m.role is Role.ASSISTANT)))


@per_object
def _findings(reply: Message) -> str:
    """What a reply reports, without its cheers and its announcements of the next step."""
    said = sentences(_MARKUP.sub("", spoken(reply)[:1600]))
    return " ".join(text for text in said if len(text) > 15 and not _NARRATION.match(text))


def _ran(steps: list[Step]) -> str:
    running = (step for step in steps if step.verbs == {Verb.RUN})
    commands = dict.fromkeys(inert_line(step.command, 60) for step in running)
    return "; ".join(f"`{command}`" for command in list(commands)[-3:])


def _changed(steps: list[Step], most: int = 8) -> str:
    paths = (action.path for step in reversed(steps) for action in step.changes)
    names = list(dict.fromkeys(inert_line(posixpath.basename(path), 60) for path in paths))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _open_errors(history: History, steps: list[Step]) -> Iterator[str]:
    """Commands that failed and have not been run again."""
    for step in steps:
        if step.failed and step.command and Verb.SEARCH not in step.verbs:
            later = (other for other in history.steps if other.use.call_at > step.use.call_at)
            if not any(other.command == step.command for other in later):
                error = inert_line(first_error(step.output), 160)
                yield f"`{inert_line(step.command, 60)}`: {error}"
