"""A session's receipt, and its calls."""

from collections import deque
from collections.abc import Iterator
from dataclasses import asdict

from killick_core.model.conversation import Json
from killick_core.settings.live import LiveSettings
from proxy.dashboard.query import Query, number
from proxy.dashboard.spending import session_titles
from proxy.stores import Stores
from receipts import layout
from receipts.entries import EventKind
from receipts.reading import (
    Scope,
    find_session,
    list_sessions,
    read_account,
    read_calls,
    read_charges,
    read_detail,
    read_revision,
)
from receipts.report import build_receipt, lifetime_of
from receipts.summary import summarise


class Sessions:
    def __init__(self, stores: Stores, settings: LiveSettings) -> None:
        self._stores, self._ledger, self._settings = stores, stores.ledger, settings

    def revision(self) -> str:
        return read_revision(self._ledger)

    def lifetime(self) -> Json:
        return asdict(lifetime_of(read_account(self._ledger, Scope())))

    def listing(self, query: Query) -> list[Json]:
        return [
            asdict(summarise(read_account(self._ledger, Scope(session=session))))
            for session in list_sessions(self._ledger, Scope(), number(query, "limit", 40))
        ]

    def one(self, query: Query) -> Json:
        session = find_session(self._ledger, query.get("id", ""))
        account = read_account(self._ledger, scope := Scope(session=session))
        allowance = self._settings.current.receipts.allowance_tokens
        # The page asks for the lifetime's figures once, not with every session.
        receipt = build_receipt(account, read_detail(self._ledger, scope), account, allowance)
        observing = receipt.claims_nothing and receipt.observed is not None
        return {
            "title": session_titles(self._stores, account.projects).get(session, ""),
            "observing": observing,  # so the charts show what would have been sent
            "receipt": {
                name: value for name, value in asdict(receipt).items() if name != "lifetime"
            },
            "subtitle": layout.subtitle(receipt),
            "causes": layout.CAUSES,
            "notes": layout.remarks(receipt),
            "footnote": " ".join(layout.footnotes(receipt)),
            "calls": list(self._calls(session, observing)),
        }

    def _calls(self, session: str, observing: bool) -> Iterator[Json]:
        """Each call with the running costs, which end at the receipt's."""
        calls = read_calls(self._ledger, Scope(session=session))
        charges = deque(read_charges(self._ledger, session))
        spent = direct_spent = 0
        for call in calls:
            figures = call.figures
            spent += figures.cost - figures.observed_saving * observing
            direct_spent += figures.direct_cost
            while charges and (charges[0]["at"] <= call.at or call is calls[-1]):
                _, kind, cost = charges.popleft()
                spent += cost * (kind == EventKind.SIDE_MODEL)
                direct_spent -= cost * (kind == EventKind.EXPANSION)
            yield {
                "at": call.at,
                "main": call.history_tokens > 0,
                "tokens": figures.input_tokens - figures.observed_tokens * observing,
                "direct_tokens": figures.direct_tokens
                if figures.past_limit
                else call.history_tokens,
                "compaction": call.compaction,
                "spent": spent,
                "direct_spent": direct_spent,
            }
