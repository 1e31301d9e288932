"""What a prompt is told of its project: the decisions behind files, and documents."""

import threading
from collections.abc import Collection, Iterator
from pathlib import Path

from cachetools import LRUCache

from killick_core.fence import CHARACTERS_PER_TOKEN
from killick_core.local.project import Project
from killick_core.model.call import Call, Speaker
from killick_core.model.plan import Injection, Plan
from killick_core.settings import Settings
from memory.documents import excerpts
from memory.documents.collection import Documents
from memory.documents.search import DocumentSearch, asks
from memory.index.embedder import shared_embedder
from memory.knowledge import cards
from memory.knowledge.links import Links
from memory.knowledge.store import KnowledgeStore
from memory.recall.prompts import is_searchable
from memory.store.memories import MemoryStore

KEPT_INDEXES = 8
BUDGETS_FOR_TASKS = 2  # once an epoch has had so much of documents, only questions get more


class ProjectRecall:
    def __init__(
        self, home: Path, settings: Settings, store: KnowledgeStore, memories: MemoryStore
    ) -> None:
        self._store = store
        self._memories = memories
        self._embedder = shared_embedder(home, settings.embeddings)
        self._searches = LRUCache[str, DocumentSearch](KEPT_INDEXES)
        self._lock = threading.Lock()

    def injections(
        self, call: Call, project: Project, plan: Plan, shown: Collection[str]
    ) -> Iterator[Injection]:
        at = call.conversation.latest_prompt
        if at is None or not call.settings.retrieval.enabled or not is_searchable(call.prompt):
            return
        is_first = not any(injection.kind == "decisions" for injection in plan.injections)
        sections = {
            "decisions": self._cards(call, project, shown, is_first),
            "documents": self._excerpts(call, project, plan, shown),
        }
        for kind, (text, items) in sections.items():
            if text:
                yield Injection(at, kind, text, items)

    def stop(self) -> None:
        with self._lock:
            for search in self._searches.values():
                search.index.stop()

    def _cards(
        self, call: Call, project: Project, shown: Collection[str], is_first: bool
    ) -> tuple[str, tuple[str, ...]]:
        links = Links(self._store, project.id)
        finder = cards.CardFinder(project, links, self._memories, call.session, shown)
        found = finder.cards(call.prompt, recent_too=is_first and call.speaker is Speaker.HUMAN)
        return cards.render(found, call.settings.knowledge.decisions_tokens)

    def _excerpts(
        self, call: Call, project: Project, plan: Plan, shown: Collection[str]
    ) -> tuple[str, tuple[str, ...]]:
        settings, documents = call.settings.knowledge, Documents(self._store, project)
        if not settings.documents_tokens or not documents.revision():
            return "", ()
        earlier = (len(each.text) for each in plan.injections if each.kind == "documents")
        spent, budget = sum(earlier) // CHARACTERS_PER_TOKEN, settings.documents_tokens
        if spent >= BUDGETS_FOR_TASKS * budget and not asks(call.prompt):
            return "", ()
        hits = self._search(project, documents).best(
            call.prompt, settings.documents_min_cosine, follows_up=call.conversation.newest > 0
        )
        return excerpts.render(hits, project.root, shown, budget, spent)

    def _search(self, project: Project, documents: Documents) -> DocumentSearch:
        with self._lock:
            if project.id not in self._searches:
                if len(self._searches) == KEPT_INDEXES:
                    self._searches.popitem()[1].index.stop()
                self._searches[project.id] = DocumentSearch(documents, self._embedder)
            return self._searches[project.id]
