import pytest

from killick_core.model.conversation import Conversation, Message, Role, ToolCall, ToolResult


@pytest.mark.parametrize(
    ("call_ids", "result_ids", "pairs"),
    [
        (["a", "b"], ["b", "a"], [(1, 0), (0, 1)]),
        (["", ""], ["", ""], [(0, 0), (1, 1)]),
        (["", ""], ["read_file-17", "read_file-18"], [(0, 0), (1, 1)]),
        (["a"], ["stranger"], []),
    ],
)
def test_results_pair_with_calls_by_id_or_else_in_order(call_ids, result_ids, pairs):
    reply = Message(Role.ASSISTANT, tuple(ToolCall(id, "read", {}) for id in call_ids), b"1")
    results = Message(Role.USER, tuple(ToolResult(id, "text") for id in result_ids), b"2")

    uses = Conversation((reply, results)).tool_uses()

    assert [(use.call_at[1], use.result_at[1]) for use in uses] == pairs
