"""The rarer types of the official SDKs, through a compaction and an injection."""

import json

import pytest

from killick_core.model.conversation import Role
from killick_core.model.plan import Epoch, Injection, Kept, Plan
from killick_core.model.usage import Usage
from proxy.dialects import CHAT, GEMINI, MESSAGES, RESPONSES
from proxy.dialects.document import Document
from proxy.dialects.render import GAP, render
from proxy.dialects.replies import read_reply
from proxy.http.sse import encode_events
from tests.support.agent import source

MARKER = {"cache_control": {"type": "ephemeral"}}
CITABLE = {"citations": {"enabled": True}}
PROGRAM = {"caller": {"type": "code_execution_20260120", "tool_id": "srv1"}}


def text(words, **more):
    return {"type": "text", "text": words} | more


def user(*content):
    return {"role": "user", "content": [text(c) if isinstance(c, str) else c for c in content]}


def assistant(*content):
    return user(*content) | {"role": "assistant"}


def call(**more):
    return {"type": "tool_use", "id": "t1", "name": "lookup", "input": {}} | more


def result(content, **more):
    return {"type": "tool_result", "tool_use_id": "t1", "content": content} | more


def found(**more):
    return {"type": "search_result", "source": "kb", "title": "T", "content": [text("A")]} | more


def document(dialect, items, **fields):
    return Document(dialect, json.dumps({dialect.history_field: items} | fields).encode())


def sent(dialect, items, plan, **options):
    body = render(document(dialect, items), plan, **options)
    return json.loads(body)[dialect.history_field]


def injected(dialect, items):
    last = len(document(dialect, items).turns) - 1
    return sent(dialect, items, Plan(injections=(Injection(last, "recall", "Port 9000"),)))


def keeping(*slots, covers):
    return Plan(Epoch(covers, slots, "test"))


@pytest.fixture
def compacted(proxy, agent):
    """What the provider sees of these items once a long session has buried them."""

    def compact(api, items):
        proxy.configure(compaction={"budget_tokens": 1500})
        coder = agent(api)
        coder.say("Let us begin.")
        coder.items += items
        coder.work(6)
        assert "Killick" in proxy.provider.last.text
        return proxy.provider.last

    return compact


# Anthropic Messages


@pytest.mark.parametrize("inner", [found(), {"type": "tool_reference", "tool_name": "Read"}])
def test_text_goes_beside_a_result_that_may_hold_only_one_type(inner):
    items = [user("Go."), assistant(call()), user(result([inner]))]

    assert injected(MESSAGES, items)[-1] == user(result([inner]), "Port 9000")


def test_a_blank_result_does_not_become_a_blank_block():
    items = [user("Go."), assistant(call()), user(result("\n"))]

    assert injected(MESSAGES, items)[-1] == user(result([text("Port 9000")]))


@pytest.mark.parametrize(
    ("dialect", "items"),
    [
        (MESSAGES, [user("Go."), assistant(call(**PROGRAM)), user(result("[1]"))]),
        (
            MESSAGES,
            [
                user("Go."),
                assistant(call(type="server_tool_use", id="srv1"), call()),
                user(result([found()])),
            ],
        ),
        (
            RESPONSES,
            [
                {"role": "user", "content": "Go."},
                {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}
                | {"caller": {"type": "program", "caller_id": "p"}},
                {"type": "function_call_output", "call_id": "c", "output": "[1]"},
            ],
        ),
    ],
)
def test_nothing_is_added_while_the_server_waits_for_results(dialect, items):
    assert injected(dialect, items) == items


@pytest.mark.parametrize(
    "exchange",
    [
        [user(found(**CITABLE), "What does it say?")],
        [user({"type": "document", "source": {"type": "url", "url": "kb"}} | CITABLE, "Read.")],
        [user("Search."), assistant(call()), user(result([found(**CITABLE)] * 40))],
        [user("Start it."), assistant(call()), user(result(source("log"), status="running"))],
    ],
)
def test_what_later_messages_depend_on_outlasts_compaction(compacted, exchange):
    seen = compacted("messages", [*exchange, assistant("Noted.")])

    assert json.dumps(exchange[-1]["content"][0]) in json.dumps(seen.body)


def test_opencodes_summary_of_itself_outlasts_compaction(proxy, agent):
    summary = "## Objective\n- Move the cart to Postgres."
    proxy.configure(compaction={"budget_tokens": 1500})
    coder = agent("chat")
    coder.say("What did we do so far?", reply=summary)
    coder.work(6)

    assert "Killick" in proxy.provider.last.text
    assert {"role": "assistant", "content": summary} in proxy.provider.last.body["messages"]


def test_a_citation_leaves_with_its_web_search():
    hits = [{"type": "web_search_result", "url": "u", "title": "T", "encrypted_content": "x"}]
    search = call(type="server_tool_use"), result(hits, type="web_search_tool_result")
    cited = text("So.", citations=[{"url": "u", "encrypted_index": "i", "cited_text": "So"}])
    items = [user("Search."), assistant(*search), user("And?"), assistant(cited), user("Good.")]

    whole = sent(MESSAGES, items, keeping(*(Kept(n, "tail") for n in range(5)), covers=5))
    cut = sent(MESSAGES, items, keeping(*(Kept(n, "tail") for n in (2, 3, 4)), covers=5))

    assert whole == items
    assert cut[1] == assistant(text("So.", citations=None))


def test_replies_are_not_joined_when_the_prompt_between_them_is_left_out():
    first, last = (
        assistant({"type": "thinking", "thinking": "", "signature": name}, name) for name in "ab"
    )
    items = [user("One."), first, user("Two."), last, user("Three.")]
    plan = keeping(*(Kept(n, "tail", thinking=True) for n in (0, 1, 3, 4)), covers=5)

    assert sent(MESSAGES, items, plan) == [items[0], first, user(GAP), last, items[4]]


@pytest.mark.parametrize(
    ("fields", "standing"),
    [
        ({"clear_at": "next_user_message"}, [False]),
        ({"clear_at": "never"}, [True]),
        ({"clear_at": None, "output_config": {}}, [True]),
        ({"output_config": {"effort": "low"}}, [True, True]),
    ],
)
def test_a_system_messages_own_fields(fields, standing):
    system = {"role": "system", "content": "Answer in French."} | fields
    parts = document(MESSAGES, [user("Go."), system]).conversation.messages[1].parts

    assert [part.standing for part in parts] == standing


@pytest.mark.parametrize("plan", [Plan(), keeping(Kept(0, "tail"), Kept(1, "tail"), covers=2)])
def test_our_marker_avoids_a_system_message(plan):
    system = {"role": "system", "content": "Be brief.", "clear_at": "next_user_message"}

    assert sent(MESSAGES, [user("Go."), system], plan, add_markers=True) == [
        user(text("Go.", **MARKER)),
        system,
    ]


def test_markers_count_at_any_depth_and_change_no_identity():
    def request(**marker):
        inline = {
            "type": "document",
            "source": {"type": "content", "content": [text("A", **marker)]},
        }
        inner = found(content=[text("A", **marker)])
        return document(MESSAGES, [user(inline), assistant(call()), user(result([inner]))])

    assert request(**MARKER).markers == 2
    assert request(**MARKER).conversation.chain == request().conversation.chain


def test_a_refusal_that_is_to_be_resent_is_no_reply():
    ending = {"stop_reason": "refusal", "stop_details": {"fallback_credit_token": "t"}}
    streamed = encode_events([{"type": "message_delta", "delta": ending}])

    assert read_reply(MESSAGES, streamed).failed
    assert read_reply(MESSAGES, json.dumps(ending | {"content": []}).encode()).failed


@pytest.mark.parametrize(
    ("model", "thinking", "bound"),
    [
        ("claude-opus-5-6", "adaptive", True),
        ("claude-opus-5-6", "enabled", True),
        ("team-Sonnet", "adaptive", True),
        ("claude-sonnet-4-5", "enabled", False),
        ("deepseek-v4", "adaptive", False),
        ("kimi-k2-thinking", "enabled", False),
    ],
)
def test_only_claude_has_its_thinking_left_out(model, thinking, bound):
    request = document(MESSAGES, [user("Go.")], model=model, thinking={"type": thinking})

    assert request.conversation.thinking_is_bound is bound


# OpenAI

GO = {"role": "user", "content": "Go."}
RUN = {"stdout": "hi", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}
TOOLS = {
    "local_shell": ({"action": {"command": ["ls"]}}, {"id": "c", "output": "hi"}),
    "shell": ({"action": {"commands": ["ls"]}}, {"call_id": "c", "output": [RUN]}),
    "apply_patch": ({"operation": {"path": "a"}}, {"call_id": "c", "status": "completed"}),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_built_in_tools_pair_and_take_text_in_their_own_shape(tool):
    asked, answered = TOOLS[tool]
    items = [
        GO,
        {"type": f"{tool}_call", "call_id": "c"} | asked,
        {"type": f"{tool}_call_output"} | answered,
    ]
    slots = Kept(0, "tail"), Kept(1, "tail"), Kept(2, "tail", shortened=((0, "Short"),))
    shortened = sent(RESPONSES, items, keeping(*slots, covers=3))[-1]["output"]

    assert len(list(document(RESPONSES, items).conversation.tool_uses())) == 1
    assert shortened == ([RUN | {"stdout": "Short"}] if tool == "shell" else "Short")
    assert "Port 9000" in json.dumps(injected(RESPONSES, items)[2]["output"])


@pytest.mark.parametrize(
    ("item", "standing"),
    [
        ({"type": "current_time_reminder", "id": "i"}, False),
        ({"type": "reasoning_deadline", "id": "i"}, True),
        ({"type": "clock_call_output", "call_id": "c"}, False),
        ({"type": "program", "call_id": "c"}, True),
        ({"type": "program_output", "call_id": "c"}, True),
        ({"type": "video_read_call_output", "call_id": "c", "execution": "server"}, False),
        ({"type": "tool_search_output", "call_id": "c", "execution": "server"}, True),
        ({"type": "mcp_call", "id": "i"}, False),
        ({"type": "mcp_call", "id": "i", "approval_request_id": "r"}, True),
    ],
)
def test_the_servers_own_items_are_part_of_its_reply(item, standing):
    said = {"role": "assistant", "content": "Done."}
    _, reply = document(RESPONSES, [GO, item, said]).conversation.messages

    assert (reply.role, reply.parts[0].standing) == (Role.ASSISTANT, standing)


def test_an_output_that_answers_no_call_is_new_input():
    event = {"type": "function_call_output", "name": "watch", "output": "It changed."}

    assert document(RESPONSES, [GO, event]).conversation.newest == 0


def test_a_legacy_functions_result_stays_a_string():
    asked = {"role": "assistant", "function_call": {"name": "f", "arguments": "{}"}}
    items = [GO, asked, {"role": "function", "name": "f", "content": None}]

    assert injected(CHAT, items)[-1]["content"] == "Port 9000"


@pytest.mark.parametrize(
    ("model", "bound"),
    [("anthropic/claude-opus-5.5", True), ("claude-sonnet-4-5", False), ("deepseek-chat", False)],
)
def test_claudes_thinking_is_bound_behind_a_gateway_too(model, bound):
    assert document(CHAT, [GO], model=model).conversation.thinking_is_bound is bound


@pytest.mark.parametrize(
    ("dialect", "reply"),
    [
        (CHAT, {"role": "assistant", "content": [{"type": "thinking", "thinking": [text("Hm")]}]}),
        (GEMINI, {"role": "model", "parts": [{"toolCall": {"id": "1"}}]}),
        (GEMINI, {"role": "model", "parts": [{"tool_response": {"id": "1"}}]}),
    ],
)
def test_a_replys_own_workings_can_be_left_out(dialect, reply):
    [part] = document(dialect, [reply]).conversation.messages[0].parts

    assert not part.standing


@pytest.mark.parametrize(
    ("model", "roles"),
    [("devstral-2", "user assistant tool assistant user"), ("gpt-5", "user assistant tool user")],
)
def test_mistral_gets_a_reply_between_a_result_and_a_prompt(model, roles):
    asked = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "f"}}]}
    answered = {"role": "tool", "tool_call_id": "c", "content": "1"}
    items = [GO, asked, answered, {"role": "assistant", "content": "Done."}, GO]
    plan = keeping(*(Kept(n, "tail") for n in (0, 1, 2, 4)), covers=5)
    body = json.loads(render(document(CHAT, items, model=model), plan))

    assert [message["role"] for message in body["messages"]] == roles.split()


def test_two_peoples_messages_are_not_joined():
    items = [GO | {"name": "one"}, GO | {"name": "two"}]

    assert sent(CHAT, items, keeping(Kept(0, "tail"), Kept(1, "tail"), covers=2)) == items


@pytest.mark.parametrize(
    ("more", "usage"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 60}}, Usage(40, 60, output=5)),
        ({"prompt_cache_hit_tokens": 60}, Usage(40, 60, output=5)),
        ({"cached_tokens": 60}, Usage(40, 60, output=5)),
        ({"cache_creation_input_tokens": 60}, Usage(40, 0, 60, output=5)),
        ({"total_tokens": 105}, Usage(100, output=5)),
        ({"total_tokens": 135}, Usage(100, output=35)),
    ],
)
def test_usage_as_servers_that_imitate_openai_report_it(more, usage):
    assert CHAT.usage({"prompt_tokens": 100, "completion_tokens": 5} | more) == usage


def test_text_goes_inside_a_gemini_result_that_an_image_follows():
    def answered(output):
        response = {"functionResponse": {"name": "f", "response": {"output": output}}}
        return {"role": "user", "parts": [response, {"inlineData": {"data": "AA=="}}]}

    items = [{"role": "model", "parts": [{"functionCall": {"name": "f"}}]}, answered("Read.")]

    assert injected(GEMINI, items)[-1] == answered("Read.\n\nPort 9000")


def test_a_gemini_call_is_never_a_thought():
    part = {"text": "", "functionCall": {"name": "f"}, "thoughtSignature": "c2ln"}

    assert document(GEMINI, [{"role": "model", "parts": [part]}]).conversation.messages[0].calls
