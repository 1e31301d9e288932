"""The kernel may hand a signal to any thread, and Python runs its handler only in the main one."""

import signal
import subprocess
import sys

import pytest

SIGNAL_ANOTHER_THREAD = """
import asyncio, os, signal, sys, threading, time
from killick.launch.foreground import run_in_foreground
from killick.serving import until_signalled

def take_the_signal():
    while signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        time.sleep(0.01)
    time.sleep(0.2)  # for the main thread to fall asleep
    signal.pthread_kill(threading.get_ident(), signal.SIGTERM)

threading.Thread(target=take_the_signal).start()
"""


@pytest.mark.parametrize(
    ("waiting", "code"),
    [
        ("sys.exit(run_in_foreground(['sleep', '30'], os.environ))", 128 + signal.SIGTERM),
        ("asyncio.run(until_signalled())", 0),
    ],
    ids=["run", "serve"],
)
def test_a_signal_that_another_thread_takes_is_heeded(waiting, code):
    command = [sys.executable, "-c", SIGNAL_ANOTHER_THREAD + waiting]
    assert subprocess.run(command, timeout=40).returncode == code
