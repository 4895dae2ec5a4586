"""What the live screen costs while it follows a job."""
import os
import pty
import select
import subprocess
import time
from pathlib import Path

from .lammps import melt
from .rig import KIB, Rig, require

NODES = 256
SECONDS = 10


def watch(rig: Rig, recording: Path) -> tuple[float, float]:
    """Returns its share of a CPU, and the bytes that it reads in a second, once it has started."""
    ours, theirs = pty.openpty()
    screen = subprocess.Popen([rig.perfd, "top", recording], stdin=theirs, stdout=theirs,
                              env={**os.environ, "TERM": "xterm"})

    def usage_after(seconds: float) -> tuple[float, int]:
        end_s = time.monotonic() + seconds
        while select.select([ours], [], [], max(end_s - time.monotonic(), 0))[0]:
            os.read(ours, 1 << 16)
        require(screen.poll() is None, "perfd top ended by itself")
        clock = (~screen.pid << 3) | 2  # The kernel's number for that process's CPU clock.
        return time.clock_gettime(clock), int(Path(f"/proc/{screen.pid}/io").read_text().split()[1])

    try:
        (start_s, start_bytes), (end_s, end_bytes) = usage_after(5), usage_after(SECONDS)
    finally:
        screen.kill()
        screen.wait()
        os.close(ours)
        os.close(theirs)
    return (end_s - start_s) / SECONDS, (end_bytes - start_bytes) / SECONDS


def top(rig: Rig) -> None:
    """perfd top on LAMMPS, and on 256 links to its file as if they were nodes"""
    one, many = rig.folder / "top.perfd", rig.folder / "nodes.perfd"
    command = [rig.perfd_run, "-q", "-o", one, "--", *melt(rig, 10**6)]
    with subprocess.Popen([str(word) for word in command], cwd=rig.folder, stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
        try:
            time.sleep(3)
            require("2 ranks" in rig.run([rig.perfd, "top", "--once", one]).output, "no ranks")
            many.mkdir()
            for number in range(NODES):
                (many / f"node{number}.0.pb.zst").symlink_to(next(one.iterdir()))
            for what, recording in ("one node", one), (f"{NODES} nodes", many):
                cpu, read_bytes = watch(rig, recording)
                rig.show(f"{what}, of one CPU", 100 * cpu, "%")
                rig.show(f"{what}, read per second", read_bytes / KIB, "KiB")
        finally:
            job.terminate()
