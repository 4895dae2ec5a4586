"""The job gets each signal once, and perfd-run stops, continues and dies along with it."""
import fcntl
import os
import re
import signal
import termios

import pytest

from harness import is_running, process_state, wait_for

# The kernel delivers pending signals in order of their number, so this one comes last.
MARKER = signal.SIGRTMAX
COMMON = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2,
          signal.SIGALRM, signal.SIGTERM, signal.SIGCHLD, signal.SIGCONT, signal.SIGXCPU,
          signal.SIGWINCH, signal.SIGRTMIN]


class Listener:
    """A recorded job that logs its signals."""

    def __init__(self, space, program, *arguments, **options):
        self.job = space.start_recording(program("signal_log.c"), *arguments, **options)
        self.pid = int(self.job.wait_for_output(r"^pid (\d+)")[0])
        self._markers = 0

    def signals(self):
        """All that it has had, once perfd-run has dealt with those that it was sent."""
        self._markers += 1
        self.job.signal(MARKER)
        self.job.wait_for_output(f"^signal {MARKER.value}$", self._markers)
        numbers = map(int, re.findall(r"^signal (\d+)$", self.job.stdout, re.MULTILINE))
        return [number for number in numbers if number != MARKER]

    def wait_until_stopped(self, stopped=True):
        wait_for(lambda: all((process_state(pid) == "T") == stopped
                             for pid in (self.pid, self.job.pid)))


@pytest.mark.parametrize("own_group", [False, True], ids=["same_group", "own_group"])
@pytest.mark.parametrize("send", ["signal", "signal_group"])
def test_each_signal_reaches_the_job_once(space, program, send, own_group):
    listener = Listener(space, program, *["lead"] * own_group)
    for count, number in enumerate(COMMON, start=1):
        getattr(listener.job, send)(number)
        assert listener.signals() == COMMON[:count]
    listener.job.finish()


def test_queued_signals_are_neither_lost_nor_doubled(space, program):
    listener = Listener(space, program)
    for _ in range(10):
        listener.job.signal_group(signal.SIGRTMIN)
    assert listener.signals() == [signal.SIGRTMIN] * 10
    for _ in range(10):
        listener.job.signal(signal.SIGRTMIN)
    assert listener.signals() == [signal.SIGRTMIN] * 20


def test_keys_at_the_terminal_signal_the_job_once(space, program):
    keyboard, terminal = os.openpty()
    try:
        listener = Listener(space, program, stdin=terminal,
                            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.write(keyboard, b"\x03")
        listener.job.wait_for_output(f"^signal {signal.SIGINT.value}$")
        os.write(keyboard, b"typed\n")
        listener.job.wait_for_output("^read typed$")
        assert listener.signals() == [signal.SIGINT]
        os.write(keyboard, b"\x04")
        listener.job.finish()
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_sigterm_to_every_process_arrives_once_and_the_recording_goes_on(space, program):
    listener = Listener(space, program)
    daemon = listener.job.daemon_pid()
    # As Slurm does at a time limit. Stopping perfd-run makes the order of no account.
    listener.job.signal(signal.SIGSTOP)
    wait_for(lambda: process_state(listener.job.pid) == "T")
    for pid in listener.job.processes():
        os.kill(pid, signal.SIGTERM)
    listener.job.wait_for_output(f"^signal {signal.SIGTERM.value}$")
    listener.job.signal(signal.SIGCONT)

    assert listener.signals() == [signal.SIGTERM, signal.SIGCONT]
    assert is_running(daemon)
    listener.job.finish()
    assert listener.job.recording.json("processes")["complete"]


def test_job_that_dies_of_sigterm_to_every_process_is_recorded(space, one_region):
    job = space.start_recording(one_region, "work", "wait")
    job.wait_for_output("waiting")
    for pid in job.daemon_pid(), job.pid:
        os.kill(pid, signal.SIGTERM)
    assert job.wait() == -signal.SIGTERM

    report = job.recording.json("regions")
    assert report["complete"]
    assert [(row["name"], row["calls"]) for row in report["rows"]] == [("work", 3)]


@pytest.mark.parametrize("continued", ["perfd_run", "group", "job"])
def test_perfd_run_stops_and_continues_with_the_job(space, program, continued):
    listener = Listener(space, program)
    os.kill(listener.pid, signal.SIGSTOP)
    listener.wait_until_stopped()
    if continued == "group":
        listener.job.signal_group(signal.SIGCONT)
    else:
        os.kill(listener.pid if continued == "job" else listener.job.pid, signal.SIGCONT)
    listener.wait_until_stopped(False)
    assert listener.signals() == [signal.SIGCONT]
    listener.job.finish()


def test_job_dies_with_perfd_run_and_the_daemon_finishes_alone(space, one_region):
    job = space.start_recording(one_region, "work", "wait")
    job.wait_for_output("waiting")
    job.signal(signal.SIGKILL)
    space.wait_until_idle()

    report = job.recording.json("regions")
    assert report["complete"]
    assert [(row["name"], row["calls"]) for row in report["rows"]] == [("work", 3)]
