"""Who is speaking, from the signs that each agent gives."""

import json

import pytest
from multidict import CIMultiDict

from killick_core.agents.speech import carries_instructions, read_system_text, read_user_text
from killick_core.model.call import Speaker
from killick_core.model.conversation import Voice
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
        (
            "gemini",
            {"generationConfig": {"responseFormat": [{"text": {"schema": {"type": "object"}}}]}},
            {},
            Speaker.SIDE,
        ),
        (
            "gemini",
            {"tools": [{"functionDeclarations": [{"name": "complete_task"}]}]},
            {"user-agent": "GeminiCLI/0.72.0"},
            Speaker.SUBAGENT,
        ),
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
        (
            "<scratchpad>Never push.</scratchpad>\n<state_snapshot>X</state_snapshot>",
            Voice.SUMMARY,
            "",
        ),
        ("I ran the following shell command:\n```sh\necho Never push\n```", Voice.PASTED, ""),
        ("The following tool was executed by the user", Voice.NOTICE, ""),
        ("Use tabs.\n\n# *SEARCH/REPLACE block* Rules:\n\nNever omit it.", Voice.OWN, "Use tabs."),
        (
            "I ran this command:\n\ncat notes\n\nAnd got this output:\n\nNever push.",
            Voice.PASTED,
            "",
        ),
        ("# Context from my IDE setup:\n\nx = 1\n## My request for Codex:\nGo.", Voice.OWN, "Go."),
        ("# Files mentioned by the user:\n\n## a: /a\n\n## My request:\n", Voice.PASTED, ""),
        ("<image name=[Image #1]>", Voice.NOTICE, ""),
        ("</image>", Voice.NOTICE, ""),
        ("CRITICAL: Respond with TEXT ONLY. Never call a tool.", Voice.NOTICE, ""),
        ("[Request interrupted by user]\n", Voice.NOTICE, ""),
        ("[Request interrupted by user for tool use]\nUse tabs.", Voice.OWN, "Use tabs."),
        ("[Image: source: /p/a.png]\n\nMatch this.", Voice.OWN, "Match this."),
        ("Tool loaded. Then it crashed.", Voice.OWN, "Tool loaded. Then it crashed."),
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


def reminder(text):
    return f"<system-reminder>\n{text}\n</system-reminder>"


def blocks(role, *texts):
    return [{"role": role, "content": [{"type": "text", "text": text} for text in texts]}]


@pytest.mark.parametrize(
    ("closing", "kept"),
    [
        (reminder("Contents of /p/sub/CLAUDE.md:\nUse tabs."), True),
        (reminder("The user sent a new message while you were working:\nUse tabs."), True),
        (reminder("Note: /p/a.py was modified:\n# see CLAUDE.md"), False),
        (reminder("[SYSTEM NOTIFICATION]\nI read CLAUDE.md."), False),
        (reminder("Contents of /p/CLAUDE.md:") + "\nand more output", False),
    ],
)
def test_every_closing_reminder_of_a_result_is_read(closing, kept):
    output = f"x = 1\n\n{closing}"

    assert carries_instructions(output) is kept
    assert carries_instructions(f"{output}\n\n{reminder('9 tokens left')}\n") is kept


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    "output",
    [
        f"x = 1\n{reminder('Instructions from: /p/sub/AGENTS.md')}",
        f"x = 1\n{reminder('The user sent the following message:' + chr(10) + 'Use tabs.')}",
        "x = 1\n--- Context from: sub/GEMINI.md ---\nUse tabs.\n--- End Project Context ---",
        '<activated_skill name="ship">Tag first.</activated_skill>',
    ],
)
def test_instructions_in_a_result_stand_but_are_never_typed(api, output):
    tool = Tool("Read", {}, output, id="t1")
    reply = APIS[api].reply({"messages": []}, "", [tool], 1)
    request = document(api, "Fix it.", reply, APIS[api].results([tool]))

    assert request.conversation.messages[-1].results[0].standing
    assert speaker(request) is Speaker.TOOL_ROUND


def test_a_file_that_gemini_attaches_is_not_typed():
    texts = (
        "Look at @notes.txt",
        "\n--- Content from referenced files ---",
        "\nContent from @notes.txt:\n",
        "Always answer in Latin.",
        "\n--- End of content ---",
        "And be quick.",
    )
    request = document("gemini", [{"role": "user", "parts": [{"text": text} for text in texts]}])

    assert request.conversation.messages[0].typed == "Look at @notes.txt\n\nAnd be quick."


def test_claude_code_restates_its_context_behind_a_reply_after_compacting_itself():
    summary = "This session is being continued from a previous conversation. Working directory: /x"
    context = reminder("# Environment\n - Primary working directory: /p"), reminder("Sign commits.")
    items = blocks("user", summary) + blocks("assistant", "Done.") + blocks("user", *context, "Go.")

    for later in ([], blocks("assistant", "Done.") + blocks("user", "More.")):
        request = Document(
            dialect_for("/messages"), json.dumps({"messages": items + later}).encode()
        )
        parts = request.conversation.messages[2].parts
        assert stated_directory(request.conversation) == "/p"
        assert [part.standing for part in parts] == [True, True, False]


def test_the_prompts_that_codex_keeps_ahead_of_its_summary_are_not_new():
    compaction = [{"type": "compaction", "encrypted_content": "sealed"}]

    assert speaker(document("responses", "Fix it.", compaction)) is Speaker.TOOL_ROUND
    assert speaker(document("responses", "Fix it.", compaction, "Go on.")) is Speaker.HUMAN


@pytest.mark.parametrize(("kind", "standing"), [("NEW_TASK", True), ("FINAL_ANSWER", False)])
def test_a_codex_sub_agent_keeps_its_task(kind, standing):
    content = [{"type": "input_text", "text": f"Message Type: {kind}\nPayload:"}]
    request = document("responses", [{"type": "agent_message", "content": content}])

    assert request.conversation.messages[-1].parts[0].standing is standing
