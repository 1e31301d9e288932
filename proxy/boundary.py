"""The one fail-open boundary."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from killick_core.errors import KillickError
from killick_core.model.call import Incident

log = logging.getLogger("killick")


@contextmanager
def fail_open(stage: str, incidents: list[Incident] | None = None) -> Iterator[None]:
    """Give up one stage, and let the call go on with what the earlier stages made."""
    try:
        yield
    except Exception as error:
        # Only our own messages are kept: another error's text could quote the request.
        foreseen = isinstance(error, KillickError | OSError)
        detail = f"{stage}: {error if foreseen else type(error).__name__}"
        log.warning("failed open in %s", detail, exc_info=not foreseen)
        if incidents is not None:
            incidents.append(Incident("fail-open", detail))
