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


def checks(box: Sandbox) -> Checks:
    """Under the job's tiny budget, about every other call is a compaction, and is sent whole."""
    frames, requests = box.mock.frames, box.mock.requests
    continued = sum("previous_response_id" in frame for frame in frames)
    return {
        "never fell back to HTTP": all('"response.create"' in request for request in requests),
        "sent increments": continued > len(requests) / 4,
    }
