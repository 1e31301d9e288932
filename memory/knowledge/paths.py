"""A file's name as the project knows it."""

import os
import posixpath

from killick_core.local.files import valid_text
from killick_core.local.project import Project


def in_project(project: Project, path: str, folder: str = "") -> str | None:
    """`path` from the root, with forward slashes; None if it lies outside. It need not exist."""
    root = project.root.as_posix().replace("\\", "/").rstrip("/") + "/"
    path = valid_text(path.replace("\\", "/"))
    if not path or "\0" in path:
        return None
    has_drive = path[1:3] == ":/"
    full = posixpath.normpath(path if has_drive else posixpath.join(root, folder, path))
    if not full.startswith(root):
        full = os.path.realpath(full).replace("\\", "/")  # the root has its own links resolved
    return full.removeprefix(root) if full.startswith(root) else None
