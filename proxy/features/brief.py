"""The brief on the wire: who is given one and when, and what a call leaves for later ones."""

from collections.abc import Callable, Iterator, Sequence
from itertools import filterfalse

from cachetools import LRUCache

from compaction.restore.carry_over import has_own_summary
from killick_core.agents import UNKNOWN
from killick_core.agents.mcp import offered_tool
from killick_core.model.call import Call, Ending, Outcome, Speaker
from killick_core.model.conversation import Conversation, Role
from killick_core.model.plan import Injection, Kept, Plan
from memory.brief import rules
from memory.brief.compose import MOST_HANDOFFS, MOST_PITFALLS, Audience, brief_for
from memory.brief.handoffs import Handoff, PastSession, handoff_of, prompt_of
from memory.brief.learning import note_failures
from memory.brief.looking_back import sessions_meant, sessions_text
from memory.brief.store import KEPT_HANDOFFS, Witness
from memory.capture.selection import is_excluded
from memory.knowledge.git import current_branch
from memory.learn.own_words import own_words
from memory.recall.earlier_work import leans_on_the_last_session, pointing_back
from memory.recall.shown import BRIEF, NEW_RULES, is_in_view, was_shown
from memory.store.records import Memory
from proxy.features import Feature
from proxy.stores import Stores

RECENT_MESSAGES = 40  # in which a failure and its fix are looked for
MOST_NEW_RULES = 3  # that one prompt may be told of


class Briefs(Feature):
    def __init__(self, stores: Stores) -> None:
        self._memories, self._store = stores.memories, stores.briefs
        self._saved = LRUCache[str, Handoff](64)  # by session

    def inject(self, call: Call, plan: Plan) -> Sequence[Injection]:
        settings = call.settings.retrieval
        if not settings.enabled or not settings.brief_tokens or (at := _host(call)) is None:
            return ()
        is_prompt = call.speaker is not Speaker.TOOL_ROUND
        meant = self._sessions_meant(call, plan) if call.speaker is Speaker.HUMAN else []
        injections: list[Injection] = []
        if any(injection.kind == BRIEF for injection in plan.injections):
            injections += self._new_rules(call, plan, at) if is_prompt else ()
        elif is_prompt:
            injections += self._brief(call, plan, at, meant)
        elif _was_just_compacted(call.conversation, plan):
            prompt = _rewritten_prompt(call.conversation, plan)
            injections += self._brief(call, plan, at if prompt is None else prompt, meant)
        if meant:
            items = (f"{session.item} in full" for session in meant)
            injections.append(Injection(at, "sessions", sessions_text(meant), tuple(items)))
        return injections

    def record(self, outcome: Outcome) -> None:
        call, conversation = outcome.call, outcome.call.conversation
        if not call.project or not _may_learn(call):
            return
        root = str(call.project.root)
        branch = current_branch(call.project.root)
        witness = Witness(
            call.session, call.project.id, call.agent, branch, call.at, _is_chat(call)
        )
        if any(message.results for message in conversation.messages[conversation.newest :]):
            start = len(conversation.messages) - RECENT_MESSAGES
            note_failures(self._store, witness, conversation, root, start)
        if call.thread:
            return
        is_finished = outcome.ending in (Ending.OK, Ending.ANSWERED) and not outcome.calls_tools
        handoff = handoff_of(conversation, root, outcome.reply, is_finished=is_finished)
        if handoff and handoff != self._saved.get(call.session):
            self._store.save_handoff(witness, handoff, is_whole=not has_own_summary(conversation))
            self._saved[call.session] = handoff

    def _brief(
        self, call: Call, plan: Plan, at: int, meant: list[PastSession]
    ) -> Iterator[Injection]:
        conversation, is_this = call.conversation, _is_this(call)
        is_compacted = plan.epoch is not None or has_own_summary(conversation)
        # A sub-agent has its task from its parent. After a compaction, the task is under way.
        handoffs = 0 if call.thread or _is_chat(call) else 1 if is_compacted else MOST_HANDOFFS
        audience = Audience(
            pitfalls=MOST_PITFALLS if conversation.preamble.tool_names else 0,
            handoffs=handoffs - len(meant),
            remember_tool=_remember_tool(call),
            session="" if is_compacted else call.session,
            knows_rule=lambda rule: _knows(rule, call, plan),
            knows_session=lambda session: session in meant or is_this(session),
        )
        tokens = call.settings.retrieval.brief_tokens
        brief = brief_for(self._memories, self._store, call.project, tokens, audience, call.at)
        if text := brief.text:
            yield Injection(at, BRIEF, text, brief.ids)

    def _new_rules(self, call: Call, plan: Plan, at: int) -> Iterator[Injection]:
        """Those that were laid down elsewhere, or edited, since the brief."""
        standing = rules.standing_rules(self._memories, call.project_id or None)
        briefed = {item for each in plan.injections if each.kind == BRIEF for item in each.items}
        newest = max((r.key for r in standing if r.id in briefed and was_shown(r, plan)), default=0)
        latest = sorted(standing, key=lambda rule: -rule.key)[:MOST_NEW_RULES]
        if new := [rule for rule in latest if rule.key > newest and not _knows(rule, call, plan)]:
            yield Injection(at, NEW_RULES, rules.rules_text(new), tuple(rule.id for rule in new))

    def _sessions_meant(self, call: Call, plan: Plan) -> list[PastSession]:
        is_opening = not call.conversation.newest and not has_own_summary(call.conversation)
        own = own_words(call.prompt)
        if not call.project or not (words := pointing_back(own, is_opening=is_opening)):
            return []
        past = self._store.past_sessions(call.project.id, KEPT_HANDOFFS, chats=True)
        others = list(filterfalse(_is_this(call), past))
        branch, or_latest = current_branch(call.project.root), leans_on_the_last_session(own)
        meant = sessions_meant(words, others, branch, call.at, or_latest=or_latest)
        return [session for session in meant if f"{session.item} in full" not in plan.shown]


def _host(call: Call) -> int | None:
    """The newest message that text can be added to."""
    messages = call.conversation.messages
    newest = reversed(range(call.conversation.newest, len(messages)))
    return next((at for at in newest if messages[at].role is Role.USER), None)


def _rewritten_prompt(conversation: Conversation, plan: Plan) -> int | None:
    """This turn's, if it lies in what an epoch that begins with this call sends anew.

    Adding to it then costs no cache, and a model rightly distrusts rules in a tool's result.
    """
    epoch, at = plan.epoch, conversation.latest_prompt
    if not epoch or at is None or epoch.covers <= conversation.newest or at < epoch.join:
        return None
    return at if any(isinstance(s, Kept) and s.message == at for s in epoch.layout) else None


def _was_just_compacted(conversation: Conversation, plan: Plan) -> bool:
    """By Killick, or by the agent, whose summary then has at most one reply after it."""
    if plan.covers > conversation.newest:
        return True
    return has_own_summary(conversation) and not any(m.calls for m in conversation.messages[:-2])


def _is_chat(call: Call) -> bool:
    """A program that asks a model something, and is no coding agent."""
    return call.agent == UNKNOWN.name and not call.conversation.preamble.tool_names


def _may_learn(call: Call) -> bool:
    if call.private or call.speaker.is_side or not call.settings.memory.learn or not call.project:
        return False
    return not is_excluded(call.settings.capture.exclude, str(call.project.root), call.project.id)


def _remember_tool(call: Call) -> str:
    may_remember = _may_learn(call) and not call.thread
    return offered_tool(call.conversation, "remember") if may_remember else ""


def _knows(rule: Memory, call: Call, plan: Plan) -> bool:
    return was_shown(rule, plan) or is_in_view(rule, call.conversation, plan)


def _is_this(call: Call) -> Callable[[PastSession], bool]:
    """A fork or a resume goes on under a new id, with the old session's prompts."""
    answered = call.conversation.messages[: call.conversation.newest]
    prompts = {prompt_of(message) for message in answered if message.typed}
    return lambda session: session.id == call.session or session.handoff.prompts[0] in prompts
