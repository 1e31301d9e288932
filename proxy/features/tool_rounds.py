"""What an agent without hooks is told between tool calls."""

from collections.abc import Iterator

from killick_core.agents import agent_named
from killick_core.agents.tools import Verb, actions
from killick_core.local.project import Project
from killick_core.model.call import Call
from killick_core.model.conversation import ToolCall, ToolUse
from killick_core.model.plan import Injection, Plan
from killick_core.model.tool_status import ToolStatus, status_of
from memory.guards import briefing, failures
from memory.guards.activity import Thread
from memory.knowledge.histories import Histories
from memory.knowledge.paths import in_project
from memory.knowledge.store import KnowledgeStore
from memory.store.memories import MemoryStore


class ToolRounds:
    def __init__(self, store: KnowledgeStore, memories: MemoryStore) -> None:
        self._store = store
        self._memories = memories
        self._histories = Histories()

    def injections(self, call: Call, plan: Plan) -> list[Injection]:
        return [*self._briefing(call, plan), *self._guidance(call, plan)]

    def _briefing(self, call: Call, plan: Plan) -> Iterator[Injection]:
        """For an agent without hooks, reading a file is the last sign before it writes one."""
        project, seconds = call.project, call.settings.knowledge.briefing_seconds
        if project is None or not seconds:
            return
        self._histories.prepare(project.root)  # the first prompt starts this
        if not (reads := _reads(call, project)):
            return
        if (activity := Thread.of(self._store, call).read()).hooked:
            return
        briefer = briefing.Briefer(
            project,
            self._store,
            lambda: self._memories,
            lambda path, left: self._histories.get(project.root, left),
            plan.shown | activity.delivered(plan.covers),
            plan.shown,
        )
        text, items = briefing.render(briefer.items(reads, seconds))
        if text:
            yield Injection(_last_result(call), "briefing", text, items)

    def _guidance(self, call: Call, plan: Plan) -> Iterator[Injection]:
        budget, conversation = call.settings.knowledge.failure_budget, call.conversation
        uses = conversation.tool_uses(conversation.newest) if budget else ()
        failed = [use for use in uses if status_of(use.call, use.result) is ToolStatus.FAILED]
        if not failed:
            return
        streaks = failures.streaks_in(conversation)
        use = max(failed, key=lambda use: failures.failures_of(use.call, streaks))
        count = failures.failures_of(use.call, streaks)
        item = f"guidance:{conversation.latest_prompt}:{failures.input_of(use.call)}"
        if count < budget or item in plan.shown:
            return
        if not (
            call.settings.knowledge.refuse_repeats and self._hook_will_refuse(call, use, budget)
        ):
            yield Injection(
                _last_result(call), "guidance", failures.guidance(use.call, count), (item,)
            )

    def _hook_will_refuse(self, call: Call, failing: ToolUse, count: int) -> bool:
        activity = Thread.of(self._store, call).read()
        if any(times >= count for _, times in activity.live_streaks().values()):
            return True
        commands = [action.detail for action in actions(failing.call) if action.verb is Verb.RUN]
        shell = agent_named(call.agent).blind_shell_tool
        if not shell or not activity.hooked or len(commands) != 1:
            return False
        # Its hooks get no exit status, so note the failures under the call that they will see.
        as_hooked = ToolCall("", shell, {"command": commands[0]})
        with Thread.of(self._store, call).changing() as activity:
            activity.note(
                [failures.Execution(as_hooked, failing.result, ToolStatus.FAILED)] * count
            )
        return True


def _last_result(call: Call) -> int:
    """Where text can be added without coming between a call and its result."""
    messages = call.conversation.messages
    return next(at for at in reversed(range(len(messages))) if messages[at].results)


def _reads(call: Call, project: Project) -> list[str]:
    """The project's files that have just been read."""
    uses = call.conversation.tool_uses(call.conversation.newest)
    read = (u for u in uses if status_of(u.call, u.result) is ToolStatus.SUCCEEDED)
    # Where requests name no session, only this label shows that a hook has briefed the agent.
    unbriefed = (use for use in read if briefing.LABEL not in use.result.text)
    named = (a.path for use in unbriefed for a in actions(use.call) if a.verb is Verb.READ)
    return list(dict.fromkeys(filter(None, (in_project(project, path) for path in named))))
