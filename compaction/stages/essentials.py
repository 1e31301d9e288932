"""What stays whatever the budget: standing context, the latest prompt and the open round."""

from fnmatch import fnmatchcase

from compaction.analysis.outputs import clip_middle
from compaction.draft import Draft
from killick_core.agents.speech import is_objection, is_skill
from killick_core.model.conversation import Message, Opaque, Role, Text, ToolCall, ToolResult

INTERJECTIONS = 3
TAIL_SHARE = 0.25  # of the budget


def keep_standing(draft: Draft) -> None:
    """Instructions that were loaded several times word for word stay where they came last."""
    later: set[str] = set()
    for at, message in reversed(list(enumerate(draft.messages))):
        for place, part in enumerate(message.parts):
            if not part.standing or is_skill(part) or isinstance(part, ToolCall | ToolResult):
                continue
            if isinstance(part, Text) and message.role is Role.USER:
                if part.text in later and at > draft.history.replies[0]:
                    continue
                later.add(part.text)
            draft.keep_part((at, place), "standing")
    for step in draft.steps:
        if step.use.call.standing or (step.use.result.standing and not is_skill(step.use.result)):
            draft.keep_step(step, "standing")


def keep_open_round(draft: Draft) -> None:
    """The last reply and all that follows it, which the model has yet to see."""
    _extend_tail(draft, draft.history.replies[-1])
    if draft.context.too_long and draft.spent > draft.context.room:
        _clip_newest(draft)


def keep_latest_prompt(draft: Draft) -> None:
    """With whatever else set the turn going, be it only a notice, and what was typed since."""
    messages = draft.messages
    cues = [at for at, message in enumerate(messages) if _is_cue(message)]
    opening = max((at for at in cues if draft.history.opens_turn(at)), default=0)
    first_reply = next((at for at in draft.history.replies if at > opening), len(messages))
    since = [at for at in draft.history.prompts if at > opening][-INTERJECTIONS:]
    wanted = {*(at for at in cues if opening <= at < first_reply), *since, *cues[-1:]}
    for at in sorted(wanted.union(draft.history.prompts[-1:])):
        keep_prompt(draft, at, "anchors")
    steps = draft.history.steps_in(range(opening, len(messages)))
    for step in [step for step in steps if is_objection(step.output)][-INTERJECTIONS:]:
        draft.keep_step(step, "anchors")


def keep_join(draft: Draft) -> None:
    """A fold goes on with a reply. A note there would merge into the message that is cached."""
    if draft.start:
        steps = draft.history.steps_in(range(draft.start, draft.start + 1))
        if step := min(steps, key=lambda step: step.use.call.tokens, default=None):
            draft.keep_call(step, "near")
        else:
            draft.keep_message(draft.start, "near")


def keep_protected(draft: Draft) -> None:
    """Newest first, for as long as the window has room. A repeat of a call replaces it."""
    settings, made = draft.context.settings.compaction, set[str]()
    for step in reversed(draft.steps):
        protected = _matches(step.use.call.name, settings.protect_tools) or any(
            _matches(path, settings.protect_files) for path in step.files
        )
        if protected and step.use.call.text not in made:
            made.add(step.use.call.text)
            if draft.spent + step.tokens <= draft.context.room / 2:
                before = draft.spent
                draft.keep_step(step, "working set")
                draft.budget += draft.spent - before


def keep_tail(draft: Draft) -> None:
    """As many of the exchanges before the open round as fit, as they are."""
    context = draft.context
    share = draft.budget * TAIL_SHARE
    room = min(draft.left, share if context.budget_is_fixed else min(share, context.profile.tail))
    for start in reversed(draft.history.replies[:-1]):
        exchange = draft.messages[start : draft.tail_from]
        room -= sum(part.tokens for message in exchange for part in message.parts)
        if room < 0 or start <= draft.start or draft.is_dead(start):
            break
        _extend_tail(draft, start)


def keep_prompt(draft: Draft, at: int, section: str, *, attachments: bool = True) -> None:
    for place, part in enumerate(draft.messages[at].parts):
        is_attachment = isinstance(part, Opaque) or is_skill(part)
        if not isinstance(part, ToolResult) and (attachments or not is_attachment):
            draft.keep_part((at, place), section)


def _extend_tail(draft: Draft, start: int) -> None:
    exchange = range(start, draft.tail_from)
    for at in exchange:
        draft.keep_message(at, "tail")
        draft.unquote(at)
    for step in draft.history.steps_in(exchange):
        if draft.history.since(step):
            draft.keep_step(step, "tail")  # restores a stub
    draft.tail_from = start


def _is_cue(message: Message) -> bool:
    is_passing = not all(part.standing for part in message.parts)
    return message.role is Role.USER and is_passing and not message.results


def _clip_newest(draft: Draft) -> None:
    """A result is seen whole the first time, unless the provider has refused to show it."""
    newest = [step for step in draft.history.steps if not draft.history.since(step)]
    for step in newest:
        result, allowed = step.use.result, draft.context.room // 2 // len(newest)
        if result.tokens > allowed and not result.standing:
            what = "the middle of this result, which did not fit the context window"
            text = clip_middle(result.text, len(result.text) * allowed // result.tokens)
            draft.keep_step(step, "tail", f"{draft.markers.left_out(result, what)}\n{text}")


def _matches(name: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, glob) or fnmatchcase(name, f"*/{glob}") for glob in globs)
