import pytest
import respx

from killick_core.model.usage import Usage
from killick_core.settings.model import ModelSettings
from killick_core.side_model import Completion, SideModelError, complete

URL = "http://127.0.0.1:9/v1"


def ask(reply):
    with respx.mock() as endpoint:
        endpoint.post(f"{URL}/chat/completions").respond(json=reply)
        return complete(ModelSettings(url=URL, name="small"), "", "", 10)


def saying(content, **fields):
    return {"choices": [{"message": {"content": content}}], **fields}


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<think>\nfact|A first guess.\n</think>\n\nNONE", "NONE"),
        ("<think>\nfact|A first guess, cut off", ""),
        ("- A first guess.\n</think>\n\n- agreed", "- agreed"),
        ("- agreed\n<think>\n- A second guess", "- agreed\n"),
        ("fact|Strip up to </think> first.", "fact|Strip up to </think> first."),
        ("fact|Replies open with <think>.", "fact|Replies open with <think>."),
    ],
)
def test_reasoning_is_no_part_of_the_answer(content, text):
    assert ask(saying(content)).text == text


def test_an_answer_needs_no_counts():
    reply = saying("NONE", usage={"prompt_tokens": None, "completion_tokens": 3})
    assert ask(reply) == Completion("NONE", Usage(0, output=3))


@pytest.mark.parametrize("reply", [[], "busy", {"error": "busy"}, saying([{"type": "text"}])])
def test_another_shape_is_the_endpoints_failure(reply):
    with pytest.raises(SideModelError, match="no usable answer"):
        ask(reply)
