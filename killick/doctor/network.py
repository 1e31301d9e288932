"""The way from Killick to an upstream, hop by hop, for agents on a company's network."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from yarl import URL

from killick.doctor import Finding
from killick.launch.agents.launcher import Launcher
from killick.launch.agents.wiring import Wiring
from killick.launch.networks import beyond_killick
from killick.launch.ports import Port
from killick_core.local.network import Network
from killick_core.settings import Settings
from killick_core.settings.live import LiveSettings

_SECONDS = 10


def check_network(port: Port, settings: Settings, agent: Launcher) -> Iterator[Finding]:
    """With neither a proxy nor a client certificate, no host is contacted."""
    network = beyond_killick(port, settings, agent.network())
    for missing in (path for path in network.authorities if not Path(path).exists()):
        detail = f"{agent.name} is told to trust {missing}, which does not exist"
        yield Finding("network", "warning", detail, "Correct the variable that names it.")
    gateways = map(Wiring(port.home, port.number).gateway, agent.base_urls())
    base = next(filter(None, gateways), vars(settings.upstreams)[agent.upstream])
    url = URL(base).origin()
    if network.keeper or network.certificate or network.proxy_for(url.scheme, url.host or ""):
        if fault := asyncio.run(_fault(LiveSettings(port.home, settings), url, network)):
            remedy = "Check the agent's proxy and certificate variables, in its settings too."
            yield Finding("network", "failure", f"for {agent.name}, {fault}", remedy)
        else:
            yield Finding("network", "ok", f"for {agent.name}, every hop answers")


async def _fault(settings: LiveSettings, url: URL, network: Network) -> str | None:
    from proxy.http.hops import UPSTREAM_ERRORS, cause_of
    from proxy.http.upstream import Upstream

    upstream = Upstream(settings)
    try:
        asking = upstream.send("HEAD", url, {}, b"", rewritten=False, network=network)
        async with await asyncio.wait_for(asking, _SECONDS) as reply:
            return "the proxy wants a user name and password" if reply.status == 407 else None
    except UPSTREAM_ERRORS as error:
        return f"the upstream cannot be reached: {cause_of(error, network)}"
    finally:
        await upstream.close()
