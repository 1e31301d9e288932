"""A short cut for the stop hook, which runs after every turn and needs only two switches."""

import os
from operator import attrgetter
from pathlib import Path

from killick_core.local.files import read_text


def is_on(home: Path, setting: str) -> bool:
    """For a setting that is on by default. If nothing mentions it, no settings are imported."""
    config = home / "config.toml"
    mentioned = (read_text(config) if config.is_file() else "") + " ".join(os.environ).lower()
    if setting.rpartition(".")[2] not in mentioned:
        return True
    from killick_core.settings.load import load_settings

    return bool(attrgetter(setting)(load_settings(home)))
