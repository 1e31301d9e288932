"""A body splits the same whatever was split before it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proxy.dialects.splitting import split_body

VALUES = st.recursive(
    st.integers(0, 12) | st.sampled_from(["", "],", '"messages":[', "\ud800", None]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("messages"), inner),
    max_leaves=3,
)


def parsed(body):
    fields, items = split_body(body, "messages")
    values = {name: json.loads(raw) for name, raw in fields.items()}
    return values | {"messages": list(map(json.loads, items))}


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(VALUES, min_size=3, max_size=9), VALUES, st.booleans(), st.sampled_from([None, 1]))
def test_a_history_that_grows_and_shrinks(history, last, echoed, indent):
    for length in [*range(len(history) + 1), len(history) - 1, 2]:
        items = [*history[:length], last]
        request = {"before": items if echoed else 1, "messages": items, "after": length}

        assert parsed(json.dumps(request, indent=indent).encode()) == request


def test_old_items_are_not_read_again():
    _, first = split_body(b'{"messages":["one","two","three"]}', "messages")
    _, second = split_body(b'{"messages":["one","two","three","four"]}', "messages")

    assert second[0] is first[0]


@pytest.mark.parametrize(
    ("earlier", "body"),
    [
        (b'{"messages":[1,2,3]}', b'{"messages":[1,2,3],"messages":[4]}'),
        (b'{"a":1,"messages":[1,2,3],"a":2}', b'{"a":1,"messages":[1,2,3,4]}'),
    ],
)
def test_the_last_of_two_fields_counts(earlier, body):
    parsed(earlier)

    assert parsed(body) == json.loads(body)


@pytest.mark.parametrize("ending", [b"]}", b"2,3", b"2,3]}}"])
def test_a_known_start_does_not_excuse_a_bad_end(ending):
    parsed(b'{"messages":[1,2,3]}')

    with pytest.raises(ValueError, match=r"JSON|truncated"):
        parsed(b'{"messages":[1,' + ending)
