"""A job that streams its recording, through a collector or NATS, and what has arrived of it."""
import re

from .collector import contents
from .processes import wait_for
from .puppet import tell


class Streaming:
    """A job that makes calls when it is told to."""

    def __init__(self, space, program, *options, before=()):
        self.job = space.start(*before, "perfd-run", *options, "--",
                               program("puppet.c", perfd=True))
        self.calls = 0

    def work(self, calls=200):
        """It returns, whatever has become of the collector."""
        tell(self.job, "+step -step " * calls)
        self.calls += calls

    def await_arrival(self, recording):
        wait_for(lambda: steps(recording) == self.calls,
                 lambda: f"{self.calls} calls of {self.job}")


def steps(recording, *options):
    report = recording.workspace.perfd("report", recording, "--view", "regions", "--format", "csv",
                                       *options, status=None).stdout
    found = re.search(r"^step,[^,]*,[^,]*,(\d+)", report, re.MULTILINE)
    return int(found[1]) if found else 0


def assert_equal_copies(space, collector, name="copy.perfd"):
    assert contents(collector.folder / name) == contents(space.path / name)
    assert collector.recording(name).json()["complete"]


def local_names(space):
    return [path.name for path in space.path.glob("*.perfd")]
