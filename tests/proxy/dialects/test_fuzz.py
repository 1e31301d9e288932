"""The parsers take anything, and rendering an empty plan changes nothing."""

import gzip
import json

import brotli
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from killick_core import jsonish
from killick_core.agents.speech import read_user_text
from killick_core.model.plan import Plan
from proxy.dialects import CHAT, DIALECTS, GEMINI, MESSAGES, RESPONSES
from proxy.dialects.document import Document, UnreadableError
from proxy.dialects.render import render
from proxy.dialects.replies import marks_of_reply, read_reply
from proxy.http import encodings
from proxy.http.sse import encode_events, event_data
from proxy.identity import identify, speaker_of, stated_directory

KEYS = (
    "type role content text parts id name input arguments output call_id tool_use_id tool_calls "
    "function source cache_control thinking signature functionCall functionResponse response "
    "tools usage choices delta message candidates item thought caller image_url index"
).split()
WORDS = (
    "user assistant system tool model developer text tool_use tool_result thinking image message "
    "reasoning function_call function_call_output additional_tools message_start message_delta "
    "content_block_delta response.completed response.output_item.done input_image \ud800 \\ud {"
).split()
scalars = st.none() | st.booleans() | st.integers() | st.sampled_from(WORDS) | st.text(max_size=3)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=12,
)
blocks = st.builds(
    lambda kind, rest: rest | {"type": kind},
    st.sampled_from(WORDS),
    st.dictionaries(st.sampled_from(KEYS), values, max_size=3),
)
items = st.builds(
    lambda item, role, content: {"role": role, "content": content, "parts": content} | item,
    blocks,
    st.sampled_from(WORDS[:6]),
    st.lists(blocks, max_size=2),
)


@given(st.lists(items | values, max_size=3), values)
def test_any_history_is_read_and_written_back(history, head):
    for dialect in DIALECTS:
        body = {dialect.history_field: history} | dict.fromkeys(dialect.head_fields, head)
        body["anthropic_version"] = "any"  # by which Bedrock's dialect knows a request for Claude
        document = Document(dialect, json.dumps(body).encode())

        assert json.loads(render(document, Plan())) == body
        assert document.conversation.tokens >= 0
        speaker_of(document, {}, identify({}, document))
        stated_directory(document.conversation)


@given(st.binary(max_size=40))
def test_any_bytes_are_read_or_called_unreadable(tail):
    try:
        document = Document(MESSAGES, b'{"messages":[' + tail + b"]}")
    except UnreadableError:
        return
    assert len(document.raw_items) == len(json.loads(b"[" + tail + b"]"))


@given(st.lists(blocks, max_size=3), st.integers(0, 200))
def test_any_reply_is_read_wherever_it_is_cut(events, cut):
    for dialect in DIALECTS:
        stream = encode_events(events if json.dumps(events).count("\\ud8") == 0 else [])
        for body in (stream, stream[:cut], json.dumps(events).encode()):
            reply = read_reply(dialect, body)
            assert dialect.usage(reply.counts).input >= 0
            assert all(len(mark) == 12 for mark in marks_of_reply(reply))


@given(st.lists(st.text(st.characters(exclude_characters="\r\n", codec="utf-8"), min_size=1)))
def test_events_survive_every_line_ending(texts):
    for ending in (b"\n", b"\r\n", b"\r"):
        stream = b"\xef\xbb\xbf: hello\n\n" + encode_events(texts)
        assert [data.decode() for data in event_data(stream.replace(b"\n", ending))] == texts


@given(st.lists(st.text(st.sampled_from('\\ud8D0/"\ud800\udfff🙂'))))
def test_splitting_keeps_every_escape(texts):
    raw = json.dumps(texts).encode()

    assert jsonish.split_array(raw) == [json.dumps(text).encode() for text in texts]


@given(
    st.lists(
        st.sampled_from(
            ["<skill>", "</skill>", "<system-reminder>", "</system-reminder>", "\n", "go "]
        )
    )
)
def test_typed_words_come_from_the_text(pieces):
    text = "".join(pieces)

    assert all(line in text for line in read_user_text(text).typed.splitlines())


@pytest.mark.parametrize(
    ("name", "compress"),
    [
        ("gzip", gzip.compress),
        ("zstd", zstandard.compress),
        ("br", lambda b: brotli.compress(b, quality=1)),
    ],
)
def test_decoding_stops_at_its_limit(name, compress):
    body = b"ab" * (2 << 20)

    assert encodings.decode(compress(body), name.upper(), len(body)) == body
    with pytest.raises(encodings.TooLargeError):
        encodings.decode(compress(body), name, len(body) - 1)
    with pytest.raises(encodings.UndecodableError):
        encodings.decode(b"\xff not compressed", name, 100)


@pytest.mark.parametrize("dialect", [MESSAGES, RESPONSES, CHAT, GEMINI])
def test_our_own_answers_read_back_whole(dialect):
    streamed = encode_events(dialect.answer_events("Port 9000", "m"))
    whole = json.dumps(dialect.answer("Port 9000", "m")).encode()

    for reply in (read_reply(dialect, streamed), read_reply(dialect, whole)):
        assert ("".join(reply.texts), reply.finished) == ("Port 9000", True)
