"""Work that is done after a call, off the request path."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future

from proxy.boundary import fail_open

MAX_BACKLOG = 2000

Job = tuple[Callable[[], object], Future[None]]


class Lane:
    """A thread that does its jobs in order, and that a stuck job cannot keep from exiting."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.pending = 0
        self._jobs = queue.SimpleQueue[Job | None]()
        self._lock = threading.Lock()
        threading.Thread(target=self._work, name=name, daemon=True).start()

    def submit(self, job: Callable[[], object]) -> Future[None]:
        done = Future[None]()
        done.set_running_or_notify_cancel()  # whoever stops waiting must not cancel the job
        with self._lock:
            if self.pending >= MAX_BACKLOG:  # it is stuck, and must not hoard conversations
                done.set_result(None)
                return done
            self.pending += 1
        self._jobs.put((job, done))
        return done

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            work, done = job
            with fail_open(self.name):
                work()
            with self._lock:
                self.pending -= 1
            done.set_result(None)
