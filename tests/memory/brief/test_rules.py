import json

import pytest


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
