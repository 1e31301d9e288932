"""A running proxy follows its settings, and never trims by limits that the user has not set."""

import sqlite3
from contextlib import closing

import pytest

from killick_core.errors import KillickError
from killick_core.local.home import private_folder
from killick_core.settings import Settings
from killick_core.settings.live import LiveSettings
from proxy.http import server
from proxy.stores import Stores
from receipts.ledger import DAY
from tests.support.fixtures import wait_until


def detailed_calls(home):
    with closing(sqlite3.connect(home / "ledger.db")) as ledger:
        return ledger.execute("SELECT count(*) FROM calls WHERE folded_from IS NULL").fetchone()[0]


def age_the_ledger(home, days):
    with closing(sqlite3.connect(home / "ledger.db")) as ledger, ledger:
        for table in ("calls", "events"):
            ledger.execute(f"UPDATE {table} SET at = at - ?", [days * DAY])


@pytest.fixture
def trims(proxy, monkeypatch):
    """The `detail_days` of each finished trim, in a proxy that trims all the time."""
    done, trim = [], Stores.trim
    monkeypatch.setattr(server, "FIRST_TRIM_SECONDS", 0)
    monkeypatch.setattr(server, "TRIM_SECONDS", 0.01)

    def noted(stores, settings):
        trim(stores, settings)
        done.append(settings.receipts.detail_days)

    monkeypatch.setattr(Stores, "trim", noted)
    proxy.restart()
    return done


def replace_config(home, text):
    (home / "new.toml").write_text(text)
    (home / "new.toml").replace(home / "config.toml")


def test_raising_detail_days_keeps_old_detail_without_a_restart_or_a_call(agent, home, trims):
    agent().say("Hello.")
    replace_config(home, "[receipts]\ndetail_days = 365")
    wait_until(lambda: 365 in trims)
    age_the_ledger(home, 40)
    trims.clear()
    wait_until(lambda: len(trims) > 1)
    assert detailed_calls(home) == 1

    replace_config(home, "[receipts]\ndetail_days = 35")
    wait_until(lambda: 35 in trims)
    assert detailed_calls(home) == 0


def test_a_link_to_a_missing_file_is_not_taken_for_default_limits(home, cli):
    settings = LiveSettings(private_folder(home), Settings())
    (home / "config.toml").symlink_to(home / "unmounted/config.toml")

    with pytest.raises(KillickError, match="which is not there"):
        settings.read()
    assert "which is not there" in cli("gc").stderr


def test_nothing_is_trimmed_while_the_file_is_broken(agent, home, trims, cli, caplog):
    agent().say("Hello.")
    replace_config(home, "[receipts\ndetail_days = 365")
    wait_until(lambda: "failed open in retention" in caplog.text)
    age_the_ledger(home, 40)
    caplog.clear()
    wait_until(lambda: caplog.text.count("failed open in retention") > 1)

    assert "not valid TOML" in cli("gc").stderr
    assert detailed_calls(home) == 1


def test_the_first_request_after_a_change_has_the_new_limit(agent, proxy):
    proxy.configure(server={"max_body_mb": 1})
    assert agent().post(bytes(2 << 20)).status_code == 413


def test_embeddings_can_be_turned_on_and_off(agent, proxy, monkeypatch, tmp_path):
    monkeypatch.delenv("KILLICK_EMBEDDINGS__ENABLED")
    tried = []
    monkeypatch.setattr("memory.index.embedder.Model", tried.append)
    proxy.configure(embeddings={"folder": str(tmp_path)})
    agent().say("Which port does staging use?")
    assert wait_until(lambda: tried)[0] == tmp_path

    proxy.configure(embeddings={"enabled": False})
    assert proxy.health()["embeddings"] == "off"
