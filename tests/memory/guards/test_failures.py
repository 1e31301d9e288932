import json

import pytest

from tests.support.apis import Tool

MAKE = {"command": "make test"}
GUIDANCE = "has failed 3 times in a row"


@pytest.fixture
def fail(hook):
    def fail(times=3, given=MAKE, **fields):
        for _ in range(times):
            hook("Bash", given, "PostToolUseFailure", error="Exit code 2", **fields)

    return fail


def is_refused(answer):
    return answer.get("hookSpecificOutput", {}).get("permissionDecision") == "deny"


def is_advised(answer):
    return GUIDANCE in answer.get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.fixture
def refusing(configure):
    configure("[knowledge]\nrefuse_repeats = true")


def failing(times, **result):
    result = result or {"result": "Exit code 2", "is_error": True}
    return [Tool("Bash", MAKE, **result) for _ in range(times)]


def test_a_true_repeat_is_advised_against_and_not_refused(hook):
    for seconds in ("0.31", "0.4", "1.02"):
        hook("Bash", MAKE, "PostToolUseFailure", error=f"Exit code 1\n1 failed in {seconds}s")
    answer = hook("Bash", MAKE)
    assert is_advised(answer) and not is_refused(answer)


@pytest.mark.parametrize(
    ("command", "outputs"),
    [
        ("./scripts/import-status", ["2 of 9 done", "5 of 9 done", "8 of 9 done"]),
        ("glab ci status", ["deploy: pending"] * 3),
        ("sleep 5 && curl -f localhost:8000/health", ["Connection refused"] * 3),
    ],
)
def test_polling_is_neither_refused_nor_advised_against(hook, refusing, command, outputs):
    for output in outputs:
        hook("Bash", {"command": command}, "PostToolUseFailure", error=f"Exit code 1\n{output}")
    assert hook("Bash", {"command": command}) == {}


def test_the_fourth_identical_failing_call_is_refused_if_the_user_says_so(hook, fail, refusing):
    fail(2)
    assert hook("Bash", MAKE) == {}
    fail(1, MAKE | {"description": "Once more"})
    answer = hook("Bash", MAKE)
    assert is_refused(answer) and GUIDANCE in json.dumps(answer)
    assert hook("Bash", {"command": "make lint"}) == {}
    assert hook("Bash", MAKE, session_id="s2") == hook("Bash", MAKE, agent_id="a1") == {}


@pytest.mark.parametrize(
    ("tool", "given", "event", "advised"),
    [
        ("Edit", {"file_path": "a.py"}, "PostToolUse", False),
        ("Edit", {"file_path": "a.py"}, "PostToolUseFailure", True),
        ("Read", {"file_path": "a.py"}, "PostToolUse", True),
        ("Bash", {"command": "ls"}, "PostToolUse", False),
        ("Bash", {"command": "make lint"}, "PostToolUseFailure", False),
    ],
)
def test_what_resets_the_count(hook, fail, tool, given, event, advised):
    fail()
    hook(tool, given, event)
    assert is_advised(hook("Bash", MAKE)) is advised


def test_interruptions_do_not_count(hook, fail):
    fail(is_interrupt=True)
    assert hook("Bash", MAKE) == {}


def test_the_users_next_prompt_resets_the_count(hook, fail, proxy, agent):
    fail()
    agent().say("I started the database, try again")
    proxy.settle()
    assert hook("Bash", MAKE) == {}


def test_gemini_is_refused_in_its_own_format(hook, refusing):
    response = {"llmContent": "Output: no\nExit Code: 2\nProcess Group PGID: 7"}
    for _ in range(3):
        hook("run_shell_command", MAKE, "AfterTool", tool_response=response)
    assert hook("run_shell_command", MAKE, "BeforeTool")["decision"] == "deny"


def test_the_first_hook_alone_counts_from_the_transcript(hook, write):
    def record(role, content):
        return json.dumps({"type": role, "message": {"role": role, "content": content}}) + "\n"

    lines = 'half a line"}\n' + "".join(
        record("assistant", [{"type": "tool_use", "id": n, "name": "Bash", "input": MAKE}])
        + record("user", [{"type": "tool_result", "tool_use_id": n, "is_error": True}])
        for n in "abc"
    )
    assert is_advised(hook("Bash", MAKE, transcript_path=str(write("t.jsonl", lines))))
    lines += record("user", "Try again")
    assert hook("Bash", MAKE, transcript_path=str(write("t.jsonl", lines))) == {}


@pytest.mark.parametrize(
    ("api", "result"), [("messages", {}), ("responses", {"result": "Process exited with code 2"})]
)
def test_without_hooks_the_proxy_gives_guidance_after_the_third(proxy, agent, api, result):
    agent(api).say("Run the tests", *failing(4, **result))
    assert [seen.text.count(GUIDANCE) for seen in proxy.provider.seen] == [0, 0, 0, 1, 1]


def test_an_edit_resets_the_proxys_count(proxy, agent):
    agent().say("Run the tests", *failing(2), Tool("Edit", {"file_path": "a.py"}), *failing(2))
    assert "Killick: this exact" not in proxy.provider.last.text


def test_a_new_turn_resets_the_count_without_the_proxy(hook, fail):
    fail(prompt_id="p1")
    assert is_advised(hook("Bash", MAKE, prompt_id="p1"))
    assert hook("Bash", MAKE, prompt_id="p2") == {}


def test_codex_is_refused_on_the_failures_that_the_proxy_saw(hook, proxy, agent, refusing):
    hook("Bash", MAKE)
    codex = agent("responses", headers={"user-agent": "codex_exec/1", "originator": "codex_exec"})
    codex.say("Hello")
    proxy.settle()
    for _ in range(3):
        run = Tool("exec_command", {"cmd": "make test"}, "Process exited with code 2")
        codex.ask("Again.", [run])
        codex.items += codex.api.results([run])
    assert GUIDANCE not in codex.ask().text
    assert is_refused(hook("Bash", MAKE, turn_id="t1"))
