import json

import pytest

from memory.knowledge.goal import checklist

DOMAINS = ["api", "payments", "web-ui"]


@pytest.mark.parametrize(
    ("goal", "lines"),
    [
        (
            "Paginate the API, restyle the web UI, and write 1,000 tests",
            [
                "- [ ] api: Paginate the API",
                "- [ ] web-ui: restyle the web UI",
                "- [ ] write 1,000 tests",
            ],
        ),
        (
            "Rapid payment retries",
            ["- [ ] Rapid payment retries", "", "Covers: api, payments, web-ui"],
        ),
        ("A payments API", ["- [ ] A payments API", "", "Covers: api, payments, web-ui"]),
    ],
)
def test_one_checkbox_for_each_domain_that_is_named(goal, lines):
    assert checklist(goal, DOMAINS) == lines


def test_onboarding_again_keeps_ticks_and_adds_no_duplicates(cli, write, project_dir):
    for path in ("src/api/a.py", "src/payments/b.py", "node_modules/c.js"):
        write(path, "")
    goal = project_dir / ".killick/goal.md"
    cli("onboard")
    cli("onboard", "--goal", "Version the api and retry payments")
    goal.write_text(goal.read_text().replace("[ ] api", "[x] api"))
    cli("onboard", "--goal", "Version the api and retry payments")
    cli("onboard")
    assert (
        goal.read_text() == "# Goal\n\n- [x] api: Version the api\n- [ ] payments: retry payments\n"
    )


def test_onboarding_reads_documents_and_this_projects_sessions(cli, write, project_dir, tmp_path):
    write("README.md", "# Shop\nIt sells things.")
    said = {project_dir: "We decided to use Postgres.", tmp_path / "x": "We decided to use Redis."}
    for n, (folder, words) in enumerate(said.items()):
        file = tmp_path / f"user/.claude/projects/p{n}/s{n}.jsonl"
        file.parent.mkdir(parents=True)
        record = {"type": "user", "uuid": "u", "sessionId": f"s{n}", "cwd": str(folder)}
        record |= {
            "timestamp": "2026-01-05T10:00:00Z",
            "message": {"role": "user", "content": words},
        }
        file.write_text(json.dumps(record) + "\n")
    output = cli("onboard").stdout
    assert "Documents: 1 new." in output and "Past sessions: 1 read" in output
    memories = json.loads(cli("memory", "list", "--json").stdout)
    assert [memory["text"] for memory in memories] == ["We decided to use Postgres."]
