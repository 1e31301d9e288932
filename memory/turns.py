"""What memory does with a prompt: before it is sent, and once it has been answered."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress

from killick_core.background import Worker, spawn
from killick_core.errors import KillickError
from killick_core.language.sentences import sentences
from killick_core.language.words import terms, words
from killick_core.model.call import Call
from killick_core.model.conversation import Text
from killick_core.model.lifecycle import touches
from killick_core.model.plan import Injection, Plan
from killick_core.model.usage import Usage
from memory.learn import model_extraction
from memory.learn.extraction import Utterance, extract
from memory.learn.learning import learn
from memory.recall import banners, cards
from memory.recall.prompts import is_lookup
from memory.recall.ranking import Searcher
from memory.recall.shown import RECALL, is_in_view, was_shown
from memory.store import aging
from memory.store.heard import Pending
from memory.store.records import Memory

RELATED = 12  # the memories that a prompt may touch
WARMED = 3  # projects
LOCAL_LOAD_SECONDS = 3
BACKLOG = 32  # prompts that may wait for the model endpoint


class Turns:
    def __init__(self, searcher: Searcher, on_model_call: Callable[[Call, Usage], None]) -> None:
        self.searcher, self._store = searcher, searcher.store
        self._on_model_call = on_model_call
        self._asker = Worker("learning with the model", BACKLOG)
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
        if not sure or (reply := banners.quoted_answer(sure)) == _last_reply(call).strip():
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

    def take_in(self, call: Call) -> None:
        """Age memory by one turn, revive what the prompt is about, and learn from it."""
        settings, project = call.settings.memory, _project(call)
        related = []
        if not call.repeated and self._store.revision(project):
            related = self.searcher.related(project, call.prompt, call.session, RELATED)
            with self._store.database.transaction():
                aging.advance(self._store, project, call.session, settings.lifecycle)
                self._store.touch(_touched(related, call))
        if learn(self._store, _utterance(call), settings, live=not call.repeated):
            self.searcher.index(project).refresh()
        may_ask = call.settings.model.url and settings.learn and project and not call.repeated
        if may_ask and not self._asker.is_full:
            pending = Pending(self._store, project, call.session, call.at)

            def ask() -> None:
                with closing(pending):
                    self._ask(call, related, pending)

            self._asker.submit(ask)

    def stop(self) -> None:
        self._stopping.set()
        self._asker.close()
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

    def _ask(self, call: Call, related: list[Memory], pending: Pending) -> None:
        from killick_core.side_model import complete

        utterance = _utterance(call)
        if utterance.is_off_the_record or pending.is_forgotten():
            return
        question = model_extraction.question(utterance, related)
        answer = complete(
            call.settings.model, model_extraction.SYSTEM, question, model_extraction.MAX_TOKENS
        )
        findings = model_extraction.read_answer(answer.text, utterance, related)
        taken = {memory.quote or memory.text for memory in extract(utterance)}
        new = [m for m in findings.memories if (m.quote or m.text) not in taken]
        with self._store.database.transaction():  # a concurrent forget waits for this
            if not pending.is_forgotten():
                self._on_model_call(call, answer.usage)
                self._store.touch(findings.touched)
                learn(self._store, utterance, call.settings.memory, live=True, found=new)


def _project(call: Call) -> str | None:
    return call.project.id if call.project else None


def _utterance(call: Call) -> Utterance:
    before = _last_reply(call)
    return Utterance(call.prompt, _project(call), call.session, call.agent, call.at, before)


def _last_reply(call: Call) -> str:
    newest = call.conversation.newest
    parts = call.conversation.messages[newest - 1].parts if newest else ()
    return "\n".join(part.text for part in parts if isinstance(part, Text))


def _touched(related: list[Memory], call: Call) -> list[Memory]:
    if not related:
        return []
    rules = call.settings.memory.lifecycle
    said = [(words(s), set(terms(s))) for s in sentences(call.prompt[:4000])[:40]]

    def is_touched(memory: Memory) -> bool:
        its_words, its_terms = words(memory.text), set(terms(memory.text))
        return any(touches(w, its_words, rules) or touches(t, its_terms, rules) for w, t in said)

    return list(filter(is_touched, related))
