import json

import pytest


@pytest.mark.parametrize("encoding", ["iso8859-1", "cp1252"])
def test_text_that_the_terminal_lacks_is_escaped(cli, cli_process, monkeypatch, encoding):
    text = "Orders go to 東京"
    cli("memory", "add", text)
    monkeypatch.setenv("PYTHONIOENCODING", encoding)

    assert r"Orders go to \u6771\u4eac" in cli_process("memory", "list").stdout
    assert json.loads(cli_process("memory", "list", "--json").stdout)[0]["text"] == text
