"""Project knowledge on the wire: for prompts, for tool rounds, and what the hooks must hear."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from killick.call import Call, Ending, Outcome, Speaker
from killick.conversation import ToolCall
from killick.plan import Injection, Plan
from killick.project import Project
from killick.settings import Settings
from killick.tools import Verb, actions
from memory.knowledge import briefing, failures
from memory.knowledge.activity import Thread
from memory.knowledge.causes import EditLinker
from memory.knowledge.companions import Histories
from memory.knowledge.paths import in_project
from memory.knowledge.store import KnowledgeStore
from memory.store import MemoryStore
from proxy.features import Feature

if TYPE_CHECKING:
    from proxy.features.project_recall import ProjectRecall


class Knowledge(Feature):
    def __init__(self, home: Path, settings: Settings) -> None:
        super().__init__(home, settings)
        self._store = KnowledgeStore(home, wait_seconds=1)
        self._memories = MemoryStore(home, wait_seconds=1)
        self._linker = EditLinker(self._store, self._memories)
        self._histories = Histories()
        self._made: ProjectRecall | None = None
        self._making = threading.Lock()

    def start(self) -> None:
        self._recall()

    def inject(self, call: Call, plan: Plan) -> Sequence[Injection]:
        if call.speaker is Speaker.TOOL_ROUND:
            return [*self._briefing(call, plan), *self._guidance(call, plan)]
        if call.project is None or call.conversation.latest_prompt is None:
            return ()
        if call.settings.knowledge.briefing_seconds:
            self._histories.prepare(call.project.root)  # so that it is ready for the first read
        shown = plan.shown | self._thread(call).read().delivered(plan.covers)
        return [
            *self._recall().injections(call, call.project, plan, shown),
            *self._briefing(call, plan),
        ]

    def record(self, outcome: Outcome) -> None:
        call = outcome.call
        if call.speaker is Speaker.SIDE or outcome.ending is Ending.ANSWERED:
            return
        in_view: list[str] = []
        if call.project and not call.private and not call.speaker.is_side:
            in_view = self._linker.link(call, call.project, outcome.plan.shown)
        starts_over = outcome.compacted or call.speaker is Speaker.SELF_COMPACTION
        injected = outcome.plan.injections != outcome.before.injections
        if in_view or starts_over or injected or call.speaker is Speaker.HUMAN:
            self._tell_hooks(outcome, in_view, starts_over)

    def stop(self) -> None:
        if self._made:
            self._made.stop()

    def _recall(self) -> "ProjectRecall":
        with self._making:
            if self._made is None:
                from proxy.features.project_recall import ProjectRecall  # numpy is slow to import

                self._made = ProjectRecall(self.home, self.settings, self._store, self._memories)
            return self._made

    def _tell_hooks(self, outcome: Outcome, in_view: list[str], starts_over: bool) -> None:
        call, plan = outcome.call, outcome.plan
        if call.private and not self._thread(call).read().hooked:
            return
        with self._thread(call).changing() as activity:
            if starts_over:
                activity.shown = []
            activity.show(map(briefing.decision_id, in_view))
            activity.covers = plan.covers
            activity.injected = [] if call.speaker.is_side else sorted(plan.shown)
            if call.speaker is Speaker.HUMAN:  # they may have mended what was failing
                activity.streaks = {}

    def _briefing(self, call: Call, plan: Plan) -> Iterator[Injection]:
        """For an agent without hooks, reading a file is the last sign before it writes one."""
        project, seconds = call.project, call.settings.knowledge.briefing_seconds
        if project is None or not seconds:
            return
        has_history = self._histories.prepare(project.root)
        if not has_history and not self._store.knows_files_of(project.id):
            return
        if not (reads := _reads(call, project)) or (activity := self._thread(call).read()).hooked:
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
        failed = [use for use in uses if failures.ending_of(use.result) is failures.Ending.FAILED]
        if not failed:
            return
        streaks = failures.streaks_in(conversation)
        use = max(failed, key=lambda use: failures.failures_of(use.call, streaks))
        count = failures.failures_of(use.call, streaks)
        item = f"guidance:{conversation.latest_prompt}:{failures.input_of(use.call)}"
        if count < budget or item in plan.shown:
            return
        if not self._hook_will_refuse(call, use.call, budget):
            yield Injection(
                _last_result(call), "guidance", failures.guidance(use.call, count), (item,)
            )

    def _hook_will_refuse(self, call: Call, failing: ToolCall, count: int) -> bool:
        activity = self._thread(call).read()
        if any(times >= count for _, times in activity.live_streaks().values()):
            return True
        commands = [action.detail for action in actions(failing) if action.verb is Verb.RUN]
        if call.agent != "codex" or not activity.hooked or len(commands) != 1:
            return False
        # Codex tells its hooks no exit status, and shows them every command in this form.
        as_hooked = ToolCall("", "Bash", {"command": commands[0]})
        with self._thread(call).changing() as activity:
            activity.note([failures.Attempt(as_hooked, failures.Ending.FAILED)] * count)
        return True

    def _thread(self, call: Call) -> Thread:
        owner = call.project.id if call.project and not call.private else ""
        return Thread(self._store, owner, call.session, call.thread)


def _last_result(call: Call) -> int:
    """Where text can be added without coming between a call and its result."""
    messages = call.conversation.messages
    return next(at for at in reversed(range(len(messages))) if messages[at].results)


def _reads(call: Call, project: Project) -> list[str]:
    """The project's files that have just been read."""
    uses = call.conversation.tool_uses(call.conversation.newest)
    # Gemini CLI names no session on the wire, so its hook is known only by its words.
    unbriefed = (u for u in uses if not u.result.is_error and briefing.LABEL not in u.result.text)
    named = (a.path for use in unbriefed for a in actions(use.call) if a.verb is Verb.READ)
    return list(dict.fromkeys(filter(None, (in_project(project, path) for path in named))))
