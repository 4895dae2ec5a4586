"""Talks to a running tests/programs/puppet.c."""


def tell(job, words):
    """Has it do these things, and waits until it has."""
    count = job.stdout.count("done") + 1
    job.write(f"{words} say:done\n")
    job.wait_for_output("done", count)
