"""The work in hand: what was asked, what the agent is working from, and what it has found."""

import re
from collections.abc import Iterator

from compaction.analysis import materials
from compaction.analysis.history import Step, spoken
from compaction.draft import Draft
from compaction.stages.essentials import keep_prompt
from killick_core.agents import any_agents
from killick_core.agents.speech import is_objection, is_skill
from killick_core.agents.tools import Verb
from killick_core.model.conversation import Json, Role, Text, ToolResult

SECTION = "in hand"
RECENT_TASKS = 3  # for which a skill, a ticket or a picture stays
PLANNED_TASKS = 6  # and a plan
REQUEST_SHARE = 0.25  # of the budget
ANSWER_SHARE = 0.15
TICKET_SHARE = 0.2
REPORT_CHARS = 100
OLDER_REPORTS_SHARE = 0.15
NOTES_SHARE = 0.6  # of what is left, so that the reports find room too

_CLOSED = ("completed", "cancelled", "deleted")
_TASK_NUMBER = re.compile(r"#(\w+)")
_REPORT = re.compile(any_agents(lambda agent: agent.report))


def keep_todos(draft: Draft) -> None:
    updates = [s for s in draft.history.steps if Verb.TODO in s.verbs and not s.failed]
    for step in _open_todos(updates):
        draft.keep_call(step, SECTION)


def keep_requests(draft: Draft) -> None:
    """The prompts of the task in hand, and the one that opened the conversation."""
    history = draft.history
    requests = [at for at in reversed(history.prompts) if at >= history.task_start()]
    if history.prompts and not draft.topics[0].is_chat:
        requests.append(history.prompts[0])
    limit = draft.spent + min(draft.left, draft.budget * REQUEST_SHARE)
    for at in requests:
        parts = enumerate(draft.messages[at].parts)
        texts = [part for place, part in parts if isinstance(part, Text) and not part.standing]
        if draft.spent + sum(text.tokens for text in texts) <= limit and not draft.is_dead(at):
            keep_prompt(draft, at, "anchors", attachments=False)


def keep_answers(draft: Draft) -> None:
    """The user's answers to the agent's questions, and what they said in refusing a call."""
    steps = draft.steps[::-1]
    answers = [step for step in steps if Verb.ASK in step.verbs and not step.failed]
    # Last, since each brings the call that was refused, which may be a whole discarded plan.
    refusals = [s for s in steps if is_objection(s.output) and not draft.is_dead(s.use.call_at[0])]
    limit = draft.spent + min(draft.left, draft.budget * ANSWER_SHARE)
    for step in (*answers, *refusals):
        if draft.spent + step.tokens <= limit:
            draft.keep_step(step, "anchors")


def keep_materials(draft: Draft) -> None:
    """Those of the latest tasks, and older ones that their prompts point at."""
    history = draft.history
    since = history.task_start(RECENT_TASKS)
    prompts = [at for at in history.prompts if at >= history.task_start()]
    pointed = [step for at in prompts for step in materials.pointed_at(history, at)]
    plan = materials.latest_plan(history)
    if plan and (plan in pointed or plan.use.call_at[0] >= history.task_start(PLANNED_TASKS)):
        _keep_plan(draft, plan)
    _keep_skills(draft, since)
    shown = (materials.attachment_pointed_at(history, at) for at in prompts)
    recent = (at for at in reversed(history.prompts) if at >= since)
    for at in (*(at for at in shown if at is not None), *recent):
        _keep_attachments(draft, at)
    fetched = [a.step for a in materials.assignments(history) if a.step.use.call_at[0] >= since]
    limit = draft.spent + min(draft.left, draft.budget * TICKET_SHARE)
    for step in (*pointed, *reversed(fetched)):
        if step is not plan and draft.spent + step.tokens <= limit:
            draft.keep_step(step, SECTION)


def keep_notes(draft: Draft) -> None:
    """All that the agent wrote in this turn, newest first, and its final reply of the last."""
    history = draft.history
    turn = history.turn_start()
    limit = draft.spent + draft.left * NOTES_SHARE
    earlier = [at for at in history.replies if at < turn and spoken(draft.messages[at])][-1:]
    for at in earlier:
        # A turn that stopped short of a report, and is now taken up again, is still in hand.
        if len(spoken(draft.messages[at])) < REPORT_CHARS and history.task_start() < turn:
            turn = history.turn_start(2)
        if draft.spent + draft.cost_of_words(at) <= limit and not draft.is_dead(at):
            draft.keep_words(at, SECTION)
    for at in reversed(history.replies):
        if at < max(turn, draft.start):
            break
        if draft.spent + draft.cost_of_words(at) > limit:
            return
        draft.keep_words(at, SECTION)
        draft.near_from = at
    draft.near_from = max(turn, draft.start)


def keep_reports(draft: Draft) -> None:
    """What sub-agents reported in this turn and the last, and then earlier, newest first.

    A report that has not led to a change yet is still being talked over, however many turns ago.
    """
    history, limit = draft.history, draft.spent + draft.budget * OLDER_REPORTS_SHARE
    changed = max((step.use.call_at[0] for step in history.steps if step.changes), default=0)
    start = max(draft.start, min(history.turn_start(2), history.task_start(RECENT_TASKS), changed))
    for at in reversed(range(start, draft.tail_from)):
        if draft.is_dead(at):
            continue
        room = draft.left if at >= history.turn_start(2) else min(draft.left, limit - draft.spent)
        for step in draft.history.steps_in(range(at, at + 1)):
            is_report = Verb.DELEGATE in step.verbs or _REPORT.match(step.output)
            if is_report and not step.failed and step.tokens <= min(room, draft.left):
                draft.keep_step(step, SECTION)
        message = draft.messages[at]
        for place, part in enumerate(message.parts if message.role is not Role.ASSISTANT else ()):
            if isinstance(part, Text) and _REPORT.match(part.text) and part.tokens <= room:
                draft.keep_part((at, place), SECTION)


def _keep_plan(draft: Draft, step: Step) -> None:
    """Its result often repeats it, and only the lines before that are news."""
    if draft.has_whole(step):  # as it must be when the model first sees it
        return
    call, result = step.use.call, step.use.result
    arguments: Json = call.arguments if isinstance(call.arguments, dict) else {}
    plan = str(arguments.get("plan", "")).strip()
    text = step.output
    if plan and plan in text:
        text = text.replace(plan, "[Killick left out a copy of the plan above.]")
    if call.tokens + result.tokens * len(text) / max(1, len(step.output)) <= draft.left:
        draft.keep_step(step, SECTION, text)


def _keep_skills(draft: Draft, since: int) -> None:
    """A skill that was loaded twice stays where it came last."""
    loaded: set[str] = set()
    loads = {step.use.result_at: step for step in materials.skill_loads(draft.history)}
    for at in reversed(range(max(since, draft.start), len(draft.messages))):
        for place, part in enumerate(draft.messages[at].parts):
            step = loads.get((at, place))
            if not (step or is_skill(part)) or part.text in loaded:
                continue
            loaded.add(part.text)
            if step and (part.standing or step.tokens <= draft.left):
                draft.keep_step(step, SECTION)
            elif not isinstance(part, ToolResult):
                draft.keep_part((at, place), SECTION)
                # With the call that loaded it, so that it does not read as the user's words.
                for load in draft.history.steps_answered_in(at):
                    draft.keep_call(load, SECTION)


def _keep_attachments(draft: Draft, at: int) -> None:
    message = draft.messages[at]
    size = sum(p.tokens for n, p in enumerate(message.parts) if not draft.has((at, n)))
    if materials.attachments_of(message) and size <= draft.left:
        keep_prompt(draft, at, SECTION)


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
