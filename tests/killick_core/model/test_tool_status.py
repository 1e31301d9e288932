import json

import pytest

from compaction.analysis.outputs import first_error
from killick_core.model.conversation import ToolCall, ToolResult
from killick_core.model.tool_status import ToolStatus, status_of

RUN = ToolCall("1", "Bash", {"command": "make test"})


def in_every_format(output, status):
    """A command's result as each agent words it, with the API's error flag."""
    return [
        (f"Exit code {status}\n{output}" if status else output, bool(status)),
        (f"Chunk ID: a1\nProcess exited with code {status}\nOutput:\n{output}", False),
        (f"Exit code: {status}\nWall time: 1 seconds\nOutput:\n{output}", False),
        (json.dumps({"chunk_id": "a1", "exit_code": status, "output": output}), False),
        (f"Output: {output}\n{f'Exit Code: {status}' * status}\nProcess Group PGID: 7", False),
        (f"<returncode>{status}</returncode>\n<output>\n{output}\n</output>", False),
    ]


def statuses(output, status):
    results = (ToolResult("1", *result) for result in in_every_format(output, status))
    return {status_of(RUN, result) for result in results}


@pytest.mark.parametrize("output", ["no rule to make target", "building\n" * 200 + "stop"])
def test_a_failure_is_one_in_every_format(output):
    assert statuses(output, 1) == {ToolStatus.FAILED}


@pytest.mark.parametrize(
    "output",
    ["0 failed, 12 passed", "Tests failed: 0", "No tests failed", "error.py\nmain.py", "Error: 0"],
)
def test_a_success_is_one_in_every_format(output):
    assert statuses(output, 0) == {ToolStatus.SUCCEEDED}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("apply_patch verification failed: no such lines", ToolStatus.FAILED),
        ("Could not find oldString in the file", ToolStatus.FAILED),
        ("Error executing tool lookup: no such table", ToolStatus.FAILED),
        ("The user rejected permission to use this tool", ToolStatus.INTERRUPTED),
        ("Process exited with code 0\nOutput:\nError: retrying", ToolStatus.SUCCEEDED),
    ],
)
def test_without_a_flag_the_text_decides(text, expected):
    assert status_of(RUN, ToolResult("1", text)) is expected


def test_a_file_that_opens_with_an_error_was_still_read():
    read = ToolCall("1", "read_file", {"file_path": "app.log"})
    assert status_of(read, ToolResult("1", "ERROR: disk full\n" * 50)) is ToolStatus.SUCCEEDED


@pytest.mark.parametrize(
    "success",
    [
        "✓ reports an error for a bad port",
        "tests/test_app.py::test_error PASSED",
        "Compiled src/errors.ts",
        "Found no errors in 3 files",
        "passed: 12, failed: 0",
        "Build succeeded",
    ],
)
def test_a_line_that_succeeded_is_never_the_error(success):
    error = "app.ts(3,1): error TS2304"
    assert first_error(f"Exit code 1\n{success}\n{error}\n{success}") == error
    assert first_error(f"Exit code 1\n{success}") == "Exit code 1"


def test_without_an_error_word_the_last_printed_line_is_quoted():
    for text, _ in in_every_format("linking\nundefined: port", 1):
        assert first_error(text) == "undefined: port"
