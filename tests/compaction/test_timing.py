from dataclasses import replace

import pytest

from killick_core.model.conversation import Role, Text, Voice
from killick_core.model.usage import Terms
from tests.compaction.script import Session, bash, code, message, noise, read


def calls_until_compacted(session):
    session.ask("Run every report.")
    while not session.epochs:
        session.use(noise(session.calls, 150))
    return session.calls


def test_a_short_session_is_left_alone_even_with_a_cold_cache():
    session = Session()
    for turn in range(10):
        session.idle = 10_000
        session.say(f"Question {turn}?", noise(turn, 20))
    assert session.plan.is_empty


def test_the_prices_decide_how_long_dead_weight_is_carried():
    usual = calls_until_compacted(Session())
    assert calls_until_compacted(Session(terms=Terms(read=0.025))) > usual
    assert calls_until_compacted(Session(terms=Terms(write=1.0, read=0.5))) < usual


def test_a_round_with_thinking_is_compacted_later():
    assert calls_until_compacted(Session(thinks=True)) > calls_until_compacted(Session())


@pytest.mark.parametrize(("ttl", "compacts"), [(None, True), (300, True), (3600, False)])
def test_an_expired_cache_makes_compaction_free(ttl, compacts):
    session = Session()
    session.preamble = replace(session.preamble, cache_ttl=ttl)
    session.say("Run the reports.", noise(1, 1500), noise(2, 1500))
    session.idle = 600
    session.ask("Thanks. What next?")
    assert bool(session.epochs) is compacts


@pytest.mark.parametrize(
    ("options", "wrapper", "compacts"),
    [
        ({}, "Here is the contract.\n{}", False),
        ({}, "<returncode>0</returncode>\n{}", True),
        ({"tools": ("Bash",)}, "Here is the contract.\n{}", True),
        ({"budget_tokens": 15_000}, "Here is the contract.\n{}", True),
        ({"terms": Terms(window=24_000)}, "Here is the contract.\n{}", True),
    ],
)
def test_a_model_that_can_fetch_nothing_back_is_compacted_only_at_a_limit(
    options, wrapper, compacts
):
    session = Session(**options)
    session.say("Hello.")
    session.say(wrapper.format(noise(1, 3000).result))
    session.say("What does clause 12 say?")
    session.idle = 10_000
    session.ask("And clause 450?")
    assert bool(session.epochs) is compacts


def test_a_history_over_twice_the_budget_is_compacted_at_once():
    session = Session(budget_tokens=3000)
    for _ in range(30):
        session.busy(1)
        assert session.tokens <= 6100
    assert 2 <= len(session.epochs) <= 8


@pytest.mark.parametrize("oversized", ["prompt", "standing", "result"])
def test_what_exceeds_the_budget_does_not_cause_a_compaction_on_every_call(oversized):
    session, bulk = Session(budget_tokens=2000), noise(0, 1500)
    if oversized == "standing":
        session.messages.append(message(Role.USER, Text(bulk.result, Voice.STANDING)))
    session.ask(bulk.result if oversized == "prompt" else "Run the reports.")
    session.use(bulk if oversized == "result" else bash("true"))
    session.use(*(noise(seed, 30) for seed in range(1, 31)))
    assert 1 <= len(session.epochs) <= 5
    assert (bulk.result in session.view()) is (oversized != "result")


def test_an_unseen_history_three_times_the_window_ends_up_fitting():
    direct = Session(terms=Terms(read=0, window=10**9))
    direct.busy(45, lines=250)
    session = Session(terms=Terms(window=direct.tokens // 3))
    session.messages, session.idle = direct.messages, None
    session.ask("Carry on.")
    assert session.tokens < session.terms.window / 2


def test_standing_context_counts_against_the_window():
    session = Session(terms=Terms(read=0, window=20_000))
    session.messages.append(message(Role.USER, Text(noise(0, 1200).result, Voice.STANDING)))
    session.ask("Run the reports.")
    assert session.tokens > 8000
    for seed in range(1, 30):
        session.use(noise(seed, 100))
        assert session.tokens < 20_000


def test_a_result_too_big_for_the_window_is_clipped_only_once_the_provider_refuses_it():
    session, huge = Session(terms=Terms(window=8000)), noise(1, 3000)
    session.ask("Run the report.")
    session.use(huge)
    assert huge.result in session.view()
    session.call(too_long=True)
    assert session.tokens < 8000
    assert huge.result in session.reachable()


def test_a_rewrite_is_judged_by_what_it_really_keeps():
    protecting = Session(protect_tools=("Read",))
    protecting.say("Read the spec.", *(read(f"{n}.py", code(f"m{n}", 100)) for n in range(8)))
    assert protecting.tokens > 30_000 and not protecting.epochs
    for seed in range(6):
        protecting.use(noise(seed, 150))
    assert not protecting.epochs, "9,000 dead tokens do not yet pay for rewriting 40,000"
    calls_until_compacted(protecting)
