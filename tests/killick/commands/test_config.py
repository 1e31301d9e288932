import json
import tomllib

import pytest

OWN = '# mine\r\n[compaction]\r\nmode = "observe"  # for now\r\n\r\n# the end\r\n'


@pytest.fixture
def file(home):
    home.mkdir()
    (home / "config.toml").write_bytes(OWN.encode("utf-8-sig"))
    return home / "config.toml"


def test_setting_keeps_comments_layout_and_encoding(cli, file):
    assert cli("config", "set", "compaction.mode", "careful").exit_code == 0
    assert file.read_bytes() == OWN.replace("observe", "careful").encode("utf-8-sig")
    assert cli("config", "get", "compaction.mode").stdout == "careful\n"


@pytest.mark.parametrize(
    ("words", "written"),
    [
        (["receipts.on_stop", "no"], {"receipts": {"on_stop": False}}),
        (["model.name", "4.1"], {"model": {"name": "4.1"}}),
        (["capture.exclude", "/a b", "/c"], {"capture": {"exclude": ["/a b", "/c"]}}),
        (["capture.exclude", "2026"], {"capture": {"exclude": ["2026"]}}),
        (["capture.roots.codex", "[]"], {"capture": {"roots": {"codex": []}}}),
        (['receipts.models."4.1".input', "2"], {"receipts": {"models": {"4.1": {"input": 2}}}}),
    ],
)
def test_a_value_is_written_as_its_own_type(cli, home, words, written):
    assert cli("config", "set", *words).exit_code == 0
    assert tomllib.loads((home / "config.toml").read_text()) == written
    assert not home.stat().st_mode & 0o077


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["server.port", "-1"], "should be at least 0"),
        (["compaction.mod", "off"], "Did you mean compaction.mode?"),
        (["compaction.mode=off"], "put a space"),
        (["compaction", "off"], "is a section"),
        (["model.url", "http://127.0.0.1:1"], "model.name must be too"),
        (["--project", "upstreams.openai", "http://127.0.0.1:1"], "cannot be set by a project"),
    ],
)
def test_a_bad_value_changes_nothing(cli, file, project_dir, monkeypatch, words, cause):
    monkeypatch.setenv("KILLICK_SERVER__PORT", "1")  # which must not hide the fault
    assert cause in cli("config", "set", *words).stderr
    assert file.read_bytes() == OWN.encode("utf-8-sig")
    assert not (project_dir / ".killick").exists()


def test_each_value_names_its_source(cli, file, project_dir, monkeypatch):
    def source():
        return json.loads(cli("config", "get", "compaction.mode", "--json").stdout)["source"]

    assert source() == str(file)
    cli("config", "set", "--project", "compaction.mode", "careful")
    assert source() == str(project_dir / ".killick" / "config.toml")
    monkeypatch.setenv("KILLICK_COMPACTION__MODE", "off")
    assert "KILLICK_COMPACTION__MODE wins" in cli("config", "set", "compaction.mode", "off").stdout
    assert '"off"  # from KILLICK_COMPACTION__MODE' in cli("config").stdout


def test_no_password_is_printed(cli, home):
    results = [
        cli("config", "set", "upstreams.openai", "http://me:hunter2@127.0.0.1:1"),
        cli("config", "set", "model.api_key", input="hunter2\n"),
        cli("config", "set", "model.api_key=hunter2"),
        cli("config", "get", "model.api_key"),
        cli("config", "--json"),
        cli("config"),
    ]
    assert (home / "config.toml").read_text().count("hunter2") == 2
    assert not any("hunter2" in result.stdout + result.stderr for result in results)


def test_unset_mends_a_file_that_stops_every_command(cli, file):
    file.write_text("[server]\nprot = 1\nport = 'x'\n")
    for name in ("server.prot", "server.port"):
        assert cli("config", "unset", name).exit_code == 0
    assert cli("config", "get", "server.port").stdout == "7357\n"


def test_a_section_gives_the_choices_and_a_changed_settings_default(cli):
    cli("config", "set", "compaction.mode", "lean")
    shown = cli("config", "list", "compaction").stdout
    assert 'One of: off, observe, careful, balanced, lean. Default: "balanced".' in shown
    assert shown.count("Default:") == 1
