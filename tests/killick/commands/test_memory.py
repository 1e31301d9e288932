"""`killick memory`."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from killick_core.errors import KillickError
from killick_core.settings.memory import LifecycleSettings
from memory.recall.evaluation import wilson
from memory.store.interchange import as_json, parse
from tests.support.files import files_holding

ROWS = '{"id": "a", "text": "Café opens at nine"}\n\n{"id": 7, "text": "Use tabs", "more": 1}\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_import_reads_the_same_however_it_was_saved(cli, listed, tmp_path, encoding, line_end):
    (tmp_path / "m.jsonl").write_bytes(ROWS.replace("\n", line_end).encode(encoding))
    for _ in range(2):
        assert cli("memory", "import", tmp_path / "m.jsonl").stdout == "Imported 2 memories.\n"
    assert {m["id"]: m["text"] for m in listed()} == {"a": "Café opens at nine", "7": "Use tabs"}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"id": "b", "text": ', "not valid JSON"),
        ('{"id": "b"}', "`text` is missing"),
        ('{"id": "b", "text": 5}', "`text`"),
        ('{"id": "a", "text": "other"}', "taken by line 1"),
        ('{"id": "b\\nc", "text": "t"}', "`id`"),
        ('{"text": "t", "created_at": "soon"}', "`created_at`"),
        ('{"text": "t", "relevance": NaN}', "`relevance`"),
        ('{"text": "t", "trigger": "x", "severity": "dire"}', "`severity`"),
        ('"text"', "expected an object"),
    ],
)
def test_a_broken_row_is_named_and_nothing_is_imported(cli, listed, row, cause):
    result = cli("memory", "import", "-", input=ROWS + row)
    assert result.exit_code == 1
    assert "line 4: " in result.stderr and cause in result.stderr
    assert listed() == []


FIELDS = st.sampled_from(["id", "text", "fact", "category", "created_at", "tags", "trigger"])
VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.text())


@given(st.lists(st.dictionaries(FIELDS, VALUES), max_size=3))
def test_any_rows_are_read_or_refused_clearly(rows):
    try:
        memories = parse("\n".join(map(json.dumps, rows)), "f", "/p", LifecycleSettings())
    except KillickError as error:
        assert str(error).startswith("f, line ")
    else:
        assert all(as_json(memory)["text"] for memory in memories)


@pytest.mark.parametrize("wrapped", [False, True])
def test_legacy_files_are_imported(cli, listed, wrapped):
    entries = [
        {"fact": "Prefers tabs", "category": "preference", "source": "user_turn", "relevance": 0},
        {"fact": " ", "category": "fact"},
        {"fact": "Ships weekly", "category": "odd", "created_at": "2026-01-05T10:00:00.123456789Z"},
        {"fact": "CI is slow", "category": "fact", "relevance": 0.2, "state": "dormant"},
    ]
    envelope = {"kind": "app-global-memory", "schema_version": 1, "entries": entries}
    for _ in range(2):
        cli("memory", "import", "-", input=json.dumps(envelope if wrapped else entries, indent=2))
    assert sorted((m["text"], m["kind"], m["state"], m["relevance"]) for m in listed()) == [
        ("CI is slow", "fact", "dormant", 0.2),
        ("Prefers tabs", "preference", "active", 1),
        ("Ships weekly", "decision", "active", 1),
    ]


def test_an_export_imports_into_another_project_unchanged(cli, listed, tmp_path, monkeypatch):
    cli("memory", "add", "Port is 8000")
    cli("memory", "add", "Port is now 9000", "--deliberate")
    cli("memory", "add", "Bind values.", "--when", "Writing SQL.", "--good", "?", "--mandatory")
    before = listed("--all")
    cli("memory", "export", tmp_path / "out.jsonl")
    monkeypatch.setenv("KILLICK_PROJECT_DIR", str(tmp_path / "other"))
    assert listed() == []
    cli("memory", "import", tmp_path / "out.jsonl")
    assert listed("--all") == before and len(before) == 3


def test_a_list_shows_state_and_relevance_and_folds_the_archived(cli, load):
    load(
        {"id": "a", "text": "Half \x1b[2Jgone", "relevance": 0.5},
        {"id": "b", "text": "Long gone", "relevance": 0.05},
    )
    assert cli("memory", "list").stdout == (
        "a  active     ████░░░░  note         Half gone\n"
        "Not shown: 1 archived. Add --all to see them.\n"
    )
    cli("memory", "pin", "b")
    assert "b  active     ████████  note         [pinned] Long gone" in cli("memory", "list").stdout
    assert "touched was archived" in cli("memory", "show", "b").stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_search_answers_each_line_and_abstains_with_an_empty_array(cli, load, encoding):
    load({"id": "a", "text": "Staging listens on port 9000", "relevance": 0.01})
    pipe = io.BufferedReader(io.BytesIO("staging port?\r\n\ncurry recipe".encode(encoding)))
    result = cli("memory", "search", "--stdin", "--json", input=pipe)
    [hit], *rest = map(json.loads, result.stdout.splitlines())
    assert (hit["id"], hit["cosine"], rest) == ("a", None, [[], []])


def test_ties_go_by_id_until_feedback_breaks_them(cli, load, found):
    load(*({"id": id, "text": "Deploy with Helm"} for id in "cab"))
    assert found("helm deploy") == ["a", "b", "c"]
    cli("memory", "feedback", "c", "helpful")
    cli("memory", "feedback", "a", "unhelpful")
    assert found("helm deploy") == ["c", "b", "a"]


def test_a_memory_that_names_the_prompt_s_file_comes_first(load, found):
    load(
        {"id": "words", "text": "Speed up the slow retry loop with jitter"},
        {"id": "file", "text": "billing/client.py is vendored"},
        {"id": "namesake", "text": "search/client.py is generated"},
    )
    assert found("Speed up the slow retry loop in src/billing/client.py:40")[:2] == [
        "file",
        "words",
    ]


@pytest.mark.parametrize(
    ("query", "id"),
    [
        ("缓存用什么数据库？", "zh"),
        ("デプロイはいつですか", "ja"),
        ("배포는 언제 하나요?", "ko"),
        ("Где хранятся миграции?", "ru"),
        ("¿Dónde está la configuracion?", "es"),
    ],
)
def test_other_languages_are_recalled(load, found, query, id):
    texts = {
        "zh": "我们决定使用 Redis 作为缓存",
        "ja": "金曜日にはデプロイしないでください",
        "ko": "배포는 화요일에 합니다",
        "ru": "Миграций в каталоге db не трогаем",
        "es": "La configuración vive en etc",
    }
    load(*({"id": id, "text": text} for id, text in texts.items()))
    assert found(query) == [id]


def test_forgetting_is_all_or_nothing_and_names_an_unknown_id(cli, load, listed):
    load({"id": "a", "text": "t"})
    result = cli("memory", "forget", "a", "../b")
    assert result.exit_code == 1 and "'../b'" in result.stderr
    assert len(listed()) == 1


@pytest.mark.parametrize(
    "arguments", [("add", " "), ("add", "t", "--severity", "low"), ("search",)]
)
def test_a_senseless_command_is_refused(cli, listed, arguments):
    assert cli("memory", *arguments).exit_code == 2
    assert listed() == []


def test_eval_reports_hits_ranks_and_false_injections(cli, load, tmp_path):
    load(*({"id": id, "text": "Deploy with Helm"} for id in "ab"))
    labels = [("helm", ["b"]), ("rollback", ["a"]), ("deploy", []), ("curry", [])]
    rows = (json.dumps({"query": query, "expected": expected}) for query, expected in labels)
    (tmp_path / "q.jsonl").write_text("\n".join(rows))
    report = json.loads(cli("memory", "eval", tmp_path / "q.jsonl", "--json").stdout)
    assert (report["hit_at_5"]["value"], report["mrr_at_5"]["value"]) == (0.5, 0.25)
    assert report["false_injections"] == 1
    assert "false injections  1 of 2" in cli("memory", "eval", tmp_path / "q.jsonl").stdout


def test_the_wilson_interval():
    interval = wilson(4, 20)
    assert (round(interval.low, 3), round(interval.high, 3)) == (0.081, 0.416)


def test_pasted_text_is_stored_composed_and_without_colour_codes(load, listed):
    load({"id": "a", "text": "\x1b[32mcafe\u0301 opens at 9\x1b[0m\x00"})
    assert listed()[0]["text"] == "café opens at 9"


@pytest.mark.parametrize(
    "command", ["memory show", "review", "question close", "show", "share", "receipt --session"]
)
def test_an_id_that_is_not_utf_8_is_an_unknown_id(cli, command):
    cli("memory", "add", "Port is 8000")
    result = cli(*command.split(), "caf\udce9")
    assert result.exit_code == 1 and result.stderr.startswith("Error: ") and "caf" in result.stderr


def test_forgetting_leaves_nothing_in_the_journal(cli, agent, proxy, home, listed):
    agent().say("Remember that the landlord is called Quillfeather.")
    proxy.settle()

    cli("memory", "forget", listed()[0]["id"])

    assert files_holding(home, "Quillfeather", among="memory.db*") == []
