import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memory.capture.search import Filter, search
from memory.capture.store import CaptureStore
from tests.support import transcripts as agents
from tests.support.transcripts import T0, TALK

DAY = 86400


@pytest.fixture
def captured(ask, project_dir):
    agents.codex(project_dir)
    agents.claude(project_dir, ["Tidy up", "The invoice model has a join."], start=T0 + DAY)
    agents.cursor("/src/other", ["发票导出为什么很慢", "An \x1b[31minvoice\x1b]0;t\x07 system."])
    ask("ingest")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["invoices"], ["codex", "claude"]),  # a title counts for more
        (["invoice", "--agent", "claude"], ["claude"]),
        (["invoice", "--since", "2026-01-06"], ["claude"]),
        (["invoice", "--until", "2026-01-05"], ["codex"]),
        (["invoice", "--project", "/src/other"], ["cursor"]),
        (["invoice", "--limit", "1"], ["codex"]),
        (["join", "invoice"], ["claude"]),
        (['"export invoice"'], []),
        (['"invoice export"'], ["codex"]),
        (["cust*"], ["codex"]),
        (["导出", "--all-projects"], ["cursor"]),
        (["invoice OR join"], ["claude"]),  # no operator, or Codex would match too
        (["Does the invoice model still need its join?"], ["claude"]),
        (["invoice", "model", "join", "postgres"], ["claude"]),
        (["invoice", "postgres"], []),
        (["Which kettle descaler suits an invoice?"], []),
    ],
)
def test_filters_and_syntax(captured, ask, arguments, expected):
    assert [hit["agent"] for hit in ask("search", *arguments)] == expected


@pytest.mark.parametrize(("query", "match"), [("loading", "loads"), ("导出", "导出")])
def test_the_match_is_highlighted(captured, ask, query, match):
    [hit] = ask("search", query, "--all-projects")
    assert [hit["excerpt"][start:end] for start, end in hit["highlights"]] == [match]


def test_a_hit_names_its_session_and_original_time(captured, ask, cli, project_dir):
    [hit] = ask("search", "customer")
    assert (hit["session"], hit["project"], hit["title"]) == ("s-codex", str(project_dir), TALK[0])
    assert (hit["at"], hit["excerpt"]) == ("2026-01-05T10:01:00Z", TALK[1])
    assert "2026-01-05 10:01 · codex · s-codex" in cli("search", "customer").stdout


def test_stored_text_cannot_drive_the_terminal(captured, cli):
    for result in (cli("search", "system", "--all-projects"), cli("show", "s-cur")):
        assert "An invoice system" in result.stdout


def test_mistakes_are_explained(cli, ask, project_dir):
    assert "killick ingest" in cli("search", "x").stdout
    agents.codex(project_dir)
    agents.claude(project_dir)
    ask("ingest")
    assert "--all-projects" in cli("search", "x").stdout
    assert "at least one word" in cli("search", "**").stderr
    assert "several sessions" in cli("show", "s-c").stderr
    assert "no captured session" in cli("show", "%").stderr


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(' "*()^:+-{}\0\udcffNEAR发', max_size=12))
def test_a_query_is_only_ever_text(captured, home, noise):
    hits = search(CaptureStore(home), f"customer {noise}", Filter())
    assert [hit.excerpt for hit in hits] in ([], [TALK[1]])
