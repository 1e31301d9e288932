"""A line of the receipt, for the agent to show when it stops."""

from pathlib import Path
from typing import Any

from killick.hooks.switches import is_on
from killick_core.agents import all_agents
from killick_core.local.project import project_at
from receipts.ledger import Ledger
from receipts.reading import Scope, latest_session, read_account
from receipts.summary import Summary, summarise
from receipts.wording import stop_message


def on_stop(home: Path, event: dict[str, Any]) -> dict[str, Any] | None:
    if not shows_messages(event) or not (summary := summary_for(home, event)):
        return None
    if (message := stop_message(summary)) and is_on(home, "receipts.on_stop"):
        return {"systemMessage": message}
    return {"systemMessage": f"Killick: {summary.warning}"} if summary.warning else None


def summary_for(home: Path, event: dict[str, Any]) -> Summary | None:
    """The session that an agent's JSON names. With no name, the latest one in its directory."""
    ledger = Ledger(home, wait_seconds=0.1)
    session = event.get("session_id") or event.get("sessionId")
    if not session:
        folder = event.get("cwd")
        session = latest_session(ledger, project_at(folder).id if isinstance(folder, str) else None)
    account = read_account(ledger, Scope(session=str(session or "")))
    return summarise(account) if account.figures.requests else None


def shows_messages(event: dict[str, Any]) -> bool:
    """With some agents, output from this hook would start another turn."""
    name = event.get("hook_event_name") or event.get("hookEventName") or "Stop"
    return name == "Stop" and not event.keys() & all_agents(lambda agent: agent.quiet_stop_keys)
