"""The dashboard in a real browser. They are in one file so as to share it."""

import re
import shutil
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from killick_core.local.project import project_at
from killick_core.model.call import Ending
from memory.learn.learning import remember
from memory.store.records import Memory
from proxy.dashboard.access import address
from receipts.ledger import DAY
from tests.receipts.sessions import Session, words
from tests.support.agent import read, source
from tests.support.apis import Tool
from tests.support.fixtures import wait_until

HOSTILE = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"
SHOP = "/src/shop"
OLD, NEW = "We use npm for the frontend", "We use pnpm for the frontend, not npm"
PLACE = """[scrollY, String(getSelection()), document.activeElement.outerHTML, location.hash,
    document.querySelectorAll("details[open]").length]"""


@pytest.fixture(scope="module")
def context():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=30_000)  # as long as `wait_until`, for a busy machine
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_context(locale="en-US", timezone_id="UTC")


@pytest.fixture
def page(context, proxy):
    """A page that must finish with no error of its own, and ask for nothing but Killick."""
    page, faults, own = context.new_page(), [], proxy.url

    def logged(message):
        if message.type == "error" and not message.location["url"].startswith(
            f"{own}/_killick/api"
        ):
            faults.append(message.text)

    page.on("console", logged)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def visit(page, proxy, home):
    return lambda place: page.goto(f"{address(home, proxy.port)}#{place}")


def hurry(page):
    """A tab that comes back into view asks for news at once."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def texts(store):
    return [memory.text for memory in store.memories(SHOP)]


def test_spending_is_summed_narrowed_searched_and_sorted(page, visit, home):
    visit("overview")
    expect(page.get_by_text("No sessions yet")).to_be_visible()
    saver = Session(home, "a/b c&d", project=project_at("/src/billing/api"))
    saver.save_something()
    Session(home, "refused", project=project_at("/src/search/api")).call(ending=Ending.FAILED)
    Session(home, "ancient", at=time.time() - 45 * DAY).work(1)
    saved, cost = f"${saver.receipt.saved_usd:.2f}", f"${saver.receipt.cost_usd:.2f}"
    hurry(page)
    expect(page.locator(".tiles strong").first).to_have_text(saved)
    page.reload()  # a row that came after the first drawing would wait for a click
    expect(page.locator("td.main a")).to_have_text(["billing/api", "search/api"])
    page.get_by_role("img", name="Spending by day").press("End")
    expect(page.locator(".tip")).to_contain_text(re.compile(r", 20\d\d ·"))

    page.get_by_role("link", name="Sessions").click()
    names, total = page.locator("td.main a"), page.locator(".total")
    expect(total).to_contain_text("2 sessions")
    expect(page.get_by_role("row", name="refused")).to_contain_text("all failed")
    expect(page.get_by_role("row", name="a/b c&d")).to_contain_text(cost)
    button(page, "All time").click()
    button(page, "Cost").click()
    expect(names).to_have_text(["Session a/b c&d", "Session ancient", "Session refused"])
    page.get_by_label("Search sessions").fill("API")
    expect(total).to_contain_text("2 sessions")
    page.get_by_label("Project").select_option("billing/api")
    page.reload()
    expect(names).to_have_text(["Session a/b c&d"])

    names.press("Enter")
    expect(page.locator(".tiles strong").first).to_have_text(saved)
    expect(page.locator(".chart .compaction")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(names).to_be_focused()
    visit("sessions/refused")
    expect(page.get_by_text("Every call of this session failed")).to_be_visible()


def test_a_narrow_dark_page_fits_and_keeps_a_files_name(page, visit, home, store):
    loser = Session(home)
    loser.use_tool(words(900), file_path=f"/src/shop/{'deep/' * 16}basket.py")
    loser.inject(words(300))
    loser.call()
    store.put([Memory("x" * 300, SHOP, "instruction")])
    page.set_viewport_size({"width": 400, "height": 800})
    page.emulate_media(color_scheme="dark")
    places = {"memory": ".brief", "overview": "td.main", "sessions": ".total"}
    for place, last in (places | {"sessions/s-1": ".rows .name"}).items():
        visit(place)
        expect(page.locator(last).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
    name = page.locator(".rows .name")
    expect(name).to_have_text("/basket.py")
    assert name.evaluate("name => name.scrollWidth <= name.clientWidth")
    expect(page.locator(".tiles .card").first).to_have_text(re.compile(r"^Lost \(est\.\)\$0\.00"))
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 17, 23)")


def test_a_compaction_shows_what_it_dropped_and_references_open(page, visit, proxy, agent):
    proxy.configure(compaction={"budget_tokens": 2500})
    client = agent()
    client.say(HOSTILE, read("src/oldest.py", f"{HOSTILE}\n{source('oldest')}"))
    client.work(6)
    proxy.settle()
    visit("sessions/s1")
    page.get_by_role("group", name="Compactions").get_by_role("button").first.click()
    dropped = page.locator(".changes details", has_text="Dropped")
    dropped.locator("summary").click()
    dropped.locator("summary", has_text="resultRead src/oldest.py").click()
    expect(dropped.locator("pre")).to_contain_text(HOSTILE)

    page.get_by_text("Older turns").click()
    reference = page.locator(".reference").first
    reference.press("Enter")
    dialog = page.get_by_role("dialog")
    dialog.locator(".reference").first.click()
    expect(dialog.locator("pre")).to_contain_text(HOSTILE)
    page.keyboard.press("Escape")
    expect(reference).to_be_focused()

    page.get_by_label("Request", exact=True).select_option(index=0)
    button(page, "In order").click()
    expect(page.locator("summary")).to_contain_text(["Project rule", HOSTILE, "# Environment"])
    assert (page.title(), page.locator("main img").count()) == ("Sessions · Killick", 0)


def test_live_calls_leave_the_readers_place_alone(page, visit, proxy, agent):
    first, second = agent(), agent(session="s2")
    second.clock += 60
    first.work(1)
    proxy.settle()
    visit("sessions/s1")
    page.get_by_text("Recent messages").click()
    page.locator("summary", has_text="result").click()
    page.locator("pre").focus()
    page.locator("pre").evaluate("pre => getSelection().selectAllChildren(pre)")
    before = page.evaluate(PLACE)
    for client in (first, second):
        client.work(1)
    proxy.settle()
    hurry(page)
    expect(page.get_by_text("4 requests on record")).to_be_visible()
    expect(page.locator(".title")).to_contain_text("4 calls")
    assert all(before) and page.evaluate(PLACE) == before

    page.get_by_role("link", name="‹ Sessions").click()
    top = page.locator("td.main a").first
    expect(top).to_have_attribute("href", "#sessions/s2")
    first.clock += 120
    first.work(1)
    proxy.settle()
    hurry(page)
    expect(page.get_by_text("Update the list")).to_be_visible()
    expect(top).to_have_attribute("href", "#sessions/s2")
    page.get_by_text("Update the list").click()
    expect(top).to_have_attribute("href", "#sessions/s1")


def test_the_brief_is_shown_and_its_project_stays(page, visit, proxy, agent, store, tmp_path):
    edit = Tool("Edit", {"file_path": "cart.py", "old_string": "a", "new_string": "b"})
    missing = Tool("Bash", {"command": "python -m pytest"}, "python: command not found", True)
    agent().say("Round the totals", missing, Tool("Bash", {"command": "python3 -m pytest"}), edit)
    proxy.settle()
    visit("memory")
    expect(page.locator(".brief li")).to_contain_text(["python3 -m pytest", "Round the totals"])
    page.get_by_label("New memory").fill("Half a thou")
    (blog := tmp_path / "blog").mkdir()
    store.put([Memory("The blog uses Hugo", str(blog))])
    agent(session="s2", cwd=blog).say("Hello")
    proxy.settle()
    hurry(page)
    expect(page.get_by_role("option")).to_have_count(3)
    expect(page.get_by_label("New memory")).to_have_value("Half a thou")
    expect(page.get_by_label("New memory")).to_be_focused()
    page.reload()
    expect(page.get_by_label("Project", exact=True)).to_have_value("shop")


def test_memories_are_paged_marked_and_found_by_a_question(page, visit, store):
    store.put([Memory("Staging listens on port 9443", SHOP, pinned=True, created_at=1.7e9)])
    store.put(Memory(f"Report {n} is built nightly", SHOP) for n in range(200))
    for text in (OLD, NEW):
        remember(store, Memory(text, SHOP, "decision"))
    visit("memory?page=4")
    rows = page.locator(".memories li")
    button(page, "Next").click()
    expect(rows).to_have_count(3)
    expect(rows.last).to_contain_text(re.compile("9443.*pinned.*Nov 14, 2023"))
    button(page, "Superseded 1").click()
    expect(rows).to_contain_text([f"{OLD}Superseded by: {NEW}superseded"])
    button(page, "All 203").click()
    page.get_by_label("Search memories").fill("which port does staging use")
    expect(rows.first).to_contain_text(re.compile("port 9443.*would be recalled"))


def test_memories_are_added_edited_pinned_and_approved_by_keyboard(page, proxy, store, person):
    [learned] = store.put([Memory("Always lint first", SHOP, "instruction", reviewed=False)])
    page.goto(person("dashboard", "--port", proxy.port).stdout.strip())
    page.get_by_role("link", name="Memory").press("Enter")
    button(page, "Approve").press("Enter")
    expect(page.locator(".brief li")).to_have_text([learned.text])
    assert "approval" not in page.url and store.get(SHOP, learned.id).reviewed

    page.get_by_label("New memory").fill(HOSTILE)
    page.keyboard.press("Enter")
    row = page.locator(".memories li").first
    expect(row.locator(".text")).to_have_text(HOSTILE)
    button(row, "Edit").press("Enter")
    row.get_by_role("textbox").fill("Staging listens on port 9443")
    page.keyboard.press("Enter")
    expect(button(row, "Edit")).to_be_focused()
    expect(row.locator(".text")).to_have_text("Staging listens on port 9443")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(button(row, "Unpin")).to_be_focused()
    assert [m.text for m in store.memories(SHOP) if m.pinned] == ["Staging listens on port 9443"]


def test_forgetting_can_be_undone_even_after_a_double_click(page, visit, store):
    store.put([Memory(text, SHOP) for text in ("Deploys go out on Friday", "The queue is Redis")])
    visit("memory")
    row = page.locator(".memories li").first
    button(row, "Forget").dblclick()
    button(row, "Undo").click()
    button(row, "Forget").click()
    expect(button(row, "Undo")).to_be_focused()
    assert len(texts(store)) == 2
    page.reload()
    wait_until(lambda: texts(store) == ["Deploys go out on Friday"])


@pytest.mark.parametrize(("answer", "left"), [("all it replaced", []), ("restore the old", [OLD])])
def test_forgetting_a_correction_asks_about_what_it_replaced(page, visit, store, answer, left):
    for text in (OLD, NEW):
        remember(store, Memory(text, SHOP, "decision"))
    visit("memory")
    row = page.locator(".memories li").first
    button(row, "Forget").click()
    expect(row.get_by_role("alert")).to_contain_text(OLD)
    row.get_by_role("button", name=answer).click()
    button(row, "Erase now").click()
    expect(page.locator(".brief li")).to_have_text(left)
    wait_until(lambda: texts(store) == left)


def test_an_error_stays_and_a_change_made_meanwhile_is_not_overwritten(page, visit, store):
    [memory] = store.put([Memory("The queue is Redis", SHOP)])
    visit("memory")
    button(page, "Edit").click()
    page.get_by_label("Text of the memory").fill("The queue is Kafka")
    store.update(memory, text="The queue is SQS")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("It now says: The queue is SQS")
    store.put([Memory("Deploys go out on Friday", SHOP)])
    hurry(page)
    expect(page.get_by_text("Show 1 new one")).to_be_visible()
    expect(page.get_by_label("Text of the memory")).to_have_value("The queue is Kafka")
    button(page.get_by_role("alert"), "Dismiss").click()
    assert "The queue is SQS" in texts(store)
