"""The two tiers: recent turns as they were said, and older ones in a few sentences each."""

import re
from collections.abc import Iterator
from itertools import groupby

from compaction.analysis.activity import short_name
from compaction.analysis.commands import moves_tree
from compaction.analysis.history import Chapter, History, spoken
from compaction.analysis.outputs import first_error
from compaction.analysis.prose import gist
from compaction.analysis.topics import Topic
from compaction.draft import Draft
from compaction.stages.essentials import keep_prompt
from killick_core.fence import inert_line, one_line
from killick_core.memo import per_object
from killick_core.model.conversation import Message, Role, Text
from killick_core.model.tokens import count_tokens

FAR_SHARE = 0.05  # of the budget
NEAR_SHARE = 0.3  # of a fixed budget
LONG_PROMPT = 800  # tokens: most of it is pasted, and the anchors keep the rest
FINDING = 400  # characters: a remark between calls that is this long is more than narration
GAP_TOKENS = 60
GIST_CHARS = 240
MOST_FILES = 4
BRIEF_CHARS = 12_000

_BULLET = re.compile(r"^[ \t]*(?:[-*•]|\d[.)]) +(\S.*)", re.MULTILINE)


def keep_near(draft: Draft) -> None:
    """Prompts and final replies, newest first, for as many whole turns as fit."""
    context = draft.context
    room = draft.budget * NEAR_SHARE if context.budget_is_fixed else context.profile.near
    room = min(room, draft.left)
    is_cut = draft.near_from not in (draft.start, *draft.history.prompts)
    for topic in reversed(draft.topics):
        # The turn in hand may itself have outgrown the room.
        if topic.messages.stop <= draft.start or (
            is_cut and topic.messages.start < draft.near_from
        ):
            break
        if topic.is_dead:
            continue
        prompt, replies = topic.messages.start, _conclusions(draft, topic)
        parts = enumerate(draft.messages[prompt].parts)
        size = sum(p.tokens for n, p in parts if isinstance(p, Text) and not draft.has((prompt, n)))
        room -= size * (size <= LONG_PROMPT) + sum(map(draft.cost_of_words, replies)) + GAP_TOKENS
        if room < 0:
            break
        if size <= LONG_PROMPT:
            keep_prompt(draft, prompt, "near", attachments=False)
        for at in replies:
            draft.keep_words(at, "near")
        draft.near_from = min(draft.near_from, max(prompt, draft.start))


def summarise_far(draft: Draft) -> None:
    """Newest first. What finds no room is only counted."""
    room = min(draft.left, draft.budget * FAR_SHARE)
    for at, line in _far_lines(draft):
        room -= (size := count_tokens(line))
        if room < 0:
            break
        draft.summaries[at] = line
        draft.spent += size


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


def _conclusions(draft: Draft, topic: Topic) -> list[int]:
    """The replies that a turn ended on, those that explain, and the reason for a checkout."""
    span = range(max(topic.messages.start, draft.start), topic.messages.stop)
    replies = [at for at in span if draft.messages[at].role is Role.ASSISTANT]
    said = {at: words for at in replies if (words := spoken(draft.messages[at]))}
    drastic = {s.use.call_at[0] for s in draft.history.steps_in(span) if moves_tree(s)}
    last = max(said, default=None)
    final = {at for at in said if at == last or not draft.messages[at].calls}
    return [at for at in said if at in final or at in drastic or len(said[at]) >= FINDING]


def _far_lines(draft: Draft) -> Iterator[tuple[int, str]]:
    """A line for each turn, or for each chapter of the turn in hand, and the message it is at."""
    listed = zip(draft.history.chapters, draft.chapter_refs, strict=True)
    refs = {c: ref for c, ref in listed if draft.start < c.messages.stop <= draft.near_from}
    current = draft.history.turn_of(draft.near_from)
    for _, group in groupby(reversed(refs), key=lambda c: c if c.turn == current else c.turn):
        chapters = list(group)[::-1]
        span = range(chapters[0].messages.start, chapters[-1].messages.stop)
        gone = [at for at in span if not draft.section_of(at) and at not in draft.quoted]
        is_first_task = chapters[0].turn == 1 and not any(t.is_chat for t in draft.topics[:1])
        if gone and gone[-1] >= draft.start and (is_first_task or not draft.is_dead(span.start)):
            told = " ".join(filter(None, (_outcome(draft, chapters, gone), _changed(draft, span))))
            if told:
                yield gone[-1], f"- turn {chapters[0].turn} (ref {refs[chapters[-1]]}): {told}"


def _outcome(draft: Draft, chapters: list[Chapter], gone: list[int]) -> str:
    if written := [bullet for chapter in chapters for bullet in _written(draft, chapter)]:
        return " ".join(f"{one_line(bullet).rstrip('.')}." for bullet in written[-4:])
    replies = [m for at in reversed(gone) if (m := draft.messages[at]).role is Role.ASSISTANT]
    # Notices can wake the agent to several final replies, of which the longest is its report.
    replies.sort(key=lambda reply: 0 if reply.calls else -len(spoken(reply)))
    said = map(_gist, replies)
    return next((f"You wrote: {words}" for words in said if words), "")


def _written(draft: Draft, chapter: Chapter) -> list[str]:
    summary_of = draft.context.recollection.summary_of
    summary = summary_of(brief(draft.history, chapter)) if summary_of else None
    # Only its bullets: a small model may also introduce its answer, or decline.
    return _BULLET.findall(summary or "")[:4]


@per_object
def _gist(reply: Message) -> str:
    return one_line(gist(spoken(reply), GIST_CHARS))


def _changed(draft: Draft, span: range) -> str:
    paths = (action.path for step in draft.history.steps_in(span) for action in step.changes)
    names = list(dict.fromkeys(map(short_name, paths)))
    more = f" and {len(names) - MOST_FILES} more" if names[MOST_FILES:] else ""
    return f"(You changed {', '.join(names[:MOST_FILES])}{more})" if names else ""
