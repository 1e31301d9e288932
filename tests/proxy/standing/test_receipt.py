"""The receipt for trimmed sessions, against a provider that bills both sides."""

import json

import pytest
from aiohttp import web

from benchmarks.replay.billing import TARIFFS, PromptCache
from benchmarks.replay.messages_api import MessagesApi
from tests.proxy.standing.outfit import DETAIL, definition
from tests.support.agent import source
from tests.support.apis import Tool

TARIFF = TARIFFS["claude-opus-5"]


class Biller:
    def __init__(self):
        self.api, self.cache, self.cost = MessagesApi(), PromptCache(TARIFF), 0

    def charge(self, body, now):
        usage = self.cache.charge(self.api.prompt(body, {}), "Done.", now)
        self.cost += usage.cost(TARIFF)
        return usage


@pytest.mark.parametrize("pause", [30, 4000])
def test_the_claimed_saving_is_what_the_provider_would_bill(pause, habit, session, proxy, cli):
    habit(sessions=0)
    proxy.configure(standing={"shorten": "all", "instructions_on_demand": True})
    direct, through, clock = Biller(), Biller(), session().clock
    more = [definition("messages", f"mcp__maps__plan_{n}", f"Plans. {DETAIL}") for n in range(20)]

    def ask(agent, *content):
        reply = {"role": "assistant", "content": list(content)}

        async def handler(request):
            usage = through.charge(agent.provider.last.body, agent.clock)
            return web.json_response(through.api.document(reply, usage, agent.model))

        agent.provider.will_handle(handler)
        assert agent.post().status_code == 200
        direct.charge(agent.body(), agent.clock)
        agent.items.append(reply)

    for number in range(5):
        agent = session(stream=False)
        agent.clock, agent.items = clock + pause, agent.api.prompt(f"Do chore {number}.")
        agent.tools += more
        for step, name in enumerate(("Bash", f"mcp__maps__plan_{number}")):
            tool = Tool(name, {}, source("cart", 30), id=f"call_{number}_{step}")
            ask(agent, {"type": "tool_use", "id": tool.id, "name": name, "input": {}})
            agent.items += agent.api.results([tool])
        ask(agent, {"type": "text", "text": "Done."})
        clock = agent.clock

    receipt = json.loads(cli("receipt", "--all", "--json").stdout)
    billed = 100 * (1 - through.cost / direct.cost)
    assert billed > 10
    assert receipt["saved_percent"] == pytest.approx(billed, abs=1)
