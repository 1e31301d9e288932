"""What the dashboard's routes answer, and to whom."""

import json
import signal
import subprocess
import sys

import pytest

from killick_core.model.lifecycle import State
from memory.store.records import Memory
from proxy.dashboard.access import address
from receipts.entries import Event, EventKind, Source
from tests.support.agent import read, source
from tests.support.apis import Tool

SESSION = "5d1c9e2a-7b34-4f60-9a88-0c2e6f41b7d3"
READINGS = [
    ("GET", name)
    for name in (
        "revision projects overview overhead session-list lifetime sessions session requests "
        "context changes original memories brief"
    ).split()
]
CHANGES = [
    *((method, "memory") for method in ("POST", "PATCH", "DELETE")),
    *(("POST", name) for name in ("pin", "review", "reviewer")),
]


@pytest.fixture
def api(proxy, http, home):
    token = address(home, proxy.port).partition("token=")[2]

    def ask(name, method="GET", headers=(), **query):
        url, bearer = f"{proxy.url}/_killick/api/{name}", {"authorization": f"Bearer {token}"}
        return http.request(method, url, params=query, headers=bearer | dict(headers))

    return ask


@pytest.mark.parametrize("token", [None, "", "wrong", "é"])
def test_nothing_is_shown_or_changed_without_the_token(proxy, http, home, store, token):
    [memory] = store.put([Memory("Use tabs", None)])
    query = {"id": memory.id} | ({} if token is None else {"token": token})
    for _ in ("before there is a token", "and after"):
        answers = [http.get(f"{proxy.url}/_killick/dashboard", params=query)] + [
            http.request(method, f"{proxy.url}/_killick/api/{name}", params=query)
            for method, name in (*READINGS, *CHANGES)
        ]
        assert {answer.status_code for answer in answers} == {401}
        address(home, proxy.port)
    assert store.memories(None) == [memory]


@pytest.mark.parametrize("header", [("origin", "http://shop.example"), ("host", "shop.example")])
def test_nothing_is_changed_from_another_site(api, store, header):
    [memory] = store.put([Memory("Use tabs", None)])
    query = {"id": memory.id, "text": "Use spaces", "pinned": "true", "action": "verify"}
    assert {api(name, method, [header], **query).status_code for method, name in CHANGES} == {403}
    assert store.memories(None) == [memory]


def test_the_token_is_private_and_deleting_it_revokes_it(proxy, http, home):
    url = address(home, proxy.port)
    assert (home / "dashboard-token").stat().st_mode & 0o777 == 0o600
    assert address(home, proxy.port) == url
    assert "default-src 'none'" in http.get(url).headers["content-security-policy"]
    (home / "dashboard-token").unlink()
    assert address(home, proxy.port) != url
    assert http.get(url).status_code == 401


def test_no_other_file_is_served(proxy, http):
    for name in ("..%2Faccess.py", "%2E%2E/access.py", "index.html"):
        assert http.get(f"{proxy.url}/_killick/static/{name}").status_code == 404


def test_bad_queries_get_a_reason(api):
    assert "no session" in api("session", id="nope").text
    assert api("sessions", limit="many").status_code == 400
    assert "no memory" in api("memory", "DELETE", id="nope").text
    assert "sort should be one of" in api("session-list", sort="colour").text
    assert "days should be a whole number" in api("overview", days="-1").text
    assert "no original" in api("original", id="nope", ref="../token").text
    assert api("memory", "POST", text=" ").status_code == 400


def test_the_running_costs_end_at_the_receipts(api, session, ledger):
    session.save_something()
    ledger.note(Event(EventKind.EXPANSION, Source.CLI, session.name, stored_tokens=900))
    found = api("session", id=session.name).json()
    last = found["calls"][-1]
    assert last["spent"] / 1e9 == found["receipt"]["cost_usd"]
    assert last["direct_spent"] / 1e9 == found["receipt"]["direct_cost_usd"]
    assert [call["compaction"] for call in found["calls"] if call["compaction"]] == ["dead weight"]


def test_the_command_prints_the_address_of_a_running_proxy(cli, proxy, http):
    url = cli("dashboard", "--port", proxy.port).stdout.strip()
    assert url.startswith(proxy.url)
    assert "<title>Killick</title>" in http.get(url).text


def test_the_command_runs_a_proxy_if_there_is_none(provider, http, monkeypatch):
    for name in ("ANTHROPIC", "OPENAI", "CHATGPT", "GEMINI"):
        monkeypatch.setenv(f"KILLICK_UPSTREAMS__{name}", provider.url)
    command = [sys.executable, "-m", "killick", "dashboard", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert http.get(process.stdout.readline().strip()).status_code == 200
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_the_overview_agrees_with_the_commands(api, agent, proxy, ask):
    agent().work(2)
    agent("responses", session="s2").work(1)
    proxy.settle()
    overview, receipt = api("overview").json(), ask("receipt", "--since", "1d")
    for rows in (overview["days"], overview["projects"], api("session-list").json()["sessions"]):
        assert sum(row["cost_usd"] for row in rows) == pytest.approx(receipt["cost_usd"])
    assert overview["total"]["saved_usd"] == receipt["saved_usd"]
    assert api("overhead").json()["cost"] == ask("overhead")["cost"]


def test_a_session_is_titled_by_its_first_prompt_unless_it_is_private(api, agent, proxy):
    edit = Tool("Edit", {"file_path": "cart.py", "old_string": "a", "new_string": "b"})
    agent().say("Round the \x1b[1mtotals\x1b[0m", edit)
    agent(session="s2", headers={"x-killick": "private"}).say("Mend the payroll", edit)
    proxy.settle()
    titles = {row["id"]: row["title"] for row in api("session-list").json()["sessions"]}
    assert titles == {"s1": "Round the totals", "s2": ""}


@pytest.mark.parametrize("status", [400, 429, 500])
@pytest.mark.parametrize("turns", [0, 1])
def test_a_short_id_finds_a_request_that_failed(api, agent, proxy, provider, cli, status, turns):
    client = agent(session=SESSION)
    client.work(turns)
    client.items += client.api.prompt("Now the refunds.")
    provider.will_respond(status, text="no")
    assert client.post().status_code == status
    proxy.settle()
    assert api("requests", id=SESSION[:8]).json()["requests"][-1]["failed"]
    assert "Now the refunds." in api("context", id=SESSION[:8]).text
    assert "Now the refunds." in cli("inspect", "--session", SESSION[:8]).stdout


def test_parts_are_named_by_their_call_without_colours_or_secrets(api, agent, proxy, cli):
    secret = "ghp_" + "a1B2c3" * 6
    run = Tool("Bash", {"command": f"TOKEN={secret} pytest\necho done"}, "\x1b[31mFAILED\x1b[0m")
    cli("memory", "add", "Always test twice")
    agent().say("Test it.", [read("src/cart.py", source("cart", 2)), run])
    proxy.settle()
    pieces = [p for s in api("context", id="s1").json()["sections"] for p in s["pieces"]]
    reading, running = (piece for piece in pieces if piece["label"] == "result")
    assert reading["subject"] == "Read src/cart.py"
    assert running["subject"].endswith(" pytest") and running["text"] == "FAILED"
    assert [piece["text"].count("test twice") for piece in pieces if piece["by_killick"]] == [1]
    assert secret not in json.dumps(pieces) + cli("inspect", "--json").stdout


def test_memories_are_listed_as_the_first_release_listed_them(api, store):
    *_, old = store.put([Memory(text, "/src/shop") for text in ("ÉCOLE is a host", "Use make")])
    store.update(old, state=State.ARCHIVED)
    found = api("memories").json()
    assert (found["project"], found["projects"]) == ("/src/shop", ["/src/shop", ""])
    assert (found["total"], found["archived"]) == (1, 1)
    assert api("memories", archived="true").json()["total"] == 2
    assert api("memories", search="école host").json()["memories"][0]["text"] == "ÉCOLE is a host"


def test_only_a_tab_that_a_person_opened_may_review(api, store, cli, person, proxy):
    [memory] = store.put([Memory("Use tabs", None, reviewed=False)])
    assert "approval" not in cli("dashboard", "--port", proxy.port).stdout
    assert "own terminal" in api("review", "POST", id=memory.id, action="approve").text

    code = person("dashboard", "--port", proxy.port).stdout.strip().partition("approval=")[2]
    key = api("reviewer", "POST", approval=code).json()["reviewer"]
    assert api("reviewer", "POST", approval=code).status_code == 400
    assert api("review", "POST", id=memory.id, action="approve", reviewer=key).is_success
    assert store.get(None, memory.id).reviewed
