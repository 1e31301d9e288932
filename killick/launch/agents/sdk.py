"""Any program on an official SDK, which all read a base URL from the environment."""

import os

from killick.launch.agents.wiring import Wiring

_VERSIONS = {"ANTHROPIC_BASE_URL": "", "OPENAI_BASE_URL": "/v1", "GOOGLE_GEMINI_BASE_URL": ""}


def sdk_variables(wiring: Wiring) -> dict[str, str]:
    own = {name: os.environ.get(name) for name in _VERSIONS}
    # LangChain and LiteLLM still read this older name.
    older = os.environ.get("OPENAI_API_BASE")
    own["OPENAI_BASE_URL"] = own["OPENAI_BASE_URL"] or older
    variables = {name: wiring.base_url(own[name], _VERSIONS[name]) for name in _VERSIONS}
    return variables | ({"OPENAI_API_BASE": wiring.base_url(older, "/v1")} if older else {})
