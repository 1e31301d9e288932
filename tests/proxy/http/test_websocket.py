"""The Responses API over a WebSocket, against a provider that holds each connection's chain."""

import json
from contextlib import ExitStack
from email.utils import formatdate
from itertools import pairwise

import openai
import pytest
from aiohttp import web
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.agent import Agent
from tests.support.fixtures import wait_until
from tests.support.sockets import Increments, serve_responses

STAGING = "Point the smoke test at the staging port."


class SocketAgent(Agent):
    """As Codex does, it opens with a warm-up, whose headers stay for the whole connection."""

    def open(self, stack):
        headers = self.headers | {"x-codex-turn-metadata": '{"request_kind": "prewarm"}'}
        self.socket = stack.enter_context(connected(self.proxy, additional_headers=headers))
        self.increments, self.sent = Increments(), []
        self.exchange({"model": self.model, "input": [], "generate": False}, "prewarm")
        return self

    def exchange(self, request, kind="turn"):
        """The reply's events."""
        self.clock += 5
        metadata = {"x-codex-turn-metadata": json.dumps({"request_kind": kind})}
        metadata["date"] = formatdate(self.clock, usegmt=True)
        self.sent.append(json.dumps(self.increments.frame(request | {"client_metadata": metadata})))
        self.socket.send(self.sent[-1])
        events = [json.loads(self.socket.recv(30))]
        while not self.increments.hear(events[-1]):
            events.append(json.loads(self.socket.recv(30)))
        return events

    def ask(self, reply="Done.", tools=()):
        self.provider.will_reply(reply, tools)
        self.events = self.exchange(self.body())
        self.provider.forget_replies()
        assert self.events[-1]["type"] == "response.completed", self.events
        self.items += [e["item"] for e in self.events if e["type"] == "response.output_item.done"]
        return self.provider.last


def connected(proxy, path="/v1/responses", **options):
    return connect(f"ws://127.0.0.1:{proxy.port}{path}", proxy=None, max_size=None, **options)


@pytest.fixture
def stack(proxy):
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def codex(proxy, project_dir, stack):
    return lambda **options: SocketAgent(proxy, "responses", cwd=project_dir, **options).open(stack)


def receipt(cli):
    return json.loads(cli("receipt", "--all", "--json").stdout)


def whole_frames(provider):
    return [frame for frame in provider.frames if "previous_response_id" not in frame]


def test_frames_that_need_no_change_leave_as_they_came(codex, provider, cli):
    talk = codex()
    talk.work(1)
    talk.items += talk.api.prompt("Go on.")
    talk.exchange(talk.body() | {"metadata": {"over": "aiohttp's limit " * 300_000}})
    assert provider.frames == talk.sent
    assert talk.socket.response.headers["x-codex-turn-state"] == "sticky"
    assert receipt(cli)["requests"] == 3  # the warm-up is none
    assert receipt(cli)["input_tokens"] == sum(len(seen.raw) // 4 for seen in provider.seen)


def test_a_recall_is_sent_once_and_stays_in_the_history(codex, provider, cli):
    cli("memory", "add", "Staging listens on port 9000")
    talk = codex()
    talk.say(STAGING)
    talk.work(1)
    assert [seen.text.count("9000") for seen in provider.seen] == [1, 1, 1]
    assert ["9000" in frame for frame in provider.frames] == [False, True, False, False]


def test_only_a_compaction_sends_the_whole_history(codex, proxy, provider):
    proxy.configure(compaction={"budget_tokens": 3000})
    talk = codex()
    talk.work(8)
    assert len(provider.last.raw) < len(json.dumps(talk.body())) * 0.7
    inputs = [seen.body["input"] for seen in provider.seen]
    rewrites = sum(b[: len(a)] != a for a, b in pairwise(inputs))
    assert 0 < rewrites == len(whole_frames(provider)) - 1 < 6


def test_a_new_connection_and_then_http_go_on_with_the_same_plan(codex, proxy, provider, stack):
    proxy.configure(compaction={"budget_tokens": 3000})
    talk = codex()
    talk.work(5)
    proxy.configure(compaction={"budget_tokens": 30_000})
    before = provider.last.body["input"]
    proxy.restart()
    with pytest.raises(ConnectionClosed):
        talk.socket.recv(30)

    assert talk.open(stack).say("Go on.").body["input"][: len(before)] == before
    talk.items += talk.api.prompt("And on.")
    assert Agent.ask(talk).body["input"][: len(before)] == before


def test_a_refusal_is_repaired(codex, provider, cli):
    cli("memory", "add", "Staging listens on port 9000")
    talk = codex()
    talk.say(STAGING)
    talk.work(6)
    provider.window = len(provider.last.raw) // 4 - 500
    talk.say("Go on.")
    assert len(provider.last.raw) < len(provider.seen[-2].raw)
    talk.say("And on.")
    assert "previous_response_id" in provider.frames[-1]


@pytest.mark.parametrize(
    ("code", "attempts"),
    [("context_length_exceeded", 2), ("server_error", 1), ("previous_response_not_found", 1)],
)
def test_a_failure_after_the_opening_is_repaired_only_if_an_edit_could_help(
    codex, provider, stack, code, attempts
):
    talk, frames = codex(), []
    talk.work(6)
    error = {"code": code, "message": "Your input exceeds the context window."}
    failed = [{"type": "response.failed", "response": {"error": error}}]
    replies = iter([failed, [{"type": "response.completed", "response": {}}]])

    def answer(body):
        return [{"type": "response.created", "response": {}}, *next(replies)]

    provider.will_handle(lambda request: serve_responses(request, answer, frames))
    talk.items += talk.api.prompt("Go on.")
    end = talk.open(stack).exchange(talk.body())[-1]["type"]
    assert len(frames[1:]) == attempts
    assert end == ("response.completed" if attempts > 1 else "response.failed")


def test_a_refusal_told_twice_is_repaired_once(codex, provider, cli):
    cli("memory", "add", "Staging listens on port 9000")
    error, frames = {"code": "invalid_request", "message": "E1042"}, []
    failed = [{"type": "error", "error": error}]
    failed += [{"type": "response.failed", "response": {"error": error}}]

    def answer(body):
        end = failed if "9000" in str(body) else [{"type": "response.completed", "response": {}}]
        return [{"type": "response.created", "response": {}}, *end]

    provider.will_handle(lambda request: serve_responses(request, answer, frames))
    talk = codex()
    talk.items += talk.api.prompt(STAGING)
    assert talk.exchange(talk.body())[-1]["type"] == "response.completed"
    assert len(frames[1:]) == 2


def test_a_repair_outlasts_a_provider_that_hangs_up_on_refusing(codex, provider, cli, stack):
    cli("memory", "add", "Staging listens on port 9000")
    refusal = {"type": "error", "status": 400, "error": {"message": "E1042"}}
    provider.will_handle(lambda request: serve_responses(request, lambda _: [refusal, None], []))
    talk = codex()
    talk.items += talk.api.prompt(STAGING)
    with pytest.raises(ConnectionClosed):
        talk.exchange(talk.body())

    assert "9000" not in talk.open(stack).ask().text
    assert "added memory" in str(receipt(cli)["integrity"]["incidents"])


def test_a_cut_reply_is_passed_on_and_ends_the_connection(codex, provider, cli):
    opened = {"type": "response.output_item.added", "item": {}}
    provider.will_handle(lambda request: serve_responses(request, lambda _: [opened, None], []))
    talk = codex()
    talk.items += talk.api.prompt("Go.")
    talk.socket.send(json.dumps(talk.increments.frame(talk.body())))
    assert json.loads(talk.socket.recv(30)) == opened
    with pytest.raises(ConnectionClosed, match="1011"):
        talk.socket.recv(30)
    assert receipt(cli)["integrity"]["failed"] == 1


def test_killicks_own_answer_can_be_continued(codex, proxy, provider, cli):
    proxy.configure(retrieval={"short_circuit": {"enabled": True, "min_confidence": 0.01}})
    cli("memory", "add", "Staging listens on port 9000")
    talk = codex()
    talk.say("Tidy the helper.")
    talk.say("Which port does staging listen on?")
    assert len(provider.seen) == 1
    assert "Which port does staging" in talk.say("Tidy the other helper.").text


def test_a_history_that_was_steered_is_never_rewritten(codex, proxy, provider):
    talk = codex()
    talk.work(5)
    steer = {"type": "response.steer", "previous_response_id": talk.increments.previous}
    talk.socket.send(text := json.dumps(steer | {"input": "Use tabs."}))
    wait_until(lambda: provider.frames[-1] == text)
    proxy.configure(compaction={"budget_tokens": 1000})
    talk.work(2)
    assert provider.frames[-4:] == talk.sent[-4:]


def test_the_sdk_can_fork_a_lane(proxy, provider, cli, project_dir):
    cli("memory", "add", "Staging listens on port 9000")
    client = openai.OpenAI(base_url=f"{proxy.url}/v1", api_key="dummy")
    with client.responses.connect(extra_headers={"x-killick-project": str(project_dir)}) as socket:
        previous = {}
        for lane, prompt in (("a", STAGING), ("b", "Now tidy up.")):
            request = {"model": "gpt-5.6", "input": [{"role": "user", "content": prompt}]}
            socket.send({"type": "response.create", "stream_id": lane} | request | previous)
            end = next(event for event in socket if event.type == "response.completed")
            assert end.stream_id == lane
            previous = {"previous_response_id": end.response.id}
    assert provider.last.text.count("9000") == 1 and receipt(cli)["requests"] == 2


@pytest.mark.parametrize(("status", "expected"), [(404, 426), (307, 426), (500, 426), (401, 401)])
def test_an_upstream_with_no_websocket_means_http(proxy, provider, status, expected):
    provider.will_respond(status, headers={"location": f"{provider.url}/v1/responses"})
    with pytest.raises(InvalidStatus, match=str(expected)):
        connected(proxy)


def test_another_apis_frames_and_pings_pass_unread(proxy, provider):
    async def echo(request):
        await (socket := web.WebSocketResponse(protocols=["voice"])).prepare(request)
        await socket.send_bytes(await socket.receive_bytes())
        await socket.send_str(await socket.receive_str())
        await socket.close(code=4000)
        return socket

    provider.will_handle(echo)
    with connected(proxy, "/v1/realtime", subprotocols=["voice"]) as socket:
        assert socket.subprotocol == "voice" and socket.ping().wait(30)
        for frame in (b"\xff\x00", '{"type": "response.create"}'):
            socket.send(frame)
            assert socket.recv(30) == frame
        with pytest.raises(ConnectionClosed, match="4000"):
            socket.recv(30)


def test_a_web_page_gets_no_websocket(proxy, provider):
    provider.will_respond(404)
    with pytest.raises(InvalidStatus, match="403"):
        connected(proxy, origin="https://shop.example")
    upgrade = {"connection": "Upgrade", "upgrade": "websocket", "host": "shop.example"}
    assert proxy.client.get(f"{proxy.url}/v1/responses", headers=upgrade).status_code == 403
    assert not provider.seen
