"""Changed cache lifetimes on the receipt, and the cache's end on the status line."""

import time
from dataclasses import replace

import pytest

from killick_core.model.billing import AUTOMATIC
from killick_core.model.plan import Plan
from killick_core.model.usage import Usage
from receipts.reading import read_pauses
from receipts.wording import cache_status
from tests.receipts.sessions import Biller, Session


def retimed(home, cause, name="s-1", **labels):
    hourly = cause == "history_lifetime"
    session = Session(
        home, name, biller=Biller(3600, "cache_write_1h") if hourly else None, **labels
    )
    session.preamble = replace(session.preamble, cache_ttl=3600 if hourly else 300)
    session.plan = Plan(history_ttl=300) if hourly else Plan(standing_ttl=3600)
    return session


@pytest.mark.parametrize("cause", ["standing_lifetime", "history_lifetime"])
@pytest.mark.parametrize("compacts", [False, True])
def test_direct_has_the_agents_own_lifetimes(home, cause, compacts):
    session = retimed(home, cause)
    for pause in (0, 600, 5000, 900):
        session.wait(pause)
        session.use_tool("ok")
        if compacts and pause:
            session.compact()
        session.call()
        session.work(2)
    receipt = session.receipt
    assert receipt.cost_usd == pytest.approx(session.bill)
    assert receipt.direct_cost_usd == pytest.approx(session.direct_bill, rel=0.003)
    causes = {each.cause: each.usd for each in receipt.causes}
    assert sum(causes.values()) == pytest.approx(receipt.saved_usd)
    assert cause in causes
    assert compacts or len(causes) == 1


@pytest.mark.parametrize(("pause", "gains"), [(100, False), (1000, True)])
def test_an_hour_gains_only_if_no_other_session_kept_the_standing_context_warm(home, pause, gains):
    first, second = (retimed(home, "standing_lifetime", name) for name in ("first", "second"))
    second.through = first.through
    first.call()
    second.wait(pause)
    second.call()
    assert first.receipt.saved_usd < 0
    assert (second.receipt.saved_usd > 0, second.receipt.claims_nothing) == (gains, not gains)


def test_a_route_that_ignores_the_hour_is_noticed(home, ledger):
    retimed(home, "standing_lifetime").call(usage=Usage(cache_write=2500))
    assert [each.hour_failed for each in read_pauses(ledger, "claude")] == [True]


def test_the_status_line_says_what_the_next_message_will_cost(home, cli):
    session = retimed(home, "standing_lifetime", at=time.time() - 50)
    session.work(2, size=20_000)
    assert "cache warm 4 min (to " in cli("statusline").stdout
    lapses, now = session.receipt.cache_lapses, session.labels["at"]
    assert cache_status(lapses, now + 270).endswith("then up to $0.30")
    assert cache_status(lapses, now + 400) == "cache cold, next message up to $0.30"
    assert cache_status(lapses, now + 4000) == "cache cold, next message up to $0.32"
    before = session.bill
    session.wait(400)
    session.work(1, size=1)
    assert session.bill - before == pytest.approx(lapses[0].cost_usd, rel=0.01)


def test_the_status_line_gives_a_subscription_tokens_and_an_unknown_cache_nothing(home, cli):
    Session(home, "plan", subscription=True).work(2)
    assert cli("statusline").stdout.endswith("k tokens\n")
    Session(home, "local", billing=AUTOMATIC, model="qwen3").work(2)
    assert "cache" not in cli("statusline").stdout
