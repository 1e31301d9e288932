"""Properties of the shared parsers: what is written with care is read back as it was meant."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from killick_core.agents import shell
from killick_core.language.sentences import segments, sentences
from killick_core.local.repository import plain_remote
from killick_core.redact import REDACTED, redact, redact_json
from killick_core.settings.load import SettingsError, declared, settings_from

few = settings(max_examples=40)


def pieced(*pieces, **sizes):
    return st.lists(st.sampled_from(pieces), **sizes).map("".join)


ARGUMENTS = pieced("a", " ", "'", '"', "\\", ";", "|", "#", ">", "<<n", "$", "é", max_size=4)
COMMANDS = st.lists(st.lists(ARGUMENTS, max_size=2).map(lambda rest: ["git", *rest]), max_size=3)


@few
@given(
    COMMANDS,
    st.sampled_from([" && ", "; ", " | ", "\n", " # it's done\n", " <<< word\n", " 2>&1\n"]),
)
def test_quoted_words_are_read_back(commands, separator):
    line = separator.join(map(shlex.join, commands))

    assert [command.words for command in shell.commands(line)] == commands


@few
@given(
    pieced("rm x", "\n", "'", '"', "<<B", " EOF.", max_size=5),
    st.sampled_from(["cat <<EOF", "cat <<-'EOF'", 'cat "it\'s" << "EOF"', "cat 'a' <<\\EOF"]),
)
def test_a_here_document_holds_no_commands(body, opening):
    line = f"{opening}\n{body}\nEOF\nmake"

    assert [command.program for command in shell.commands(line)] == ["cat", "make"]


SENTENCES = [
    "Use v2.1 of the API.",
    "Ask Dr. Lee, e.g. on Monday.",
    'It printed "No. Stop now" twice!',
    "Is `a. b` in main.py?",
    "Acme Inc. is the customer.",
]


@few
@given(st.lists(st.sampled_from(SENTENCES), max_size=5), st.sampled_from([" ", "\n", "\r\n\r\n"]))
def test_sentences_are_found_whatever_their_neighbours(said, gap):
    assert sentences(gap.join(said)) == said
    assert [segment.strip() for segment in segments(gap.join(said))] == said


PROSE = pieced("The İstanbul job failed.\n", "total = 12\n", "ẞ 😀 ", "\r\n", max_size=4)


@few
@given(
    PROSE,
    st.sampled_from(
        ["DB_PASSWORD={}", '"api_key": "{}"', "redis-cli -a {}", "postgres://app:{}@db/shop"]
    ),
    st.text("bcdXYZ2468", min_size=8, max_size=30).map("q7K{}".format),
    PROSE,
)
def test_a_secret_goes_and_the_text_around_it_stays(before, form, secret, after):
    text, expected = (f"{before}\n{form.format(value)}\n{after}" for value in (secret, REDACTED))
    expected = expected.replace(f'"{REDACTED}"', REDACTED)

    assert redact(text) == expected
    assert json.loads(redact_json(json.dumps({"said": [text]}))) == {"said": [expected]}


VALUES = st.recursive(
    st.sampled_from([0, -1, 7, 0.5, 10**400, float("nan"), True, "", "on", "3", "~no\0", "/a"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["claude", "input"]), inner, max_size=2)
    ),
    max_leaves=3,
)


@settings(max_examples=10)
@given(VALUES)
def test_any_value_of_any_setting_is_taken_or_refused_by_name(value):
    for name, _, _ in declared():
        table = value
        for key in reversed(name.split(".")):
            table = {key: table}
        try:
            taken = settings_from({"config.toml": table})
        except SettingsError as error:
            assert str(error).startswith("config.toml: ")
            assert name.rpartition(".")[2] in str(error)
        else:  # a launcher hands its settings to a proxy in this way
            assert settings_from({"launcher": json.loads(json.dumps(asdict(taken)))}) == taken


@few
@given(
    st.sampled_from(
        [
            "https://{host}/{path}",
            "https://me:{password}@{host}:8443/{path}/",
            "git+ssh://git@{host}:22/{path}.git",
            "git@{host}:{path}.git",
            "{host}:/{path}.git/\n",
        ]
    ),
    st.sampled_from(["git.example.com", "Forge", "10.1.2.3"]),
    st.lists(pieced("a", "B", "-", ".x", "~", min_size=1, max_size=3), min_size=1).map("/".join),
    pieced("p", "@", ":", "/", "%2F", max_size=4),
)
def test_every_spelling_of_a_remote_is_one_address(form, host, path, password):
    url = form.format(host=host, path=path, password=password)

    assert plain_remote(url, Path()) == f"{host}/{path}".lower()
