"""Bringing things back within an epoch, by appending, which leaves the cache and thinking valid.

The agent believes that it still has all that it ever saw. So a read that a stub points at, and
an exchange, a ticket or a plan that the user returns to, are sent again.
"""

from collections.abc import Iterator

from compaction.analysis.activity import title_of
from compaction.analysis.cache import per_epoch
from compaction.analysis.history import History, earlier_read, is_stub, spoken
from compaction.analysis.materials import pointed_at
from compaction.analysis.outputs import clean
from compaction.analysis.prose import beginning
from compaction.analysis.topics import Topic, points_at, returns_to, topics_of
from compaction.context import Context
from compaction.markers import Markers
from compaction.stages.transcript import archive_chapter
from killick_core.agents.tools import Verb
from killick_core.fence import fence_record
from killick_core.model.conversation import Conversation, Role
from killick_core.model.plan import Injection, Plan, reference
from killick_core.model.view import pieces

MOST_TOPICS = 2
PROMPT_CHARS = 1200
REPLY_CHARS = 6000
MATERIAL_CHARS = 16_000


def restore_stubs(context: Context, plan: Plan, markers: Markers) -> Iterator[Injection]:
    conversation = context.conversation
    for stub in filter(is_stub, conversation.tool_uses(conversation.newest)):
        earlier = [use for use in conversation.tool_uses() if use.result_at < stub.result_at]
        original = earlier_read(stub, earlier)
        if original is None:
            continue
        text = original.result.text
        if not any(piece.part.text == text for piece in pieces(conversation, plan)):
            yield Injection(stub.result_at[0], "restored", text, replaces=stub.result_at[1])


def revive_topics(context: Context, plan: Plan, markers: Markers) -> Iterator[Injection]:
    conversation, rules = context.conversation, context.settings.memory.lifecycle
    if (prompt := _new_prompt(conversation)) is None:
        return
    said = conversation.messages[prompt]
    topics = [topic for topic in _topics(context, plan) if topic.messages.stop <= prompt]
    returned = [topic for topic in topics if topic.is_dead and returns_to(said, topic, rules)]
    pointed = [topic for topic in topics if points_at(said, topic)][-1:]
    for topic in list({topic.turn: topic for topic in (*returned, *pointed)}.values())[
        -MOST_TOPICS:
    ]:
        messages = conversation.messages[topic.messages.start : topic.messages.stop]
        answers = [spoken(m) for m in messages if m.role is Role.ASSISTANT and spoken(m)]
        item = f"turn:{topic.turn}"
        if not answers or item in plan.shown or _is_in_view(conversation, plan, answers[-1]):
            continue
        history = History(conversation)
        chapter = next(c for c in reversed(history.chapters) if c.turn == topic.turn)
        way_back = markers.command(archive_chapter(history, chapter, markers))
        record = (
            f"The user wrote: {beginning(messages[0].typed, PROMPT_CHARS)}",
            f"You wrote: {beginning(answers[-1], REPLY_CHARS)}",
        )
        heading = f"[Killick brought back turn {topic.turn}. For more of it, {way_back}]"
        text = f"{heading}\n{fence_record('earlier topic', record)}"
        yield Injection(prompt, "topic", text, (item,))


def restore_materials(context: Context, plan: Plan, markers: Markers) -> Iterator[Injection]:
    conversation = context.conversation
    if (prompt := _new_prompt(conversation)) is None:
        return
    for step in pointed_at(History(conversation), prompt):
        part = step.use.call if Verb.PLAN in step.verbs else step.use.result
        item = f"material:{reference(part.original)}"
        if item in plan.shown or not part.text or _is_in_view(conversation, plan, part.text):
            continue
        what = f"your earlier call of {step.use.call.name} ({title_of(step)})"
        way_back = markers.command(markers.archive(part.original))
        heading = f"[Killick brought back {what}, as it was then. For the original, {way_back}]"
        record = fence_record("earlier result", [beginning(clean(part.text).text, MATERIAL_CHARS)])
        yield Injection(prompt, "topic", f"{heading}\n{record}", (item,))


def _new_prompt(conversation: Conversation) -> int | None:
    prompt = conversation.latest_prompt
    return prompt if prompt is not None and prompt >= conversation.newest else None


def _is_in_view(conversation: Conversation, plan: Plan, text: str) -> bool:
    return any(text.strip() in piece.part.text for piece in pieces(conversation, plan))


@per_epoch
def _topics(context: Context, plan: Plan) -> list[Topic]:
    """Those that the epoch may have left out."""
    at_its_start = History(Conversation(context.conversation.messages[: plan.covers]))
    return topics_of(at_its_start, context.settings.memory.lifecycle)
