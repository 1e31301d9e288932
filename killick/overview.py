"""What `killick status` knows. It reads this machine, and contacts only the local proxy."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from killick.doctor import Finding, routing
from killick.launch.agents import LAUNCHERS
from killick.launch.ports import Port
from killick_core.local.project import Project
from killick_core.settings import Settings
from memory.store.memories import MemoryStore
from memory.store.records import Memory
from receipts.ledger import DAY, Ledger
from receipts.overhead import overhead_for
from receipts.reading import Scope, latest_calls, latest_session, read_account
from receipts.summary import Summary, summarise
from receipts.wording import counted, is_loss, is_negligible, percent

WEEK_DAYS = 7
SHOWN_MEMORIES = 3
NOTABLE_WASTE = 3  # percent of the bill


@dataclass(frozen=True)
class NextStep:
    why: str
    command: str | None


@dataclass(frozen=True)
class Overview:
    proxy: Finding
    agents: list[Finding]
    week: Summary | None  # over every project
    remembered: list[Memory]  # for this one, the newest first
    next_step: NextStep


def overview(home: Path, project: Project, settings: Settings) -> Overview:
    port, week = Port(home, settings.server.port), Scope(since=time.time() - WEEK_DAYS * DAY)
    proxy, agents = next(routing.check_proxy(port)), list(routing.check_routes(port))
    with closing(Ledger(home)) as ledger:
        summary = summarise(read_account(ledger, week))
        steps = [*_repairs(proxy, agents), *_first_steps(ledger, agents)]
    memories, doubted = _memories(home, project)
    accepted = [memory for memory in memories if memory.reviewed]
    if waiting := len(memories) - len(accepted) + len(doubted):
        count = counted(waiting, "change")
        steps.append(NextStep(f"{count} to memory can be accepted or refused.", "killick review"))
    step = steps[0] if steps else _improvement(home, settings, week, summary, bool(memories))
    return Overview(
        proxy, agents, summary if summary.requests else None, accepted[:SHOWN_MEMORIES], step
    )


def _memories(home: Path, project: Project) -> tuple[list[Memory], list[Memory]]:
    """Those in force, and those that an agent would forget."""
    with closing(MemoryStore(home)) as store:
        if not store.database.path.exists():
            return [], []
        in_force = [memory for memory in store.memories(project.id) if memory.is_recallable()]
        return in_force, store.doubted(project.id)


def _repairs(proxy: Finding, agents: list[Finding]) -> Iterator[NextStep]:
    for finding in (proxy, *agents):
        if finding.status == "failure":
            yield NextStep(f"Mend {finding.check}. {finding.remedy}", None)
    if proxy.status == "warning":
        yield NextStep(f"Mend the proxy. {proxy.remedy}", None)


def _first_steps(ledger: Ledger, agents: list[Finding]) -> Iterator[NextStep]:
    if latest_calls(ledger):
        figures = read_account(ledger, Scope(session=latest_session(ledger))).figures
        if figures.failed == figures.requests:
            yield NextStep("Every call of the latest session failed.", "killick doctor")
    elif usable := [each.check for each in agents if each.status == "ok"]:
        yield NextStep("Start your agent through Killick.", f"killick run {usable[0]}")
    elif not LAUNCHERS.keys() & {each.check for each in agents}:
        yield NextStep("See Killick at work, with no agent and no key.", "killick demo")
    else:
        yield NextStep("No agent here can go through Killick yet.", "killick doctor")


def _improvement(
    home: Path, settings: Settings, scope: Scope, week: Summary, has_memories: bool
) -> NextStep:
    if settings.compaction.mode == "observe" and week.observed and week.observed.saved_percent > 0:
        why = "Killick is only observing. Let it shorten long sessions."
        return NextStep(why, "killick config set compaction.mode balanced")
    if is_loss(week) and not is_negligible(week.saved_usd, week.saved_percent):
        return NextStep("See what cost more than going direct.", "killick receipt --since 7d")
    unused = overhead_for(home, settings.standing, scope).never_used_cost.percent
    if unused >= NOTABLE_WASTE:
        why = f"Tools and skills that you never used took {percent(unused)} of the week's cost."
        return NextStep(why, "killick overhead")
    if not has_memories:
        return NextStep(
            "Learn this project from its documents and past sessions.", "killick onboard"
        )
    return NextStep("Nothing needs you. For the details:", "killick dashboard")
