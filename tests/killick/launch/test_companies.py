"""Policies and networks, from `killick run` to the provider. A function stands in for the agent."""

import json
import os
import ssl
import subprocess
from base64 import urlsafe_b64encode
from pathlib import Path

import httpx
import pytest

from killick.launch.agents import LAUNCHERS
from killick.launch.agents.launcher import option, take_option
from killick.launch.agents.wiring import Wiring
from killick_core.local.launches import Launch
from tests.support.files import files_holding
from tests.support.fixtures import Proxy
from tests.support.network import PASSPHRASE, PASSWORD, Certificates, CompanyProxy

ANTHROPIC, REGION = "https://api.anthropic.com", "https://eu.chatgpt.com"
HOSTS = ("api.anthropic.com", "eu.chatgpt.com", "gateway.test", "code.test", "127.0.0.1")
ATTESTED = {"type": "text", "text": "x-anthropic-billing-header: cch=1a2b3;"}
BODY = {"model": "claude-opus-5-5", "messages": [{"role": "user", "content": "Staging's port?"}]}
SETTINGS = ".claude/settings.json"


def oauth(plan):
    return {".claude/.credentials.json": {"claudeAiOauth": {"subscriptionType": plan}}}


def chatgpt(plan):
    claims = json.dumps({"https://api.openai.com/auth": {"chatgpt_plan_type": plan}}).encode()
    token = f"e30.{urlsafe_b64encode(claims).decode().rstrip('=')}.x"
    return {".codex/auth.json": {"tokens": {"id_token": token}}}


@pytest.fixture
def give(write_user_file, monkeypatch):
    """Sets variables, and writes files in the user's home."""

    def give(things):
        for name, value in things.items():
            if name.startswith("."):
                write_user_file(name, value if isinstance(value, str) else json.dumps(value))
            else:
                monkeypatch.setenv(name, str(value))

    return give


@pytest.fixture(autouse=True)
def agents(port, tmp_path, monkeypatch):
    for name in ("claude", "codex", "program"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    for name in [name for name in os.environ if "CERT" in name or "CA_BUNDLE" in name]:
        monkeypatch.delenv(name)


@pytest.fixture
def certificates(tmp_path):
    return Certificates(tmp_path / "company", *HOSTS)


@pytest.fixture
def company(server_loop, provider, certificates):
    """Its proxy, behind which the provider answers for every host."""
    proxy = server_loop.run(CompanyProxy(provider.listen_with(certificates.server())).start())
    yield proxy
    server_loop.run(proxy.stop())


@pytest.fixture
def killick(server_loop, http, home, provider, monkeypatch):
    """A shared proxy, started before the launch's variables were set."""
    monkeypatch.setenv("KILLICK_UPSTREAMS__ANTHROPIC", ANTHROPIC)
    proxy = Proxy(server_loop, http, home, provider, override=False).start()
    monkeypatch.setenv("KILLICK_SERVER__PORT", str(proxy.port))
    yield proxy
    proxy.stop()


@pytest.fixture
def run(cli, killick, monkeypatch):
    """Returns what `act` returns, given the agent's variables and arguments."""

    def run(*arguments, act=lambda variables, _: variables):
        def as_the_agent(command, variables):
            if given := option(command, "--settings"):
                variables |= json.loads(given if given[0] == "{" else Path(given).read_text())[
                    "env"
                ]
            run.outcome = act(variables, command)
            return 0

        monkeypatch.setattr("killick.commands.run.run_in_foreground", as_the_agent)
        run.outcome = None
        run.said = cli("run", *arguments).stderr
        return run.outcome

    return run


def trusting(file):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(file)
    return context


def through(variables, trusted):
    trust = trusting(trusted)
    return httpx.Client(proxy=variables["HTTPS_PROXY"], verify=trust, trust_env=False, timeout=60)


@pytest.mark.parametrize(
    ("agent", "things", "is_intercepted"),
    [
        ("claude", {"ANTHROPIC_API_KEY": "k"}, True),
        ("claude", {"CLAUDE_CODE_OAUTH_TOKEN": "t", "ANTHROPIC_BASE_URL": ANTHROPIC}, True),
        ("claude", oauth("enterprise"), True),
        ("claude", oauth("max"), False),
        ("claude", oauth("max") | {".claude/remote-settings.json": {"model": "m"}}, True),
        ("claude", {".claude.json": {"oauthAccount": {"organizationType": "claude_pro"}}}, False),
        ("claude", {".claude.json": {"oauthAccount": {"emailAddress": "a@b.test"}}}, True),
        ("claude", {SETTINGS: {"apiKeyHelper": "vault read"}}, False),
        ("claude", {"ANTHROPIC_API_KEY": "k", "ANTHROPIC_BASE_URL": "https://g.test"}, False),
        ("claude", {"KILLICK_UPSTREAMS__ANTHROPIC": ANTHROPIC}, True),  # may sign in to any
        ("codex", chatgpt("a plan of the future"), True),
        ("codex", chatgpt("plus"), False),
        ("codex", {".codex/auth.json": {"OPENAI_API_KEY": "k"}}, False),
        ("codex", {".codex/config.toml": 'cli_auth_credentials_store = "keyring"'}, True),
    ],
)
def test_a_login_that_can_have_a_policy_gets_no_base_url(
    give, home, port, project_dir, tmp_path, agent, things, is_intercepted
):
    give(things)
    invocation = LAUNCHERS[agent].launch(Wiring(home, port, Launch(run="r")), [], tmp_path / "s")
    assert ("HTTPS_PROXY" in invocation.variables) == is_intercepted
    assert (f"{port}/p/" in str(invocation)) != is_intercepted


def test_claude_keeps_its_policy_and_its_launch(
    run, give, company, certificates, provider, killick, remember, ask, home
):
    remember("Staging listens on port 9000")
    give(oauth("team") | {"NO_PROXY": ".corp.test"})
    give({SETTINGS: {"env": {"HTTPS_PROXY": company.url()}}})
    give({"NODE_EXTRA_CA_CERTS": certificates.root})

    def act(variables, _):
        with through(variables, variables["NODE_EXTRA_CA_CERTS"]) as client:
            client.get(f"{ANTHROPIC}/api/claude_code/settings")
            client.post(f"{ANTHROPIC}/v1/messages", json=BODY | {"system": [ATTESTED]})
            client.post("https://code.test/v1/messages", json=BODY)
        assert not files_holding(home, PASSWORD)
        script = f'. "{variables["CLAUDE_ENV_FILE"]}"; echo $HTTPS_PROXY $https_proxy $NO_PROXY'
        return subprocess.run(["sh", "-c", script], env=variables, capture_output=True).stdout

    assert run("claude", "-p", act=act).decode().split() == [company.url(), ".corp.test"]
    policy, call, tunnelled = provider.seen
    assert policy.target == "/api/claude_code/settings"
    assert "9000" in call.text and call.body["system"][0]["text"] == ATTESTED["text"]
    assert tunnelled.body == BODY and company.asked[-1] == "code.test:443"
    assert "Killick receipt" in run.said and ask("receipt")["requests"] == 1


def test_a_gateway_gets_the_calls_but_is_not_asked_for_the_policy(
    run, give, company, certificates, provider, killick, monkeypatch
):
    monkeypatch.delenv("KILLICK_UPSTREAMS__ANTHROPIC")
    killick.configure(upstreams={"anthropic": provider.url})
    killick.restart()
    give({"KILLICK_SERVER__PORT": killick.port, "ANTHROPIC_API_KEY": "k"})
    give({"HTTPS_PROXY": company.url(), "NODE_EXTRA_CA_CERTS": certificates.root})

    def act(variables, _):
        with through(variables, variables["NODE_EXTRA_CA_CERTS"]) as client:
            client.get(f"{ANTHROPIC}/api/claude_code/settings")
            client.post(f"{ANTHROPIC}/v1/messages", json=BODY)
        # A child that does not trust Killick fails once, and is tunnelled from then on.
        with httpx.Client(
            proxy=httpx.Proxy(variables["HTTPS_PROXY"], headers={"user-agent": "child"}),
            verify=trusting(certificates.root),
            timeout=60,
        ) as child:
            with pytest.raises(httpx.ConnectError):
                child.get(ANTHROPIC)
            killick.health()
            return child.get(ANTHROPIC).status_code

    assert run("claude", "-p", act=act) == 200
    hosts = [f"http://{seen.headers['host']}" for seen in provider.seen]
    assert hosts[:2] == ["http://api.anthropic.com", provider.url]


def test_codex_keeps_its_region_and_its_commands_their_network(
    run, give, company, certificates, provider, cli
):
    cli("install", "codex")
    give(chatgpt("enterprise"))
    assert "behind one it drops" in cli("doctor").stdout
    assert "regional routing" in cli("install", "codex").stderr
    assert 'shell_environment_policy.set.HTTPS_PROXY=""' in run("codex", act=lambda _, c: c)
    give({"ALL_PROXY": company.url("socks5"), "SSL_CERT_FILE": certificates.root})

    def act(variables, command):
        with through(variables, variables["CODEX_CA_CERTIFICATE"]) as client:
            body, routing = {"model": "gpt-5.5", "input": "Hi"}, {"x-routing": "eu"}
            client.post(f"{REGION}/backend-api/codex/responses", json=body, headers=routing)
        return take_option(command, "-c")[0]

    assert 'openai_base_url=""' in run("codex", act=act)
    assert company.asked == ["eu.chatgpt.com:443"] and provider.last.headers["x-routing"] == "eu"
    assert "Killick receipt" in run.said


@pytest.mark.parametrize(
    ("agent", "things"),
    [
        ("claude", {".claude/remote-settings.json": {"env": {"NODE_EXTRA_CA_CERTS": "/ca.pem"}}}),
        ("codex", chatgpt("team") | {".codex/.env": "NO_PROXY=us.chatgpt.com"}),
    ],
)
def test_where_a_policy_cannot_be_kept_the_agent_goes_direct(run, give, killick, agent, things):
    give(things)
    assert f":{killick.port}" not in str(run(agent, act=lambda *told: told)).replace("'", " ")
    assert "switch off your" in run.said and "goes direct" in run.said
    assert run("--private", agent) is None and "nothing was started" in run.said


def test_env_and_install_keep_the_policy(give, cli, ask, run, killick, home):
    give({".claude/remote-settings.json": {"disableSideloadFlags": True}})
    assert "ANTHROPIC_BASE_URL" not in ask("env") and "OPENAI_BASE_URL" in ask("env")
    assert "ANTHROPIC_BASE_URL" not in run("program") and "is left out" in run.said
    assert "--mcp-config" not in str(run("claude", act=lambda _, command: command))
    cli("install", "claude")
    installed = json.loads((Path.home() / SETTINGS).read_text())["env"]
    assert installed["ANTHROPIC_BASE_URL"] == ANTHROPIC
    assert installed["HTTPS_PROXY"].endswith(f":{killick.port}")
    assert "ANTHROPIC_BASE_URL" in ask("env") and "always routed" in cli("doctor").stdout
    give({".claude/remote-settings.json": {}} | oauth("max"))
    cli("install", "claude")
    assert "killick:" not in (Path.home() / SETTINGS).read_text()


def test_the_port_is_no_proxy_for_strangers(killick, provider, give, cli, tmp_path):
    give(oauth("team"))
    cli("install", "claude")
    their_own = Wiring(tmp_path / "stranger", killick.port).proxy_url(["api.anthropic.com"])
    with httpx.Client(proxy=their_own) as client:
        assert client.get(provider.url).status_code == 407
    assert not provider.seen


def test_install_names_a_running_proxy_that_is_too_old_for_it(killick, give, cli, monkeypatch):
    give(oauth("team"))
    monkeypatch.setattr("killick_core.build.build", lambda: "9.0+new")
    assert "Restart" in cli("install", "claude").stdout


def call(variables, _):
    url = f"{variables['ANTHROPIC_BASE_URL']}/v1/messages"
    with httpx.Client(trust_env=False, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)) as client:
        return client.post(url, json=BODY, timeout=60)


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_a_proxy_and_an_inspection_root_in_the_agents_settings(
    run, give, company, certificates, home, cli, scheme, monkeypatch
):
    def as_on_python_3_13(usual=ssl.create_default_context):
        context = usual()
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_on_python_3_13)

    def settings(**changes):
        own = {"ANTHROPIC_BASE_URL": "https://gateway.test", "HTTPS_PROXY": company.url(scheme)}
        give({SETTINGS: {"env": own | {"NODE_EXTRA_CA_CERTS": str(certificates.root)} | changes}})

    settings()
    assert run("claude", act=call).status_code == 200 and company.asked == ["gateway.test:443"]
    assert "Use `killick run`" in cli("install", "claude").stderr
    assert not files_holding(home, PASSWORD)
    settings(NODE_EXTRA_CA_CERTS="")  # the launch before must not lend this one its trust
    assert "certificate is not trusted" in run("claude", act=call).text
    settings(HTTPS_PROXY=company.url(scheme, "wrong"))
    report = cli("doctor").stdout
    assert f"the proxy {company.address}" in report and "wrong" not in report


def test_a_client_certificate_with_a_passphrase(run, give, provider, certificates, home):
    port = provider.listen_with(certificates.server(mutual=True))
    give({"ANTHROPIC_BASE_URL": f"https://127.0.0.1:{port}", "SSL_CERT_FILE": certificates.root})
    give({"CLAUDE_CODE_CLIENT_CERT": certificates.leaf, "CLAUDE_CODE_CLIENT_KEY": certificates.key})
    assert "client certificate" in run("claude", act=call).text
    give({"CLAUDE_CODE_CLIENT_KEY_PASSPHRASE": PASSPHRASE})
    assert run("claude", act=call).status_code == 200
    assert not files_holding(home, PASSPHRASE)
    assert "/p/" not in str(run("claude", act=lambda _, command: command))  # which anyone can read


def test_an_untrusted_repository_cannot_name_a_proxy(run, write):
    write(SETTINGS, json.dumps({"env": {"https_proxy": "http://127.0.0.1:9"}}))
    assert run("claude") is None and "not trusted yet" in run.said
