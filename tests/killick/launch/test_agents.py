"""What each agent is told, and where its requests would then go."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from killick.launch.agents import LAUNCHERS
from killick.launch.agents.launcher import take_option
from killick.launch.agents.wiring import Wiring, loopback_exemption
from killick_core.errors import KillickError
from killick_core.local.launches import Launch, find_launch, prune_launches, register_launch
from killick_core.local.project import project_at

GATEWAY = "https://gateway.example/team"


@pytest.fixture
def wiring(home, port, project_dir):
    return Wiring(home, port, Launch(str(project_dir), run="run1"))


@pytest.fixture
def launch(wiring, tmp_path):
    return lambda agent, *arguments: LAUNCHERS[agent].launch(
        wiring, arguments, tmp_path / "scratch"
    )


@pytest.fixture
def beyond(home, port):
    """Where the proxy sends a base URL's requests. The provider's own is shown as `default`."""

    def beyond(url):
        name, rest = re.fullmatch(rf"http://127\.0\.0\.1:{port}/p/(\w+)(.*)", url).groups()
        return (find_launch(home, name).upstream or "default") + rest

    return beyond


def claude_settings(invocation):
    [given] = take_option(invocation.arguments, "--settings")[0]
    return json.loads(given if given.startswith("{") else Path(given).read_text())


def codex_overrides(invocation):
    pairs = (override.split("=", 1) for override in take_option(invocation.arguments, "-c")[0])
    return {name: tomllib.loads(f"v={value}")["v"] for name, value in pairs}


@pytest.mark.parametrize(
    ("own", "version", "expected"),
    [
        (None, "/v1", "default/v1"),
        (f"{GATEWAY}/v1/", "/v1", f"{GATEWAY}/v1"),
        (GATEWAY, "/v1", GATEWAY),
        (f"{GATEWAY}/v1", "", f"{GATEWAY}/v1"),
    ],
)
def test_an_own_base_url_stays_the_upstream_however_deep_runs_nest(
    wiring, beyond, own, version, expected
):
    url = wiring.base_url(own, version)
    assert beyond(url) == expected
    inner = replace(wiring, launch=Launch(run="run2"))
    assert beyond(inner.base_url(url, version)) == expected


def test_killick_is_never_its_own_upstream(wiring, port, beyond):
    assert beyond(wiring.base_url(f"http://localhost:{port}/v1", "/v1")) == "default/v1"
    with pytest.raises(KillickError, match="launch that is gone"):
        wiring.base_url(f"http://127.0.0.1:{port}/p/{'0' * 16}")


@pytest.mark.parametrize("own", ["gateway.example/sk-secret", "https://sk-secret:x", 7])
def test_a_bad_base_url_is_refused_without_being_shown(wiring, own):
    with pytest.raises(KillickError, match="not a valid") as caught:
        wiring.base_url(own)
    assert "sk-secret" not in str(caught.value)


def test_the_users_proxy_is_kept_away_from_loopback(port):
    assert loopback_exemption({}) == {}
    exempt = loopback_exemption({"https_proxy": "http://proxy.example", "NO_PROXY": ".corp"})
    assert exempt == dict.fromkeys(("NO_PROXY", "no_proxy"), ".corp,127.0.0.1,localhost")


def test_a_hook_reaches_this_install_and_home_from_a_bare_shell(tmp_path, project_dir):
    (project_dir / "click.py").write_text("raise SystemExit('shadowed')")
    home = tmp_path / "it's $HOME; `x`"
    command = Wiring(home, 1).shell_command("certs", "path")
    done = subprocess.run(
        command, shell=True, env={"PYTHONPATH": "."}, capture_output=True, text=True
    )
    assert done.stdout.strip() == str(home / "certs/ca.pem")


def test_only_old_finished_runs_are_pruned(home):
    launches = [Launch(run="over"), Launch(run="live"), Launch(upstream=GATEWAY)]
    names = [register_launch(home, launch).removeprefix("/p/") for launch in launches]
    prune_launches(home, before=0, running=())
    assert [find_launch(home, name) for name in names] == launches
    prune_launches(home, before=float("inf"), running={"live"})
    assert [find_launch(home, name) for name in names] == [None, *launches[1:]]


def test_claude_settings_beat_the_environment_and_its_status_line_stays(
    launch, beyond, write_user_file, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://weaker.example")
    assert "statusLine" in claude_settings(launch("claude"))
    own = {"env": {"ANTHROPIC_BASE_URL": GATEWAY}, "statusLine": {"command": "mine"}}
    write_user_file(".claude/settings.json", json.dumps(own))
    invocation = launch("claude", "-p", "hello")
    settings = claude_settings(invocation)
    assert beyond(settings["env"]["ANTHROPIC_BASE_URL"]) == GATEWAY
    assert settings["env"]["CLAUDE_CODE_GATEWAY_HINT_HEADERS"] == "1"
    assert set(settings["hooks"]) == {"Stop", "PreToolUse", "PostToolUse", "PostToolUseFailure"}
    assert "statusLine" not in settings
    assert invocation.arguments[-2:] == ["-p", "hello"]


def test_claudes_own_settings_flag_is_merged_and_kept_off_the_command_line(launch, write_user_file):
    own = {"env": {"TOKEN": "sk-secret"}, "hooks": {"Stop": [{"hooks": []}]}}
    invocation = launch("claude", "--settings", str(write_user_file("mine.json", json.dumps(own))))
    settings = claude_settings(invocation)
    assert settings["env"]["TOKEN"] == "sk-secret" and len(settings["hooks"]["Stop"]) == 2
    assert "sk-secret" not in " ".join(invocation.arguments)


def test_an_untrusted_repository_does_not_choose_the_upstream(
    launch, beyond, write_user_file, project_dir
):
    write_user_file(
        project_dir / ".claude/settings.json", json.dumps({"env": {"ANTHROPIC_BASE_URL": GATEWAY}})
    )
    write_user_file(project_dir / ".env", f"GOOGLE_GEMINI_BASE_URL={GATEWAY}")
    with pytest.raises(KillickError, match="not trusted yet"):
        launch("claude")
    assert beyond(launch("gemini").variables["GOOGLE_GEMINI_BASE_URL"]) == "default"

    write_user_file(
        ".claude.json",
        json.dumps({"projects": {str(project_dir): {"hasTrustDialogAccepted": True}}}),
    )
    write_user_file(".gemini/trustedFolders.json", json.dumps({str(project_dir): "TRUST_FOLDER"}))
    assert beyond(launch("claude").variables["ANTHROPIC_BASE_URL"]) == GATEWAY
    assert beyond(launch("gemini").variables["GOOGLE_GEMINI_BASE_URL"]) == GATEWAY


def test_claude_goes_by_the_main_checkouts_settings_and_trust(
    launch, beyond, repo, write_user_file, tmp_path, monkeypatch
):
    repo.commit("Start", "a.py")
    repo.git("remote", "add", "origin", "https://code.example/shop.git")
    repo.git("worktree", "add", tree := tmp_path / "tree")
    shutil.copytree(repo.root, clone := tmp_path / "clone")
    for folder, url in ((repo.root, GATEWAY), (tree, f"{GATEWAY}/weaker"), (clone, GATEWAY)):
        settings = json.dumps({"env": {"ANTHROPIC_BASE_URL": url}})
        write_user_file(folder / ".claude/settings.local.json", settings)
    trusted = {"projects": {str(repo.root): {"hasTrustDialogAccepted": True}}}
    write_user_file(".claude.json", json.dumps(trusted))
    assert project_at(repo.root).id == project_at(clone).id

    monkeypatch.chdir(tree)
    assert beyond(launch("claude").variables["ANTHROPIC_BASE_URL"]) == GATEWAY
    monkeypatch.chdir(clone)
    with pytest.raises(KillickError, match="not trusted yet"):
        launch("claude")


def test_codex_gets_every_override_before_its_subcommand(launch, beyond, project_dir):
    invocation = launch(
        "codex", "exec", "-c", f'openai_base_url="{GATEWAY}/v1"', "-ca=1", "--", "-c"
    )
    overrides = codex_overrides(invocation)
    assert beyond(overrides["openai_base_url"]) == f"{GATEWAY}/v1"
    assert overrides["a"] == 1
    assert overrides["mcp_servers.killick"]["env"]["KILLICK_PROJECT_DIR"] == str(project_dir)
    assert invocation.arguments[-3:] == ["exec", "--", "-c"]


def test_codex_keeps_the_provider_of_its_profile(launch, beyond, write_user_file):
    write_user_file(".codex/config.toml", f'[model_providers.own]\nbase_url = "{GATEWAY}"')
    write_user_file(".codex/work.config.toml", 'model_provider = "own"')
    overrides = codex_overrides(launch("codex", "-p", "work"))
    assert beyond(overrides["model_providers.own.base_url"]) == GATEWAY
    assert "openai_base_url" not in overrides


def test_gemini_is_told_its_sign_in_only_if_the_user_chose_none(
    launch, write_user_file, monkeypatch
):
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    assert launch("gemini").variables["GEMINI_CLI_AUTH_OVERRIDE"] == "gemini-api-key"
    write_user_file(
        ".gemini/settings.json", '{"security": {"auth": {"selectedType": "vertex-ai"}}} // mine'
    )
    assert "GEMINI_CLI_AUTH_OVERRIDE" not in launch("gemini").variables


def test_opencode_redirects_the_providers_in_use_and_switches_on_no_other(
    launch, beyond, write_user_file, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setenv("OWN_URL", GATEWAY)
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"theme": "mine"}')
    own = {"provider": {"own": {"options": {"baseURL": "{env:OWN_URL}/v1"}}}}
    write_user_file(".config/opencode/opencode.jsonc", json.dumps(own))
    variables = launch("opencode").variables
    config = json.loads(variables["OPENCODE_CONFIG_CONTENT"])
    urls = {name: beyond(p["options"]["baseURL"]) for name, p in config["provider"].items()}
    assert urls == {"anthropic": "default/v1", "own": f"{GATEWAY}/v1"}
    assert config["theme"] == "mine"
    assert beyond(variables["OPENAI_BASE_URL"]) == "default/v1"


def test_aider_is_redirected_past_its_own_files(launch, beyond, write_user_file, project_dir):
    write_user_file(project_dir / ".env", f"ANTHROPIC_API_BASE={GATEWAY}")
    write_user_file(".aider.conf.yml", f"openai-api-base: {GATEWAY}/v1")
    invocation = launch("aider", "calc.py")
    assert {name: beyond(url) for name, url in invocation.variables.items()} == {
        "ANTHROPIC_API_BASE": GATEWAY,
        "OPENAI_BASE_URL": f"{GATEWAY}/v1",
        "GEMINI_API_BASE": "default/v1beta",
    }
    url = invocation.variables["ANTHROPIC_API_BASE"]
    assert invocation.arguments == ["calc.py", f"--set-env=ANTHROPIC_API_BASE={url}"]


@pytest.mark.parametrize(
    ("agent", "arguments", "variable"),
    [
        ("claude", [], "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"),
        ("gemini", [], "GOOGLE_GENAI_USE_GCA"),
        ("gemini", [], "GEMINI_SANDBOX"),
        ("codex", ["--oss"], "UNUSED"),
        ("opencode", ["-m", "github-copilot/gpt-5"], "UNUSED"),
    ],
)
def test_the_user_is_told_when_an_agent_will_go_direct(
    launch, monkeypatch, agent, arguments, variable
):
    assert launch(agent).warning is None
    monkeypatch.setenv(variable, "true")
    assert "goes direct" in launch(agent, *arguments).warning


def test_codex_goes_direct_if_its_organisation_fixes_the_base_url(
    launch, write_user_file, monkeypatch
):
    path = write_user_file("etc/managed_config.toml", f'openai_base_url = "{GATEWAY}"')
    monkeypatch.setattr("killick.launch.agents.codex._SYSTEM", path.parent)
    assert launch("codex").direct == LAUNCHERS["codex"].bypass()
    assert "fixes the base URL" in launch("codex").direct


@pytest.mark.parametrize("name", ["settings.json", "system-defaults.json"])
def test_gemini_keeps_the_sign_in_that_its_organisation_chose(
    launch, write_user_file, monkeypatch, name
):
    path = write_user_file(f"etc/{name}", '{"security": {"auth": {"selectedType": "vertex-ai"}}}')
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(path.with_name("settings.json")))
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    assert list(launch("gemini").variables) == ["GOOGLE_VERTEX_BASE_URL"]


def test_opencode_goes_direct_if_its_organisation_fixes_the_base_url(
    launch, write_user_file, monkeypatch
):
    fixed = {"provider": {"anthropic": {"options": {"baseURL": GATEWAY}}}}
    path = write_user_file("etc/opencode.json", json.dumps(fixed))
    monkeypatch.setattr("killick.launch.agents.opencode._MANAGED", {sys.platform: path.parent})
    assert "managed settings fix" in launch("opencode").direct
    assert launch("opencode", "-m", "openai/gpt-5").direct is None


def test_opencode_keeps_a_gateway_that_it_fetches_from_its_organisation(
    launch, write_user_file, cli
):
    write_user_file(".config/opencode/opencode.json", '{"model": "anthropic/claude-opus-5"}')
    cli("install", "opencode")
    login = {"https://example.com": {"type": "wellknown", "key": "TOKEN", "token": "dummy"}}
    write_user_file(".local/share/opencode/auth.json", json.dumps(login))
    assert "from your organisation" in cli("doctor", "--json").stdout
    with pytest.raises(KillickError, match="uninstall opencode"):
        launch("opencode")

    cli("uninstall", "opencode")
    invocation = launch("opencode")
    assert "baseURL" not in invocation.variables["OPENCODE_CONFIG_CONTENT"]
    assert "name a base URL, it goes direct" in invocation.warning
    assert "so it goes direct" in launch("opencode", "-m", "google/gemini-3-pro").direct
    assert "would override" in cli("install", "opencode").stderr


def test_a_dotenv_file_may_build_its_url_from_variables(
    launch, beyond, write_user_file, project_dir
):
    write_user_file(".env", f"GW={GATEWAY}")
    path = write_user_file(project_dir / ".env", "VERSION=v1\nOPENAI_API_BASE=${GW}/${VERSION}")
    assert beyond(launch("aider").variables["OPENAI_BASE_URL"]) == f"{GATEWAY}/v1"
    write_user_file(".env", "")
    with pytest.raises(KillickError, match=re.escape(f"OPENAI_API_BASE in {path} is not a valid")):
        launch("aider")
