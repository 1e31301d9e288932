"""Work that must not hold up or break a call: background jobs, and the fail-open boundary."""

import logging
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from killick_core.errors import KillickError
from killick_core.model.call import Incident

log = logging.getLogger("killick")

Job = Callable[[], object]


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


class Worker:
    """A thread that does its jobs in order, each inside `fail_open`. The first job starts it.

    Unlike an executor's thread, it cannot keep the process from exiting when a job is stuck.
    """

    def __init__(self, name: str, backlog: int = 2000) -> None:
        self.pending = 0
        self._backlog = backlog
        self._jobs = queue.SimpleQueue[tuple[Job, Future[None]] | None]()
        self._last = Future[None]()
        self._last.set_result(None)
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)

    @property
    def is_full(self) -> bool:
        return self.pending >= self._backlog

    def submit(self, job: Job) -> Future[None]:
        """The future never raises. A full worker drops the job, so as not to hoard memory."""
        done = Future[None]()
        done.set_running_or_notify_cancel()  # whoever stops waiting must not cancel the job
        with self._lock:
            if self.is_full:
                done.set_result(None)
                return done
            if self._thread.ident is None:
                self._thread.start()
            self.pending += 1
            self._last = done
            self._jobs.put((job, done))
        return done

    def close(self) -> Future[None]:
        """The thread ends after the jobs that it already has. Done when those are."""
        self._jobs.put(None)
        return self._last

    def _work(self) -> None:
        for job, done in iter(self._jobs.get, None):
            with fail_open(self._thread.name):
                job()
            with self._lock:
                self.pending -= 1
            done.set_result(None)


def spawn(name: str, job: Job) -> Future[None]:
    """Do one job in a thread of its own. `concurrent.futures.wait` waits for it."""
    worker = Worker(name)
    worker.submit(job)
    return worker.close()
