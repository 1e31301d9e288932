import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from killick.launch.config_edits import jsonc
from killick.launch.config_edits.formats import read_settings
from killick.launch.config_edits.journal import Change, Journal
from killick_core.errors import KillickError

names = st.text(max_size=4)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=8,
)
tables = st.dictionaries(names, values, max_size=4)
indents = st.sampled_from([None, 0, 2, "\t"])


@given(tables, indents, names, values)
def test_jsonc_reads_sets_and_removes_as_json_would(table, indent, name, value):
    text = json.dumps(table, indent=indent)
    assert jsonc.load(text) == table
    edited = jsonc.put(text, [name], value)
    assert json.loads(edited) == table | {name: value}
    table.pop(name, None)
    assert json.loads(jsonc.remove(edited, [name])) == table


@given(st.text('{}[],:"/*\\\n a1', max_size=14))
def test_jsonc_agrees_with_json_or_names_the_place(text):
    try:
        loaded = jsonc.load(text)
    except json.JSONDecodeError as error:
        assert "line" in str(error)
        with pytest.raises(ValueError):
            json.loads(text)
    else:
        assert jsonc.load(json.dumps(loaded)) == loaded


def test_jsonc_keeps_comments_and_trailing_commas():
    text = '// mine\n{\n  "a": "http://x", // why\n  "b": [1, /* two */ 2,], // last\n}\n'
    edited = jsonc.put(jsonc.put(text, ["b", 2], 3), ["c"], True)
    assert jsonc.load(edited) == {"a": "http://x", "b": [1, 2, 3], "c": True}
    assert jsonc.remove(jsonc.remove(edited, ["c"]), ["b", 2]).count("//") == text.count("//")
    assert jsonc.load(jsonc.remove(text, ["b"])) == {"a": "http://x"}


CHANGES = [Change(("env", "URL"), "ours"), Change(("hooks", "Stop"), {"run": "ours"}, append=True)]
JSON = (
    '{\n\t"env": {"URL": "theirs", "TOKEN": "sk-secret"}, // é\n\t"hooks": {"Stop": [{"a":1}]}\n}'
)
TOML = '# é\nmodel = "m"\n\n[env]\nURL = \'theirs\' # why\nTOKEN = "sk-secret"\n'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", JSON.encode()),
        ("a.json", codecs.BOM_UTF8 + JSON.replace("\n", "\r\n").encode()),
        ("a.json", JSON.encode("utf-16")),
        ("a.json", b""),
        ("a.json", b"{}"),
        ("a.json", b'{"env":null}'),
        ("a.toml", TOML.encode()),
        ("a.toml", TOML.replace("\n", "\r\n").encode()),
        ("a.toml", b'env.TOKEN="sk-secret"'),
    ],
)
def test_an_untouched_file_comes_back_byte_for_byte(home, tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content)
    Journal(home, "x").apply({path: CHANGES})
    assert read_settings(path)["env"]["URL"] == "ours"
    assert read_settings(path)["hooks"]["Stop"][-1] == {"run": "ours"}
    assert b"sk-secret" not in (home / "installs/x.json").read_bytes()
    assert Journal(home, "x").undo() == {path: False}
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    "content", ["", "KEY=1", "export URL # mine\n", "# mine\n\nexport URL='a'\r\nKEY=\"x\ny\"\r\n"]
)
def test_dotenv_files(home, tmp_path, content):
    path = tmp_path / ".env"
    path.write_bytes(content.encode())
    before = read_settings(path)
    journal, changes = Journal(home, "x"), {path: [Change(("URL",), "ours")]}
    journal.apply(changes)
    assert read_settings(path) == before | {"URL": "ours"}
    journal.undo()
    assert path.read_bytes() == content.encode()

    journal.apply(changes)
    path.write_bytes(path.read_bytes() + b"LATER=1\n")
    journal.undo()
    assert read_settings(path) == before | {"LATER": "1"}


@pytest.mark.parametrize(("name", "content"), [("a.json", JSON), ("a.toml", TOML)])
def test_later_edits_stay(home, tmp_path, name, content):
    path = tmp_path / name
    path.write_text(content)
    expected = read_settings(path)
    Journal(home, "x").apply({path: CHANGES})
    path.write_text(path.read_text().replace("sk-secret", "sk-newer"))
    assert Journal(home, "x").undo() == {path: True}
    expected["env"]["TOKEN"] = "sk-newer"
    assert read_settings(path) == expected
    assert "é" in path.read_text()


def test_a_value_that_the_user_replaced_stays(home, tmp_path):
    path = tmp_path / "a.json"
    Journal(home, "x").apply({path: CHANGES})
    path.write_text(path.read_text().replace('"URL": "ours"', '"URL": "newer"'))
    Journal(home, "x").undo()
    assert read_settings(path) == {"env": {"URL": "newer"}}


def test_a_linked_file_stays_linked_and_keeps_its_mode(home, tmp_path):
    target, link = tmp_path / "dotfiles.json", tmp_path / "a.json"
    target.write_text("{}")
    target.chmod(0o640)
    link.symlink_to(target)
    Journal(home, "x").apply({link: CHANGES})
    assert link.is_symlink() and "ours" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"a" 1}', "not valid JSON: expected a colon: line 2"),
        ("[]", "should hold a JSON object"),
        ('{"hooks": {"Stop": 3}}', "hooks.Stop should be a list"),
        ('{"env": []}', "env should be a table"),
    ],
)
def test_one_bad_file_leaves_all_as_they_were(home, tmp_path, content, message):
    good, bad = tmp_path / "good.json", tmp_path / "bad.json"
    bad.write_text(content)
    with pytest.raises(KillickError, match=message):
        Journal(home, "x").apply({good: CHANGES, bad: CHANGES})
    assert not good.exists() and bad.read_text() == content
    assert not Journal(home, "x").exists()
