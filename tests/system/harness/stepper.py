"""Drives tests/programs/stepper.c."""
import itertools

from .calls import calls_by_name
from .processes import wait_for


class Stepper:
    """A recorded job that passes its input to a stepper, one order at a time."""

    def __init__(self, job):
        self.job = job
        self.recording = job.recording
        self._numbers = itertools.count(1)

    def do(self, order):
        self.job.write(order + "\n")
        self.job.wait_for_output(f"ok {next(self._numbers)}\n")

    def await_calls(self, count):
        wait_for(lambda: calls_by_name(self.recording).get("step") == count)

    def finish(self):
        self.job.finish()
        self.job.wait_until_idle()
        return self.recording


def start_stepper(space, *options, **start_options):
    stepper = space.installation.program("stepper.c", perfd=True)
    return Stepper(space.start_recording(stepper, options=options, **start_options))
