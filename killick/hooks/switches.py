"""Settings that are on by default, read without the 30 ms that importing the settings takes."""

import os
from operator import attrgetter
from pathlib import Path

from killick_core.local.files import read_text


def is_on(home: Path, setting: str) -> bool:
    config = home / "config.toml"
    given = [read_text(config) if config.is_file() else ""]
    given += (name.lower() for name in os.environ if name.startswith("KILLICK_"))
    if not any(setting.rpartition(".")[2] in text for text in given):
        return True
    from killick_core.settings.load import hook_settings

    return bool(attrgetter(setting)(hook_settings(home)))
