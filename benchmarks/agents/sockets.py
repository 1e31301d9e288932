"""Codex on its WebSocket, undisturbed or with the connection lost in mid-job."""

import json
import os
import signal
from urllib.request import urlopen

from benchmarks.agents.replies import Json, Reply
from benchmarks.agents.sandbox import PROXY_PORT, Checks, Sandbox

ROUTES = ("run", "subscription", "install", "dropped")
CUT_AT, KILLED_AT = 3, 6  # the mock's request numbers


def interrupt(box: Sandbox) -> None:
    """The provider hangs up on one call, and the proxy is killed during another."""
    model, box.mock.cuts_at = box.mock.model, CUT_AT

    def killing(request: Json) -> Reply:
        if len(box.mock.requests) == KILLED_AT:
            with urlopen(f"http://127.0.0.1:{PROXY_PORT}/_killick/health") as health:
                os.kill(json.load(health)["pid"], signal.SIGKILL)
        return model(request)

    box.mock.model = killing


def checks(route: str, box: Sandbox) -> Checks:
    over_socket = ['"response.create"' in request for request in box.mock.requests]
    if route == "dropped":  # if the proxy is slow to come back, Codex goes on over HTTP
        return {
            "reconnected": over_socket[CUT_AT],
            "outlived the proxy": len(over_socket) > KILLED_AT,
        }
    # Under the job's tiny budget, about every other call is a compaction, and is sent whole.
    continued = sum("previous_response_id" in frame for frame in box.mock.frames)
    return {
        "kept its WebSocket": all(over_socket),
        "sent increments": continued > len(over_socket) / 4,
    }
