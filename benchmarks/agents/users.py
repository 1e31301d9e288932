"""The kinds of user that an agent is set up as. Every credential is a dummy."""

import base64
import json
from datetime import UTC, datetime

from benchmarks.agents.sandbox import MOCK, Sandbox

NOWHERE = "http://127.0.0.1:9"  # nothing listens there, in the namespace
_SCHEMA = {"$schema": "https://opencode.ai/config.json"}  # or OpenCode adds it to the file


def sign_in(agent: str, box: Sandbox) -> None:
    """A dummy key, and no traffic but model calls."""
    key = {"codex": "CODEX_API_KEY", "gemini": "GEMINI_API_KEY"}.get(agent, "ANTHROPIC_API_KEY")
    box.variables[key] = "dummy"
    if agent == "claude":
        box.variables["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    elif agent == "aider":
        box.variables |= dict.fromkeys(("OPENAI_API_KEY", "GEMINI_API_KEY"), "dummy")
        box.variables["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    elif agent == "gemini":
        box.variables["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        box.write_json(".gemini/settings.json", {"privacy": {"usageStatisticsEnabled": False}})
    elif agent == "opencode":
        box.variables |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
        config = _SCHEMA | {"model": "anthropic/claude-sonnet-4-5"}
        box.write_json(".config/opencode/opencode.json", config)


def give_own_gateway(agent: str, box: Sandbox) -> None:
    """The mock is now known only to the agent's settings, and the HTTP proxy is dead."""
    box.variables |= {name: NOWHERE for name in box.variables if "UPSTREAMS" in name}
    box.variables |= {"HTTP_PROXY": NOWHERE, "HTTPS_PROXY": NOWHERE}
    if agent == "claude":
        box.write_json(".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": f"{MOCK}/own"}})
    elif agent == "codex":
        (box.home / ".codex").mkdir()
        (box.home / ".codex/config.toml").write_text(
            'model_provider = "own"\n[model_providers.own]\nname = "Own"\n'
            f'base_url = "{MOCK}/own"\nenv_key = "CODEX_API_KEY"\n'
        )
    elif agent == "gemini":
        (box.home / ".gemini/.env").write_text(f"GOOGLE_GEMINI_BASE_URL={MOCK}/own\n")
    else:
        options = {"anthropic": {"options": {"baseURL": f"{MOCK}/own/v1"}}}
        box.write_json(".opencode/opencode.json", _SCHEMA | {"provider": options})


def subscribe(agent: str, box: Sandbox) -> None:
    """A login in place of the key. For Codex, only the ChatGPT upstream leads to the mock."""
    if agent == "claude":
        del box.variables["ANTHROPIC_API_KEY"]
        box.variables["CLAUDE_CODE_OAUTH_TOKEN"] = "sk-ant-oat01-dummy"
    else:
        del box.variables["CODEX_API_KEY"]
        box.variables["KILLICK_UPSTREAMS__OPENAI"] = NOWHERE
        write_chatgpt_login(box, "plus")


def write_chatgpt_login(box: Sandbox, plan: str) -> None:
    account = {"chatgpt_account_id": "dummy", "chatgpt_plan_type": plan}
    claims = json.dumps({"exp": 2**32, "https://api.openai.com/auth": account}).encode()
    token = f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.dummy"
    tokens = dict.fromkeys(("id_token", "access_token", "refresh_token"), token)
    login = {
        "tokens": tokens | {"account_id": "dummy"},
        "last_refresh": datetime.now(UTC).isoformat(),
    }
    box.write_json(".codex/auth.json", login | {"auth_mode": "chatgpt"})


def skip_onboarding(agent: str, box: Sandbox) -> None:
    if agent == "claude":
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {str(box.repo): {"hasTrustDialogAccepted": True}},
        }
        box.write_json(".claude.json", state)
    elif agent == "codex":
        box.write_json(".codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": "dummy"})
        trust = f'[projects.{json.dumps(str(box.repo))}]\ntrust_level = "trusted"\n'
        (box.home / ".codex/config.toml").write_text(trust)
