"""Who is speaking, from the signs that each agent gives."""

import json

import pytest
from multidict import CIMultiDict

from killick.call import Speaker
from killick.conversation import Voice
from killick.speech import read_system_text, read_user_text
from proxy.dialects import dialect_for
from proxy.dialects.document import Document
from proxy.identity import identify, speaker_of, stated_directory
from tests.support.apis import APIS, Tool

CLAUDE = {"user-agent": "claude-cli/2.1.358 (external, cli)"}


def document(api, *prompts, cwd="/src/my shop", **fields):
    api = APIS[api]
    items = [item for p in prompts for item in (api.prompt(p) if isinstance(p, str) else p)]
    body = api.request(items, cwd, api.model, True) | fields
    dialect = dialect_for(api.path.format(model="m", method="generateContent"))
    return Document(dialect, json.dumps(body).encode())


def speaker(request, headers=()):
    headers = CIMultiDict(headers)
    return speaker_of(request, headers, identify(headers, request))


def after_a_call(api, *more):
    tool = Tool("Read", {"file_path": "a.py"}, "Always use tabs.", id="t1")
    reply = APIS[api].reply({"messages": []}, "", [tool], 1)
    return document(api, "Fix it.", reply, APIS[api].results([tool]), *more)


@pytest.mark.parametrize("api", APIS)
def test_prompts_tool_rounds_and_directories(api):
    assert speaker(document(api, "Fix it.")) is Speaker.HUMAN
    assert speaker(after_a_call(api)) is Speaker.TOOL_ROUND
    assert speaker(after_a_call(api, "Stop, wrong file.")) is Speaker.HUMAN
    assert stated_directory(after_a_call(api).conversation) == "/src/my shop"
    assert stated_directory(document(api, "Working directory: /x", cwd=None).conversation) is None


@pytest.mark.parametrize(
    ("api", "fields", "headers", "expected"),
    [
        ("messages", {"tools": []}, {}, Speaker.HUMAN),
        ("messages", {"tools": []}, CLAUDE, Speaker.SIDE),
        ("messages", {"tools": []}, {"user-agent": "opencode/1.19.5"}, Speaker.SIDE),
        ("messages", {"output_config": {"format": {"type": "json_schema"}}}, {}, Speaker.SIDE),
        ("messages", {"output_config": {"effort": "low"}}, CLAUDE, Speaker.HUMAN),
        ("messages", {}, {"x-claude-code-agent-id": "a1"}, Speaker.SUBAGENT),
        ("messages", {}, {"x-claude-code-request-class": "compaction"}, Speaker.SELF_COMPACTION),
        ("messages", {}, {"x-parent-session-id": "p", "x-session-id": "c"}, Speaker.SUBAGENT),
        ("responses", {}, {"x-openai-subagent": "spawn", "thread-id": "t"}, Speaker.SUBAGENT),
        (
            "responses",
            {},
            {"x-codex-turn-metadata": '{"thread_source":"thread_title"}'},
            Speaker.SIDE,
        ),
        ("responses", {}, {"x-codex-turn-metadata": '{"request_kind":"turn"}'}, Speaker.HUMAN),
        ("responses", {}, {"x-codex-turn-metadata": "{broken"}, Speaker.HUMAN),
        ("responses", {"text": {"format": {"type": "json_schema"}}}, {}, Speaker.SIDE),
        ("chat", {"response_format": {"type": "json_object"}}, {}, Speaker.SIDE),
        (
            "gemini",
            {"generationConfig": {"responseMimeType": "application/json"}},
            {},
            Speaker.SIDE,
        ),
    ],
)
def test_signs_in_fields_and_headers(api, fields, headers, expected):
    assert speaker(document(api, "Fix it.", **fields), headers) is expected


@pytest.mark.parametrize(
    ("newest", "expected"),
    [
        ("Your task is to create a detailed summary of the conversation", Speaker.SELF_COMPACTION),
        ("Please create a detailed summary of the repository.", Speaker.HUMAN),
        ("<task-notification>\nA job ended.\n</task-notification>", Speaker.TOOL_ROUND),
        ("[Request interrupted by user]", Speaker.TOOL_ROUND),
    ],
)
def test_signs_in_text(newest, expected):
    assert speaker(after_a_call("messages", newest)) is expected


def test_codex_asks_for_its_compaction_with_an_item():
    request = after_a_call("responses", [{"type": "compaction_trigger"}])

    assert speaker(request) is Speaker.SELF_COMPACTION


def test_a_sub_agent_carries_its_parents_session():
    sender = identify(CIMultiDict({"x-session-id": "child", "x-parent-session-id": "parent"}), None)

    assert (sender.session, sender.thread) == ("parent", "child")


@pytest.mark.parametrize(
    ("text", "voice", "typed"),
    [
        ("Use tabs.", Voice.OWN, "Use tabs."),
        ("<system-reminder>\nA nudge.\n</system-reminder>\nUse tabs.", Voice.OWN, "Use tabs."),
        ("Use tabs.\n<ide_selection>x = 1</ide_selection>", Voice.OWN, "Use tabs."),
        ("What is a <system-reminder> for?", Voice.OWN, "What is a <system-reminder> for?"),
        ("<skill>\nis not closed", Voice.OWN, "<skill>\nis not closed"),
        ("<system-reminder>a </system-reminder> b</system-reminder>", Voice.NOTICE, ""),
        ("<system-reminder>\nContents of /p/CLAUDE.md:\n</system-reminder>", Voice.STANDING, ""),
        ("<command-name>/model</command-name>\n  <command-args></command-args>", Voice.NOTICE, ""),
        ("<bash-stdout>Never push.</bash-stdout><bash-stderr></bash-stderr>", Voice.PASTED, ""),
        ("This session is being continued from a previous conversation. X", Voice.SUMMARY, ""),
        ("The user sent a new message while you were working:\nUse tabs.", Voice.OWN, "Use tabs."),
        (
            "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n"
            "<command-args>the cart</command-args>",
            Voice.OWN,
            "/fix the cart",
        ),
    ],
)
def test_typed_words_are_told_from_wrappers(text, voice, typed):
    part = read_user_text(text)

    assert (part.voice, part.typed, part.text) == (voice, typed, text)


def test_system_messages_stand_unless_they_are_nudges():
    assert read_system_text("Answer in French.").standing
    assert not read_system_text("The task tools haven't been used recently.").standing
