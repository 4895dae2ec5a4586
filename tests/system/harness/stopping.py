"""Keeps a process, such as the daemon, from running for a while."""
import contextlib
import os
import signal

from .processes import process_state, wait_for


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: process_state(pid) == "T")
    yield
    os.kill(pid, signal.SIGCONT)
