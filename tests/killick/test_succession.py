"""A proxy that outlives its install."""

import re
import subprocess
import sys

from killick.launch.ports import Port
from killick_core.build import build
from tests.support.agent import Agent
from tests.support.fixtures import Proxy, wait_until

# At its first start it takes itself for an older build, whose files have just been replaced.
OUTDATED = """
import itertools, os, runpy, killick_core.build as build
if "KILLICK_INHERITED_SOCKETS" not in os.environ:
    build.build, build.install_stamp = lambda: "0.2.0+old", itertools.count().__next__
runpy.run_module("killick", run_name="__main__")
"""


def test_a_new_build_takes_over_without_refusing_a_call(server_loop, http, home, provider):
    command = [sys.executable, "-c", OUTDATED, "serve", "--port", "0", "--upstream", provider.url]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            proxy = Proxy(server_loop, http, home, provider)
            proxy.url, number = re.search(r"(http://\S+:(\d+))", process.stderr.readline()).groups()
            port, client = Port(home, int(number)), Agent(proxy, headers={"connection": "close"})
            assert port.stale_build() == "0.2.0+old"
            client.say("Hello.")

            wait_until(
                lambda: not port.in_use() or (port.health() or {}).get("build") != "0.2.0+old"
            )
            client.say("Go on.")

            assert (proxy.health()["build"], proxy.health()["pid"]) == (build(), process.pid)
        finally:
            process.kill()
