"""Which logins can have a policy. Only a login's kind is used, and a doubt counts as a yes."""

import os
from base64 import urlsafe_b64decode
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path

from killick.launch.config_edits.formats import Table, lookup
from killick_core import jsonish

_CLAUDE_KEYS = (
    *("ANTHROPIC_API_KEY", "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR"),
    *("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR"),
    *("ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID"),
)
_PERSONAL_CLAUDE = ("pro", "max", "claude_pro", "claude_max")
_PERSONAL_CHATGPT = ("free", "go", "plus", "pro", "prolite")


class Login(Enum):
    NONE = auto()  # yet
    UNMANAGED = auto()  # of a kind for which the agent fetches no policy
    MANAGEABLE = auto()
    MANAGED = auto()  # the agent has stored a policy


def claude_login(folder: Path, state: Table, variables: Mapping[str, str], helped: bool) -> Login:
    """`helped` says that an apiKeyHelper gives it its key."""
    limits = stored(folder / "policy-limits.json")
    if stored(folder / "remote-settings.json") or limits.get("restrictions"):
        return Login.MANAGED
    if state.get("primaryApiKey") or any(map(variables.get, _CLAUDE_KEYS)):
        return Login.MANAGEABLE
    if login := stored(folder / ".credentials.json").get("claudeAiOauth"):
        plan = lookup(login, "subscriptionType")
    elif account := state.get("oauthAccount"):  # the login itself is in the keychain
        plan = lookup(account, "organizationType")
    else:
        return Login.UNMANAGED if helped or variables.get("ANTHROPIC_AUTH_TOKEN") else Login.NONE
    return Login.UNMANAGED if plan in _PERSONAL_CLAUDE else Login.MANAGEABLE


def codex_login(folder: Path, config: Table) -> Login:
    in_a_file = config.get("cli_auth_credentials_store", "file") == "file"
    if os.environ.get("CODEX_ACCESS_TOKEN") or not in_a_file:
        return Login.MANAGEABLE
    if not (login := stored(folder / "auth.json")):
        return Login.UNMANAGED if os.environ.get("CODEX_API_KEY") else Login.NONE
    if login.get("auth_mode", "apikey") == "apikey" and login.get("OPENAI_API_KEY"):
        return Login.UNMANAGED
    claims = _claims(lookup(login, "tokens", "id_token"))
    plan = lookup(claims, "https://api.openai.com/auth", "chatgpt_plan_type")
    return Login.UNMANAGED if plan in _PERSONAL_CHATGPT else Login.MANAGEABLE


def stored(path: Path) -> Table:
    """A file of the agent's own. If it is damaged, that is for the agent to say."""
    try:
        return jsonish.table(jsonish.read(path.read_bytes()))
    except (OSError, ValueError):
        return {}


def _claims(token: object) -> object:
    try:
        return jsonish.read(urlsafe_b64decode(str(token).split(".")[1] + "=="))
    except (IndexError, ValueError):
        return None
