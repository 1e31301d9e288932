import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import pytest

from killick_core.model.billing import ANTHROPIC, AUTOMATIC, billing_of
from killick_core.model.usage import Terms, Usage
from killick_core.settings import Settings
from killick_core.settings.load import SettingsError, load_settings
from receipts.export_prices import export
from receipts.price_list import SHIPPED, shipped_prices
from receipts.prices import tariff_for, terms_for

DECEMBER = datetime(2026, 12, 20, tzinfo=UTC)


def dollars(provider, model, usage, settings=None, at=DECEMBER):
    tariff = tariff_for(billing_of(provider), model, settings or Settings(), at.timestamp())
    return tariff.cost(usage) / 1e9


def configured(home, text):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(text)
    return load_settings(home)


def test_the_shipped_list_is_the_librarys():
    assert SHIPPED.read_text() == export(), "run: python -m receipts.export_prices"


@pytest.mark.parametrize(
    ("provider", "model"),
    [
        ("anthropic", "claude-opus-5"),
        ("anthropic", "claude-sonnet-4-5-20250929"),
        ("anthropic", "claude-haiku-5-5"),
        ("openai", "gpt-5.6"),
        ("openai", "gpt-5.2-20251211"),
        ("openai", "gpt-6.3-astra"),
        ("google", "gemini-4-argon"),
        ("google", "gemini-2.5-pro"),
    ],
)
@pytest.mark.parametrize("cached", [9_000, 300_000])
@pytest.mark.parametrize("at", [datetime(2026, 11, 1, tzinfo=UTC), DECEMBER])
def test_costs_agree_with_the_library_across_tiers_and_dates(provider, model, cached, at):
    theirs = genai_prices.calc_price(
        genai_prices.Usage(input_tokens=cached + 700, cache_read_tokens=cached, output_tokens=90),
        model,
        provider_id=provider,
        genai_request_timestamp=at,
    )
    ours = dollars(provider, model, Usage(fresh=700, cache_read=cached, output=90), at=at)
    assert ours == pytest.approx(float(theirs.total_price))


def test_an_hours_cache_write_costs_twice_the_input_price():
    assert dollars("anthropic", "claude-sonnet-4-5", Usage(cache_write_1h=100_000)) == 0.60
    assert dollars("anthropic", "claude-sonnet-4-5", Usage(cache_write=100_000)) == 0.375


def test_terms_are_ratios_to_fresh_input():
    assert terms_for(ANTHROPIC, "claude-opus-5-5", Settings()) == Terms(
        0.05, 1.25, 2, 5, 300, 10**6
    )
    assert terms_for(AUTOMATIC, "gpt-5.6", Settings()).ttl_seconds == 1800
    assert terms_for(AUTOMATIC, "gpt-5.1", Settings()) == Terms(0.1, 1, 1, 8, 2700, 272_000)


@pytest.mark.parametrize(
    ("model", "relative"),
    [
        ("claude-opus-5-99", "claude-opus-5-6"),
        ("claude-sonnet-9", "claude-sonnet-5-6"),
        ("gpt-6.9-sol", "gpt-6.2-sol"),
        ("gemini-4.9-argon", "gemini-4-argon"),
    ],
)
def test_an_unknown_model_borrows_from_its_nearest_relative_but_is_not_priced(model, relative):
    assert shipped_prices().nearest_to(model).id == relative
    assert terms_for(AUTOMATIC, model, Settings()) == terms_for(AUTOMATIC, relative, Settings())
    assert not tariff_for(AUTOMATIC, model, Settings(), 0).priced


@pytest.mark.parametrize("model", ["llama3:8b", "", "[", "gpt-oss:20b"])
def test_a_stranger_gets_usable_terms(model):
    tariff = tariff_for(AUTOMATIC, model, Settings(), 0)
    assert not tariff.priced
    assert 0 < tariff.terms.read < 1


@pytest.mark.parametrize(
    "model", ["anthropic/claude-sonnet-4.5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"]
)
def test_a_gateways_name_for_a_model_is_understood(model):
    assert tariff_for(AUTOMATIC, model, Settings(), 0).priced


@pytest.mark.parametrize(
    ("model", "usd"),
    [
        ("claude-sonnet-5-6", 2),
        ("claude-haiku-4-5@20251001", 1),
        ("global.anthropic.claude-opus-4-6-v1", 5),
        ("us-gov.anthropic.claude-opus-4-6-v1", 5.5),
        ("eu.anthropic.claude-sonnet-4-20250514-v1:0", 3),
    ],
)
def test_a_cloud_charges_the_makers_price_and_more_within_a_region(model, usd):
    tariff = tariff_for(ANTHROPIC, model, Settings(), DECEMBER.timestamp())
    assert tariff.priced
    assert tariff.rates(0).input == pytest.approx(usd)


def test_a_service_multiplies_the_users_own_price_too(home):
    settings = configured(home, "[receipts.models.claude-opus-5-5]\ninput = 3\n")
    assert tariff_for(ANTHROPIC, "claude-opus-5-5", settings, 0, "fast").rates(0).input == 6


def test_a_service_with_no_listed_price_claims_no_dollars():
    assert not tariff_for(ANTHROPIC, "claude-haiku-4-5", Settings(), 0, "fast").priced
    assert tariff_for(ANTHROPIC, "claude-haiku-4-5", Settings(), 0, "priority").priced


def test_the_long_context_suffix_widens_the_window():
    assert terms_for(ANTHROPIC, "claude-sonnet-4-5", Settings()).window == 200_000
    assert terms_for(ANTHROPIC, "claude-sonnet-4-5[1m]", Settings()).window == 1_000_000


def test_settings_price_an_unknown_model_and_keep_its_relatives_ratios(home):
    settings = configured(
        home,
        '[receipts.models."claude-opus-*"]\ninput = 1\n'
        '[receipts.models."claude-opus-5-99"]\ninput = 8\noutput = 10\nwindow = 5000\n',
    )
    usage = Usage(cache_read=10**6, output=10**6)
    assert dollars("anthropic", "claude-opus-5-99", usage, settings) == 10.4
    assert dollars("anthropic", "claude-opus-5", usage, settings) == 5.1
    assert tariff_for(ANTHROPIC, "claude-opus-5-99", settings, 0).priced
    assert terms_for(ANTHROPIC, "claude-opus-5-99[1m]", settings).window == 5000


def test_a_free_model_costs_nothing_and_still_plans(home):
    settings = configured(home, '[receipts.models."qwen*"]\ninput = 0\n')
    assert dollars("openai", "qwen3:8b", Usage(fresh=500, output=9), settings) == 0
    assert terms_for(AUTOMATIC, "qwen3:8b", settings).read == 0.1


def test_a_negative_price_names_its_setting(home):
    with pytest.raises(SettingsError, match=r"receipts\.models\.mine\.input"):
        configured(home, "[receipts.models.mine]\ninput = -1\n")


def test_pricing_does_not_import_the_library():
    code = "import sys, receipts.prices; sys.exit('genai_prices' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
