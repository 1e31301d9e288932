"""The direct-cost model, against a provider that bills both requests."""

from dataclasses import replace

import pytest

from killick_core.model.billing import AUTOMATIC, billing_of
from killick_core.model.call import Ending
from killick_core.model.conversation import Conversation, Preamble
from killick_core.model.usage import Usage
from killick_core.settings import Settings
from killick_core.settings.receipts import ModelOverride, ReceiptSettings
from receipts.entries import Event, EventKind, Source
from receipts.reading import Scope
from receipts.report import receipt_for
from tests.receipts.sessions import Biller, Session, words

PROVIDERS = {
    "messages": ("anthropic", "claude-opus-5", {}),
    "messages-1h": ("anthropic", "claude-opus-5", {"lifetime": 3600, "uncached": "cache_write_1h"}),
    "paid writes": ("openai", "gpt-5.6", {"lifetime": 1800, "scale": 1}),
    "free writes": ("openai", "gpt-5.1", {"lifetime": 2700, "uncached": "fresh", "granule": 128}),
    "gemini": ("google", "gemini-4-argon", {"uncached": "fresh", "scale": 0.9, "granule": 1024}),
}


@pytest.fixture(params=PROVIDERS)
def anywhere(request, home):
    provider, model, cache = PROVIDERS[request.param]
    return Session(home, biller=Biller(**cache), billing=billing_of(provider), model=model)


def long_day(session, **options):
    """Injections, pauses of several lengths, and compactions on a warm and on a cold cache."""
    session.inject(words(200, "memory"))
    session.call(**options)
    for pause in (0, 600, 0, 5000):
        session.work(6, **options)
        session.wait(pause)
        session.use_tool(words(900))
        session.compact()
        session.call(**options)
        session.use_tool(words(50))
        session.inject(words(150, "memory"))
        session.call(**options)
        session.wait(pause)


def causes(receipt):
    return {each.cause: each.usd for each in receipt.causes}


def test_direct_is_what_the_provider_would_have_billed(anywhere):
    long_day(anywhere)
    receipt = anywhere.receipt
    assert receipt.cost_usd == pytest.approx(anywhere.bill)
    assert receipt.direct_cost_usd == pytest.approx(anywhere.direct_bill, rel=0.01)
    assert receipt.direct_input_tokens == pytest.approx(anywhere.direct_tokens, rel=0.001)


def test_the_causes_add_up_to_the_saving(anywhere):
    long_day(anywhere)
    found = causes(anywhere.receipt)
    assert sum(found.values()) == pytest.approx(anywhere.receipt.saved_usd, abs=1e-12)
    assert found.pop("compaction") > 0
    assert set(found) == {"cache_rewrites", "summaries", "injections"}
    assert max(found.values()) < 0


def test_observing_reports_what_would_have_been_saved_and_claims_none_of_it(anywhere):
    long_day(anywhere, observe=True)
    receipt = anywhere.receipt
    assert receipt.claims_nothing
    assert receipt.saved_usd == receipt.avoided_tokens == 0
    would = anywhere.direct_bill - anywhere.bill
    assert receipt.observed.saved_usd == pytest.approx(would, abs=0.015 * anywhere.direct_bill)


def test_nothing_is_claimed_when_nothing_was_changed(anywhere):
    for pause in (0, 400, 0, 9000):
        anywhere.wait(pause)
        anywhere.work(3)
        anywhere.through.expiry.clear()  # the provider loses its cache for reasons of its own
    receipt = anywhere.receipt
    assert (receipt.avoided_tokens, receipt.saved_usd, receipt.causes) == (0, 0, [])
    assert receipt.cost_usd == receipt.direct_cost_usd > 0
    assert receipt.claims_nothing


def test_a_miss_that_nothing_explains_is_neither_a_gain_nor_a_loss(home):
    steady, unlucky = Session(home, "steady"), Session(home, "flaky")
    for session in (steady, unlucky):
        session.save_something()
    unlucky.through.expiry.clear()
    for session in (steady, unlucky):
        session.work(2)
    assert unlucky.receipt.cost_usd > steady.receipt.cost_usd
    assert unlucky.receipt.saved_usd == pytest.approx(steady.receipt.saved_usd, abs=1e-4)


def test_a_cache_that_was_seen_to_outlast_its_promise_is_believed(home):
    biller = Biller(lifetime=86_400, uncached="fresh")
    session = Session(home, biller=biller, billing=AUTOMATIC, model="gpt-5.1")
    session.work(8)
    session.wait(2000)
    session.work(2)
    session.wait(1500)
    session.use_tool("ok")
    session.compact()
    session.call()
    assert session.receipt.direct_cost_usd == pytest.approx(session.direct_bill, rel=0.002)


@pytest.mark.parametrize("change", ["system", "model"])
def test_a_new_system_prompt_or_model_empties_the_direct_cache_too(session, change):
    session.save_something()
    if change == "system":
        session.preamble = Preamble(words(2100, "law"))
    else:
        session.labels["model"] = "claude-opus-5-5"
    session.work(2)
    assert session.receipt.direct_cost_usd == pytest.approx(session.direct_bill, rel=0.002)


@pytest.mark.parametrize("observe", [False, True])
@pytest.mark.parametrize("pause", [0, 1000])
def test_a_model_that_is_switched_back_to_may_still_have_the_direct_history(
    session, pause, observe
):
    session.work(8, size=4000, observe=observe)
    session.labels["model"] = "claude-opus-5-5"
    session.compact()
    session.work(2, observe=observe)
    session.wait(pause)
    session.labels["model"] = "claude-opus-5"
    session.work(2, observe=observe)
    saved = (session.receipt.observed if observe else session.receipt).saved_usd
    assert saved == pytest.approx(session.direct_bill - session.bill, abs=0.01)


def test_another_model_counts_the_history_that_was_left_out_in_its_own_way(session):
    session.save_something()
    session.labels["model"] = "claude-sonnet-4-5"
    session.through.scale = session.direct.scale = 0.9
    session.work(6)
    assert session.receipt.direct_input_tokens == pytest.approx(session.direct_tokens, rel=0.002)


def test_injecting_200_tokens_and_removing_none_reports_minus_200(home):
    session = Session(home, biller=Biller(scale=1))
    session.inject(words(196))  # and four of framing
    session.call()
    assert session.receipt.avoided_tokens == -200
    assert causes(session.receipt) == {"injections": -200 * 6.25e-6}


def test_a_compaction_that_never_pays_back_is_a_loss(session):
    session.work(8)
    session.use_tool("ok")
    session.compact(keep=12)
    session.call()
    assert session.receipt.avoided_tokens > 0
    assert session.receipt.saved_usd == pytest.approx(session.direct_bill - session.bill, abs=1e-4)
    assert session.receipt.saved_usd < 0


def test_output_that_the_client_cut_is_credited_at_the_size_it_was_sent(home, ledger):
    session = Session(home, biller=Biller(scale=1))
    session.call()
    ledger.note(
        Event(EventKind.REDIRECT, Source.HOOK, session.name, file="big", raw_tokens=2_500_000)
    )
    session.use_tool(words(2_000_000)[:30_000], "Bash", command="cat big")
    session.call()
    session.use_tool("ok")
    session.compact()
    session.call()
    assert 5000 < session.receipt.avoided_tokens <= 6000  # the 30 kB, less the summary


def test_a_history_first_seen_at_its_compaction_is_counted_from_scratch(session):
    for _ in range(10):
        session.use_tool(words(2000))
    session.compact()
    session.call()
    assert session.receipt.direct_cost_usd == pytest.approx(session.direct_bill, rel=0.002)


def test_before_any_hit_is_seen_the_direct_request_still_gets_one(anywhere):
    for _ in range(10):
        anywhere.use_tool(words(2000))
    anywhere.call()
    anywhere.use_tool("ok")
    anywhere.compact()
    anywhere.call()
    # A provider that rounds its hits down makes the estimate low, which is the safe side.
    assert 0.97 < anywhere.receipt.direct_cost_usd / anywhere.direct_bill < 1.001


def test_a_provider_with_no_cache_would_have_billed_everything_fresh(home):
    biller = Biller(lifetime=-1, uncached="fresh")
    session = Session(home, biller=biller, billing=AUTOMATIC, model="gpt-5.1")
    session.save_something()
    assert session.receipt.direct_cost_usd == pytest.approx(session.direct_bill, rel=0.002)


def test_a_failed_compaction_call_is_charged_when_its_retry_succeeds(session):
    session.work(8)
    session.use_tool("ok")
    session.compact()
    caches = dict(session.through.expiry), dict(session.direct.expiry)
    bills = session.bill, session.direct_bill
    session.call(usage=None, ending=Ending.FAILED)
    session.through.expiry, session.direct.expiry = caches
    session.bill, session.direct_bill = bills
    session.call(repeated=True)
    receipt = session.receipt
    assert receipt.direct_cost_usd == pytest.approx(session.direct_bill, rel=0.002)
    assert (receipt.integrity.failed, receipt.integrity.missing_usage) == (1, 0)


def test_a_usage_of_zeros_counts_as_missing(session):
    session.call(usage=Usage())
    assert session.receipt.integrity.missing_usage == 1


def test_a_session_that_repeats_another_word_for_word_has_its_own_cache(home):
    first, second = Session(home, "first"), Session(home, "second")
    second.messages = list(first.messages)
    second.wait(9000)
    for session in (first, second):
        long_day(session)
    assert second.receipt.saved_usd == first.receipt.saved_usd


def test_a_fork_carries_on_from_its_parents_cache(session):
    session.work(8)
    session.name, session.direct_bill = "fork", 0
    session.use_tool("ok")
    session.compact()
    session.call()
    assert session.receipt.direct_cost_usd == pytest.approx(session.direct_bill, rel=0.002)


def test_markers_that_killick_added_are_compared_with_no_cache(session):
    session.work(6, added_markers=True)
    assert session.receipt.direct_cost_usd == pytest.approx(session.direct_bill)
    assert session.receipt.avoided_tokens == 0
    assert list(causes(session.receipt)) == ["cache_markers"]


@pytest.mark.parametrize("uncached", ["fresh", "cache_write"])
def test_markers_earn_nothing_from_a_server_that_caches_by_itself(home, uncached):
    session = Session(home, biller=Biller(uncached=uncached))
    session.call()
    session.work(4, added_markers=True)
    assert session.receipt.claims_nothing


@pytest.mark.parametrize(("agent", "unclaimed"), [("claude", 2), ("opencode", 0)])
def test_an_agent_may_compact_a_large_history_while_it_is_idle(home, agent, unclaimed):
    session = Session(home, agent=agent, biller=Biller(scale=2))
    session.work(2, size=55_000)
    session.use_tool("ok")
    session.compact()
    session.call()
    session.wait(3400)
    session.work(2, size=10)
    assert session.receipt.integrity.past_agent_limit == unclaimed


def test_calls_without_dollars_are_left_out_of_the_dollars_alone(home, ledger):
    paid, local = Session(home, "paid"), Session(home, "local", model="qwen3")
    paid.save_something()
    local.work(2)
    paid.name = "plan"
    paid.work(1, subscription=True)
    paid.name = "paid"
    alone = paid.receipt
    paid.work(1, subscription=True)
    for _ in ("in detail", "folded"):
        total = receipt_for(home, Settings(), Scope())
        assert (total.cost_usd, total.saved_usd) == (alone.cost_usd, alone.saved_usd)
        assert causes(total) == causes(alone)
        assert (total.requests, total.requests_without_dollars) == (alone.requests + 4, 4)
        ledger.trim(before=1e12)
    assert local.receipt.cost_usd is None


def test_nothing_is_claimed_past_the_agents_own_limit_and_it_is_warned_before(home):
    small = ReceiptSettings(models={"claude-*": ModelOverride(window=70_000)})
    session = Session(home, settings=Settings(receipts=small))
    session.save_something()
    assert session.receipt.warning is None
    session.work(3)
    assert "/compact" in session.receipt.warning
    assert session.receipt.integrity.past_agent_limit == 0
    before = session.receipt
    session.work(4, size=9000)
    assert session.receipt.integrity.past_agent_limit == 4
    assert session.receipt.saved_usd == before.saved_usd
    assert session.receipt.avoided_tokens == before.avoided_tokens


def test_an_expansion_is_charged_its_extra_call_and_its_carrying(home, ledger):
    plain, curious = Session(home, "plain"), Session(home, "nosy")
    for session in (plain, curious):
        session.save_something()
    ledger.note(Event(EventKind.EXPANSION, Source.CLI, project="/src/shop", stored_tokens=4800))
    curious.use_tool(words(4000), "Bash", command="killick expand 0123456789ab")
    curious.call()
    for session in (plain, curious):
        session.work(5)
    assert curious.receipt.expansions == 1
    assert curious.receipt.direct_cost_usd == pytest.approx(plain.receipt.direct_cost_usd, abs=1e-3)
    extra = curious.bill - plain.bill
    assert curious.receipt.saved_usd == pytest.approx(plain.receipt.saved_usd - extra, abs=1e-3)


def test_a_side_models_call_is_subtracted(session, ledger):
    session.save_something()
    before = session.receipt
    settings = Settings(model=replace(Settings().model, name="claude-haiku-4-5", api="anthropic"))
    ledger.note_side_model(settings, "summary", Usage(10_000, output=1000), session.name)
    assert session.receipt.saved_usd == pytest.approx(before.saved_usd - 0.015)
    assert session.receipt.avoided_tokens == before.avoided_tokens - 11_000
    assert session.receipt.input_tokens == before.input_tokens


def test_an_answer_from_memory_claims_only_a_cached_read(session):
    session.work(2)
    history = session.receipt.usage["cache_write"]
    session.use_tool(words(500))
    session.call(usage=None, ending=Ending.ANSWERED)
    assert causes(session.receipt) == {"answers": pytest.approx(history * 0.5e-6)}
    assert session.receipt.integrity.missing_usage == 0


def test_a_read_up_to_the_join_does_not_show_that_a_direct_call_would_have_hit(home):
    session = Session(home)
    session.save_something()
    before = session.receipt.direct_cache_read_tokens
    last = session.through.bill(
        "claude-opus-5", Conversation(tuple(session.messages), session.preamble), session.plan, 0
    )
    for _ in range(15):  # more blocks than the provider looks back over
        session.use_tool(words(10))
    read = round(last.input * 0.8)
    session.call(usage=Usage(cache_read=read, cache_write=last.input - read + 1000, output=50))
    assert session.receipt.direct_cache_read_tokens - before == read
