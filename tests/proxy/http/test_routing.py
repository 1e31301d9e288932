"""A dialect added as docs/architecture.md says, and where its requests may go."""

import pytest

from killick_core.model.billing import ANTHROPIC, AUTOMATIC
from killick_core.model.conversation import Role
from killick_core.model.usage import Usage
from proxy import dialects
from proxy.dialects.base import Dialect, Head, Item, read_text
from proxy.http import routing
from tests.support.fixtures import Proxy


class Lines(Dialect):
    """A history of `{"by": role, "line": text}`, answered in OpenAI's shape."""

    routes = ("/lines/chat/completions",)
    history_field = "lines"
    head_fields = ()

    def read_head(self, fields):
        return Head()

    def read_item(self, item, opening):
        role = Role(item["by"])
        return Item(role, (read_text(role, item["line"], opening),))

    def wants_structure(self, fields):
        return False

    def edit_item(self, item, edit):
        return item if edit.keep else None

    def user_item(self, text):
        return {"by": "user", "line": text}

    def append(self, item, text):
        return [self.user_item(f"{item['line']}\n{text}")]

    def read_event(self, event, reply):
        reply.counts, reply.finished = event["usage"], True

    def usage(self, counts):
        return Usage(fresh=41, output=counts["completion_tokens"])

    def answer(self, text, model):
        return {"line": text}

    def answer_events(self, text, model):
        return [self.answer(text, model)]

    def error(self, status, message):
        return {"problem": message}


@pytest.fixture
def lines(monkeypatch):
    dialect = Lines()
    monkeypatch.setattr(dialects, "DIALECTS", (dialect, *dialects.DIALECTS))
    return dialect


@pytest.fixture
def proxy(server_loop, http, home, provider):
    """Each upstream is a path of its own on the stand-in provider."""
    proxy = Proxy(server_loop, http, home, provider, override=False)
    names = ("anthropic", "openai", "chatgpt", "gemini")
    proxy.configure(upstreams={name: f"{provider.url}/{name}" for name in names})
    yield proxy.start()
    proxy.stop()


def say(proxy):
    body = {"model": "m", "lines": [{"by": "user", "line": "Hello"}], "messages": []}
    url = f"{proxy.url}/lines/chat/completions"
    return proxy.client.post(url, json=body, headers={"authorization": "Bearer secret"})


def test_a_new_dialect_goes_to_its_service_and_is_on_the_receipt(
    lines, proxy, provider, monkeypatch, cli
):
    monkeypatch.setitem(routing.SERVICES, lines, routing.Service("openai", AUTOMATIC))
    assert say(proxy).status_code == 200
    assert provider.last.target == "/openai/lines/chat/completions"
    assert '"input_tokens": 41' in cli("receipt", "--json").stdout


@pytest.mark.parametrize("provider_name", ["", "acme"])
def test_a_dialect_with_no_upstream_is_sent_nowhere(lines, proxy, provider, provider_name):
    lines.provider = provider_name
    reply = say(proxy)
    assert reply.status_code == 404
    assert "no upstream for the Lines dialect" in reply.json()["problem"]
    assert not provider.seen


@pytest.mark.parametrize(
    ("name", "upstream", "billing"),
    [("anthropic", "anthropic", ANTHROPIC), ("google", "gemini", AUTOMATIC)],
)
def test_a_dialect_that_names_a_provider_keeps_its_service(
    lines, proxy, provider, name, upstream, billing
):
    lines.provider = name
    say(proxy)
    assert provider.last.target.startswith(f"/{upstream}/")
    assert routing.service_of(lines).billing is billing
    assert lines.takes_markers == (name == "anthropic")


def test_a_subclass_inherits_the_format_and_not_the_host():
    class Cloud(dialects.Messages):
        routes = ("/invoke",)

    assert Cloud().takes_markers
    assert routing.service_of(Cloud()).upstream is None
