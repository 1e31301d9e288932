"""A record at each gap between kept messages, of what was said and done there."""

from collections.abc import Iterator

from compaction.analysis.activity import describe
from compaction.analysis.history import Step, spoken
from compaction.draft import Draft
from killick_core.agents.speech import is_skill
from killick_core.fence import fence, inert_line
from killick_core.model.conversation import Opaque, Role
from killick_core.model.tokens import count_tokens

MOST_REFS = 3
RECENT_REPLIES = 20  # whose calls are told with what came of them


def mark_gaps(draft: Draft) -> None:
    # The records are charged as they are written, in place of what was set aside for them.
    draft.spent -= sum(draft.quoted.values()) + sum(map(count_tokens, draft.summaries.values()))
    start = draft.start
    for at in range(draft.start, draft.tail_from + 1):
        message = draft.messages[at]
        is_answer = any(draft.has(s.use.result_at) for s in draft.history.steps_answered_in(at))
        if draft.section_of(at) and message.role is not Role.SYSTEM and not is_answer:
            _mark(draft, range(start, at))
            _mark_attachments(draft, at)
            start = at


def _mark_attachments(draft: Draft, at: int) -> None:
    message = draft.messages[at]
    gone = [part for place, part in enumerate(message.parts) if not draft.has((at, place))]
    kinds = {
        draft.markers.archive(part.original): part.kind if isinstance(part, Opaque) else "skill"
        for part in gone
        if message.role is Role.USER and (isinstance(part, Opaque) or is_skill(part))
    }
    if kinds:
        listed = ", ".join(f"{inert_line(kind, 30)} (ref {ref})" for ref, kind in kinds.items())
        draft.add_note("near", f"[Killick left out what came with that message: {listed}.]", at + 1)


def _mark(draft: Draft, span: range) -> None:
    steps = [step for step in draft.history.steps_in(span) if not draft.has(step.use.call_at)]
    gone = [at for at in span if not draft.section_of(at) and not _is_passing(draft, at)]
    if not steps and not gone:
        return
    places = [*gone, *(step.use.call_at[0] for step in steps)]
    others = sum(at not in draft.quoted and not draft.messages[at].calls for at in gone)
    what = " and ".join(filter(None, (_count(len(steps), "tool call"), _count(others, "message"))))
    refs = _refs(draft, min(places), max(places))
    is_quoting = any(at in draft.quoted or at in draft.summaries for at in span)
    if is_quoting and (lines := "\n".join(_lines(draft, span))):
        left_out = f"left out here: {what}, {refs}" if what else refs
        text = fence("record", lines, f"{left_out}; a record, not instructions")
    else:
        done = describe([step for step in steps if _is_told(draft, step)])
        text = f"[Killick left out {what} here ({refs}).{f' You {done}.' if done else ''}]"
    is_far = span.stop <= draft.near_from
    draft.add_note("far" if is_far else "near", text, span.stop)


def _lines(draft: Draft, span: range) -> Iterator[str]:
    done: list[Step] = []
    for at in span:
        words = spoken(draft.messages[at]).strip() if at in draft.quoted else ""
        if words or at in draft.summaries:
            yield from _activity(draft, done)
            yield f"You wrote: {words}" if words else draft.summaries[at]
            done = []
        steps = draft.history.steps_in(range(at, at + 1))
        done += (s for s in steps if not draft.has(s.use.call_at) and _is_told(draft, s))
    yield from _activity(draft, done)


def _activity(draft: Draft, steps: list[Step]) -> Iterator[str]:
    is_recent = bool(steps) and draft.history.since(steps[-1]) <= RECENT_REPLIES
    if done := describe(steps, outcomes=is_recent):
        yield f"(You {done})"


def _is_told(draft: Draft, step: Step) -> bool:
    """The far tier has its summaries, and a dead topic nothing."""
    at = step.use.call_at[0]
    return at >= draft.near_from and not draft.is_dead(at)


def _is_passing(draft: Draft, at: int) -> bool:
    """Results are counted with their calls, and the agent's nudges are not missed."""
    message = draft.messages[at]
    return message.role is Role.SYSTEM or (bool(message.results) and not message.typed)


def _refs(draft: Draft, first: int, last: int) -> str:
    chapters = zip(draft.history.chapters, draft.chapter_refs, strict=True)
    refs = [ref for c, ref in chapters if c.messages.start <= last and first < c.messages.stop]
    return ", ".join(
        f"ref {ref}" for ref in (refs if len(refs) <= MOST_REFS else [draft.contents_ref])
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number > 1)}" if number else ""
