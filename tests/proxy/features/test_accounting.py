"""Calls through the real proxy, as the ledger and the metrics then show them."""

import json

import pytest
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families

from tests.support.provider import sse

APIS = ("messages", "responses", "chat", "gemini")


@pytest.fixture
def receipt(proxy, cli):
    def read(*arguments):
        proxy.settle()
        return json.loads(cli("receipt", "--json", *arguments).stdout)

    return read


def billed(provider):
    return sum(len(seen.raw) // 4 for seen in provider.seen)


def stream(provider, *events):
    provider.will_respond(body=sse(events), content_type="text/event-stream")


@pytest.mark.parametrize("api", APIS)
def test_with_compaction_and_memory_off_exactly_nothing_is_claimed(api, agent, proxy, receipt):
    proxy.configure(compaction={"mode": "off"}, retrieval={"enabled": False})
    worker = agent(api)
    worker.work(3)
    worker.clock += 4000
    worker.work(1)
    found = receipt()
    assert (found["requests"], found["input_tokens"]) == (8, billed(proxy.provider))
    assert (found["avoided_tokens"], found["saved_percent"], found["causes"]) == (0, 0, [])
    assert found["cost_usd"] == found["direct_cost_usd"]


@pytest.mark.parametrize("api", APIS)
def test_a_compacted_session_is_compared_with_the_agents_own_requests(api, agent, proxy, receipt):
    proxy.configure(compaction={"mode": "off"})
    agent(api, session="direct").work(10)
    direct = receipt()["input_tokens"]
    proxy.configure(compaction={"budget_tokens": 2000})
    worker = agent(api, session="through")
    worker.work(7)
    proxy.restart()
    worker.work(3)
    found = receipt("--session", "through")
    assert found["compactions"]
    assert found["input_tokens"] == billed(proxy.provider) - direct
    assert found["input_tokens"] + found["avoided_tokens"] == pytest.approx(direct, rel=0.03)


def search_the_web(worker):
    """A turn in which the provider runs a tool of its own, and reports three times the input."""

    async def answer(request):
        size = len(worker.provider.last.raw) // 4
        usage = {"usage": {"input_tokens": 3 * size}}
        counts = {"promptTokenCount": size, "toolUsePromptTokenCount": 2 * size}
        replies = {
            "messages": {"content": [{"type": "web_search_tool_result"}]} | usage,
            "input": {"output": [{"type": "web_search_call"}]} | usage,
            "contents": {"candidates": [{"finishReason": "STOP"}], "usageMetadata": counts},
        }
        return web.json_response(replies[worker.api.history])

    worker.provider.will_handle(answer)
    worker.items += worker.api.prompt("Search the web.")
    worker.post()
    worker.items += worker.api.reply(worker.provider.last.body, "Found.", (), 0)


@pytest.mark.parametrize("api", ["messages", "responses", "gemini"])
def test_what_a_server_tool_reads_is_not_claimed_as_history(api, agent, proxy, receipt):
    def converse(session, **compaction):
        proxy.configure(compaction={"mode": "off"})
        worker = agent(api, session=session)
        worker.work(6)
        search_the_web(worker)
        proxy.configure(compaction=compaction)
        worker.work(3)
        return receipt("--session", session)

    direct, through = converse("direct", mode="off"), converse("through", budget_tokens=2000)
    assert through["compactions"]
    assert through["direct_input_tokens"] == pytest.approx(direct["input_tokens"], rel=0.03)


@pytest.mark.parametrize("api", ["messages", "responses", "gemini"])
def test_a_server_tool_does_not_make_the_window_look_full(api, agent, proxy, receipt):
    proxy.configure(receipts={"models": {"*": {"window": 20_000}}})
    worker = agent(api)
    worker.work(2, lines=250)
    search_the_web(worker)
    worker.say("Thanks.")
    assert not receipt()["compactions"]


def test_a_recall_is_charged_for(agent, cli, receipt):
    cli("memory", "add", "Staging listens on port 9000")
    agent().say("Which port does staging use?")
    found = receipt()
    assert found["memories_recalled"] == 1
    assert found["avoided_tokens"] < 0
    assert found["saved_percent"] < 0


def test_a_stream_and_a_document_cost_the_same(agent, provider, receipt):
    usage = {"input_tokens": 4, "cache_read_input_tokens": 2455, "output_tokens": 23}
    message = {"type": "message", "role": "assistant", "content": [], "usage": usage}
    streamed, whole = (agent(session=s, stream=s == "a", model="claude-sonnet-4-5") for s in "ab")
    stream(
        provider,
        {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": 23},
        },
        {"type": "message_stop"},
    )
    provider.will_respond(text=json.dumps(message), content_type="application/json")
    streamed.say("Hello")
    whole.say("Hello there")
    costs = [receipt("--session", session)["cost_usd"] for session in "ab"]
    assert costs == [pytest.approx((4 * 3 + 2455 * 0.3 + 23 * 15) / 1e6)] * 2


def test_an_hours_cache_write_is_billed_as_one(agent, provider, receipt):
    usage = {
        "input_tokens": 0,
        "cache_creation_input_tokens": 100_000,
        "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 100_000},
    }
    stream(
        provider,
        {"type": "message_start", "message": {"usage": usage}},
        {"type": "message_delta", "delta": {}, "usage": {"cache_creation_input_tokens": 100_000}},
        {"type": "message_stop"},
    )
    agent(model="claude-sonnet-4-5").say("Hello")
    assert receipt()["cost_usd"] == 0.60


def test_usage_on_a_chunk_that_has_choices_is_used(agent, provider, receipt):
    usage = {
        "prompt_tokens": 5000,
        "prompt_tokens_details": {"cached_tokens": 4096},
        "completion_tokens": 7,
    }
    stream(provider, {"choices": [{"index": 0, "delta": {}}], "usage": usage}, "[DONE]")
    agent("chat").say("Hello")
    found = receipt()
    assert (found["usage"]["fresh"], found["usage"]["cache_read"]) == (904, 4096)


def test_failed_and_unreadable_calls_are_entered_and_claim_nothing(agent, provider, receipt):
    worker = agent()
    worker.say("Hello")
    provider.will_respond(529, text="overloaded")
    worker.post()
    worker.post(b"{not json")
    found = receipt("--all")
    assert (found["requests"], found["integrity"]["failed"]) == (3, 2)
    assert found["claims_nothing"]


def test_metrics_give_the_ledgers_totals_and_name_no_project(agent, proxy, http, receipt):
    agent(model="claude-opus-5").work(2)
    agent(model='un"known\n', session="other").say("Hello")
    found = receipt("--session", "s1")
    text = http.get(f"{proxy.url}/_killick/metrics").text
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples]

    def total(name, **labels):
        named = (sample for sample in samples if sample.name == f"killick_{name}_total")
        return sum(sample.value for sample in named if labels.items() <= sample.labels.items())

    assert total("requests") == 5
    assert total("tokens", model="claude-opus-5", category="output") == found["output_tokens"]
    assert total("cost_usd") == found["cost_usd"]
    assert total("planning_seconds") > 0
    assert "shop" not in text
