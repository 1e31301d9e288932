import shutil
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from killick_core.model.lifecycle import State
from memory.store.records import Memory
from proxy.dashboard.access import address
from receipts.entries import Event, Kind, Source
from tests.receipts.sessions import Session
from tests.support.agent import read

HOSTILE = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"
GUARDED = (
    "dashboard",
    "api/revision",
    "api/lifetime",
    "api/sessions",
    "api/session",
    "api/context",
    "api/memories",
)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=30_000)  # as long as `wait_until`, for a busy machine
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, proxy, home):
    """A page that must finish with no error, and ask for nothing but Killick."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith(proxy.url) or faults.append(sent.url))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def api(proxy, http, home):
    token = address(home, proxy.port).partition("token=")[2]

    def ask(name, method="GET", **query):
        url, headers = f"{proxy.url}/_killick/api/{name}", {"authorization": f"Bearer {token}"}
        return http.request(method, url, params=query, headers=headers)

    return ask


@pytest.mark.parametrize("token", [None, "", "wrong", "é"])
def test_nothing_is_shown_or_forgotten_without_the_token(proxy, http, home, store, token):
    [memory] = store.put([Memory("Use tabs", None)])
    query = {"id": memory.id} | ({} if token is None else {"token": token})
    for _ in ("before there is a token", "and after"):
        answers = [http.get(f"{proxy.url}/_killick/{route}", params=query) for route in GUARDED]
        answers.append(http.delete(f"{proxy.url}/_killick/api/memory", params=query))
        assert {answer.status_code for answer in answers} == {401}
        address(home, proxy.port)
    assert store.memories(None)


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


def test_the_running_costs_end_at_the_receipts(api, session, ledger):
    session.save_something()
    ledger.note(Event(Kind.EXPANSION, Source.CLI, session.name, stored_tokens=900))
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


def test_sessions_are_drawn_and_stored_text_stays_text(page, proxy, home, agent):
    page.goto(address(home, proxy.port))
    expect(page.get_by_text("No sessions yet")).to_be_visible()

    saver = Session(home, "a/b c&d")
    saver.save_something()
    agent(session=HOSTILE).say(HOSTILE, read(HOSTILE, HOSTILE * 40))
    proxy.settle()
    page.get_by_text("Recent messages").click()  # it appears with no reload
    page.locator("details details summary").first.click()
    expect(page.locator("pre")).to_have_text(HOSTILE)
    assert (page.title(), page.locator("main img").count()) == ("Killick", 0)

    page.locator("aside a").last.click()
    expect(page.locator(".tiles strong").first).to_have_text(f"${saver.receipt.saved_usd:.2f}")
    expect(page.locator(".chart .compaction")).to_have_count(1)
    expect(page.locator(".chart .series")).to_have_count(4)
    page.locator(".chart svg").first.hover()
    expect(page.locator(".tip").first).to_contain_text("Call 11")


def test_memories_can_be_searched_unfolded_and_forgotten(page, proxy, home, store):
    texts = (HOSTILE, "ÉCOLE is the staging host", "The old build used make")
    *_, old = store.put([Memory(text, "/src/shop") for text in texts])
    store.put([Memory("The blog uses Hugo", "/src/zblog")])
    store.update(old, state=State.ARCHIVED)
    page.goto(address(home, proxy.port) + "#memory")
    rows = page.locator(".memories li")
    expect(rows.locator("p")).to_have_text([texts[1], texts[0]])
    page.get_by_text("Show archived (1)").click()
    expect(rows.locator(".badge")).to_have_text(["archived", "fresh", "fresh"])

    page.get_by_label("Search memories").fill("école host")
    expect(rows).to_have_count(1)
    page.get_by_text("Forget", exact=True).click()
    assert len(store.memories("/src/shop")) == 3
    page.get_by_text("Yes, forget").click()
    expect(page.get_by_text("No memory matches")).to_be_visible()
    assert texts[1] not in [memory.text for memory in store.memories("/src/shop")]

    page.get_by_label("Search memories").fill("")
    page.get_by_label("Project").select_option("/src/zblog")
    expect(rows.locator("p")).to_have_text(["The blog uses Hugo"])
