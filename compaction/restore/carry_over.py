"""What crosses the agent's own compaction, whose summary may lose rules and references."""

from collections.abc import Iterator

from compaction.analysis.history import History, is_own_summary
from compaction.analysis.remarks import Rank, sentences_of
from compaction.analysis.topics import topics_of
from compaction.context import Context
from compaction.markers import Markers
from compaction.stages.anchors import HEADING, anchors_of, fitting
from killick_core.model.conversation import Conversation, Message, Role, Text
from killick_core.model.plan import Injection, Plan

RULE_TOKENS = 2000
REMARK_TOKENS = 800
OPENING_MESSAGES = 200  # Codex puts its summary after the prompts that it keeps


def has_own_summary(conversation: Conversation) -> bool:
    return bool(own_summary(conversation))


def own_summary(conversation: Conversation) -> str:
    """Identifies the summary that the agent's history begins with. Empty if there is none."""
    for message in conversation.messages[:OPENING_MESSAGES]:
        if is_own_summary(message) or _is_summary_as_reply(message):
            return message.digest.hex()
        if message.calls:
            break
    return ""


def _is_summary_as_reply(message: Message) -> bool:
    """OpenCode's form."""
    texts = (part for part in message.parts if isinstance(part, Text))
    return message.role is Role.ASSISTANT and any(text.standing for text in texts)


def may_add_rule(conversation: Conversation) -> bool:
    """Whether the newest prompt could change the lasting rules. Most cannot."""
    newest = (sentences_of(message) for message in conversation.messages[conversation.newest :])
    return any(sentence.is_rule or sentence.paragraph for said in newest for sentence in said)


def lasting_anchors(context: Context, *, remarks: bool) -> list[str]:
    """The sentences to save against the day when the agent replaces this history with a summary.

    Remarks go stale, so they are worth saving only when that is about to happen.
    """
    history = History(context.conversation)
    topics = topics_of(history, context.settings.memory.lifecycle)
    anchors = anchors_of(history, topics, context.recollection)
    lasting = [anchor for anchor in anchors if anchor.rank is not Rank.DETAIL]
    return [
        anchor.sentence.text for anchor in fitting(lasting, RULE_TOKENS, REMARK_TOKENS * remarks)
    ]


def hand_over(context: Context, plan: Plan, markers: Markers) -> Iterator[Injection]:
    """Shows them once. From the next epoch on they are among its anchors and its contents."""
    conversation, known = context.conversation, context.recollection
    if any(injection.kind == "anchors" for injection in plan.injections):
        return
    typed = "\n".join(message.typed for message in conversation.messages if known.inherited)
    lost = [f"Earlier: {text}" for text in known.inherited if text not in typed]
    lines = [HEADING, *lost] if lost else []
    if ref := known.earlier_contents():
        way_back = markers.command(ref)
        lines.append(f"[Killick archived the conversation before this summary. For it, {way_back}]")
    newest = range(conversation.newest, len(conversation.messages))
    hosts = [at for at in newest if conversation.messages[at].role is Role.USER]
    if lines and hosts:
        yield Injection(hosts[-1], "anchors", "\n".join(lines))
