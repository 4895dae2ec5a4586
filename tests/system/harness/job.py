"""A command that a test started, in a session of its own."""
import os
import re
import shlex
import signal
import subprocess

from .processes import TIMEOUT_S, find_processes, process_name, wait_for

MARK_VARIABLE = "SYSTEM_TEST_JOB"


class Job:
    """Its output goes to files, and its input is a pipe.

    It is not reaped until the test ends, so its pid, group and session cannot become a stranger's.
    A variable marks its descendants, which finds those that leave the session, such as the daemon.
    """

    def __init__(self, command, log, environment, **popen_options):
        self.command = command
        self.recording = None
        self._log = log
        self._mark = f"{MARK_VARIABLE}={log}\0".encode()
        with open(f"{log}.out", "ab") as out, open(f"{log}.err", "ab") as err:
            # Whoever runs it may open /dev/stdout.
            os.fchmod(out.fileno(), 0o666)
            os.fchmod(err.fileno(), 0o666)
            self.popen = subprocess.Popen(
                command, env={**environment, MARK_VARIABLE: str(log)}, start_new_session=True,
                **{"stdin": subprocess.PIPE, "stdout": out, "stderr": err, "bufsize": 0,
                   **popen_options})
        self.pid = self.popen.pid

    def __repr__(self):
        return f"{shlex.join(self.command)}\n{self.stdout[-2000:]}{self.stderr[-4000:]}"

    def _read(self, suffix):
        with open(f"{self._log}.{suffix}", errors="surrogateescape", newline="") as file:
            return file.read()

    @property
    def stdout(self):
        return self._read("out")

    @property
    def stderr(self):
        return self._read("err")

    @property
    def returncode(self):
        """None while it runs, and minus the signal if one killed it."""
        if self.popen.returncode is not None:
            return self.popen.returncode
        end = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if end is None:
            return None
        return end.si_status if end.si_code == os.CLD_EXITED else -end.si_status

    def write(self, text):
        self.popen.stdin.write(text.encode())

    def close_input(self):
        if self.popen.stdin:
            self.popen.stdin.close()

    def wait(self, timeout_s=TIMEOUT_S):
        """Leaves the input open, and returns the returncode."""
        wait_for(lambda: self.returncode is not None, lambda: f"the end of {self}", timeout_s)
        return self.returncode

    def finish(self, status=0, timeout_s=TIMEOUT_S):
        """Closes the input, waits, and checks the returncode unless status is None."""
        self.close_input()
        returncode = self.wait(timeout_s)
        if status is not None and returncode != status:
            raise AssertionError(f"status {returncode}, not {status}, from {self}")
        return self

    def wait_for_output(self, pattern, count=1, stream="stdout"):
        """Waits until a regular expression matches that often, and returns re.findall's list."""
        def matches():
            ended = self.returncode is not None and not self.processes()
            found = re.findall(pattern, getattr(self, stream), re.MULTILINE)
            if len(found) < count and ended:
                raise AssertionError(f"no {count} of {pattern!r} before the end of {self}")
            return len(found) >= count and found

        return wait_for(matches, lambda: f"{count} of {pattern!r} from {self}")

    def detach(self, number=signal.SIGINT):
        """Ends what Workspace.start_attached began, and returns the recording."""
        self.signal(number)
        return self.finish().recording

    def signal(self, number):
        os.kill(self.pid, number)

    def signal_group(self, number):
        os.killpg(self.pid, number)

    def processes(self, name=None):
        """The pids of what is still running of it, the daemon included."""
        return [pid for pid in find_processes({self.pid}, self._mark)
                if name in (None, process_name(pid))]

    def wait_until_idle(self, timeout_s=TIMEOUT_S):
        """Waits until all of it has ended, the daemon included."""
        wait_for(lambda: not self.processes(), lambda: f"the last process of {self}", timeout_s)

    def daemon_pid(self):
        """Waits until the job has started its daemon."""
        return wait_for(lambda: self.processes("perfd-daemon"), lambda: f"a daemon of {self}")[0]

    def reap(self):
        self.close_input()
        self.popen.wait()
