"""Properties of the parsers in `memory/` that no test of their own module draws input for."""

import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from killick_core.local.project import Project
from memory.knowledge.companions import CommitLog, Companion
from memory.learn.own_words import own_words
from memory.learn.study import _objects
from memory.sharing.folder import SharedFolder, SharedItem

few = settings(max_examples=40)


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=12).map("".join)


MARKUP = made_of(
    "---", "\n", " ", "a: b", "'", '"', "#", "é", "[", "&x", "*x", "<<<<<<< ", "======="
)
WORDING = MARKUP.map(lambda text: f"a{text}z")


def folder_in(factory):
    root = factory.mktemp("shared")
    return SharedFolder(Project(str(root), root))


@few
@given(text=WORDING, rationale=MARKUP)
def test_a_shared_file_reads_back_as_what_was_shared(tmp_path_factory, text, rationale):
    folder = folder_in(tmp_path_factory)
    item = SharedItem("rule", text, "me", 1e9, details={"rationale": rationale})

    path = folder.add(item)

    items, problems = folder.read()
    assert (problems, items[path].id, items[path].details) == ([], item.id, item.details)


@few
@given(head=MARKUP, text=MARKUP)
def test_any_shared_file_is_read_or_named(tmp_path_factory, head, text):
    folder = folder_in(tmp_path_factory)
    (path := folder.folder / "note/any.md").parent.mkdir(parents=True)
    path.write_bytes(f"---\n{head}\n---\n{text}".encode())

    items, problems = folder.read()

    assert [path in items, *(str(path) in problem for problem in problems)].count(True) == 1


@few
@given(
    st.lists(st.fixed_dictionaries({"text": made_of("{", "}", '"', "\n", "\\", "a")}), max_size=4),
    made_of("```json", "\n", "[", "]", ",", "Here: ", "{oops}", "}"),
    st.sampled_from([None, 2]),
)
def test_a_models_objects_are_found_among_its_other_words(rows, between, indent):
    answer = between.join(["", *(json.dumps(row, indent=indent) for row in rows), ""])

    assert list(_objects(answer)) == rows


PROMPT = made_of("Use tabs. ", "\n", "```", "<a>", "</a>", "# ", "He said: ", "<private>", "- ")


@few
@given(PROMPT, PROMPT, PROMPT, st.sampled_from(["<private>", "<PRIVATE>"]), st.booleans())
def test_private_words_are_never_the_users_own(before, within, after, tag, is_closed):
    typed = f"{before}{tag}{within}hidden{'</private>' * is_closed}{after}"

    assert "hidden" not in own_words(typed)


@pytest.mark.skipif(sys.platform == "win32", reason="it allows few such names")
@few
@given(
    name=made_of(" ", "\n", "é", "-", '"', "\t"), commits=st.integers(2, 5), cut=st.integers(0, 5)
)
def test_a_git_log_gives_any_file_name_and_no_name_that_was_cut(
    tmp_path_factory, name, commits, cut
):
    root, other = tmp_path_factory.getbasetemp(), f"a{name}z"
    (root / other).touch()
    log = f"\x01\0\nmain.py\0{other}\0" * commits + f"\x01\0\n{'main.py'[: cut + 2]}"

    found = CommitLog(root, log).companions("main.py")

    assert found == [Companion(other, commits, commits)]
