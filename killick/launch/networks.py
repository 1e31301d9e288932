"""The network that a launch is recorded with. None leaves the way to the proxy's own variables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from killick.launch.agents.wiring import launch_behind
from killick.launch.ports import Port
from killick.serving import is_own_interception
from killick_core.errors import KillickError
from killick_core.local.network import Network
from killick_core.settings import Settings


@contextmanager
def network_for_run(port: Port, settings: Settings, network: Network) -> Iterator[Network | None]:
    """A proxy that another launch started has that launch's variables, which must not apply."""
    beyond, serving = beyond_killick(port, settings, network), port.serving()
    is_plain = replace(beyond, no_proxy="") == Network()
    if is_plain and not (serving and serving.for_launches):
        yield None
    else:
        with beyond.kept() as recordable:
            yield recordable


def network_for_install(port: Port, settings: Settings, network: Network) -> Network | None:
    """Recorded only if the agent's own settings name it, since a shell's variables come and go."""
    if network == Network.of(os.environ):
        return None
    if (beyond := beyond_killick(port, settings, network)).has_secrets or beyond.keeper:
        raise KillickError(
            "the agent's network needs a proxy's password or a key's passphrase, which Killick "
            "would have to keep on disk. Use `killick run`."
        )
    return beyond


def beyond_killick(port: Port, settings: Settings, network: Network) -> Network:
    """Killick may be the agent's proxy already, and twice through would do harm."""
    if launch := launch_behind(port.home, network.https_proxy):
        shell = Network.of(os.environ)
        if launch_behind(port.home, shell.https_proxy):
            shell = replace(shell, https_proxy="")
        return launch.network or shell
    if is_own_interception(network.https_proxy, settings):
        return replace(network, https_proxy="")
    return network
