import json

import pytest

from memory.brief.rules import rules_text, without_echoes
from memory.learn.habits import Request
from memory.store.records import Memory, Origin


@pytest.mark.parametrize(
    ("rule", "command", "is_given"),
    [
        ("Never amend commits.", "git add -A && git commit -m Fix", True),
        ("Stop adding Signed-off-by lines.", "git commit -m 'Fix\n\nSigned-off-by: A'", True),
        ("Always open pull requests as drafts.", "gh pr create --fill", True),
        ("Never add dependencies without asking.", "cargo add serde", True),
        ("Never amend commits.", "git status", False),
        ("Never amend commits.", "grep commit notes.md", False),
        ("Always run the linter first.", "cargo run", False),
    ],
)
def test_a_rule_is_given_once_when_its_command_is_about_to_run(cli, hook, rule, command, is_given):
    cli("memory", "add", "--kind", "instruction", rule)
    answer = hook("Bash", {"command": command})
    assert (rule in json.dumps(answer)) == is_given and "permissionDecision" not in str(answer)
    assert hook("Bash", {"command": command}) == {}


def test_a_standing_rule_never_drops_out_of_the_list(cli, load):
    faded = {"state": "archived", "relevance": 0.05}
    load({"text": "Never amend.", "kind": "instruction"} | faded, {"text": "Ann is away."} | faded)
    listing = cli("memory", "list").stdout
    assert "Never amend." in listing and "Ann" not in listing


def test_paraphrases_give_way_to_rules_that_say_something_else():
    first = [
        "Add a changelog entry to every pull request.",
        "Run `just ci` before pushing.",
        "After a rebase, `just ci` must be green.",
    ]
    echoes = [
        "Each pull request that changes behaviour needs a line in the changelog.",
        "Trust only `just ci` to say whether the work is finished.",
    ]
    others = ["Open pull requests as drafts.", "Run `just fmt` on new files."]
    found = without_echoes([Memory(text, "/p") for text in first + echoes + others])
    assert [[rule.text for rule in rules] for rules in found] == [first + others, echoes]


def test_the_later_of_two_like_rules_gets_the_room_and_the_last_word():
    old = Memory("Deploy the docs site on every merge.", "/p", created_at=1)
    new = Memory("Deploy the docs site only on release days.", "/p", created_at=2)
    assert without_echoes([old, new]) == ([new], [old])
    assert rules_text([new, old]).splitlines()[-2].endswith(new.text)


def test_habits_are_not_alike_for_the_words_that_introduce_them():
    habits = [
        Memory(Request(text, "").as_habit, "/p", origin=Origin.STATED, quote=text)
        for text in ("open a stacked PR", "open a ticket for the platform team")
    ]
    assert without_echoes(habits) == (habits, [])
