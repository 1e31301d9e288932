"""Standing context through the proxy, in each dialect."""

import json
import re
import sqlite3
import zlib
from contextlib import closing

import pytest

from tests.proxy.standing.outfit import DETAIL, USER_AGENTS, definition, offered, shortened
from tests.support.agent import read
from tests.support.apis import Tool

BUG, LIST = "mcp__bugs__file_bug", "mcp__bugs__list_bugs"


def causes(cli, *options):
    receipt = json.loads(cli("receipt", "--json", *options).stdout)
    found = {cause["cause"]: cause["usd"] for cause in receipt["causes"]}
    assert sum(found.values()) == pytest.approx(receipt["saved_usd"])
    return found


@pytest.mark.parametrize("api", USER_AGENTS)
def test_an_idle_mcp_tool_is_short_until_it_is_called(api, habit, session):
    habit(api)
    agent = session(api)
    first = agent.say("Report it.", agent.call("file_bug"), agent.call("file_bug"))

    assert shortened(first) == {agent.mcp("file_bug")}
    assert offered(first)[agent.mcp("file_bug")]["description"] == "Files a bug."
    last = agent.provider.last
    assert offered(last) == offered(first)
    assert last.text.count(f"Files a bug. {DETAIL}") == 1
    assert last.text.index("Filed as 7.") < last.text.index("Its full definition")
    assert agent.mcp("file_bug") not in shortened(session(api).say("Once more."))


def test_a_conversation_keeps_the_prefix_that_it_began_with(habit, session, proxy):
    habit(sessions=9, idle_after=None)
    early = session()
    assert not shortened(early.say("Nine are too few."))
    proxy.configure(standing={"instructions_on_demand": True})
    late = session()
    first = late.say("Begin.")
    assert shortened(first) == {BUG}
    assert not shortened(early.say("This one began without it."))

    proxy.configure(compaction={"budget_tokens": 1500}, standing={"shorten": "off"})
    proxy.restart()
    late.work(8)
    last = late.provider.last
    assert "module_2_total_30 " not in last.text  # so it was compacted
    assert "never edit it" in last.text
    assert "charge number 7 " not in last.text
    assert (last.body["tools"], last.body["system"]) == (first.body["tools"], first.body["system"])
    assert not shortened(session().say("Now it is off."))


def test_side_requests_and_later_sessions_get_the_same_prefix(habit, session, proxy):
    habit()
    agent = session()
    agent.items = agent.api.prompt("How long is this?")

    def counted():
        url = f"{proxy.url}/v1/messages/count_tokens"
        proxy.client.post(url, json=agent.body(), headers=agent.headers)
        return agent.provider.last.body["tools"]

    before, agent.items = counted(), []
    sent = agent.say("Begin.").body["tools"]
    agent.items += agent.api.prompt("And now?")
    assert before == sent == counted() != agent.tools
    agent.post(headers={"x-claude-code-request-class": "suggestion"})
    assert agent.provider.last.body["tools"] == sent
    assert session().say("Another matter.").body["tools"][0] == sent[0]


def test_what_is_left_alone(habit, session):
    habit()
    assert not shortened(session().say("Use file_bug for this."))
    assert not shortened(session(user_agent="claude-cli/2.1 (external, sdk-py)").say("Go."))

    chosen = session()
    chosen.extra = {"tool_choice": {"type": "any", "tools": [BUG]}}
    assert BUG not in shortened(chosen.say("Go."))
    deferring = session()
    deferring.tools[0] |= {"defer_loading": True}
    assert deferring.say("Go.").body["tools"][0] == deferring.tools[0]
    added = session()
    added.tools.append(definition("messages", "mcp__maps__route", f"Finds a route. {DETAIL}"))
    assert "mcp__maps__route" not in shortened(added.say("Go."))


def test_a_program_keeps_its_tools(habit, session, cli):
    habit("chat", user_agent="OpenAI/Python 3.0", session=None)
    seen = session("chat", user_agent="OpenAI/Python 3.0", session=None).say("Go.")

    assert not shortened(seen)
    assert "Stargaze" in cli("overhead").stdout


def test_a_server_that_connects_late_is_shortened_and_markers_stay(habit, session, proxy):
    proxy.configure(standing={"shorten": "all"})
    habit()
    agent = session()
    late, agent.tools = agent.tools[0], agent.tools[1:]
    assert shortened(agent.say("Begin.")) == {"Stargaze"}
    agent.tools.append(late | {"cache_control": {"type": "ephemeral"}})
    seen = agent.say("Go on.")

    assert shortened(seen) == {"Stargaze", BUG}
    assert offered(seen)[BUG]["cache_control"] == {"type": "ephemeral"}
    assert "- brew: Makes the release notes.\n- tidy: Sorts the imports." in seen.text


def test_a_used_skill_keeps_its_description(habit, session, proxy):
    proxy.configure(standing={"shorten": "all"})
    habit(sessions=1)
    session().say("Write them.", Tool("Skill", {"skill": "brew"}))
    text = session().say("Go.").text

    assert f"Makes the release notes. {DETAIL}" in text
    assert f"Sorts the imports. {DETAIL}" not in text


def test_a_tool_is_deferred_where_the_agent_can_load_it(habit, session, cli):
    habit()
    agent = session()
    search = definition("messages", "ToolSearch", "Loads a tool.")
    agent.tools += [search, definition("messages", "Sleep", "Waits.") | {"defer_loading": True}]
    tools = offered(agent.say("Begin."))
    assert tools[BUG] == agent.tools[0] | {"defer_loading": True}
    assert BUG in tools["ToolSearch"]["description"]
    saved = causes(cli)["unused_mcp_tools"]

    load = Tool("ToolSearch", {"query": BUG}, [{"type": "tool_reference", "tool_name": BUG}])
    agent.say("Load it.", load)
    assert offered(agent.provider.last) == tools
    assert saved < causes(cli)["unused_mcp_tools"] < 2 * saved

    del agent.tools[-2:]  # as on a switch to a model that cannot search for tools
    assert offered(agent.say("Go on."))[BUG] == agent.tools[0]


@pytest.mark.parametrize("api", USER_AGENTS)
def test_reference_sections_come_on_demand(api, session, proxy, cli):
    proxy.configure(standing={"instructions_on_demand": True})
    agent = session(api)
    text = agent.say("Hello.").text
    for kept in ("## Directory layout", "## Refund architecture", "whole cents", "never edit it"):
        assert kept in text
    assert "charge number 7 " not in text
    assert "overnight" not in text
    assert "charge number 7 " in cli("expand", re.search(r"expand (\w{12})", text)[1]).stdout

    assert "overnight" in agent.say("Why does the RefundSettler stall?").text
    agent.say("Look.", read("/shop/src/part_7.py", "x = 1"), read("/shop/src/part_8.py", "y = 1"))
    assert agent.provider.last.text.count("charge number 7 ") == 1


def test_each_saving_is_a_cause_net_of_what_came_back(habit, session, proxy, cli):
    habit()
    proxy.configure(standing={"shorten": "all", "instructions_on_demand": True})
    plain = session()
    plain.tools.append(definition("messages", "mcp__killick__expand", "Gets text back."))
    plain.say("Go.", plain.call("list_bugs"))
    before = causes(cli)
    calling = session()
    calling.say("Go.", calling.call("file_bug"))
    after = causes(cli)

    assert before.pop("killick_tools") < 0 < min(before.values())
    assert set(before) == {"unused_mcp_tools", "unused_built_ins", "instructions_on_demand"}
    assert set(after) == set(before)
    assert after["unused_mcp_tools"] < 0.6 * before["unused_mcp_tools"]
    assert "Tools, skills and instructions cost $" in cli("receipt", "--all").stdout


def test_the_cache_miss_that_new_trims_cause_is_charged_to_them(habit, session, cli):
    habit()
    agent = session()
    usage = {"input_tokens": 5, "cache_creation_input_tokens": 4000, "output_tokens": 1}
    reply = {"type": "message", "content": [{"type": "text", "text": "Done."}], "usage": usage}
    agent.provider.will_respond(text=json.dumps(reply), content_type="application/json")
    agent.items = agent.api.prompt("Begin.")
    agent.post()

    assert causes(cli)["unused_mcp_tools"] < 0


def test_overhead_lists_each_piece_and_previews_what_is_sent(habit, session, proxy, cli):
    habit()
    found = json.loads(cli("overhead", "--project", "--json").stdout)
    pieces = {piece["name"]: piece for piece in found["pieces"]}
    assert pieces[BUG]["never_used"]
    assert pieces[BUG]["shed"] == f'add "{BUG}" to permissions.deny'
    assert pieces[LIST]["last_used"]
    assert pieces["bugs"]["tokens"] == pieces[BUG]["tokens"] + pieces[LIST]["tokens"]
    assert {"brew", "Rules", "Directory layout"} < set(pieces)
    listed = sum(p["cost"]["usd"] for p in found["pieces"] if p["kind"] != "mcp_server")
    assert 0.95 * found["cost"]["usd"] < listed < found["cost"]["usd"]
    assert cli("overhead").stdout.startswith("4 things that you never used cost $")
    assert "on record" in cli("overhead", "--since", "2999-01-01").stdout

    preview = json.loads(cli("overhead", "--preview", "--json").stdout)["claude"]
    assert "never edit it" in cli("overhead", "--preview").stdout
    proxy.configure(standing={"shorten": "all", "instructions_on_demand": True})
    seen = session().say("Go.")
    tools = [json.loads(piece["text"]) for piece in preview if "tool" in piece["kind"]]
    assert tools == [offered(seen)[name] for name in (BUG, "Stargaze")]
    assert all(piece["text"] in seen.text for piece in preview if "tool" not in piece["kind"])
    saved = sum(piece["tokens"] - piece["sent_tokens"] for piece in _pieces(cli, proxy))
    assert saved == sum(setting["tokens"] for setting in found["settings"])


def _pieces(cli, proxy):
    proxy.settle()
    pieces = json.loads(cli("overhead", "--json").stdout)["pieces"]
    return [piece for piece in pieces if piece["kind"] != "mcp_server"]


def stored(home):
    """Everything in the ledger and the plan store, unpacked."""
    values = []
    for name in ("ledger.db", "plans.db"):
        with closing(sqlite3.connect(home / name)) as database:
            tables = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
            for (table,) in tables.fetchall():
                values += (v for row in database.execute(f"SELECT * FROM {table}") for v in row)
    packed = (v for v in values if isinstance(v, bytes) and v[:2] == b"x\x01" and len(v) != 16)
    return str([values, *map(zlib.decompress, packed)])


def test_only_names_are_kept_and_forget_and_retention_erase_them(session, proxy, cli, home):
    old = session()
    old.clock -= 400 * 86_400
    old.tools.append(definition("messages", "mcp__maps__route", "Finds a route."))
    old.say("Long ago.")
    session().say("Today.")
    proxy.settle()
    assert "mcp__maps__route" in stored(home)
    assert "Files a bug" not in stored(home)

    cli("gc")
    assert "mcp__maps__route" not in stored(home)
    assert BUG in stored(home)
    cli("forget", "--project", ".", "--yes")
    assert not re.search(f"{BUG}|whole cents", stored(home))
