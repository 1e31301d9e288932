"""An edit changes one value and keeps every comment, however its file is laid out."""

import re
import tomllib

from hypothesis import given, settings
from hypothesis import strategies as st

from killick.launch.config_edits.formats import DOTENV, JSON, TOML

few = settings(max_examples=40)

TEXTS = st.text("a\"'\\#/*=\n é", max_size=4)
VALUES = TEXTS | st.booleans() | st.lists(TEXTS, min_size=1, max_size=2)
GAPS = st.sampled_from(["", " ", "\r\n", '/* note, "x": } */', "// note, ]\n", "\n\t// note\n\t"])
TOKENS = '{ "url" : "http://a" , "env" : { "A" : 1 , "B" : [ 2 , ] , "C" : 3 } , }'.split()


def edited(table, name, value):
    return {k: v for k, v in (table | {name: value}).items() if v is not None}


@few
@given(st.lists(GAPS, min_size=1, max_size=7), st.sampled_from("ABCD"), st.none() | VALUES)
def test_json_with_comments(gaps, name, value):
    text = "".join(token + gaps[n % len(gaps)] for n, token in enumerate(TOKENS))
    before = JSON.load(text)
    if value is None and name not in before["env"]:
        name = "C"

    after = JSON.edit(text, ("env", name), value, "settings.json")

    assert JSON.load(after) == before | {"env": edited(before["env"], name, value)}
    assert name == "B" or value is None or after.count("note") == text.count("note")


LAYOUTS = [
    "[env] # note\nA = 1\n# note\n'B' = [\n  2,\n]\n",
    'env.A = 1\n# note\nenv . "B" = [2]\n',
    "env = {A = 1, B = [2]} # note\n",
    "[env.inner]\nx = 1\n\n[ env ]\nA = 1\nB = [2]\n# note\n",
]
BEFORE = ["", "# note\n", 'text = """\n[env]\nA = 5\n"""\n', '"a=b" = 1\n']
AFTER = ["", "[other]\nA = 7", "\n# note\n[[hooks]]\nA = 8\n[[hooks]]\n"]


@few
@given(
    st.tuples(*map(st.sampled_from, (BEFORE, LAYOUTS, AFTER))).map("".join),
    st.sampled_from(["\n", "\r\n"]),
    st.tuples(st.sampled_from(["A", "B", "C", "c.d"]), VALUES)
    | st.tuples(st.sampled_from("AB"), st.none()),
)
def test_toml(text, ending, change):
    text, before = text.replace("\n", ending), tomllib.loads(text)

    after = TOML.edit(text, ("env", change[0]), change[1], "config.toml")

    assert tomllib.loads(after) == before | {"env": edited(before["env"], *change)}
    assert after.count("note") == text.count("note")
    assert set(re.findall(r"\r?\n", after)) == {ending}


@few
@given(
    st.lists(
        st.sampled_from(["A=1", "export A = 'x y' # note", 'B="a\nA=2"', "# note", "", "A="]),
        max_size=4,
    ),
    st.sampled_from(["\n", "\r\n"]),
    st.text("a\"'#/= é", max_size=4),
)
def test_dotenv(lines, ending, value):
    text = ending.join(lines)

    after = DOTENV.edit(text, ("A",), value, ".env")

    assert DOTENV.load(after) == DOTENV.load(text) | {"A": value}
    assert after.count("note") == text.count("note")
