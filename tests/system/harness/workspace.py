"""A test's private folder, and the commands that it runs there."""
import contextlib
import itertools
import os
import pwd
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from .job import MARK_VARIABLE, Job
from .processes import TIMEOUT_S, find_processes, process_name, wait_for
from .recording import Recording

USER = "nobody"
OTHER_USER = "daemon"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def become(user):
    """The words that run a command as that user. Without root, the user stays who they are."""
    if os.geteuid() != 0 or user == "root":
        return []
    entry = pwd.getpwnam(user)
    return ["setpriv", f"--reuid={entry.pw_uid}", f"--regid={entry.pw_gid}", "--clear-groups"]


class EntryWord(str):
    """A word of the command that enters a node, which runs before the user is changed."""


class Workspace:
    """Commands run in `path`, which starts empty, with perfd and perfd-run on their PATH."""

    def __init__(self, installation, name):
        self.installation = installation
        self.user = USER
        self._base = Path(tempfile.mkdtemp(prefix=re.sub(r"\W", "_", name)[:30] + "-",
                                           dir=installation.folder))
        self._base.chmod(0o755)
        self._jobs = []
        self._numbers = itertools.count()
        self.path = self._base / "work"
        for folder in self.path, self._base / "tmp":
            folder.mkdir()
            folder.chmod(0o777)
        self.environment = {
            "PATH": f"{installation.prefix}/bin:{SYSTEM_PATH}",
            "HOME": str(self._base / "tmp"),
            "TMPDIR": str(self._base / "tmp"),
            "LANG": "C.UTF-8",
            # What a killed Open MPI job leaves then goes with the folder.
            "OMPI_MCA_btl_vader_backing_directory": str(self._base / "tmp"),
        }

    def start(self, *command, env=None, user=None, cwd=".", **popen_options):
        """Starts a command in the background. env adds variables; user may be "root"."""
        added = {name: str(value) for name, value in (env or {}).items()}
        entry = list(itertools.takewhile(lambda word: isinstance(word, EntryWord), command))
        # Entering a mount namespace loses the working folder.
        back = ["env", f"--chdir={self.path / cwd}"] if entry else []
        job = Job([*entry, *back, *become(user or self.user), *map(str, command[len(entry):])],
                  self._base / f"job{len(self._jobs)}", {**self.environment, **added},
                  cwd=self.path / cwd, **popen_options)
        self._jobs.append(job)
        return job

    def run(self, *command, status=0, timeout_s=TIMEOUT_S, **start_options):
        """Runs a command to its end, and checks its returncode unless status is None."""
        return self.start(*command, **start_options).finish(status, timeout_s)

    def perfd(self, *arguments, **run_options):
        return self.run(self.installation.perfd, *arguments, **run_options)

    def perfd_run(self, *arguments, **run_options):
        return self.run(self.installation.perfd_run, *arguments, **run_options)

    def view_names(self):
        return [line.split()[0] for line in self.perfd("list", "views").stdout.splitlines()]

    def start_recording(self, *command, options=(), launcher=(), **start_options):
        """Starts LAUNCHER perfd-run -o FOLDER OPTIONS -- COMMAND. The job has a `recording`."""
        recording = self.recording(f"run{next(self._numbers)}.perfd")
        job = self.start(*launcher, self.installation.perfd_run, "-o", recording, *options, "--",
                         *command, **start_options)
        job.recording, recording.job = recording, job
        return job

    def record(self, *command, status=0, timeout_s=TIMEOUT_S, **recording_options):
        """The same, until the daemon too has ended. Returns the recording, which has a `job`."""
        job = self.start_recording(*command, **recording_options).finish(status, timeout_s)
        job.wait_until_idle(timeout_s)
        return job.recording

    def start_attached(self, *arguments, before=(), **start_options):
        """Starts BEFORE perfd attach -o FOLDER ARGUMENTS, and waits until it is recording."""
        recording = self.recording(f"run{next(self._numbers)}.perfd")
        job = self.start(*before, self.installation.perfd, "attach", "-o", recording, *arguments,
                         **start_options)
        job.recording, recording.job = recording, job

        def has_data():
            assert job.returncode is None, job
            report = self.perfd("report", recording, "--view", "processes", "--format", "csv",
                                status=None)
            return report.stdout.count("\n") > 1

        wait_for(has_data)
        return job

    def recording(self, path=None):
        """The recording at that path, or else the only one here."""
        if path is None:
            [path] = self.path.glob("*.perfd")
        return Recording(self, path)

    def processes(self, name=None):
        """The pids of all that was started here and still runs."""
        mark = f"{MARK_VARIABLE}={self._base}/".encode()
        return [pid for pid in find_processes({job.pid for job in self._jobs}, mark)
                if name in (None, process_name(pid))]

    def wait_until_idle(self):
        """Waits until all that was started here has ended, daemons included."""
        wait_for(lambda: not self.processes(),
                 lambda: f"the end of {[process_name(pid) for pid in self.processes()]}")

    def end_processes(self):
        def kill_the_rest():
            pids = self.processes()
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not pids

        wait_for(kill_the_rest)
        while self._jobs:
            self._jobs.pop().reap()

    def remove(self):
        shutil.rmtree(self._base, ignore_errors=True)
