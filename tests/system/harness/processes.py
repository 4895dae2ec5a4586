"""Looks at processes, and waits for conditions."""
import contextlib
import os
import time
from pathlib import Path

# Only a failing test waits this long.
TIMEOUT_S = 90


def wait_for(condition, what=None, timeout_s=TIMEOUT_S):
    """Returns the first true result of condition(). `what` is text, or a function that gives it."""
    deadline = time.monotonic() + timeout_s
    pause_s = 0.002
    while not (result := condition()):
        if time.monotonic() > deadline:
            what = what() if callable(what) else what or condition.__qualname__
            raise AssertionError(f"waited {timeout_s} s in vain for {what}")
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.5, 0.05)
    return result


def read_proc(pid, name):
    """Empty if the process is gone, or is closed to us."""
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def open_files(pid):
    """The name and size of each descriptor's file, without those that are closed meanwhile."""
    files = {}
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            files[int(link.name)] = os.readlink(link), link.stat().st_size
    return files


def status_fields(pid):
    """State, parent, group, session and so on."""
    return read_proc(pid, "stat").rpartition(b")")[2].decode().split()


def process_state(pid):
    """The kernel's letter, such as "T" for stopped, or None if there is no such process."""
    return next(iter(status_fields(pid)), None)


def user_time_s(pid):
    return int(status_fields(pid)[11]) / os.sysconf("SC_CLK_TCK")


def is_running(pid):
    return process_state(pid) not in (None, "Z", "X")


def process_name(pid):
    return read_proc(pid, "comm").decode(errors="replace").rstrip("\n")


def find_processes(sessions, mark):
    """The live processes in those sessions, or with a variable that starts with the mark."""
    found = []
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        fields = status_fields(pid)
        if not fields or fields[0] in "ZX":
            continue
        if int(fields[3]) in sessions or b"\0" + mark in b"\0" + read_proc(pid, "environ"):
            found.append(pid)
    return found
