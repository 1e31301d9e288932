"""Plans are found by content, committed first and replayed identically."""

import json
import re

import pytest

from tests.support.agent import read, source
from tests.support.apis import APIS, NOTES, Tool

every_api = pytest.mark.parametrize("api", APIS)
QUESTION = "Which port does staging listen on?"
FACT = "Staging listens on port 9000"


@pytest.fixture
def small_budget(proxy):
    proxy.configure(compaction={"budget_tokens": 2500})


def integrity(cli):
    return json.loads(cli("receipt", "--json").stdout)["integrity"]


def extends(api, earlier, later):
    before, after = api.sequence(earlier.body), api.sequence(later.body)
    return after[: len(before)] == before


@every_api
def test_requests_only_grow_between_compactions(agent, proxy, provider, cli, api, small_budget):
    client = agent(api)
    for turn in range(6):
        client.work(2)
        if turn % 2:
            proxy.restart()

    pairs = zip(provider.seen, provider.seen[1:], strict=False)
    cuts = sum(not extends(client.api, *pair) for pair in pairs)
    receipt = json.loads(cli("receipt", "--json").stdout)
    assert 0 < cuts == receipt["compactions"] < len(provider.seen) / 2
    assert not any(seen.rejected for seen in provider.seen)
    assert all(NOTES in seen.text for seen in provider.seen)
    assert len(provider.last.raw) < len(json.dumps(client.body()))
    assert receipt["integrity"]["fail_opens"] == 0


@every_api
def test_a_recall_is_replayed_in_place_whatever_changes(agent, proxy, cli, api):
    cli("memory", "add", FACT)
    client = agent(api)
    first = client.say(QUESTION)
    [memory] = json.loads(cli("memory", "list", "--json").stdout)
    cli("memory", "forget", memory["id"])
    proxy.configure(retrieval={"enabled": False}, compaction={"mode": "off"})
    proxy.restart()

    later = client.say("Now rename the helper.")

    assert later.text.count(FACT) == 1
    assert extends(client.api, first, later)


@pytest.mark.parametrize("session", ["named", None])
def test_two_conversations_with_one_opening_keep_their_own_recall(agent, provider, cli, session):
    cli("memory", "add", FACT)
    first, second = agent(session=session), agent(session=session)
    first.say(QUESTION)
    cli("memory", "forget", json.loads(cli("memory", "list", "--json").stdout)[0]["id"])

    assert FACT not in second.say(QUESTION).text
    assert FACT in first.say("Go on.").text
    assert FACT not in second.say("Go on.").text
    assert not any(seen.rejected for seen in provider.seen)


def test_the_same_opening_in_another_project_gets_its_own_recall(agent, cli, tmp_path):
    cli("memory", "add", FACT)

    assert FACT in agent().say(QUESTION).text
    assert FACT not in agent(cwd=tmp_path / "other" / "shop").say(QUESTION).text
    assert FACT not in agent(cwd=None).say(QUESTION).text
    assert FACT not in agent(headers={"x-killick-project": "/srv/other"}).say(QUESTION).text


def test_a_retry_is_sent_as_it_was(agent, provider, cli):
    cli("memory", "add", FACT)
    client = agent()
    client.items += client.api.prompt(QUESTION)
    provider.will_respond(529)
    assert client.post().status_code == 529
    cli("memory", "add", "Staging also listens on port 9443 for TLS")

    client.ask()

    assert provider.seen[0].raw == provider.seen[1].raw
    assert client.say("Go on.").text.count(FACT) == 1


def test_forks_and_rewinds_find_their_plans(agent, provider, small_budget):
    trunk = agent()
    trunk.work(3)
    early = trunk.fork()
    trunk.work(6)
    branch = trunk.fork()
    branch.headers["x-claude-code-session-id"] = "another"

    for client in (branch, trunk, early, branch):
        client.work(3)

    assert not any(seen.rejected for seen in provider.seen)


def test_thinking_that_the_agent_drops_does_not_lose_the_plan(agent, cli):
    cli("memory", "add", FACT)
    client = agent("responses")
    client.say(QUESTION)
    client.say("Go on.")
    client.items = [item for item in client.items if item["type"] != "reasoning"]

    assert FACT in client.say("And again.").text


def test_signed_blocks_keep_their_values_and_order(agent, provider, cli):
    cli("memory", "add", FACT)
    signed = [
        {"type": "thinking", "thinking": "", "signature": "one"},
        {"type": "server_tool_use", "id": "srv_1", "name": "tool_search", "input": {"q": "x"}},
        {"type": "tool_search_tool_result", "tool_use_id": "srv_1", "content": {"found": []}},
        {"type": "redacted_thinking", "data": "two"},
        {"type": "tool_use", "id": "t1", "name": "Read", "input": {"z": 1, "a": 2}},
    ]
    result = {"type": "tool_result", "tool_use_id": "t1", "content": "X"}
    client = agent()
    client.items = [
        {"role": "user", "content": "Start."},
        {"role": "assistant", "content": signed},
        {"role": "user", "content": [result, {"type": "text", "text": QUESTION}]},
    ]

    *_, reply, last = client.ask().body["messages"]

    assert json.dumps(reply["content"]) == json.dumps(signed)
    assert last["content"][0] == result
    assert FACT in last["content"][-1]["text"]
    assert ["cache_control" in block for block in last["content"]][-2:] == [False, True]


@every_api
@pytest.mark.parametrize("budget", [1, 400, 1500])
def test_parallel_calls_stay_with_their_results(agent, proxy, provider, api, budget):
    proxy.configure(compaction={"budget_tokens": budget})
    client = agent(api)
    for turn in range(4):
        files = [read(f"f{turn}_{n}.py", source(f"f{turn}_{n}", 25)) for n in range(3)]
        client.say(f"Compare the files of step {turn}.", files, Tool("Bash", {"command": "ls"}))
        assert all(file.result in provider.seen[-2].text for file in files)

    assert not any(seen.rejected for seen in provider.seen)
    assert source("f0_0", 25) not in provider.last.text


@pytest.mark.parametrize(
    ("api", "state"),
    [
        ("messages", {"thread": {"type": "continue"}}),
        ("responses", {"previous_response_id": "resp_1"}),
        ("responses", {"conversation": "conv_1"}),
        ("gemini", {"cachedContent": "cachedContents/1"}),
    ],
)
def test_a_partial_history_is_forwarded_untouched(agent, proxy, provider, cli, api, state):
    cli("memory", "add", FACT)
    client = agent(api, headers={"x-killick": "off"})
    client.work(4)
    proxy.configure(compaction={"budget_tokens": 200})
    client.items += client.api.prompt(QUESTION)
    body = json.dumps(client.body() | state).encode()

    client.post(body, {"x-killick": "on"})

    assert provider.last.raw == body


@every_api
def test_an_unknown_history_three_times_the_window_is_accepted(agent, proxy, provider, api):
    proxy.configure(receipts={"models": {"*": {"window": 20_000}}})
    client = agent(api, headers={"x-killick": "off"})
    client.work(12, lines=400)
    del client.headers["x-killick"]
    provider.window = 20_000
    assert len(json.dumps(client.body())) // 4 > 3 * provider.window

    seen = client.say("What is left to do?")

    assert "What is left to do?" in seen.text
    assert not any(seen.rejected for seen in provider.seen)


def test_a_refused_signature_is_repaired_for_good(agent, proxy, provider, cli):
    cli("memory", "add", FACT)
    client = agent()
    client.say(QUESTION)
    client.items[-1]["content"][0]["signature"] = "bound:elsewhere"

    client.say("Go on.")
    proxy.restart()
    last = client.say("And finish.")

    assert [bool(seen.rejected) for seen in provider.seen] == [False, True, False, False]
    assert last.text.count("bound:") == 1
    assert integrity(cli)["repairs"] == 1


@pytest.mark.parametrize("loss", ["erased", "moved"])
def test_a_conversation_whose_plan_is_lost_is_repaired_for_good(agent, proxy, provider, cli, loss):
    cli("memory", "add", FACT)
    client = agent()
    assert FACT in client.say(QUESTION).text
    proxy.settle()
    if loss == "erased":
        assert cli("forget", "s1", "--yes").exit_code == 0
    else:
        client.headers["x-killick-project"] = "/srv/renamed"

    client.say("Go on.")
    client.say("And finish.")

    assert [bool(seen.rejected) for seen in provider.seen] == [False, True, False, False]


def test_a_refusal_of_a_conversation_that_was_never_edited_is_the_agents_own(agent, provider):
    client = agent()
    client.say("Start.")
    client.items[-1]["content"][0]["signature"] = "bound:elsewhere"
    client.items += client.api.prompt("Go on.")

    assert client.post().status_code == 400
    assert len(provider.seen) == 2


def test_side_requests_replay_the_plan_and_add_nothing(agent, proxy, provider, cli, small_budget):
    client = agent()
    client.work(8)
    cli("memory", "add", FACT)
    before = provider.last
    client.items += client.api.prompt(QUESTION)

    client.post(headers={"x-claude-code-request-class": "compaction"})
    proxy.client.post(f"{proxy.url}/v1/messages/count_tokens", json=client.body())

    for seen in provider.seen[-2:]:
        assert extends(client.api, before, seen)
        assert FACT not in seen.text


def test_markers_are_added_where_a_client_sets_none(proxy, provider):
    opening = {"role": "user", "content": source("big", 100)}
    messages = [
        opening,
        {"role": "assistant", "content": "Seen."},
        {"role": "user", "content": "Go"},
    ]
    body = {"model": "claude-opus-5", "system": "Be brief.", "messages": messages}

    proxy.client.post(f"{proxy.url}/v1/messages", json=body | {"messages": [opening]})
    proxy.client.post(f"{proxy.url}/v1/messages", json=body)

    marker = {"cache_control": {"type": "ephemeral"}}
    assert b"cache_control" not in provider.seen[0].raw
    assert provider.last.body["system"] == [{"type": "text", "text": "Be brief."} | marker]
    assert provider.last.body["messages"][-1]["content"] == [
        {"type": "text", "text": "Go"} | marker
    ]


def test_markers_stop_for_a_client_that_never_continues_and_resume_when_it_does(proxy, provider):
    examples = [
        {"role": "user", "content": source("big", 100)},
        {"role": "assistant", "content": "Seen."},
    ]

    def is_marked(*turns):
        later = ({"role": role, "content": text} for role, text in turns)
        body = {"model": "claude-opus-5", "messages": [*examples, *later]}
        proxy.client.post(f"{proxy.url}/v1/messages", json=body)
        return b"cache_control" in provider.last.raw

    assert [is_marked(("user", f"Case {n}")) for n in range(4)] == [True, True, False, False]
    assert is_marked(("user", "Case 3"), ("assistant", "Done."), ("user", "Go on"))


def test_a_reply_that_the_provider_must_store_is_never_killicks_own(agent, proxy, provider, cli):
    proxy.configure(retrieval={"short_circuit": {"enabled": True, "min_confidence": 0.01}})
    cli("memory", "add", FACT)

    for store in (False, True):
        client = agent("responses", session=f"store-{store}")
        client.items += client.api.prompt(QUESTION)
        client.post(client.body() | {"store": store})
        assert len(provider.seen) == store


def test_observe_forwards_untouched_and_says_so(agent, proxy, provider, cli):
    cli("memory", "add", FACT)
    proxy.configure(compaction={"mode": "observe", "budget_tokens": 2000})
    client = agent()
    client.work(8)
    client.items += client.api.prompt(QUESTION)
    body = json.dumps(client.body()).encode()

    client.post(body)

    receipt = json.loads(cli("receipt", "--json").stdout)
    assert provider.last.raw == body
    assert receipt["avoided_tokens"] == 0 < receipt["observed"]["avoided_tokens"]
    assert "observe" in proxy.health()["note"]


def test_what_was_left_out_can_be_inspected_and_expanded(agent, proxy, provider, cli, small_budget):
    original = source("oldest") + "\r\n\x1b[1m  tail  "
    client = agent()
    client.say("Read the oldest file.", read("oldest.py", original))
    client.work(10)
    proxy.settle()
    assert original not in provider.last.text

    found, waiting = {}, set(re.findall(r"\b[0-9a-f]{12}\b", provider.last.text))
    while waiting:
        reference = waiting.pop()
        found[reference] = cli("expand", reference).stdout_bytes.decode()
        waiting |= set(re.findall(r"\b[0-9a-f]{12}\b", found[reference])) - set(found)
    [reference] = [name for name, text in found.items() if text == original]
    context = json.loads(cli("inspect", "--json").stdout)

    assert (
        cli("expand", reference, "--lines", "2-3").stdout.splitlines()
        == source("oldest").split("\n")[1:3]
    )
    assert cli("expand", reference, "--grep", r"_59 =").stdout.startswith("60:oldest_total_59")
    index = next(name for name, text in found.items() if reference in text)
    assert f"{reference}:60:oldest_total_59" in cli("expand", index, "--grep", "total_59").stdout
    assert "lines 1-61" in cli("expand", reference, "--lines", "900").stderr
    assert "not a reference" in cli("expand", "../config.toml").stderr
    assert context["reason"] in cli("inspect").stdout
    assert all(
        part["text"] in provider.last.text for part in context["parts"] if part["kind"] != "call"
    )
