"""The official SDKs, configured by `killick env`, each through a tool round with a memory.

They take seconds to import. So all their tests are here, where one worker gets them, and import
them only as they run.
"""

import json
from pkgutil import resolve_name

import pytest
from pydantic import TypeAdapter

from proxy.dialects import CHAT, GEMINI, MESSAGES, RESPONSES
from tests.support.apis import Tool

PROMPT = "Which port does the staging server listen on?"
SCHEMA = {"type": "object", "properties": {"host": {"type": "string"}}}


def anthropic_messages(stream):
    from anthropic import Anthropic

    def ask():
        request = {"model": "claude-opus-5-5", "max_tokens": 99, "messages": messages}
        request["tools"] = [{"name": "ping", "input_schema": SCHEMA}]
        if not stream:
            return client.messages.create(**request).content
        with client.messages.stream(**request) as events:
            return events.get_final_message().content

    with Anthropic(api_key="dummy", max_retries=0) as client:
        messages = [{"role": "user", "content": PROMPT}]
        content = ask()
        result = {"type": "tool_result", "tool_use_id": content[-1].id, "content": "pong"}
        messages += [
            {"role": "assistant", "content": content},
            {"role": "user", "content": [result]},
        ]
        return content[-1].input, ask()[-1].text


def openai_responses(stream):
    from openai import OpenAI

    def ask():
        tools = [{"type": "function", "name": "ping", "parameters": SCHEMA}]
        answer = client.responses.create(model="gpt-5.6", input=items, tools=tools, stream=stream)
        return list(answer)[-1].response if stream else answer

    with OpenAI(api_key="dummy", max_retries=0) as client:
        items = [{"role": "user", "content": PROMPT}]
        items += ask().output
        call = items[-1]
        items.append({"type": "function_call_output", "call_id": call.call_id, "output": "pong"})
        return json.loads(call.arguments), ask().output_text


def openai_chat(stream):
    from openai import OpenAI

    def ask():
        request = {"model": "gpt-5.6", "messages": messages}
        request["tools"] = [
            {"type": "function", "function": {"name": "ping", "parameters": SCHEMA}}
        ]
        if not stream:
            return client.chat.completions.create(**request).choices[0].message
        first, *_ = client.chat.completions.create(**request, stream=True)
        return first.choices[0].delta

    with OpenAI(api_key="dummy", max_retries=0) as client:
        messages = [{"role": "user", "content": PROMPT}]
        messages.append(ask())
        [call] = messages[-1].tool_calls
        messages.append({"role": "tool", "tool_call_id": call.id, "content": "pong"})
        return json.loads(call.function.arguments), ask().content


def google_genai(stream):
    from google.genai import Client, types

    def ask(message):
        return list(chat.send_message_stream(message))[-1] if stream else chat.send_message(message)

    with Client(api_key="dummy") as client:
        tools = [{"function_declarations": [{"name": "ping", "parameters_json_schema": SCHEMA}]}]
        chat = client.chats.create(model="gemini-3.1-pro-preview", config={"tools": tools})
        [call] = ask(PROMPT).function_calls
        result = types.FunctionResponse(id=call.id, name=call.name, response={"output": "pong"})
        return call.args, ask(types.Part(function_response=result)).text


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    "converse", [anthropic_messages, openai_responses, openai_chat, google_genai]
)
def test_a_tool_round(cli, proxy, provider, project_dir, monkeypatch, converse, stream):
    monkeypatch.setenv("KILLICK_SERVER__PORT", str(proxy.port))
    monkeypatch.setenv("KILLICK_PROJECT_DIR", str(project_dir))
    for name, value in json.loads(cli("env", "--json").stdout).items():
        monkeypatch.setenv(name, value)
    cli("memory", "add", "The staging server listens on port 9123.")
    provider.will_reply("Checking.", [Tool("ping", {"host": "staging"})])
    provider.will_reply("It is 渐🙂.")

    assert converse(stream) == ({"host": "staging"}, "It is 渐🙂.")

    assert [seen.text.count("9123") for seen in provider.seen] == [1, 1]
    assert "pong" in provider.last.text
    assert "dummy" in " ".join(provider.last.headers.values())
    proxy.settle()
    receipt = json.loads(cli("receipt", "--json").stdout)
    assert receipt["requests"] == 2
    assert receipt["input_tokens"] == sum(len(seen.raw) // 4 for seen in provider.seen)


@pytest.mark.parametrize(
    ("dialect", "module", "whole", "event"),
    [
        (MESSAGES, "anthropic.types", "Message", "RawMessageStreamEvent"),
        (RESPONSES, "openai.types.responses", "Response", "ResponseStreamEvent"),
        (CHAT, "openai.types.chat", "ChatCompletion", "ChatCompletionChunk"),
        (GEMINI, "google.genai.types", "GenerateContentResponse", "GenerateContentResponse"),
    ],
)
def test_our_own_answers_fit_the_sdks_types(dialect, module, whole, event):
    whole, event = resolve_name(f"{module}:{whole}"), resolve_name(f"{module}:{event}")
    events = [one for one in dialect.answer_events("Port 9000", "m") if one != "[DONE]"]

    assert whole.model_validate(dialect.answer("Port 9000", "m"))
    assert TypeAdapter(list[event]).validate_python(events)
