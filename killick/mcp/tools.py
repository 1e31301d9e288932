"""The MCP server's tools. Their docstrings are sent with every model call, so they are short."""

import time
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from killick_core.errors import KillickError
from killick_core.fence import CHARACTERS_PER_TOKEN, LONGEST
from killick_core.local.project import Project
from killick_core.settings import Settings
from killick_core.settings.load import load_settings
from memory.capture.refusals import is_refused
from memory.store.memories import MemoryStore
from memory.store.records import Memory, Origin
from receipts.entries import Event, EventKind, Source
from receipts.ledger import Ledger
from receipts.reading import Scope, latest_session

if TYPE_CHECKING:
    from memory.recall.ranking import Searcher

MODEL_SECONDS = 3  # how long the first recall waits for the embedding model
LONGEST_MEMORY = 2000

Quote = Annotated[str, Field(description="The user's exact words")]


@dataclass
class Tools:
    home: Path
    project: Project
    run: str | None
    private: bool

    def expand(
        self,
        ref: str,
        grep: Annotated[str, Field(description="Only the lines that match")] = "",
        lines: Annotated[str, Field(description="Only this range, such as 40-80")] = "",
    ) -> str:
        """Get back the exact text that a Killick marker says was left out of this conversation."""
        from proxy.expansion import expand

        return expand(self.home, ref, Source.MCP, grep or None, lines or None)

    def recall(self, query: str, limit: Annotated[int, Field(ge=1, le=20)] = 5) -> str:
        """Search this project's memories and past sessions. A session's id gives its ending."""
        from memory.brief.lookup import search_sessions
        from memory.recall.cards import memory_section

        self._searcher.embedder.wait(MODEL_SECONDS)
        settings = replace(self._settings().retrieval, limit=limit)
        hits = self._searcher.search(self.project.id, query, settings).hits
        memories = memory_section(hits, LONGEST // CHARACTERS_PER_TOKEN, time.time()).text
        sessions = search_sessions(self.home, self.project, query, self._session())
        if not (text := f"{memories}\n{sessions}".strip()):
            return "No memory matches."
        tokens = len(text) // CHARACTERS_PER_TOKEN
        with closing(Ledger(self.home, wait_seconds=1)) as ledger:
            ledger.note(
                Event(
                    EventKind.RECALL,
                    Source.MCP,
                    project=self.project.id,
                    count=len(hits),
                    stored_tokens=tokens,
                )
            )
        return text

    def remember(
        self,
        text: Annotated[str, Field(max_length=LONGEST_MEMORY)],
        kind: Literal["note", "fact", "decision", "preference"] = "note",
        quote: Quote = "",
    ) -> str:
        """Save a lasting rule or fact as one self-contained sentence, close to the user's words."""
        from memory.learn.agent_requests import remember_for_agent

        memory = Memory(text, self.project.id, kind, origin=Origin.DERIVED, lasting=kind != "fact")
        memory = replace(memory, session=self._remembered_session())
        with closing(MemoryStore(self.home)) as store:
            return remember_for_agent(store, memory, quote, self._settings().memory)

    def forget(self, id: str, quote: Quote = "") -> str:
        """Withdraw a memory that the user takes back."""
        from memory.learn.agent_requests import forget_for_agent

        session = self._remembered_session()
        with closing(MemoryStore(self.home)) as store:
            return forget_for_agent(store, self.project.id, id, quote, session)

    def receipt(self) -> str:
        """What this session has cost so far, against the same session without Killick."""
        from receipts.render import as_text
        from receipts.report import receipt_for

        with closing(Ledger(self.home)) as ledger:
            session = latest_session(ledger, self.project.id) or ""
        scope = Scope(run=self.run) if self.run else Scope(session=session)
        receipt = receipt_for(self.home, self._settings(), scope)
        return as_text(receipt) if receipt else "No model call has passed through Killick yet."

    def _remembered_session(self) -> str:
        session = self._session()
        if self.private or is_refused(self.home, session):
            raise KillickError("this session is private or forgotten, so nothing is remembered")
        return session

    def _session(self) -> str:
        """MCP does not say who calls. In a launch, it is the session that was last answered."""
        if not self.run:
            return ""
        with closing(Ledger(self.home)) as ledger:
            return ledger.session_of_run(self.run)

    @cached_property
    def _searcher(self) -> "Searcher":
        from memory.recall.ranking import Searcher

        return Searcher(self.home, self._settings())

    def _settings(self) -> Settings:
        return load_settings(self.home, self.project)
