"""Any program on an official SDK, which all read a base URL from the environment."""

import os
from collections.abc import Callable, Sequence

from killick.launch.agents import LAUNCHERS
from killick.launch.agents.clouds import CLAUDE_CLOUDS, GEMINI_ON_VERTEX, Client, cloud_route
from killick.launch.agents.launcher import Invocation, Launcher, is_on
from killick.launch.agents.logins import Login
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
    variables = sdk_variables(wiring)
    withheld = withhold_for_policies(wiring, variables, lambda _, login: login is Login.MANAGED)
    return Invocation(list(arguments), variables | route.variables, direct or withheld)


def withhold_for_policies(
    wiring: Wiring, variables: dict[str, str], matters: Callable[[Launcher, Login], bool]
) -> str | None:
    """Remove a base URL that would cost an agent its policy if it inherited it, and say so."""
    for agent in LAUNCHERS.values():
        if (url := variables.get(agent.sdk_variable)) and agent.base_url_in_force(url) == url:
            policy = agent.policy(wiring)
            if policy and matters(agent, policy.login):
                del variables[agent.sdk_variable]
                return (
                    f"{agent.sdk_variable} is left out, because `{agent.name}` would inherit it "
                    f"and drop {policy.description}. `killick install {agent.name}` allows both"
                )
    return None


def sdk_variables(wiring: Wiring) -> dict[str, str]:
    own = {name: os.environ.get(name) for name in _VERSIONS}
    # LangChain and LiteLLM still read this older name.
    older = os.environ.get("OPENAI_API_BASE")
    own["OPENAI_BASE_URL"] = own["OPENAI_BASE_URL"] or older
    variables = {name: wiring.base_url(own[name], _VERSIONS[name]) for name in _VERSIONS}
    return variables | ({"OPENAI_API_BASE": wiring.base_url(older, "/v1")} if older else {})
