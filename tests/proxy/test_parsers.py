"""Properties of what the proxy parses, each against a writer that shares no code with it."""

import json
import socket
from base64 import b64encode

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from killick_core.local.launches import Launch, register_launch
from proxy.http.eventstream import chunk_data, encode_chunks
from proxy.http.sse import event_data
from proxy.refusals import Refusal, RefusalCause, read_refusal
from proxy.standing.instructions import sections_of
from proxy.standing.inventory import _listed_in
from tests.support.clouds import event_stream

few = settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])

LINES = st.text(" :ad{\u2028é", max_size=6)
OTHER_FIELDS = st.sampled_from(["", ": keep-alive\n", "event: data\n", "id: 7\n", "database: x\n"])
EVENTS = st.lists(st.dictionaries(LINES, LINES, max_size=2), max_size=3)


@few
@given(
    st.lists(st.lists(LINES, min_size=1, max_size=3), max_size=3),
    OTHER_FIELDS,
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_server_sent_events_give_their_data_and_nothing_else(events, other, ending, encoding):
    written = ("".join(f"data: {line}\n{other}" for line in lines) for lines in events)
    stream = f"\n{other}\n".join(written).replace("\n", ending).encode(encoding)

    assert list(event_data(stream)) == ["\n".join(lines).encode() for lines in events]


@few
@given(EVENTS, st.integers(0, 500))
def test_an_event_stream_that_is_cut_gives_its_whole_events(events, cut):
    whole = [event for n, event in enumerate(events) if len(event_stream(events[: n + 1])) <= cut]

    assert list(map(json.loads, chunk_data(event_stream(events)[:cut]))) == whole
    assert list(map(json.loads, chunk_data(encode_chunks(events)))) == events


@few
@given(
    st.sampled_from(
        [
            "prompt is too long: {used} tokens > {window} maximum",
            "This model's maximum context length is {window} tokens, but you sent {used}.",
            "Input token count ({used}) exceeds the maximum number of tokens allowed ({window})",
            "request ({used} tokens) exceeds the available context size ({window} tokens)",
        ]
    ),
    st.integers(1000, 10**7),
    st.sampled_from(["d", ","]),
    st.sampled_from([str, str.upper, json.dumps, lambda text: text.replace(">", r"\u003e")]),
)
def test_a_refusal_for_size_gives_the_window_and_not_the_excess(wording, window, form, dress):
    body = dress(wording.format(used=format(window * 2, form), window=format(window, form)))

    assert read_refusal(400, body.encode()) == Refusal(RefusalCause.SIZE, window)
    assert read_refusal(429, body.encode()) is None


RULES = ["Never push to the main branch.", "- You must run the tests before a commit."]
BLOCKS = [
    *RULES,
    "# Shop",
    "## Architecture",
    "### Rules",
    "Layout\n---",
    "The server is in the `src/` folder, and it has a cache of the orders.",
    "Files:",
    "- `src/a.py`: the orders\n- `src/b.py`: the prices\n- `src/c.py`: the totals",
    "```\nsrc\n├── a.py\n# Not a heading\n```",
    "| a | b |\n|---|---|\n| 1 | 2 |",
    "<!-- a comment -->",
]


@few
@given(
    st.lists(st.sampled_from(BLOCKS), max_size=9),
    st.sampled_from(["\n", "\n\n"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_sections_cover_a_file_and_keep_its_rules(blocks, gap, ending):
    text = gap.join(blocks).replace("\n", ending)
    sections = sections_of(text)

    assert " ".join(section.text for section in sections).split() == text.split()
    for section in sections:
        words = iter(section.text.split())
        assert section.text in text and all(word in words for word in section.kept.split())
        assert all(section.kept.count(rule) == section.text.count(rule) for rule in RULES)


@settings(few, max_examples=12)
@given(st.binary(max_size=20), st.integers(0, 90), st.booleans())
def test_a_tunnel_needs_its_password_and_loses_no_early_byte(
    proxy, provider, home, payload, cut, is_known
):
    launch = register_launch(home, Launch(intercepts=("model.invalid",))).removeprefix("/p/")
    password = b64encode(f"killick:{launch if is_known else launch[::-1]}".encode()).decode()
    body, target = payload + b"\r\n\r\n", provider.url.removeprefix("http://")
    sent = (
        f"CONNECT {target} HTTP/1.1\r\nproxy-AUTHORIZATION: Basic {password}\r\n\r\n"
        f"PUT /file HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n"
    ).encode() + body
    provider.seen.clear()

    with socket.create_connection(("127.0.0.1", proxy.port), 30) as client:
        client.sendall(sent[:cut])
        proxy.health()  # by when the proxy has read that much
        client.sendall(sent[cut:])
        with client.makefile("rb") as stream:
            reply = stream.read()

    assert reply.startswith(b"HTTP/1.1 200" if is_known else b"HTTP/1.1 407")
    assert [seen.raw for seen in provider.seen] == [body] * is_known


DESCRIPTIONS = st.lists(
    st.sampled_from(["Reads. ", "a: b", "(see)", " - ", "é", "\nmore"]), max_size=5
)


@settings(max_examples=40)
@given(st.lists(DESCRIPTIONS.map("".join), min_size=1, max_size=4), st.sampled_from(["", "\n  "]))
def test_a_listing_gives_each_entry_whole(descriptions, gap):
    entries = {
        f"s:{at}": f"<skill>{gap}<name>s:{at}</name>{gap}<description>{said}</description></skill>"
        for at, said in enumerate(descriptions)
    }
    listing = "\n".join(["<available_skills>", *entries.values(), "</available_skills>"])

    assert {piece.name: piece.text for piece in _listed_in(listing, in_preamble=True)} == entries
