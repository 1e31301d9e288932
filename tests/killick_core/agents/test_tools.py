import pytest
from hypothesis import given
from hypothesis import strategies as st

from killick_core.agents.tools import Verb, actions, same_file
from killick_core.model.conversation import ToolCall

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** Add File: b.py\n+z\n*** End Patch"
PATCHED = [("edit", "a.py"), ("write", "b.py")]


def touched(name, arguments):
    found = actions(ToolCall("1", name, arguments))
    return [(action.verb, action.path) for action in found if action.verb is not Verb.RUN]


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("Read", {"file_path": "/p/a.py"}, [("read", "/p/a.py")]),
        ("read", {"filePath": "./a.py"}, [("read", "a.py")]),
        ("replace", {"file_path": "a.py", "old_string": "x"}, [("edit", "a.py")]),
        ("write_file", {"file_path": "a.py", "content": ""}, [("write", "a.py")]),
        ("mcp__fs__read_text_file", {"path": "a.py"}, [("read", "a.py")]),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, [("read", "a.py")]),
        ("mend", {"path": "a.py", "oldText": "x"}, [("edit", "a.py")]),
        ("Grep", {"pattern": "x", "path": "src"}, [("search", "src")]),
        ("TodoWrite", {"todos": []}, [("to-do", "")]),
        ("mcp__linear__get_issue", {"id": 7}, [("other", "")]),
        ("Read", {"file_path": 7}, [("other", "")]),
        ("apply_patch", PATCH, PATCHED),
        ("apply_patch", {"input": PATCH}, PATCHED),
        ("shell", {"command": ["bash", "-lc", "cat a.py"], "workdir": "/p"}, [("read", "/p/a.py")]),
        ("exec", f"const p = `{PATCH}`;\nawait tools.apply_patch(p)", PATCHED),
        ("exec", f"await tools.apply_patch({PATCH!r})", PATCHED),
        (
            "exec",
            'text(await tools.exec_command({"cmd": "cat \\"a b.py\\"", workdir: "/p"}));'
            "text(await tools.exec_command({cmd: 'rm c.py'}))",
            [("read", "/p/a b.py"), ("delete", "c.py")],
        ),
    ],
)
def test_each_agents_tools_are_understood(name, arguments, expected):
    assert touched(name, arguments) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cd /p && sed -n '1,9p' a.py", [("read", "/p/a.py")]),
        ("nl -ba a.py | sed -n '40,60p'", [("read", "a.py")]),
        ("sed -i '' 's/a;b/c/' a.py", [("edit", "a.py")]),
        ("head -n 5 a.py; tail -3 b.py", [("read", "a.py"), ("read", "b.py")]),
        ("cat <<'EOF' > a.py\ncat b.py > c.py\nEOF\nrm d", [("write", "a.py"), ("delete", "d")]),
        ("make 2>&1 >/dev/null | grep error", []),
        ("X=1 rg -n -g '*.py' 'a|b' src", [("search", "src")]),
        ("echo 'a > b' >> log.txt", [("edit", "log.txt")]),
        ("cat $FILE *.py # cat a.py", []),
        (f"apply_patch <<'EOF'\n{PATCH}\nEOF", PATCHED),
    ],
)
def test_shell_commands_are_understood(line, expected):
    assert touched("Bash", {"command": line}) == expected


def test_a_ranged_read_is_partial():
    [whole] = actions(ToolCall("1", "Read", {"file_path": "a"}))
    [ranged] = actions(ToolCall("1", "Read", {"file_path": "a", "offset": 9}))
    assert (whole.partial, ranged.partial) == (False, True)


def test_a_relative_path_matches_only_whole_names():
    assert same_file("/p/src/a.py", "src/a.py")
    assert not same_file("/p/src/data.py", "a.py")
    assert not same_file("/p/a.py", "/a.py")
    assert not same_file("", "")


@given(
    st.lists(st.sampled_from([*"'\"`\\|&;<>()# \n", "cat", "sed", "cd", "a", "tools.x", "cmd:"]))
)
def test_any_source_yields_an_action(pieces):
    source = "".join(pieces)
    assert actions(ToolCall("1", "Bash", {"command": source}))
    assert actions(ToolCall("1", "exec", source))
