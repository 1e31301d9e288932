"""Cache lifetimes, from the user's pauses to the markers that the provider sees."""

import json

import pytest

from tests.support.agent import read, source

RULES = source("rule", 400)


@pytest.fixture
def claude(agent):
    """Makes agents with a large standing context, whose markers ask for `ttl`."""

    def make(ttl=None, **options):
        made = agent(**options)
        usual = made.body

        def body():
            request = usual()
            marker = {"type": "ephemeral"} | ({"ttl": ttl} if ttl else {})
            request["tools"][-1]["cache_control"] = marker | {"scope": "global"}
            request["system"] = [{"type": "text", "text": RULES, "cache_control": marker}]
            request["messages"][-1]["content"][-1]["cache_control"] = marker
            return request

        made.body = body
        return made

    return make


@pytest.fixture
def any_stake(monkeypatch):
    """As in sessions that have cost much already."""
    monkeypatch.setattr("receipts.lifetimes.MOST_AT_STAKE", 1)


def lifetimes(seen):
    """Of each marker, in the order in which the provider reads them."""
    body = seen.body
    history = (b for m in body["messages"] if isinstance(m["content"], list) for b in m["content"])
    blocks = [*body["tools"], *body["system"], *history]
    return [b["cache_control"].get("ttl", "5m") for b in blocks if "cache_control" in b]


def after(seconds, agent):
    agent.clock += seconds
    seen = agent.say("Carry on.")
    agent.proxy.settle()
    return seen


@pytest.mark.usefixtures("any_stake")
def test_a_first_pause_buys_an_hour_for_standing_context_and_a_restart_keeps_it(claude, proxy):
    agent = claude()
    assert lifetimes(after(0, agent)) == lifetimes(after(200, agent)) == ["5m", "5m", "5m"]
    seen = after(700, agent)
    assert lifetimes(seen) == ["1h", "1h", "5m"]
    assert seen.body["tools"][-1]["cache_control"]["scope"] == "global"
    proxy.restart()
    assert lifetimes(after(10, agent)) == lifetimes(after(2000, agent)) == ["1h", "1h", "5m"]


def test_only_a_session_that_has_cost_enough_risks_the_premium(claude, proxy):
    proxy.configure(compaction={"mode": "careful", "budget_tokens": 150_000})
    agent = claude()
    after(0, agent)
    assert lifetimes(after(700, agent))[0] == "5m"
    agent.say(RULES * 6)
    assert lifetimes(after(700, agent))[0] == "1h"


def test_a_user_who_keeps_coming_back_gets_the_hour_from_a_conversations_start(claude):
    agent = claude()
    for _ in range(7):
        after(9000, agent)
        after(900, agent)
    tomorrow = claude(session="s2")
    assert lifetimes(after(200_000, tomorrow)) == ["1h", "1h", "5m"]


@pytest.mark.usefixtures("any_stake")
def test_a_user_who_never_pauses_twice_stops_paying_for_the_hour(claude):
    agent, chosen = claude(), []
    for _ in range(6):
        after(9000, agent)
        chosen.append(lifetimes(after(900, agent))[0])
        agent.model += "0"  # another cache, so that no start is ever worth an hour
    assert (chosen[0], chosen[-1]) == ("1h", "5m")


@pytest.mark.parametrize(
    "options",
    [
        {"headers": {"anthropic-beta": "oauth-2025-04-20"}},
        {"headers": {"x-claude-code-agent-id": "a1"}},
        {"model": "claude-3-7-sonnet@20250219"},
        {"model": "glm-5"},
    ],
)
def test_subscriptions_sub_agents_and_other_models_keep_their_markers(claude, proxy, options):
    proxy.configure(cache={"standing": "1h"})
    assert lifetimes(after(0, claude(**options))) == ["5m", "5m", "5m"]


@pytest.mark.usefixtures("any_stake")
def test_a_route_that_refuses_the_hour_is_not_asked_again(claude, provider):
    agent = claude()
    after(0, agent)
    error = {"type": "error", "error": {"message": "cache_control.ttl: Extra inputs"}}
    provider.will_respond(400, text=json.dumps(error))
    assert lifetimes(after(700, agent)) == ["5m", "5m", "5m"]
    later = claude(session="s2")
    later.clock = agent.clock
    assert lifetimes(after(700, later)) == ["5m", "5m", "5m"]
    assert [lifetimes(seen)[0] for seen in provider.seen] == ["5m", "1h", "5m", "5m"]


def test_five_minutes_on_the_history_is_an_opt_in_that_outlasts_a_compaction(claude, proxy):
    assert lifetimes(after(0, claude("1h"))) == ["1h", "1h", "1h"]
    proxy.configure(cache={"history": "5m"}, compaction={"budget_tokens": 1500})
    agent = claude("1h", session="s2")
    quoted = read("api.json", '{"cache_control": {"ttl": "1h"}}')
    quoted.arguments = {"cache_control": {"ttl": "1h"}}
    agent.say("Try the API.", quoted)
    assert agent.provider.last.text.count("1h") == 4  # two markers, the call and its result
    agent.work(5)
    first, second, *history = lifetimes(agent.provider.last)
    assert "module_" in agent.provider.last.text and len(
        agent.provider.last.body["messages"]
    ) < len(agent.items)
    assert (first, second, set(history)) == ("1h", "1h", {"5m"})
