"""A made-up home: three months of sessions in six projects, and their memories."""

import json
import random
import time
import uuid
from pathlib import Path
from types import SimpleNamespace

from killick.demo.script import PROJECT
from memory.capture.store import CaptureStore, Session
from memory.learn.learning import remember
from memory.store.memories import MemoryStore
from memory.store.records import Memory, Origin
from receipts.entries import CallEntry, Figures
from receipts.ledger import DAY, Ledger
from receipts.standing_records import Size, Sizes

DAYS = 90
PROJECTS = {
    PROJECT: 9,
    "/demo/billing/api": 6,
    "/demo/search/api": 4,
    "/demo/mobile": 3,
    "/demo/docs": 2,
    "/demo/infra": 1,
}
AGENTS = [("claude", "claude-opus-5")] * 3 + [("codex", "gpt-5"), ("gemini", "gemini-2.5-pro")]
TASKS = ("Fix the flaky test of", "Add paging to", "Speed up", "Review", "Document", "Refactor")
SUBJECTS = ("checkout", "invoices", "the login form", "refunds", "the search index", "webhooks")
PIECES = [  # kind, name, source, tokens, whether it is ever used
    ("mcp_tool", "mcp__tracker__create_issue", "tracker", 3900, False),
    ("mcp_tool", "mcp__tracker__list_boards", "tracker", 2700, False),
    ("mcp_tool", "mcp__browser__click", "browser", 3100, True),
    ("tool", "Bash", "", 2400, True),
    ("tool", "NotebookEdit", "", 900, False),
    ("skill", "release-notes", "", 700, False),
    ("section", "Shop > Directory layout", f"{PROJECT}/CLAUDE.md", 2100, True),
]
SIZES = [
    Size(kind, name, source, name, size, 0 if name == "Bash" else size // 8, size)
    for kind, name, source, size, _ in PIECES
]
STANDING = sum(size.tokens for size in SIZES)
READ, WRITE, OUTPUT = 500, 6250, 25_000  # billionths of a dollar, for a token


def enter_sessions(home: Path, count: int) -> None:
    pick, ledger, capture = random.Random(1), Ledger(home), CaptureStore(home)
    days = [time.time() - 3 * 3600 - day * DAY for day in range(DAYS)]
    weights = [(0.25 if time.localtime(at).tm_wday > 4 else 1) * pick.uniform(1, 2) for at in days]
    starts = sorted(at - pick.uniform(0, 3600) for at in pick.choices(days, weights, k=count))
    with ledger.database.transaction(), capture.database.transaction():
        for number, at in enumerate(starts):
            name = str(uuid.UUID(int=pick.getrandbits(128), version=4))
            [project] = pick.choices(list(PROJECTS), list(PROJECTS.values()))
            agent, model = pick.choice(AGENTS)
            labels = {"project": project, "agent": agent, "model": model}
            has_failed = number % 97 == 0 or number == count - 4
            for call in range(2 if has_failed else 3 + int(pick.expovariate(1 / 30))):
                enter_call(ledger, name, at + 20 * call, call, has_failed, **labels)
            title = f"{pick.choice(TASKS)} {pick.choice(SUBJECTS)}"
            capture.save(Session(name, agent, project, title, at, at, "", name), b"", [], set())
            if agent == "claude":
                place = SimpleNamespace(session=name, project_id=project, agent=agent, at=at)
                used = [piece[1] for piece in PIECES if piece[-1]]
                ledger.standing.note(place, Sizes("made-up", json.dumps(SIZES)), used)


def enter_call(
    ledger: Ledger, session: str, at: float, number: int, failed: bool = False, **labels: str
) -> None:
    direct, sent = STANDING + 2500 * number, STANDING + 2500 * (number % 35)
    cost = READ * sent + WRITE * 2500 + OUTPUT * 300 + WRITE * 40  # the last is for memory
    direct_cost = READ * direct + WRITE * 2500 + OUTPUT * 300
    is_claude = labels["agent"] == "claude"
    figures = Figures(
        requests=1,
        cache_read=sent,
        output=300,
        cost=cost,
        direct_tokens=direct,
        direct_cost=direct_cost,
        by_compaction=READ * (direct - sent),
        by_injections=-WRITE * 40,
        standing_tokens=STANDING * is_claude,
        standing_cost=READ * STANDING * is_claude,
    )
    figures = Figures(requests=1, failed=1) if failed else figures
    inventory = "made-up" if is_claude and not failed else ""
    ledger.record(
        CallEntry(at, session, figures, history_tokens=direct, inventory=inventory, **labels)
    )


def enter_memories(home: Path, count: int) -> None:
    store = MemoryStore(home)
    store.put(
        Memory(f"Report {n} on {SUBJECTS[n % 6]} is built nightly", PROJECT, created_at=1.7e9 + n)
        for n in range(count)
    )
    for text in ("We use npm for the frontend", "We use pnpm for the frontend, not npm"):
        remember(store, Memory(text, PROJECT, "decision"))
    store.put(
        [
            Memory("Staging listens on port 9443", PROJECT, pinned=True),
            Memory("Never push straight to main", None, "instruction"),
            Memory(
                "Run the linter before every commit",
                PROJECT,
                "instruction",
                origin=Origin.DERIVED,
                quote="you forgot to lint again",
                reviewed=False,
            ),
        ]
    )
