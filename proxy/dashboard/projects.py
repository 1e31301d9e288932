"""What projects are called on the page."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from killick_core.local.project import project_with_id
from killick_core.model.conversation import Json
from proxy.stores import Stores
from receipts.reading import list_projects


def known_projects(stores: Stores) -> list[Json]:
    """Each with where it is now, and as much of that path as tells it from the others."""
    ids = {*list_projects(stores.ledger), *stores.memories.projects()}
    paths = {id: project_with_id(id, stores.home).root for id in ids}
    endings = {id: [*_endings(path), id] for id, path in paths.items()}
    uses = Counter(ending for own in endings.values() for ending in set(own))
    projects = (
        {"id": id, "name": next((e for e in own if uses[e] == 1), id), "path": _brief(paths[id])}
        for id, own in endings.items()
    )
    return sorted(projects, key=lambda project: project["name"].casefold())


def _endings(path: Path) -> Iterable[str]:
    parts = PureWindowsPath(path).parts[1:]  # this flavour knows both separators
    return ("/".join(parts[-length:]) for length in range(1, len(parts) + 1))


def _brief(path: Path) -> str:
    home = Path.home()
    return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)
