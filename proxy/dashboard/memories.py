"""What the memory page draws, and what can be done there."""

import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from killick_core.errors import KillickError
from killick_core.local.project import project_with_id
from killick_core.model.conversation import Json
from killick_core.settings import Settings
from killick_core.settings.live import LiveSettings
from memory.brief.compose import Audience, brief_for
from memory.knowledge.reviews import apply_review
from memory.knowledge.trust import Act
from memory.learn.by_hand import reworded, save_edit, wording_of, written
from memory.learn.learning import FOR_EVERY_PROJECT, remember
from memory.store.browsing import keys_by_view
from memory.store.records import WITHDRAWN, Memory
from proxy.dashboard.query import Query, choice, number, page_of
from proxy.dashboard.reviewers import Reviewers
from proxy.stores import Stores
from receipts.reading import Scope, latest_session, list_projects, read_account

if TYPE_CHECKING:
    from memory.recall.ranking import Searcher

PAGE_SIZE = 200
FIELDS = (
    *("id", "key", "text", "project", "kind", "origin", "created_at", "relevance"),
    *("pinned", "quote", "author", "session_only"),
)


class Memories:
    def __init__(
        self, stores: Stores, settings: LiveSettings, searcher: Callable[[], "Searcher"]
    ) -> None:
        self._stores, self._store = stores, stores.memories
        self._settings, self._searcher = settings, searcher
        self.reviewers = Reviewers(stores.home)

    def revision(self) -> str:
        return str(self._store.overall_revision())

    def listing(self, query: Query) -> Json:
        """With a search, what recall would find and then those that hold every word."""
        projects = [*self._store.projects(), ""]
        project, search = self._project(query, projects), query.get("search", "").strip()
        ranked, complete = self._ranked(project, search) if search else ([], True)
        views = keys_by_view(self._store, project, time.time(), search, ranked)
        usual = "all" if query.get("archived") == "true" else "unarchived"
        keys = views[choice(query, "view", views, usual)]
        page, shown = page_of(keys, query, PAGE_SIZE)
        memories = self._store.by_keys(shown)
        doubted = {memory.key for memory in self._store.doubted(project)}
        return {
            "project": project,
            "projects": projects,
            "total": len(keys),
            "archived": len(views["all"]) - len(views["unarchived"]),
            "counts": {view: len(found) for view, found in views.items()},
            "page": page,
            "complete": complete,
            "memories": [
                self._drawn(memories[key], key in doubted) | {"recalled": key in ranked}
                for key in shown
                if key in memories
            ],
        }

    def brief(self, query: Query) -> Json:
        id = query.get("project", "")
        project = project_with_id(id, self._stores.home) if id else None
        retrieval = self._settings.read(project).retrieval
        tokens = retrieval.brief_tokens if retrieval.enabled else 0
        found = brief_for(
            self._store, self._stores.briefs, project, tokens, Audience(), time.time()
        )
        return found.as_json() | {"enabled": tokens > 0}

    def add(self, query: Query) -> Json:
        project = query.get("project", "")
        memory = written(query.get("text", ""), project or None)
        result = remember(self._store, memory, self._settings_of(project).memory)
        superseded = list(map(_named, result.superseded))
        return _named(result.memory) | {"merged": result.merged, "superseded": superseded}

    def edit(self, query: Query) -> Json:
        if not (text := query.get("text", "").strip()):
            raise KillickError("a memory needs some text")
        with self._store.database.transaction():
            memory = self._as_shown(query)
            return _named(save_edit(self._store, memory, reworded(memory, text)))

    def pin(self, query: Query) -> Json:
        pinned = choice(query, "pinned", ("true", "false")) == "true"
        return _named(self._store.update(self._as_shown(query), pinned=pinned))

    def review(self, query: Query) -> Json:
        action = choice(query, "action", ("approve", "verify", "restore"))
        memory = self._as_shown(query)
        act = Act(memory.project or query.get("project", ""), action, memory.id)
        with self.reviewers.approving(act, query.get("reviewer", "")) as record:
            apply_review(self._store, record, memory)
        return _named(memory)

    def forget(self, query: Query) -> Json:
        """What it had superseded stands again, unless `with_replaced` erases that too."""
        memory = self._as_shown(query)
        if query.get("with_replaced") == "true":
            for old in list(self._predecessors(memory)):
                self._store.erase(old)
        return {"forgotten": memory.id, "restored": list(map(_named, self._store.erase(memory)))}

    def _as_shown(self, query: Query) -> Memory:
        """Nobody should approve or overwrite words that they have not read."""
        memory = self._store.get(query.get("project") or None, query.get("id", ""))
        if number(query, "key", memory.key) != memory.key:
            raise KillickError(f"{memory.id} has changed meanwhile. It now says: {memory.text}")
        return memory

    def _project(self, query: Query, projects: list[str]) -> str:
        """The one that is asked for, or else the one at work."""
        ledger, wanted = self._stores.ledger, query.get("project")
        if wanted is not None and (wanted in projects or wanted in list_projects(ledger)):
            return wanted
        latest = latest_session(ledger)
        at_work = read_account(ledger, Scope(session=latest)).projects if latest else []
        with_memories = [each for each in at_work if each in projects] or projects[:-1]
        return (with_memories or at_work or [""])[0]

    def _settings_of(self, project: str) -> Settings:
        return self._settings.read(project_with_id(project, self._stores.home) if project else None)

    def _ranked(self, project: str, search: str) -> tuple[list[int], bool]:
        """The keys, and whether they are final. A page does not wait for the embedding model."""
        searcher = self._searcher()
        searcher.embedder.start()
        is_loading = searcher.embedder.state == "loading"
        ranking = searcher.search(project or None, search, self._settings_of(project).retrieval)
        return [hit.memory.key for hit in ranking.hits], ranking.complete and not is_loading

    def _predecessors(self, memory: Memory) -> Iterator[Memory]:
        """The oldest first."""
        for old in self._store.replaced_by(memory):
            yield from self._predecessors(old)
            yield old

    def _drawn(self, memory: Memory, is_doubted: bool) -> Json:
        link = memory.superseded_by or ""
        successor = self._store.find(memory.project, [link]).get(link) if link else None
        return {name: getattr(memory, name) for name in FIELDS} | {
            "state": "superseded" if link else memory.state,
            "flags": [*memory.flags(time.time()), *["DOUBTED"] * is_doubted],
            "wording": wording_of(memory),
            "standing": memory.is_standing,
            "withdrawn": link == WITHDRAWN,
            "for_every_project": FOR_EVERY_PROJECT in memory.tags,
            "successor": successor and _named(successor),
            "replaced": [] if link else list(map(_named, self._store.replaced_by(memory))),
        }


def _named(memory: Memory) -> Json:
    return {"id": memory.id, "text": memory.text}
