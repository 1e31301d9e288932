"""What providers and gateways say of a call's price, from the wire to the receipt."""

import json

import pytest

from killick_core.settings import Settings
from receipts.reading import Scope
from receipts.report import receipt_for
from tests.support.provider import sse

ASKED = [{"role": "user", "content": "Rename the module."}]
SAID = {"choices": [{"delta": {"content": "It is renamed."}, "finish_reason": "stop"}]}


@pytest.fixture
def receipt_of(proxy, provider, home):
    def call(path, model, reply):
        provider.will_respond(body=sse([reply]))
        body = {"model": model, "input" if "responses" in path else "messages": ASKED}
        proxy.client.post(proxy.url + path, json=body, headers={"date": "20 Dec 2026 12:00 GMT"})
        proxy.settle()
        return receipt_for(home, Settings(), Scope())

    return call


def test_an_advisor_is_priced_as_its_own_model_on_both_sides(receipt_of):
    own = {"input_tokens": 3000, "output_tokens": 200}
    advice = {"type": "advisor_message", "model": "claude-opus-5-6", "input_tokens": 50_000}
    usage = own | {"iterations": [own | {"type": "message"}, advice, advice]}
    receipt = receipt_of("/v1/messages", "claude-haiku-4-5", {"content": [], "usage": usage})
    assert receipt.cost_usd == pytest.approx(0.004 + 2 * 0.2)
    assert receipt.input_tokens == 103_000
    assert receipt.claims_nothing


def test_fast_mode_costs_double(receipt_of):
    usage = {"input_tokens": 10_000, "output_tokens": 1000, "speed": "fast"}
    receipt = receipt_of("/v1/messages", "claude-opus-5-5", {"content": [], "usage": usage})
    assert receipt.cost_usd == pytest.approx(2 * 0.06)


@pytest.mark.parametrize(
    ("tier", "usd"), [("default", 0.125), ("priority", 0.25), ("flex", 0.0625)]
)
def test_openais_service_tier_sets_the_price(receipt_of, tier, usd):
    reply = {"service_tier": tier, "usage": {"input_tokens": 100_000}}
    assert receipt_of("/v1/responses", "gpt-5", reply).cost_usd == pytest.approx(usd)


@pytest.mark.parametrize(
    ("model", "split", "input_price"),
    [
        ("gpt-6.3-astra", {"cache_write_tokens_details": {"ttl_12h_tokens": 6000}}, 8),
        ("claude-opus-5", {"cache_creation_token_details": {"ephemeral_1h_input_tokens": 6000}}, 5),
    ],
)
def test_a_long_lived_write_costs_twice_the_input_price(receipt_of, model, split, input_price):
    usage = {
        "prompt_tokens": 10_000,
        "prompt_tokens_details": {"cache_write_tokens": 10_000} | split,
    }
    receipt = receipt_of("/v1/chat/completions", model, SAID | {"usage": usage})
    assert receipt.cost_usd == pytest.approx((6000 * 2 + 4000 * 1.25) * input_price / 1e6)


def test_a_stream_without_usage_is_counted_from_the_servers_timings(receipt_of):
    timings = {"cache_n": 700, "prompt_n": 40, "predicted_n": 9}
    receipt = receipt_of("/v1/chat/completions", "qwen3", SAID | {"timings": timings})
    assert (receipt.input_tokens, receipt.usage["cache_read"], receipt.output_tokens) == (
        740,
        700,
        9,
    )
    assert not receipt.integrity.missing_usage


def test_a_stream_with_no_counts_at_all_is_estimated_and_says_so(receipt_of, cli):
    receipt = receipt_of("/v1/chat/completions", "gpt-5", SAID)
    assert (receipt.output_tokens, receipt.integrity.estimated_usage) == (4, 1)
    assert 4 < receipt.input_tokens < 20
    assert "1 call without usage from the provider: estimated" in cli("receipt").output


def price_feed(input_price):
    model = {"id": "claude-opus-9", "match": {"equals": "claude-opus-9"}}
    model["prices"] = {"input_mtok": input_price, "output_mtok": 30}
    maker = {"id": "anthropic", "name": "Anthropic", "api_pattern": "-", "models": [model]}
    return json.dumps([maker | {"model_match": {"contains": "claude"}}])


def test_a_refresh_prices_the_running_proxys_next_call(receipt_of, provider, cli):
    reply = {"content": [], "usage": {"input_tokens": 100_000}}
    assert receipt_of("/v1/messages", "claude-opus-9", reply).cost_usd is None
    assert "claude-opus-9: no known price" in cli("prices").output
    assert len(provider.seen) == 1

    provider.will_respond(text=price_feed(7))
    assert "claude-opus-9: input $7," in cli("prices", "--refresh", "--url", provider.url).output
    assert receipt_of("/v1/messages", "claude-opus-9", reply).cost_usd == pytest.approx(0.7)
    assert "input $5," in cli("prices", "claude-opus-5").output


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ({"status": 503}, "503"),
        ({"text": "<html>"}, "not a price list"),
        ({"text": "[]"}, "none of"),
    ],
)
def test_a_failed_refresh_says_why_and_keeps_the_old_prices(provider, cli, response, cause):
    provider.will_respond(text=price_feed(7))
    cli("prices", "--refresh", "--url", provider.url)
    provider.will_respond(**response)
    assert cause in cli("prices", "--refresh", "--url", provider.url).output
    assert "input $7," in cli("prices", "claude-opus-9").output


def test_a_damaged_price_file_leaves_the_shipped_prices(home, cli):
    home.mkdir(exist_ok=True)
    (home / "prices.json").write_text('{"source": 1')
    output = cli("prices", "claude-opus-5").output
    assert "prices.json is not a price list" in output
    assert "input $5," in output
