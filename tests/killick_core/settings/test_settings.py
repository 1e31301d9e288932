import pytest

from killick_core.errors import KillickError
from killick_core.local.project import project_at
from killick_core.settings.load import load_settings, read_sources, source_of


@pytest.fixture
def write(home, project_dir):
    def write(text, place="home", encoding="utf-8"):
        folder = home if place == "home" else project_dir / ".killick"
        folder.mkdir(exist_ok=True)
        (folder / "config.toml").write_bytes(text.encode(encoding))

    return write


def test_variables_beat_the_project_which_beats_the_home(home, project_dir, write, monkeypatch):
    write("[compaction]\nmode = 'lean'\nbudget_tokens = 1\n[retrieval]\nlimit = 1\n")
    write("[compaction]\nbudget_tokens = 2\n[retrieval]\nlimit = 2\n", "project")
    monkeypatch.setenv("KILLICK_RETRIEVAL__LIMIT", "3")
    monkeypatch.setenv("KILLICK_RETRIEVAL__SHORT_CIRCUIT__ENABLED", "false")
    monkeypatch.setenv("KILLICK_CAPTURE__EXCLUDE", '["/srv/a"]')

    settings = load_settings(home, project_at(project_dir))

    assert (settings.compaction.mode, settings.compaction.budget_tokens) == ("lean", 2)
    assert (settings.retrieval.limit, settings.retrieval.short_circuit.enabled) == (3, False)
    assert list(settings.capture.exclude) == ["/srv/a"]
    sources = read_sources(home, project_at(project_dir))
    assert source_of(("compaction", "mode"), sources) == str(home / "config.toml")
    assert source_of(("retrieval", "limit"), sources) == "KILLICK_RETRIEVAL__LIMIT"
    assert source_of(("server", "port"), sources) is None


@pytest.mark.parametrize("word", ["0", "False", "no", "OFF"])
def test_a_variable_may_switch_off_in_any_usual_word(home, monkeypatch, word):
    monkeypatch.setenv("KILLICK_MEMORY__LEARN", word)

    assert load_settings(home).memory.learn is False


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(home, write, encoding):
    write("# café\r\n[server]\r\nport = 8000\r\n", encoding=encoding)

    assert load_settings(home).server.port == 8000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[server]\nport = 'soon'", r"config\.toml: server\.port: .*integer"),
        (
            "[compaction]\nbudget = 5",
            "no setting compaction.budget. Did you mean compaction.budget_t",
        ),
        ("[compacton]\nmode = 'off'", "no setting compacton. Did you mean compaction"),
        ("[upstreams]\nopenai = 'localhost:1'", "upstreams.openai: should be a URL"),
        ("[model]\nurl = 'http://127.0.0.1:1'", "model.name must be too"),
        ("[server]\nport = 70000\nprot = 1", r"(?s)no setting server\.prot.*port: .*at most 65535"),
        ("server.port = 1.5", "should be an integer"),
        ("server.silence_seconds = inf", "should be a finite number"),
        ("server = 1", "server: should be a table"),
        ("compaction.mode = 'fast'", "should be one of off, observe"),
        ("capture.exclude = '/srv'", "capture.exclude: should be a list"),
        ("capture.roots.claude = [1]", "capture.roots.claude: should be a string"),
        ("intercept.hosts = []", "should hold at least 1"),
        ("memory.learn = 2", "should be true or false"),
        ("[server\n", "not valid TOML.*line 1"),
    ],
)
def test_a_bad_setting_names_itself(home, write, text, message):
    write(text)

    with pytest.raises(KillickError, match=message):
        load_settings(home)


def test_a_bad_variable_stops_serve_with_its_name(cli, monkeypatch):
    monkeypatch.setenv("KILLICK_COMPACTION__BUDGET_TOKENS", "lots")

    result = cli("serve", "--port", 0, "--upstream", "http://127.0.0.1:1")

    assert result.exit_code == 1
    assert "KILLICK_COMPACTION__BUDGET_TOKENS: compaction.budget_tokens" in result.stderr


@pytest.mark.parametrize(
    "text",
    ["upstreams.openai = 'http://127.0.0.1:1'", "model.api_key = 'k'", "embeddings.folder = '.'"],
)
def test_a_project_cannot_set_upstreams_keys_or_paths(home, project_dir, write, text):
    write(text, "project")

    with pytest.raises(KillickError, match="cannot be set by a project"):
        load_settings(home, project_at(project_dir))
