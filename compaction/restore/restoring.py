"""Bringing things back within an epoch, by appending, which leaves the cache and thinking valid.

The agent believes that it still has all that it ever saw. So a read that a stub points at, and
a topic that the user returns to, are sent again.
"""

from collections.abc import Iterator

from compaction.analysis.cache import per_epoch
from compaction.analysis.history import History, earlier_read, is_stub, spoken
from compaction.analysis.topics import Topic, returns_to, topics_of
from compaction.context import Context
from compaction.markers import Markers
from compaction.stages.transcript import archive_chapter
from killick_core.fence import fence_record, inert_line
from killick_core.model.conversation import Conversation, Role
from killick_core.model.plan import Injection, Plan
from killick_core.model.view import pieces

MOST_TOPICS = 2
TOPIC_CHARS = 1200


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
    prompt = conversation.latest_prompt
    if prompt is None or prompt < max(conversation.newest, plan.covers):
        return
    dead = (
        topic for topic in _dead_topics(context, plan) if f"turn:{topic.turn}" not in plan.shown
    )
    wanted = [topic for topic in dead if returns_to(conversation.messages[prompt], topic, rules)]
    for topic in wanted[-MOST_TOPICS:]:
        history = History(conversation)
        messages = conversation.messages[topic.messages.start : topic.messages.stop]
        answers = [spoken(m) for m in messages if m.role is Role.ASSISTANT and spoken(m)]
        chapter = next(c for c in history.chapters if c.turn == topic.turn)
        way_back = markers.command(archive_chapter(history, chapter, markers))
        record = (
            f"- the user: {inert_line(messages[0].typed, TOPIC_CHARS)}",
            *(f"- you: {inert_line(answer, TOPIC_CHARS)}" for answer in answers[-1:]),
        )
        heading = f"[Killick brought back turn {topic.turn}. For all of it, {way_back}]"
        text = f"{heading}\n{fence_record('earlier topic', record)}"
        yield Injection(prompt, "topic", text, (f"turn:{topic.turn}",))


@per_epoch
def _dead_topics(context: Context, plan: Plan) -> list[Topic]:
    """Those that the epoch left out."""
    at_its_start = History(Conversation(context.conversation.messages[: plan.covers]))
    topics = topics_of(at_its_start, context.settings.memory.lifecycle)
    return [topic for topic in topics if topic.is_dead]
