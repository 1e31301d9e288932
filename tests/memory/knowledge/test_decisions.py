from memory.knowledge.store import KnowledgeStore
from tests.support.agent import read
from tests.support.apis import Tool

CENTS = "We decided to store prices as integer cents because floats lose pennies."


def edit(path, new="x = 1", **result):
    return Tool("Edit", {"file_path": str(path), "old_string": "a", "new_string": new}, **result)


def cards_in(seen):
    return seen.text.partition("--- KILLICK DECISIONS")[2].partition("--- END KILLICK DEC")[0]


def test_an_edit_is_tied_to_the_decision_that_led_to_it(proxy, agent, project_dir, briefing):
    claude = agent()
    claude.say(CENTS)
    claude.say("Go ahead.", edit(project_dir / "money.py"), edit("no.py", is_error=True))
    claude.say("Now fix the footer.", edit("footer.html"))
    claude.say("And the cart.", edit("cart.py", "# prices are integer cents"))
    proxy.settle()
    assert "integer cents" in briefing("money.py", session_id="a")
    assert "integer cents" in briefing("cart.py", session_id="b")
    assert briefing("footer.html", session_id="c") == briefing("no.py", session_id="c") == ""
    assert briefing("money.py", session_id="s1") == ""  # it has just been told by the user


def test_a_private_session_leaves_nothing(proxy, agent, home, project_dir, remember):
    from killick_core.local.launches import Launch, register_launch

    remember(CENTS)
    proxy.url, url = proxy.url + register_launch(home, Launch(private=True)), proxy.url
    agent().say(CENTS, edit("money.py"))
    proxy.url = url
    proxy.settle()
    store = KnowledgeStore(home)
    assert store.db.query("SELECT * FROM links") == store.db.query("SELECT * FROM threads") == []


def test_cards_rank_by_path_then_keywords_then_recency(proxy, agent, remember, tie):
    proxy.configure(retrieval={"memory_tokens": 0, "brief_tokens": 0})
    named = remember(CENTS)
    matching = remember("Uploads are resized by the thumbnail worker.")
    recent = remember("Sessions live in Redis.")
    for memory, path in ((named, "src/money.py"), (matching, "up.py"), (recent, "auth.py")):
        tie(memory, path)
    claude = agent()
    cards = cards_in(claude.say("Call the thumbnail worker from money.py:12"))
    assert cards.index(named) < cards.index(matching) < cards.index(recent)
    assert "why: because floats lose pennies." in cards and "src/money.py: edited" in cards
    assert claude.say("Look at src/money.py again").text.count("KILLICK DECISIONS (") == 1


def test_everyday_words_call_up_no_card(proxy, agent, remember, tie):
    proxy.configure(retrieval={"memory_tokens": 0, "brief_tokens": 0})
    tie(remember("The ledger will commit a batch and push it to Oslo.", "--kind", "note"), "a.py")
    assert "Oslo" not in agent().say("Commit and push").text
    assert "Oslo" in agent().say("Shrink the ledger batch").text


def test_recent_decisions_come_only_with_the_first_cards(proxy, agent, remember, tie):
    proxy.configure(retrieval={"brief_tokens": 0})
    for n in range(7):
        tie(remember(f"Service{n} owns table{n} alone{n}."), f"s{n}.py")
    claude = agent()
    assert cards_in(claude.say("Tidy the footer links")).count("\n- [") == 5
    assert "Service0" not in claude.say("Tidy the header links").text
    assert "s0.py: edited" in claude.say("Tidy s0.py").text


def test_other_memories_take_two_slots_and_all_fit_the_budget(proxy, agent, remember, tie):
    proxy.configure(retrieval={"memory_tokens": 0})
    for n in range(4):
        long = " ".join(f"w{n}x{i}" for i in range(90))
        tie(remember(f"Choice{n} {long} because {long}"), f"{'deep/' * 20}d{n}.py")
        tie(remember(f"Remark{n} about{n} part{n}", "--kind", "note"), f"n{n}.py")
    cards = cards_in(agent().say("Compare n0.py n1.py n2.py n3.py"))
    assert cards.count("Remark") == 2 and cards.count("Choice") == 3
    assert len(cards) <= 2000


def test_a_superseded_decision_leaves_every_channel(agent, cli, person, remember, tie, briefing):
    old, new = remember(CENTS), remember("Amounts use the Decimal type.")
    tie(old, "money.py")
    cli("question", "open", "What about yen?", "--about", old)
    person("review", old, "--supersede", new)
    claude = agent()
    claude.say("Why does money.py store prices as it does?", read("money.py", "x"))
    assert "pennies" not in claude.provider.last.text and "yen" not in claude.provider.last.text
    assert briefing("money.py", session_id="a") == ""
    person("review", old, "--restore")
    assert "pennies" in briefing("money.py", session_id="a")


def test_forgetting_a_project_erases_its_knowledge(home, cli, project_dir, write, remember, tie):
    write("README.md", "# Shop\nText")
    cli("docs", "ingest")
    cli("question", "open", "Yen?", "--file", "money.py")
    tie(remember(CENTS), "money.py")
    store = KnowledgeStore(home)
    store.forget_project(str(project_dir))
    for table in ("documents", "chunks", "links", "questions", "question_subjects"):
        assert store.db.query(f"SELECT * FROM {table}") == []


def test_talk_of_a_decision_does_not_tie_it_to_other_work(proxy, agent, briefing):
    monday, friday = agent(), agent(session="s2")
    monday.say(CENTS)
    monday.say("Now align the footer.", edit("footer.html"))
    friday.say("How is money kept?", reply=f"From Killick memory: {CENTS}")
    friday.say("Go ahead.", edit("header.html"))
    proxy.settle()
    assert briefing("footer.html", session_id="a") == briefing("header.html", session_id="a") == ""
