"""Running a program as if the shell had: same terminal, same signals, same exit code."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import FrameType

_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT", "SIGBREAK")
_RELAYED = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


def run_in_foreground(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """The program's exit code, or 128 plus the signal that ended it."""
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def relay(number: int, frame: FrameType | None) -> None:
        if child is None:
            early.append(number)
        # The terminal signals the whole group, and a second Ctrl-C tells an agent to quit.
        elif signal.Signals(number).name in _RELAYED or not _owns_terminal():
            child.send_signal(number)

    numbers = [getattr(signal, n) for n in _FROM_THE_KEYBOARD + _RELAYED if hasattr(signal, n)]
    heeded = [n for n in numbers if signal.getsignal(n) is not signal.SIG_IGN]  # as under nohup
    before = {number: signal.signal(number, relay) for number in heeded}
    try:
        child = subprocess.Popen(command, env=environment, close_fds=False)
        for number in early:
            child.send_signal(number)
        code = _wait(child)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return code if code >= 0 else 128 - code


def _wait(child: subprocess.Popen[bytes]) -> int:
    if sys.platform == "win32":
        return child.wait()
    with _signal_pipe() as signals:
        while True:
            try:
                changed, status = os.waitpid(child.pid, os.WUNTRACED | os.WNOHANG)
            except ChildProcessError:  # `send_signal` found that it had ended
                return child.wait()
            if not changed:
                os.read(signals, 512)
            elif not os.WIFSTOPPED(status):
                child.returncode = os.waitstatus_to_exitcode(status)
                return child.returncode
            elif _owns_terminal():  # it suspended itself, and the shell is watching us, not it
                signal.raise_signal(signal.SIGTSTP)
                child.send_signal(signal.SIGCONT)


@contextmanager
def _signal_pipe() -> Iterator[int]:
    """Gets a byte for each signal. One that another thread takes would not interrupt `waitpid`."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    earlier_writer = signal.set_wakeup_fd(writer)
    earlier_handler = signal.signal(signal.SIGCHLD, lambda *_: None)
    mask = signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    try:
        yield reader
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGCHLD, earlier_handler)
        signal.set_wakeup_fd(earlier_writer)
        os.close(reader)
        os.close(writer)


def _owns_terminal() -> bool:
    if sys.platform == "win32":
        return True
    try:
        with open(os.ctermid(), "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
