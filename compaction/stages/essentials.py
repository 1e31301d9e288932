"""What stays whatever the budget: standing context, the task, the open round, open to-dos."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from compaction.analysis.history import Step
from compaction.analysis.outputs import clip_middle
from compaction.draft import Draft
from killick_core.agents.speech import is_objection
from killick_core.agents.tools import Verb
from killick_core.model.conversation import Json, Message, Role, Text, ToolCall, ToolResult

REQUEST_SHARE = 0.15  # of the budget, for an earlier prompt that is kept whole
AGREEMENT_SHARE = 0.15  # for the plan that the user approved and the questions they answered
PROPOSAL_SHARE = 0.06
SHORT_PROMPT = 160  # characters
GO_AHEAD = 30
INTERJECTIONS = 3
TAIL_SHARE = 0.25

_CLOSED = ("completed", "cancelled", "deleted")
_TASK_NUMBER = re.compile(r"#(\w+)")


def keep_standing(draft: Draft) -> None:
    """Instructions that were loaded several times word for word stay where they came last."""
    later: set[str] = set()
    for at, message in reversed(list(enumerate(draft.messages))):
        for place, part in enumerate(message.parts):
            if not part.standing or isinstance(part, ToolCall | ToolResult):
                continue
            if isinstance(part, Text) and message.role is Role.USER:
                if part.text in later and at > draft.history.replies[0]:
                    continue
                later.add(part.text)
            draft.keep_part((at, place), "standing")
    for step in draft.history.steps:
        if step.use.call.standing or step.use.result.standing:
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
    opening = max((at for at in cues if _opens_turn(messages, at)), default=0)
    first_reply = next((at for at in draft.history.replies if at > opening), len(messages))
    since = [at for at in draft.history.prompts if at > opening][-INTERJECTIONS:]
    wanted = {*(at for at in cues if opening <= at < first_reply), *since, *cues[-1:]}
    for at in sorted(wanted.union(draft.history.prompts[-1:])):
        _keep_prompt(draft, at, "anchors")
    steps = draft.history.steps_in(range(opening, len(messages)))
    for step in [step for step in steps if is_objection(step.output)][-INTERJECTIONS:]:
        draft.keep_step(step, "anchors")


def keep_todos(draft: Draft) -> None:
    updates = [s for s in draft.history.steps if Verb.TODO in s.verbs and not s.failed]
    for step in _open_todos(updates):
        draft.keep_call(step, "anchors")


def keep_protected(draft: Draft) -> None:
    """Newest first, for as long as the window has room. A repeat of a call replaces it."""
    settings, made = draft.context.settings.compaction, set[str]()
    for step in reversed(draft.history.steps):
        protected = _matches(step.use.call.name, settings.protect_tools) or any(
            _matches(path, settings.protect_files) for path in step.files
        )
        if protected and step.use.call.text not in made:
            made.add(step.use.call.text)
            if draft.spent + _size(step) <= draft.context.room / 2:
                before = draft.spent
                draft.keep_step(step, "working set")
                draft.budget += draft.spent - before


def keep_task(draft: Draft) -> None:
    """The request in hand and the opening one, while their topics live."""
    prompts = draft.history.prompts
    # After "yes" or "go on", the task in progress is still the request before.
    requests = [at for at in prompts if len(draft.messages[at].typed) > GO_AHEAD][-1:]
    if prompts and not draft.topics[0].is_chat:
        requests.append(prompts[0])
    for at in requests:
        size = sum(part.tokens for part in draft.messages[at].parts if not part.standing)
        if size <= min(draft.left, draft.budget * REQUEST_SHARE) and not draft.is_dead(at):
            _keep_prompt(draft, at, "anchors")


def keep_agreements(draft: Draft) -> None:
    """The user's answers, the plan that they approved, and what they said in refusing a call."""
    steps = draft.history.steps[::-1]
    answers = [step for step in steps if Verb.ASK in step.verbs and not step.failed]
    plans = [step for step in steps if Verb.PLAN in step.verbs and not step.failed][:1]
    limit = draft.spent + min(draft.left, draft.budget * AGREEMENT_SHARE)
    for step in answers:
        if draft.spent + _size(step) <= limit:
            draft.keep_step(step, "anchors")
    for step in plans:
        if draft.spent + step.use.call.tokens <= limit and not draft.is_dead(step.use.call_at[0]):
            draft.keep_call(step, "anchors")
    # Last, since each brings the call that was refused, which may be a whole discarded plan.
    for step in steps:
        is_live = is_objection(step.output) and not draft.is_dead(step.use.call_at[0])
        if is_live and draft.spent + _size(step) <= limit:
            draft.keep_step(step, "anchors")


def keep_tail(draft: Draft) -> None:
    """As many of the exchanges before the open round as fit, as they are."""
    context = draft.context
    share = draft.budget * TAIL_SHARE
    room = min(draft.left, share if context.budget_is_fixed else min(share, context.profile.tail))
    for start in reversed(draft.history.replies[:-1]):
        exchange = draft.messages[start : draft.tail_from]
        room -= sum(part.tokens for message in exchange for part in message.parts)
        if room < 0 or draft.is_dead(start):
            break
        _extend_tail(draft, start)


def keep_proposal(draft: Draft) -> None:
    """The reply that a short prompt answers. "Yes, do the second one" says nothing without it."""
    at = draft.context.conversation.latest_prompt
    if not at or len(draft.messages[at].typed) > SHORT_PROMPT or draft.is_dead(at - 1):
        return
    reply = draft.messages[at - 1]
    size = reply.tokens - reply.thinking_tokens * draft.context.conversation.thinking_is_bound
    fits = size <= min(draft.left, draft.budget * PROPOSAL_SHARE)
    if reply.role is Role.ASSISTANT and reply.parts and not reply.calls and fits:
        draft.keep_message(at - 1, "anchors")


def _extend_tail(draft: Draft, start: int) -> None:
    exchange = range(start, draft.tail_from)
    for at in exchange:
        draft.keep_message(at, "tail")
    for step in draft.history.steps_in(exchange):
        if draft.history.since(step):
            draft.keep_step(step, "tail")  # restores a stub
    draft.tail_from = start


def _is_cue(message: Message) -> bool:
    is_passing = not all(part.standing for part in message.parts)
    return message.role is Role.USER and is_passing and not message.results


def _opens_turn(messages: Sequence[Message], at: int) -> bool:
    """Words that follow tool results interrupt a turn, in a message of their own or not."""
    earlier = (messages[before] for before in reversed(range(at)))
    last = next((message for message in earlier if message.role is not Role.SYSTEM), None)
    return last is None or last.role is Role.ASSISTANT


def _keep_prompt(draft: Draft, at: int, section: str) -> None:
    for place, part in enumerate(draft.messages[at].parts):
        if not isinstance(part, ToolResult):
            draft.keep_part((at, place), section)


def _clip_newest(draft: Draft) -> None:
    """A result is seen whole the first time, unless the provider has refused to show it."""
    newest = [step for step in draft.history.steps if not draft.history.since(step)]
    for step in newest:
        result, allowed = step.use.result, draft.context.room // 2 // len(newest)
        if result.tokens > allowed and not result.standing:
            what = "the middle of this result, which did not fit the model's window"
            text = clip_middle(result.text, len(result.text) * allowed // result.tokens)
            draft.keep_step(step, "tail", f"{draft.markers.left_out(what, result)}\n{text}")


def _open_todos(updates: list[Step]) -> Iterator[Step]:
    """Most agents send the whole list each time. Claude Code also makes and closes single tasks."""
    tasks: dict[str, list[Step]] = {}
    for step in updates:
        arguments: Json = a if isinstance(a := step.use.call.arguments, dict) else {}
        items = next((arguments[key] for key in ("todos", "plan") if key in arguments), None)
        if "taskId" in arguments:
            task = str(arguments["taskId"])
            closed = arguments.get("status") in _CLOSED
            tasks[task] = [] if closed else [*tasks.get(task, [])[:1], step]
        elif items is None and (number := _TASK_NUMBER.search(step.output)):
            tasks[number[1]] = [step]
        else:
            tasks[""] = [] if _all_closed(items) else [step]
    return (step for steps in tasks.values() for step in steps)


def _all_closed(items: object) -> bool:
    return isinstance(items, list) and all(
        isinstance(item, dict) and item.get("status") in _CLOSED for item in items
    )


def _matches(name: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, glob) or fnmatchcase(name, f"*/{glob}") for glob in globs)


def _size(step: Step) -> int:
    return step.use.call.tokens + step.use.result.tokens
