"""Debian's LAMMPS on its melt example."""
import re
import signal
from pathlib import Path

from .launchers import OPEN_MPI

EXAMPLE = Path("/usr/share/lammps/examples/melt/in.melt")
MELT = "lmp", "-log", "none", "-in", EXAMPLE
THERMODYNAMICS = r"^ +\d+(?: +-?[\d.]+){5} *$"


def thermodynamics(output):
    return re.findall(THERMODYNAMICS, output, re.MULTILINE)


def melt_for(space, steps, before_run=""):
    """Writes in.melt with that many steps, and returns the command that runs it."""
    script, count = re.subn(r"run\s+250", f"{before_run}\nrun {steps}", EXAMPLE.read_text())
    assert count == 1
    (space.path / "in.melt").write_text(script)
    return "lmp", "-log", "none", "-in", "in.melt"


class EndlessMelt:
    """Two ranks that were started without perfd, and are past their start-up."""

    def __init__(self, space):
        (space.path / "in.endless").write_text(
            re.sub(r"run\s+250", "thermo_modify flush yes\nrun 100000000", EXAMPLE.read_text()))
        self.job = space.start(*OPEN_MPI.run(2), "lmp", "-screen", "none", "-log",
                               "/dev/stdout", "-in", "in.endless")
        self.await_lines(2)

    def await_lines(self, count):
        """Returns that many of its first results."""
        return self.job.wait_for_output(THERMODYNAMICS, count)[:count]

    def go_on(self):
        """Waits for one more result than there is now, and returns all so far."""
        return self.await_lines(len(thermodynamics(self.job.stdout)) + 1)

    def end(self):
        self.job.signal(signal.SIGTERM)
        self.job.wait()
