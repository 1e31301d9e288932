"""A call that would have worked directly works, whatever the provider makes of an edit."""

import json

import pytest
from aiohttp import web

from killick_core.local.database import DatabaseError
from killick_core.model.plan import reference
from proxy.refusals import Refusal, RefusalCause, read_refusal
from proxy.repairs import MOST_RESENDS
from proxy.store.plans import Plans
from tests.support.agent import source
from tests.support.apis import RejectedError
from tests.support.provider import sse

QUESTION = "Which port does staging listen on?"
FACT = "Staging listens on port 9000"
SIZE, SIGNATURE, ACCOUNT, UNKNOWN = RefusalCause


@pytest.fixture
def refuse(provider, monkeypatch):
    """Makes the provider refuse, in words that nobody foresaw, the requests that match."""
    answer = provider._answer

    def refuse(matches, first=lambda api, seen: None):
        def picky(api, seen):
            first(api, seen)
            if matches(seen):
                raise RejectedError("E1042")
            return answer(api, seen)

        monkeypatch.setattr(provider, "_answer", picky)

    return refuse


def refusals(provider, since=0):
    return [bool(seen.rejected) for seen in provider.seen[since:]]


def incidents(cli):
    return str(json.loads(cli("receipt", "--json").stdout)["integrity"]["incidents"])


@pytest.mark.parametrize(
    ("status", "text", "expected"),
    [
        (400, "prompt is too long: 210000 tokens > 200000 maximum", Refusal(SIZE, 200_000)),
        (400, "This model's maximum context length is 8192 tokens. However", Refusal(SIZE, 8192)),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed (1048576)",
         Refusal(SIZE, 1_048_576)),
        (400, "request (9000 tokens) exceeds the available context size (8192 tokens)",
         Refusal(SIZE, 8192)),
        (400, '{"type":"exceed_context_size_error","message":"Context overflow","n_ctx":4096}',
         Refusal(SIZE, 4096)),
        (422, "Your conversation does not fit: the limit is 32,768 tokens", Refusal(SIZE, 32_768)),
        (400, '{"code":"context_length_exceeded"}', Refusal(SIZE)),
        (413, "<html>nginx</html>", Refusal(SIZE)),
        (413, "Request too large on tokens per minute: Limit 6000", Refusal(SIZE)),
        (400, "messages.1.content.0: Invalid `signature` in `thinking` block", Refusal(SIGNATURE)),
        (400, "max_tokens: 100000 > 64000, which is the maximum allowed", Refusal(UNKNOWN)),
        (400, "messages.3.content.0.image: exceeds 5 MB maximum", Refusal(UNKNOWN)),
        (400, "Your credit balance is too low to access the API", Refusal(ACCOUNT)),
        (400, "API key not valid. Please pass a valid API key.", Refusal(ACCOUNT)),
        (429, "Too many tokens", None),
    ],
)  # fmt: skip
def test_reading_a_refusal(status, text, expected):
    assert read_refusal(status, text.encode()) == expected


@pytest.mark.parametrize("api", ["messages", "responses"])
def test_a_refused_injection_stops_for_good(agent, proxy, provider, cli, refuse, api):
    cli("memory", "add", FACT)
    refuse(lambda seen: FACT in seen.text)
    client = agent(api)

    assert client.say(QUESTION).body["model"]
    proxy.restart()
    client.say(QUESTION)

    assert refusals(provider) == [True, False, False]
    assert "stopped in this conversation" in incidents(cli)
    assert "added memory" in incidents(cli)
    refuse(lambda seen: False)
    assert FACT in agent(api, session="another").say(QUESTION).text


def test_only_the_refused_kind_stops(agent, proxy, provider, cli, refuse):
    proxy.configure(compaction={"budget_tokens": 2500})
    client = agent()
    client.work(5)
    cli("memory", "add", FACT)
    refuse(lambda seen: FACT in seen.text)

    client.say(QUESTION)
    client.work(5)

    assert refusals(provider).count(True) == 1
    assert len(provider.last.raw) < len(json.dumps(client.body())) * 0.7


def test_a_refused_compaction_stops_and_memory_goes_on(agent, proxy, provider, cli, refuse):
    proxy.configure(compaction={"budget_tokens": 2500})
    client = agent()
    refuse(lambda seen: len(seen.body["messages"]) < len(client.items))

    client.work(8)
    cli("memory", "add", FACT)

    assert FACT in client.say(QUESTION).text
    assert refusals(provider).count(True) in (1, 2)
    assert "compaction" in incidents(cli)


def test_refused_cache_markers_stop(proxy, provider, cli, refuse):
    refuse(lambda seen: b"cache_control" in seen.raw)
    messages = [{"role": "user", "content": source("big", 100)}]

    for _ in range(4):
        body = {"model": "claude-opus-5", "max_tokens": 9, "messages": messages}
        assert proxy.client.post(f"{proxy.url}/v1/messages", json=body).status_code == 200
        messages += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Go"}]

    assert refusals(provider) == [False, True, False, False, False]
    assert "cache markers" in incidents(cli)


def test_thinking_signed_against_a_withdrawn_edit_is_left_out(agent, provider, cli, refuse):
    cli("memory", "add", FACT)
    client = agent()
    client.say(QUESTION)
    refuse(lambda seen: FACT in seen.text)

    client.say("Go on.")
    client.say("And finish.")

    assert refusals(provider) == [False, True, True, False, False]


def test_a_fault_that_is_not_ours_changes_nothing(agent, provider, cli, refuse):
    client = agent()
    client.work(3, lines=300)
    cli("memory", "add", FACT)
    client.items += client.api.prompt(QUESTION)
    sent = len(provider.seen)
    refuse(lambda seen: True)

    assert "E1042" in client.post().text
    first, *resent = provider.seen[sent:]
    refuse(lambda seen: False)

    assert json.dumps(client.body()).encode() in [seen.raw for seen in resent]
    assert len(resent) <= MOST_RESENDS
    assert client.ask().raw == first.raw
    assert "stopped" not in incidents(cli)


@pytest.mark.parametrize(("status", "text"), [(401, "no"), (529, "no"), (400, "Over your quota")])
def test_an_error_of_the_account_is_relayed_at_once(agent, provider, cli, status, text):
    cli("memory", "add", FACT)
    client = agent()
    client.items += client.api.prompt(QUESTION)
    provider.will_respond(status, text=text)

    assert (client.post().status_code, len(provider.seen)) == (status, 1)


@pytest.mark.parametrize(
    "text",
    [
        "Tool reference 'mcp__crm__authenticate' not found in available tools",
        "Invalid schema for function 'rotate_api_key': 'required' is missing",
        '{"detail":[{"loc":["body","messages"],"msg":"bad","input":"Mind the rate limit"}]}',
        "messages.2.content.1: unexpected text after get_quota",
    ],
)
def test_a_refusal_that_quotes_the_request_is_not_the_accounts(agent, provider, cli, text):
    cli("memory", "add", FACT)
    provider.will_respond(400, text=text)

    assert FACT not in agent().say(QUESTION).text


def attested(client):
    """As Claude Code sends it when it believes that it talks to Anthropic."""
    usual = client.body
    block = {"type": "text", "text": "x-anthropic-billing-header: cc_version=2; cch=1a2b3;"}
    client.body = lambda: usual() | {"system": [block, *usual()["system"]]}
    return client


@pytest.mark.parametrize("status", [400, 401, 403])
def test_an_edit_may_void_what_the_agent_attests(agent, provider, cli, status):
    cli("memory", "add", FACT)
    client = attested(agent())
    provider.will_respond(status, text="This credential is for the official client only")

    client.say(QUESTION)
    client.say(QUESTION)

    assert [FACT in seen.text for seen in provider.seen] == [True, False, False]
    assert all("cch=1a2b3" in seen.text for seen in provider.seen)
    assert "added memory" in incidents(cli)


def test_an_attested_request_with_an_expired_login_is_resent_once(agent, provider, cli):
    cli("memory", "add", FACT)
    client = attested(agent())
    client.items += client.api.prompt(QUESTION)
    for _ in range(2):
        provider.will_respond(401, text="expired")

    assert (client.post().status_code, len(provider.seen)) == (401, 2)
    assert FACT in client.ask().text


def tries_until_answered(client, prompt):
    client.items += client.api.prompt(prompt)
    for tries in range(1, 5):
        client.post()
        client.proxy.settle()
        if reply := client.provider.last.reply_items:
            client.items += reply
            return tries
    return None


@pytest.mark.parametrize("status", [200, 500])
def test_an_edit_that_makes_the_provider_fail_is_withheld_and_then_stopped(
    agent, provider, cli, monkeypatch, status
):
    answer, error = provider._answer, sse([{"type": "error", "error": {"message": "E1042"}}])

    def fragile(api, seen):
        return web.Response(status=status, body=error) if FACT in seen.text else answer(api, seen)

    monkeypatch.setattr(provider, "_answer", fragile)
    cli("memory", "add", FACT)
    client = agent()

    assert [tries_until_answered(client, QUESTION) for _ in range(4)] == [3, 2, 2, 1]
    assert "added memory" in incidents(cli)


def test_an_outage_stops_no_edit(agent, provider, cli):
    cli("memory", "add", FACT)
    client = agent()
    for _ in range(3):
        provider.will_respond(500)

    assert tries_until_answered(client, QUESTION) == 4
    assert FACT in client.say(QUESTION).text


@pytest.mark.parametrize("wording", ["413", "unforeseen"])
def test_an_unedited_request_that_is_too_large_is_compacted(agent, provider, cli, refuse, wording):
    client = agent()
    client.work(3, lines=300)
    limit, sent = len(provider.last.raw), len(provider.seen)
    if wording == "413":
        provider.will_respond(413)
    else:
        refuse(lambda seen: len(seen.raw) > limit)

    client.say("Go on.")
    client.say("And finish.")

    assert len(provider.seen) == sent + 3
    assert len(provider.last.raw) < limit
    assert "stopped" not in incidents(cli)


def test_a_stated_window_is_learned(agent, proxy, provider):
    provider.window = 9000
    agent().work(5, lines=200)
    proxy.restart()
    agent(session="another").work(5, lines=200)

    assert refusals(provider).count(True) == 1


@pytest.mark.parametrize("disk", ["full", "damaged"])
@pytest.mark.parametrize("signatures_first", [False, True])
def test_a_repair_that_cannot_be_stored_is_kept_in_memory(
    agent, proxy, provider, home, cli, refuse, monkeypatch, disk, signatures_first
):
    cli("memory", "add", FACT)
    client = agent()
    client.say(QUESTION)
    client.work(3, lines=300)
    provider.window = len(provider.last.raw) // 4 - 1000
    if signatures_first:
        refuse(lambda seen: False, first=lambda api, seen: api.check(seen.body))
    proxy.stop()
    for path in home.glob("plans.db*"):
        path.unlink(missing_ok=True)

    def full(*arguments):
        raise DatabaseError("database or disk is full")

    with monkeypatch.context() as patch:
        if disk == "damaged":
            (home / "plans.db").write_bytes(b"not a database" * 500)
        else:
            patch.setattr(Plans, "save", full)
        proxy.start()
        client.say("Go on.")
        repaired = len(provider.seen)
        client.say("And on.")
    client.say("And finish.")

    assert refusals(provider, repaired) == [False, False]
    if disk == "full":  # and now it has room again
        proxy.restart()
        assert not client.say("One more thing.").rejected
        assert refusals(provider, repaired) == [False, False, False]
        assert cli("expand", reference(source("module_2", 300))).exit_code == 0
