import json

import pytest

from memory.store.memories import MemoryStore


@pytest.fixture
def store(home):
    store = MemoryStore(home)
    yield store
    store.close()


@pytest.fixture
def listed(cli):
    """The rows of `killick memory list --json`."""
    return lambda *options: json.loads(cli("memory", "list", "--json", *options).stdout)


@pytest.fixture
def load(cli, tmp_path):
    """Imports rows through the command line."""

    def run(*rows):
        path = tmp_path / "rows.jsonl"
        path.write_text("\n".join(map(json.dumps, rows)))
        result = cli("memory", "import", path)
        assert result.exit_code == 0, result.output

    return run


@pytest.fixture
def found(cli):
    """The ids that `killick memory search` finds."""

    def run(query):
        return [hit["id"] for hit in json.loads(cli("memory", "search", "--json", query).stdout)]

    return run
