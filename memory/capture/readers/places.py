"""Where programs keep their files on Linux, macOS and Windows."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from memory.capture.readers.records import side_document


@dataclass(frozen=True)
class Places:
    home: Path = field(default_factory=Path.home)
    platform: str = sys.platform
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ)

    def folder(self, variable: str, default: Path) -> Path:
        chosen = self.environment.get(variable)
        # Another program's variable must not stop capture, as `Path.expanduser` would.
        return Path(os.path.expanduser(chosen)) if chosen else default  # noqa: PTH111

    @property
    def applications(self) -> Path:
        """Where desktop applications keep their settings."""
        if self.platform == "darwin":
            return self.home / "Library" / "Application Support"
        if self.platform == "win32":
            return self.folder("APPDATA", self.home / "AppData" / "Roaming")
        return self.folder("XDG_CONFIG_HOME", self.home / ".config")

    def editors(self, *names: str) -> list[Path]:
        """The `User` folders of these relatives of VS Code."""
        editions = (name + edition for name in names for edition in ("", " - Insiders"))
        return [self.applications / edition / "User" for edition in editions]


def workspace_directory(storage: Path) -> str:
    """The folder that one of an editor's `workspaceStorage` folders belongs to."""
    match side_document(storage / "workspace.json"):
        case {"folder": str(uri)}:
            return uri_path(uri)
        case {"workspace": str(uri)} if uri.endswith(".code-workspace"):
            return uri_path(uri.rpartition("/")[0])
    return ""


def uri_path(uri: str) -> str:
    """The path in a `file:` or `vscode-remote:` URI."""
    path = unquote(urlsplit(uri).path)
    return path[1].upper() + path[2:] if re.match(r"/[A-Za-z]:", path) else path
