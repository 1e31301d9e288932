"""Any program on an official SDK, which all read a base URL from the environment."""

import os
from collections.abc import Sequence

from killick.launch.agents.clouds import CLAUDE_CLOUDS, GEMINI_ON_VERTEX, Client, cloud_route
from killick.launch.agents.launcher import Invocation, is_on
from killick.launch.agents.wiring import Wiring

_VERSIONS = {"ANTHROPIC_BASE_URL": "", "OPENAI_BASE_URL": "/v1", "GOOGLE_GEMINI_BASE_URL": ""}


def launch_program(wiring: Wiring, arguments: Sequence[str]) -> Invocation:
    """A cloud is redirected only if its switch or its base URL is set."""
    given, clouds = os.environ, (*CLAUDE_CLOUDS, GEMINI_ON_VERTEX)
    used = [
        cloud for cloud in clouds if is_on(given.get(cloud.switch)) or given.get(cloud.base_url)
    ]
    route = cloud_route(wiring, used, Client(given, has_own_code=True))
    direct = route.obstacle and f"{route.obstacle}, so calls to the cloud go direct"
    return Invocation(list(arguments), sdk_variables(wiring) | route.variables, direct)


def sdk_variables(wiring: Wiring) -> dict[str, str]:
    own = {name: os.environ.get(name) for name in _VERSIONS}
    # LangChain and LiteLLM still read this older name.
    older = os.environ.get("OPENAI_API_BASE")
    own["OPENAI_BASE_URL"] = own["OPENAI_BASE_URL"] or older
    variables = {name: wiring.base_url(own[name], _VERSIONS[name]) for name in _VERSIONS}
    return variables | ({"OPENAI_API_BASE": wiring.base_url(older, "/v1")} if older else {})
