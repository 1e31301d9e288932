import json

import pytest


@pytest.fixture
def doctor(cli, port, project_dir, monkeypatch):
    monkeypatch.setenv("PATH", str(project_dir))

    def doctor():
        result = cli("doctor", "--json")
        findings = json.loads(result.stdout)
        assert all(finding["remedy"] for finding in findings if finding["status"] != "ok")
        assert result.exit_code == any(finding["status"] == "failure" for finding in findings)
        assert "sk-secret" not in result.stdout + cli("doctor").stdout
        return {f["check"]: f"{f['status']}: {f['detail']} {f['remedy']}" for f in findings}

    return doctor


def test_a_new_setup_has_no_failure_and_is_left_untouched(doctor, home):
    assert not any(said.startswith("failure") for said in doctor().values())
    assert not home.exists()


def test_an_installed_agent_needs_the_proxy(doctor, cli):
    cli("install", "claude")
    assert "claude cannot reach a model" in doctor()["proxy"]


def test_routing_is_followed_through_the_agents_own_settings(
    doctor, cli, proxy, agent, write_user_file, project_dir, monkeypatch
):
    monkeypatch.setenv("KILLICK_SERVER__PORT", str(proxy.port))
    cli("install", "claude")
    assert doctor()["proxy"].startswith("ok: running")
    assert doctor()["claude"].startswith("ok: always routed; no call seen")
    agent().say("Hello there")
    proxy.settle()
    assert "last call through Killick" in doctor()["claude"]

    with monkeypatch.context() as patch:
        patch.setenv("HTTP_PROXY", "http://proxy.example")
        assert "NO_PROXY" in doctor()["claude"]
    own = {"env": {"ANTHROPIC_BASE_URL": "https://sk-secret@gateway.example"}}
    write_user_file(project_dir / ".claude/settings.local.json", json.dumps(own))
    assert doctor()["claude"].startswith("failure: installed, but here")


def test_a_stale_proxy_and_a_stopped_edit(doctor, cli, proxy, agent, provider, monkeypatch):
    monkeypatch.setenv("KILLICK_SERVER__PORT", str(proxy.port))
    monkeypatch.setattr("killick_core.build.build", lambda: "9.0.0+new")
    cli("memory", "add", "Staging listens on port 9000")
    provider.will_respond(400, text="E1042")
    agent().say("Which port does staging listen on?")

    found = doctor()

    assert found["proxy"].startswith("warning") and "runs build" in found["proxy"]
    assert "session s1" in found["edits"] and "added memory" in found["edits"]


def test_each_fault_in_the_home_is_named(doctor, cli, home, port, monkeypatch):
    cli("memory", "add", "We deploy on Fridays.")
    cli("certs", "path")
    assert doctor()["databases"].startswith("ok: 1 intact")
    (home / "ledger.db").write_bytes(b"not a database" * 99)
    (home / "certs/ca-key.pem").write_text("torn")
    home.chmod(0o755)
    assert "chmod -R go-rwx" in doctor()["permissions"]
    monkeypatch.setenv("KILLICK_UPSTREAMS__OPENAI", f"http://sk-secret@localhost:{port}")
    monkeypatch.setenv("KILLICK_EMBEDDINGS__ENABLED", "true")
    monkeypatch.setenv("KILLICK_EMBEDDINGS__FOLDER", str(home / "missing"))
    found = doctor()
    assert "ledger.db is damaged" in found["databases"]
    assert "certs rotate" in found["certificate"]
    assert "upstreams.openai is Killick itself" in found["upstreams"]
    assert "Correct embeddings.folder" in found["embeddings"]


def test_a_bad_setting_does_not_stop_the_other_checks(doctor, write_user_file, project_dir):
    write_user_file(project_dir / ".killick/config.toml", "[compaction]\nbudget = 1")
    found = doctor()
    assert "Did you mean compaction.budget_tokens?" in found["settings"] and "databases" in found
