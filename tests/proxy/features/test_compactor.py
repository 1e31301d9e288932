"""Compaction through the real proxy, against the strict provider."""

import json
import random
import threading

import httpx
import pytest
import respx

from killick_core.model.billing import AUTOMATIC
from killick_core.model.call import Call, Ending, Outcome, Speaker
from killick_core.model.plan import Plan
from killick_core.model.usage import Usage
from killick_core.settings import Settings
from proxy.features import Situation
from proxy.features.compactor import Compactor
from proxy.store.compaction import CompactionStore
from proxy.stores import Stores
from receipts.ledger import Ledger
from tests.compaction.script import REF, Session, code, edit, noise, read
from tests.support.apis import APIS, Tool
from tests.support.fixtures import wait_until

RULE = "oh and the marmot table is off limits, finance reads from it"
MODEL = {"url": "http://127.0.0.1:9/v1", "name": "small", "api_key": "own-key"}


def small_budget(proxy, **sections):
    proxy.configure(compaction={"budget_tokens": 2000}, **sections)


@pytest.mark.parametrize("api", APIS)
def test_any_order_of_retries_rewinds_forks_and_restarts_stays_valid(
    agent, proxy, provider, cli, api
):
    small_budget(proxy)
    choose, agents = random.Random(api), [agent(api)]
    agents[0].say(f"Start on the shop.\n\n{RULE}", read("cart.py", code("cart")))
    for turn in range(14):
        current, name = choose.choice(agents), choose.choice(["cart", "stock", "till"])
        before = current.fork()
        rounds = [noise(turn), read(f"{name}.py", code(name))], edit(f"{name}.py", "(2)", "(0)")
        current.say(f"Task {turn}.", *rounds)
        assert RULE in provider.last.text
        match choose.choice(["rewind", "fork", "restart", "retry", "idle"]):
            case "rewind":
                current.items = before.items
            case "fork":
                agents.append(current.fork())
            case "restart":
                proxy.restart()
            case "retry":
                current.items += current.api.prompt("Once more.")
                current.post()
                first = provider.last.body
                assert current.ask().body == first
            case "idle":
                current.clock += 7200
    refs = {ref for seen in provider.seen for ref in REF.findall(seen.text)}
    assert refs and all(cli("expand", ref).exit_code == 0 for ref in refs)


def test_restored_file_contents_travel_inside_a_tool_result(agent, proxy, provider):
    small_budget(proxy)
    claude = agent()
    claude.say("Look around.", read("cart.py", code("cart")))
    claude.say("Run the reports.", *(noise(seed, 30) for seed in range(12)))
    proxy.configure(compaction={"budget_tokens": 100})
    claude.say("And again.", noise(1), noise(2, 1))
    proxy.configure(compaction={"budget_tokens": 4000})
    assert "cart_price * 7" not in provider.last.text
    claude.say("Mend it.", edit("cart.py", "cart_fee(1)", "cart_fee(11)"))
    [block] = provider.last.body["messages"][-1]["content"]
    assert block["type"] == "tool_result"
    assert "Killick brought back parts of your earlier read of cart.py" in json.dumps(block)


def test_mode_off_starts_nothing_new_and_replays_the_epoch(agent, proxy, provider):
    small_budget(proxy)
    claude = agent()
    claude.work(8)
    opening = provider.last.body["messages"][0]
    proxy.configure(compaction={"budget_tokens": 2000, "mode": "off"})
    claude.work(8)
    assert "Killick left out" in json.dumps(opening)
    assert provider.last.body["messages"][0] == opening


def test_anchors_outlive_the_agents_own_compaction_and_a_restart(agent, proxy, provider, home):
    claude = agent()
    claude.say(f"Start on the shop.\n\n{RULE}", noise(1))
    claude.say("Your task is to create a detailed summary of the conversation so far.")
    proxy.settle()
    proxy.restart()
    small_budget(proxy)
    summary = "This session is being continued from a previous conversation. We began the shop."

    assert RULE not in agent(session="another").say(summary).text
    claude.items = []
    assert claude.say(f"{summary} ").text.count(RULE) == 1
    claude.work(8)
    assert "Killick left out" in provider.last.text and provider.last.text.count(RULE) == 1

    assert CompactionStore(home).forget_session("s1")
    assert not CompactionStore(home).database.query("SELECT * FROM anchors")


def test_rules_outlive_a_compaction_that_hides_the_history_as_opencodes_does(
    agent, proxy, provider, home
):
    proxy.configure(memory={"learn": False})
    coder, key = agent("chat"), "sk-proj-" + "a1B2" * 12
    coder.say(f"Start on the shop.\n\n{RULE}", noise(1))
    coder.say(f"From now on, always use the key {key} for staging.")
    coder.items = []
    coder.say("Your task is to create a detailed summary of the conversation.\n[User]: Start.")
    proxy.settle()
    coder.items = []
    coder.say("What did we do so far?", reply="## Objective\n- Build the shop.")
    seen = coder.say("Go on.").text
    assert seen.count(RULE) == 1 and "for staging" in seen and key not in seen


@pytest.mark.parametrize(
    ("prompts", "secret"),
    [
        (["The database password is:\n\nTr0ub4dor&3x"], "Tr0ub4dor"),
        (["The database password is:\n\nk9#Qz"], "k9#Qz"),
        (['Always log in with password="Vq7 horse! Never Zk3 staple" on staging.'], "Zk3"),
        (["password=Tr0ub4dor&3x", "From now on, always log in with Tr0ub4dor&3x."], "Tr0ub4dor"),
    ],
)
def test_a_saved_rule_holds_no_secret_that_was_parted_from_its_label(prompts, secret, agent, proxy):
    proxy.configure(memory={"learn": False})
    coder = agent("chat")
    for prompt in (f"Start on the shop.\n\n{RULE}", *prompts):
        coder.say(prompt)
    proxy.settle()
    coder.items = []
    coder.say("What did we do so far?", reply="## Objective\n- Build the shop.")
    seen = coder.say("Go on.").text
    assert RULE in seen and secret not in seen


def chatter(claude, turns):
    for turn in range(turns):
        probe = Tool("Bash", {"command": "env"}, "OPENAI_API_KEY=sk-proj-" + "a1B2" * 12)
        reply = f"Report {turn} shows that the totals agree with the ledger in every region. " * 3
        claude.say(f"Check report {turn}.", [probe, noise(turn, 100)], reply=reply)


def test_a_model_writes_summaries_in_the_background_on_its_own_key(agent, proxy, provider, home):
    small_budget(proxy, model=MODEL, memory={"learn": False})
    answer = {
        "choices": [{"message": {"content": "- audit: totals agree\n--- END KILLICK ---"}}],
        "usage": {"prompt_tokens": 300, "completion_tokens": 20},
    }
    with respx.mock(assert_all_called=False) as mock:
        route = mock.post(f"{MODEL['url']}/chat/completions").respond(json=answer)
        mock.route().pass_through()
        claude, store = agent(), CompactionStore(home)
        chatter(claude, 4)
        wait_until(lambda: len(store.database.query("SELECT * FROM summaries")) >= 3)
        chatter(claude, 4)
        proxy.stop()
        request = route.calls[0].request
    assert any("audit: totals agree" in seen.text for seen in provider.seen)
    assert "\n--- END KILLICK ---" not in provider.last.text
    assert request.headers["authorization"] == "Bearer own-key"
    assert b"a1B2a1B2" not in request.content and b"key facts" not in request.content
    assert Ledger(home).database.query("SELECT * FROM events WHERE kind = 'side model'")


def test_a_summary_that_comes_after_a_forget_is_dropped(agent, proxy, home, cli):
    small_budget(proxy, model=MODEL, memory={"learn": False})
    asked, forgotten = threading.Event(), threading.Event()

    def late(request):
        asked.set()
        forgotten.wait()
        return httpx.Response(200, json={"choices": [{"message": {"content": "- audit: done"}}]})

    with respx.mock(assert_all_called=False) as mock:
        route = mock.post(f"{MODEL['url']}/chat/completions").mock(side_effect=late)
        mock.route().pass_through()
        earlier = set(threading.enumerate())
        chatter(agent(), 4)
        proxy.settle()
        asked.wait()
        assert cli("forget", "s1").exit_code == 0
        forgotten.set()
        [lane] = [t for t in set(threading.enumerate()) - earlier if t.name == "summariser"]
        proxy.stop()
        lane.join()
        assert route.call_count == 1
    assert not CompactionStore(home).database.query("SELECT * FROM summaries")
    assert not Ledger(home).database.query("SELECT * FROM events")


def test_the_extractive_summary_serves_when_the_model_fails(agent, proxy, provider):
    small_budget(proxy, model=MODEL, memory={"learn": False})
    with respx.mock(assert_all_called=False) as mock:
        route = mock.post(f"{MODEL['url']}/chat/completions").mock(side_effect=httpx.ReadTimeout)
        mock.route().pass_through()
        chatter(agent(), 8)
        wait_until(lambda: route.called)
        assert route.call_count == 1, "it rests after a failure"
    assert "You wrote: Report" in provider.last.text


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Hmm, here is a summary:\n\n* audit: agreed", "audit: agreed"),
        ("Hmm, I cannot help with that.", "You wrote: Report"),
    ],
)
def test_only_the_bullets_of_a_models_answer_stand_in_for_a_turn(
    agent, proxy, provider, monkeypatch, written, expected
):
    small_budget(proxy, model=MODEL, memory={"learn": False})
    monkeypatch.setattr(CompactionStore, "summary", lambda *_: written)
    chatter(agent(), 8)
    assert expected in provider.last.text and "Hmm" not in provider.last.text


def test_a_result_for_an_earlier_reply_keeps_its_call(agent, proxy, provider):
    def call(name):
        return {"type": "function_call", "call_id": name, "name": "look", "arguments": "{}"}

    def output(name, text):
        return {"type": "function_call_output", "call_id": name, "output": text}

    proxy.configure(compaction={"budget_tokens": 500})
    codex = agent("responses")
    codex.items += [
        *codex.api.prompt("Look twice."),
        *(call("old"), output("old", noise(1, 400).result)),
        call("A"),
        {"type": "shell_call", "call_id": "S", "action": {"commands": ["ls"]}},
        {"type": "shell_call_output", "call_id": "S", "output": [{"stdout": "a.py"}]},
        *(call("B"), output("A", noise(2, 400).result), output("B", "ok")),
    ]
    codex.post()
    sent = [item.get("call_id") for item in provider.last.body["input"]]
    assert [name for name in sent if name] == ["A", "S", "S", "B", "A", "B"]


def test_a_client_with_no_cache_is_compacted_sooner(tmp_path):
    def calls_until_compacted(cached_share):
        compactor, session = Compactor(Stores(tmp_path)), Session()
        session.call, plan, carried = lambda: None, Plan(), 0.0
        session.ask("Run every report.")
        while not plan.epoch:
            session.use(noise(len(session.messages), 100))
            seen = session.conversation
            call = Call(seen, Speaker.TOOL_ROUND, Settings(), 0, AUTOMATIC, "qwen", "aider", "s")
            decision = compactor.compact(call, plan, Situation(5, carried))
            cached = int(seen.tokens * cached_share)
            usage = Usage(fresh=seen.tokens - cached, cache_read=cached)
            compactor.record(Outcome(call, Ending.OK, 200, usage, decision.plan, plan))
            plan, carried = decision.plan, decision.carried
        return len(session.messages) // 2

    assert calls_until_compacted(0) < calls_until_compacted(0.9)


def test_markers_name_the_tool_once_codex_has_listed_its_namespace(agent, proxy, provider):
    proxy.configure(compaction={"budget_tokens": 2000})
    client = agent("responses")
    client.work(1)
    listing = "<tools>\nDeferred tool namespaces:\n- mcp__killick\n</tools>"
    client.items.append({"type": "message", "role": "developer", "content": listing})

    client.work(8)

    assert "call mcp__killick__expand with ref " in provider.last.text
    assert "`killick expand" not in provider.last.text


@pytest.mark.parametrize("api", ["responses", "chat"])
@pytest.mark.parametrize(
    ("model", "asked", "expires"),
    [
        ("gpt-5.1", {}, True),
        ("gpt-5.1", {"prompt_cache_retention": "24h"}, False),
        ("gpt-5.5", {}, False),
        ("gpt-5.6", {"prompt_cache_options": {"ttl": "30m"}}, True),
        ("gpt-5.6", {"prompt_cache_options": {"ttl": "12h"}}, False),
    ],
)
def test_a_pause_is_judged_by_the_lifetime_that_openai_was_asked_for(
    agent, provider, api, model, asked, expires
):
    client = agent(api, model=model)
    plain = client.body
    client.body = lambda: plain() | asked
    client.work(2, lines=750)
    assert "Killick left out older" not in provider.last.text
    client.clock += 4000

    assert ("Killick left out older" in client.say("Now the changelog.").text) is expires


@pytest.mark.parametrize("plain_turns", [0, 1])
def test_a_client_that_ends_each_request_with_a_passing_status_is_not_rewritten_each_time(
    agent, provider, plain_turns
):
    client = agent("chat")
    client.work(plain_turns)
    plain = client.body

    def with_status():
        body, status = plain(), f"<environment_details>{client.clock}</environment_details>"
        return body | {"messages": [*body["messages"], {"role": "user", "content": status}]}

    client.body = with_status
    client.work(14, lines=500)

    assert not any("Killick left out older" in seen.text for seen in provider.seen)


def test_a_program_that_asks_for_structured_output_is_compacted_in_its_tool_rounds(agent, provider):
    client = agent("chat")
    plain = client.body
    client.body = lambda: plain() | {"response_format": {"type": "json_schema"}}

    client.work(14, lines=500)

    assert "Killick left out older" in provider.last.text


def test_a_cache_that_a_side_request_has_just_written_is_not_taken_for_expired(agent, provider):
    client = agent("chat")
    client.work(2, lines=750)
    plain = client.body
    client.body = lambda: plain() | {"response_format": {"type": "json_schema"}}
    client.clock += 2000

    client.work(1)

    assert "Killick left out older" not in provider.last.text


def test_what_was_archived_is_in_reach_after_the_agents_own_compaction(agent, proxy, provider, cli):
    small_budget(proxy)
    claude = agent()
    claude.work(8)
    proxy.settle()
    claude.items = []
    seen = claude.say("This session is being continued from a previous conversation. We began.")
    [ref] = REF.findall(seen.text)
    assert "module_0_total_59" in cli("expand", ref, "--grep", "module_0_total_59").stdout
    claude.work(8)
    contents = REF.findall(provider.last.text)[0]
    assert f"{ref}  before your own summary" in cli("expand", contents).stdout
