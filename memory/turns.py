"""What memory does with a prompt before it is sent. Its `listener` learns from it."""

import threading
from collections.abc import Callable
from contextlib import suppress

from killick_core.background import spawn
from killick_core.errors import KillickError
from killick_core.model.call import Call
from killick_core.model.plan import Injection, Plan
from killick_core.model.usage import Usage
from memory.learn.listening import Listener, last_reply
from memory.recall import banners, cards
from memory.recall.prompts import is_lookup
from memory.recall.ranking import Searcher
from memory.recall.shown import RECALL, is_in_view, was_shown

WARMED = 3  # projects
LOCAL_LOAD_SECONDS = 3


class Turns:
    def __init__(self, searcher: Searcher, on_model_call: Callable[[Call, Usage], None]) -> None:
        self.searcher, self._store = searcher, searcher.store
        self.listener = Listener(searcher, on_model_call)
        self._warming = threading.Lock()
        self._stopping = threading.Event()

    def start(self) -> None:
        self.searcher.embedder.start()
        spawn("indexing memories", self._warm_up)

    def answer(self, call: Call) -> str | None:
        """The reply to a confident lookup, unless the user has just been given that reply."""
        if not is_lookup(call.prompt):
            return None
        settings = call.settings.retrieval
        ranking = self.searcher.search(_project(call), call.prompt, settings, session=call.session)
        least = settings.short_circuit.min_confidence
        sure = [hit for hit in ranking.hits if hit.confidence >= least and hit.memory.reviewed]
        if not sure or (reply := banners.quoted_answer(sure)) == last_reply(call).strip():
            return None
        return reply

    def recall(self, call: Call, plan: Plan) -> list[Injection]:
        at = call.conversation.latest_prompt
        if at is None or at < call.conversation.newest:
            return []
        self.searcher.embedder.start()
        settings, project = call.settings.retrieval, _project(call)
        ranking = self.searcher.search(
            project,
            call.prompt,
            settings,
            session=call.session,
            known=lambda memory: (
                was_shown(memory, plan) or is_in_view(memory, call.conversation, plan)
            ),
        )
        mandatory = self._store.mandatory(project)
        seen = {memory.id for memory in mandatory if was_shown(memory, plan)}
        rules = [hit for hit in ranking.hits if hit.memory.rule]
        others = [hit for hit in ranking.hits if not hit.memory.rule]
        standing = cards.mandatory_section(mandatory, seen, settings.mandatory_tokens, call.at)
        recalled = (
            cards.rule_section(rules, settings.rule_tokens, call.at),
            cards.memory_section(others, settings.memory_tokens, call.at),
        )
        banner = banners.banner(call, plan, ranking, shown=any(s.ids for s in recalled))
        sections = (standing, *recalled)
        text = "\n".join(filter(None, (*(section.text for section in sections), banner)))
        ids = tuple(id for section in sections for id in section.ids)
        return [Injection(at, RECALL, text, ids)] if text else []

    def holds_nothing(self, call: Call) -> bool:
        """False if it cannot yet tell."""
        settings = call.settings.retrieval
        ranking = self.searcher.search(_project(call), call.prompt, settings, session=call.session)
        return ranking.complete and not ranking.hits

    def stop(self) -> None:
        self._stopping.set()
        self.listener.stop()
        with self._warming:
            self.searcher.stop()

    def _warm_up(self) -> None:
        """Index the projects that are likeliest to be asked about, before their first prompt."""
        for patience in (LOCAL_LOAD_SECONDS, None):  # and again, if the model is being downloaded
            self.searcher.embedder.wait(patience)
            with self._warming, suppress(KillickError):  # the first prompt will report it
                if not self._stopping.is_set() and self._store.database.path.exists():
                    for project in self._store.recent_projects(WARMED):
                        self.searcher.index(project).refresh()


def _project(call: Call) -> str | None:
    return call.project.id if call.project else None
