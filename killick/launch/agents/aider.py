"""Aider. Its `.env` files beat the environment, and `--set-env` beats both."""

import os
from collections.abc import Sequence
from pathlib import Path

from killick.launch.agents.launcher import Invocation, Launcher, option, take_option
from killick.launch.agents.variables import dotenv_variables
from killick.launch.agents.wiring import Wiring
from killick.launch.config_edits.formats import Table
from killick.launch.config_edits.journal import Change
from killick_core.errors import KillickError
from killick_core.local.files import read_text
from killick_core.local.network import Network
from killick_core.local.project import checkout_at

# For each API, the variables in the order that LiteLLM tries them, and how its URL ends.
_APIS = {
    ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"): "",
    ("OPENAI_BASE_URL", "OPENAI_API_BASE"): "/v1",
    ("GEMINI_API_BASE",): "/v1beta",
}


class Aider(Launcher):
    name = "aider"
    package = "uv tool install aider-chat"

    def launch(self, wiring: Wiring, arguments: Sequence[str], scratch: Path) -> Invocation:
        config = _config(_folders(), arguments)
        own = _own_variables(_folders(), arguments)
        variables = _redirected(wiring, own)
        overridden = [f"--set-env={name}={url}" for name, url in variables.items() if name in own]
        if overridden and config.get("set-env") and not option(arguments, "--set-env"):
            # Ours would replace that whole list, which may hold keys.
            direct = "a base URL in .env or set-env overrides Killick's, so Aider goes direct"
            return Invocation(list(arguments), variables, direct)
        end = arguments.index("--") if "--" in arguments else len(arguments)
        return Invocation([*arguments[:end], *overridden, *arguments[end:]], variables)

    def install(self, wiring: Wiring) -> dict[Path, list[Change]]:
        variables = _redirected(wiring, _own_variables([Path.home()]))
        return {Path.home() / ".env": [Change((name,), url) for name, url in variables.items()]}

    def base_urls(self) -> list[str | None]:
        return list(_urls(_own_variables(_folders())).values())

    def network(self, arguments: Sequence[str] = ()) -> Network:
        return Network.of(dict(os.environ) | _own_variables(_folders(), arguments))


def _redirected(wiring: Wiring, own: Table) -> dict[str, str]:
    return {names[0]: wiring.base_url(url, _APIS[names]) for names, url in _urls(own).items()}


def _urls(own: Table) -> dict[tuple[str, ...], str | None]:
    variables = dict(os.environ) | own
    return {names: next(filter(None, map(variables.get, names)), None) for names in _APIS}


def _folders() -> list[Path]:
    return [Path.home(), checkout_at(Path.cwd()).root, Path.cwd()]


def _own_variables(folders: Sequence[Path], arguments: Sequence[str] = ()) -> Table:
    """What Aider sets in its own environment as it starts."""
    config = _config(folders, arguments)
    files = [folder / ".env" for folder in folders]
    extra = option(arguments, "--env-file") or os.environ.get("AIDER_ENV_FILE")
    files += map(Path, filter(None, [extra or config.get("env-file")]))
    variables: Table = {}
    for path in files:
        variables |= dotenv_variables(path, {**os.environ, **variables})
    listed = take_option(arguments, "--set-env")[0] or config.get("set-env") or []
    for entry in listed if isinstance(listed, list) else [listed]:
        name, _, value = str(entry).partition("=")
        variables[name.strip()] = value.strip()
    base = option(arguments, "--openai-api-base")
    base = base or (dict(os.environ) | variables).get("AIDER_OPENAI_API_BASE")
    if base := base or config.get("openai-api-base"):
        variables["OPENAI_API_BASE"] = base
    return variables


def _config(folders: Sequence[Path], arguments: Sequence[str]) -> Table:
    import yaml

    files = [folder / ".aider.conf.yml" for folder in folders]
    files += map(Path, filter(None, [option(arguments, "-c", "--config")]))
    config: Table = {}
    for path in filter(Path.is_file, files):
        try:
            config |= yaml.safe_load(read_text(path)) or {}
        except (yaml.YAMLError, TypeError, ValueError) as error:
            raise KillickError(f"{path} is not a valid YAML table") from error
    return config
