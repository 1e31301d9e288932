import json
import os
import re

import pytest

from killick.launch.agents.wiring import Wiring
from killick.mcp.tools import Tools
from killick_core.local.launches import Launch, register_launch
from killick_core.local.project import project_at
from killick_core.model.plan import reference
from tests.support import transcripts


async def said(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return ("error: " if result.is_error else "") + result.content[0].text


@pytest.fixture
def connect(home, project_dir):
    # Imported here, or every worker would spend seconds on the SDK while it collects.
    from mcp import Client

    from killick.mcp.server import build_server

    def connect(project=project_dir, private=False, run=None):
        return Client(build_server(Tools(home, project_at(project), run, private)))

    return connect


async def test_a_real_client_gets_an_original_back(home, project_dir, tmp_path, proxy, agent):
    from mcp import Client, StdioServerParameters

    proxy.configure(compaction={"budget_tokens": 1500})
    worker = agent()
    worker.work(8)
    proxy.settle()
    index = re.search(r"killick expand (\w{12})", worker.provider.last.text)[1]

    server = Wiring(home, proxy.port, Launch(str(project_dir))).mcp_server()
    server["env"] |= {name: os.environ[name] for name in ("HOME", "KILLICK_EMBEDDINGS__ENABLED")}
    async with Client(StdioServerParameters(**server, cwd=tmp_path)) as client:
        assert client.server_capabilities.resources is None
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert names == ["expand", "recall", "remember", "forget", "receipt"]
        line = await said(client, "expand", ref=index, grep="turn 1:")
        ref = re.search(r"\b[0-9a-f]{12}\b", line)[0]
        ref = re.search(r"\b[0-9a-f]{12}\b", await said(client, "expand", ref=ref))[0]
        assert "module_0_total_59 = price_413 * quantity + 59" in await said(
            client, "expand", ref=ref
        )
        assert len((await said(client, "expand", ref=ref, lines="2-4")).splitlines()) == 3
        assert "nothing is archived" in await said(client, "expand", ref="0" * 12)
        assert "not a reference" in await said(client, "expand", ref="../config.toml")
        receipt = await said(client, "receipt")
    assert "16 calls" in receipt and "4 originals" in receipt


async def test_a_picture_comes_back_as_a_picture(connect, proxy, agent):
    proxy.configure(compaction={"budget_tokens": 1000})
    worker, data = agent(), "iVBORw0KGgo" + "A" * 801
    source = {"type": "base64", "media_type": "image/png", "data": data}
    worker.work(1)
    worker.items.append({"role": "user", "content": [{"type": "image", "source": source}]})
    worker.work(4)
    async with connect() as client:
        result = await client.call_tool(
            "expand", {"ref": reference(f"\ndata:image/png;base64,{data}")}
        )
    text, picture = result.content
    assert (picture.mime_type, picture.data) == ("image/png", data) and data not in text.text


async def test_what_an_agent_remembers_is_derived_and_stays_in_its_project(connect, cli, tmp_path):
    text, query = "The staging server listens on port 9123.", "staging server port"
    async with connect() as client:
        assert (await said(client, "remember", text=text)).startswith("Remembered as")
        assert (await said(client, "remember", text=text)).startswith("Already known")
        recalled = await said(client, "recall", query=query)
        assert text in recalled and "derived" in recalled
        assert "needs some text" in await said(client, "remember", text=" ")
        assert (await said(client, "recall", query=query, limit=0)).startswith("error")
        assert "No model call" in await said(client, "receipt")
    [memory] = json.loads(cli("memory", "list", "--json").stdout)
    assert memory["origin"] == "derived"
    async with connect(tmp_path / "elsewhere") as client:
        assert await said(client, "recall", query=query) == "No memory matches."


async def test_a_private_session_remembers_nothing(connect, cli):
    async with connect(private=True) as client:
        assert "private" in await said(client, "remember", text="We deploy on Fridays.")
    assert json.loads(cli("memory", "list", "--json").stdout) == []


async def test_what_is_remembered_in_a_launch_goes_with_its_session(
    cli, connect, home, project_dir, proxy, agent
):
    def speak(session, run, **headers):
        proxy.url = base + register_launch(home, Launch(str(project_dir), run=run))
        agent(session=session, headers=headers).say("Hello")
        proxy.url = base
        proxy.settle()

    base = proxy.url
    async with connect(run="mine") as client:
        speak("first", "mine")
        await said(client, "remember", text="We deploy on Fridays.")
        speak("second", "mine")
        speak("elsewhere", "another")
        await said(client, "remember", text="Staging listens on port 9123.")
        speak("hushed", "mine", **{"x-killick": "private"})
        assert "private" in await said(client, "remember", text="The code name is Quokka.")
    assert "memories" in cli("forget", "second").stdout
    [kept] = json.loads(cli("memory", "list", "--json").stdout)
    assert kept["text"] == "We deploy on Fridays."


async def test_recall_searches_past_sessions_of_this_project(connect, cli, project_dir, tmp_path):
    reply = "The cron job overlaps itself, because its lock expires after five minutes."
    transcripts.codex(
        project_dir, ["Why do invoices go out twice?", reply, "Raise it to an hour.", reply]
    )
    cli("ingest")
    async with connect() as client:
        found = await said(client, "recall", query="cron lock expiry")
        assert f"Assistant: {reply}\nUser: Raise it to an hour." in found
        assert "invoices" in await said(client, "recall", query="what did codex do yesterday?")
        assert await said(client, "recall", query="kubernetes ingress") == "No memory matches."
    async with connect(tmp_path / "other") as client:
        assert await said(client, "recall", query="cron lock expiry") == "No memory matches."
