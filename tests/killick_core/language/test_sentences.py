import pytest
from hypothesis import given
from hypothesis import strategies as st

from killick_core.language.sentences import segments


@pytest.mark.parametrize(
    "expected",
    [
        ["Ask Dr. Lee, e.g. about v1.2. ", "Run `a. b` first!\n\n", "Done?"],
        ['It said "stop." and left... for good. ', "npm is slow."],
        ["Options:\n", "1. Keep it. It works.\n\n   Mostly.\n", "  - or not\n", "2. Drop it.\n"],
        ["It failed because the worker could not reach\nPostgres in time. ", "I retried."],
        ["Run this:\n", "```sh\nmake. Then\n\n- x\n```\n", "It passes."],
        ["## Result\n", "| a. B | c |\n", "| d | e |"],
        ["完成了。", "测试通过。"],
    ],
)
def test_text_is_cut_only_between_sentences_items_and_blocks(expected):
    assert segments("".join(expected)) == expected


@given(st.lists(st.sampled_from(["A b", ". ", "\n", "\r\n", "- ", "  ", "```", '"', "。"])))
def test_segments_lose_nothing(pieces):
    text = "".join(pieces)
    assert "".join(segments(text)) == text
