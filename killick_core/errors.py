"""The one kind of error that is shown to people as it is."""

from collections.abc import Iterator
from contextlib import contextmanager


class KillickError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""


@contextmanager
def file_errors(action: str, path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KillickError(f"cannot {action} {path}: {error.strerror}") from error
