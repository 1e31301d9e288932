"""The one kind of error that is shown to people as it is."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)


class KillickError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""


@contextmanager
def file_errors(action: str, path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KillickError(f"cannot {action} {path}: {error.strerror}") from error


@contextmanager
def despite_the_disk() -> Iterator[None]:
    """Give up the block if the disk is full or read-only. Any other error stands."""
    try:
        yield
    except (OSError, KillickError) as error:
        if getattr(error.__cause__ or error, "errno", None) not in _DISK_FAULTS:
            raise
