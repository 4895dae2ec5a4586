"""One collector, and a thousand simulated daemons that replay the frames of a real one."""
import contextlib
import resource
import shutil
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

import tests.system.harness.collector as protocol
import tests.system.harness.handmade as handmade
import zstandard

from .lammps import melt
from .rig import KIB, MIB, ROOT, TIMEOUT_S, Rig, linking, require

DAEMONS = 1000
STEPS = 2000
LIVE_S = 10
MB = 1e6
# Where a frame's header has them.
KIND, FLAGS = 48, 49


@dataclass
class Daemon:
    sender: Any
    first_frame: bytes


def split_updates(frames: list[bytes]) -> list[list[bytes]]:
    """A daemon sends what it has at the end of each update."""
    updates: list[list[bytes]] = [[]]
    for frame in frames:
        updates[-1].append(frame)
        if frame[KIND] != handmade.TIMELINE and frame[FLAGS] & handmade.LAST:
            updates.append([])
    return updates[:-1]


def first_frame_of(host: str, original: bytes) -> bytes:
    rows = handmade.message_type().FromString(zstandard.decompress(original[handmade.HEADER_SIZE:]))
    rows.nodes[0].host = host
    return bytes(handmade.frame(0, handmade.CHECKPOINT, rows))


def cpu_s(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in
               Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def peak_bytes(pid: int) -> int:
    return KIB * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


@contextlib.contextmanager
def delays_of_marks(rig: Rig, folder: Path) -> Iterator[list[float]]:
    """While it lasts, a real job makes marks, and a reader looks for each at the collector."""
    program = rig.folder / "puppet"
    rig.run(["gcc", "-O2", f"-I{ROOT}/agent/include", ROOT / "tests/programs/puppet.c",
             *linking(rig.agent), "-o", program])
    delays_s: list[float] = []
    ending = threading.Event()

    def is_readable(text: str) -> bool:
        return any(text in subprocess.run([rig.perfd, "report", path, "--view", "marks"],
                                          capture_output=True, text=True).stdout
                   for path in folder.glob("puppet-*.perfd"))

    def follow(job: "subprocess.Popen[str]") -> None:
        assert job.stdin
        while not ending.is_set():
            start_s, text = time.monotonic(), f"mark-{len(delays_s)}-"
            job.stdin.write(f"mark:{text}\n")
            while not is_readable(text) and time.monotonic() < start_s + TIMEOUT_S:
                time.sleep(0.05)
            delays_s.append(time.monotonic() - start_s)

    with subprocess.Popen([rig.perfd_run, "-q", "--config", folder / "collector.conf", program],
                          stdin=subprocess.PIPE, text=True, bufsize=1) as job:
        reader = threading.Thread(target=follow, args=[job])
        reader.start()
        try:
            yield delays_s
        finally:
            ending.set()
            reader.join()


def replay_live(daemons: list[Daemon], updates: list[list[bytes]]) -> None:
    """Each sends one update a second, at a moment of its own."""
    start_s = time.monotonic()
    for second, update in enumerate(updates):
        for index, daemon in enumerate(daemons):
            time.sleep(max(start_s + second + index / len(daemons) - time.monotonic(), 0))
            if second:
                daemon.sender.receipt()
            daemon.sender.send(update)
    for daemon in daemons:
        daemon.sender.receipt()
    require(time.monotonic() < start_s + 1.2 * len(updates), "the daemons could not keep the pace")


def replay_at_once(daemons: list[Daemon], frames: list[bytes]) -> None:
    """As after an outage. All have half a frame on its way at the same time."""
    data = b"".join(protocol.packet(protocol.FRAME, frame) for frame in frames)
    middle = len(data) // 2
    for daemon in daemons:
        daemon.sender.socket.sendall(data[:middle])
    for daemon in daemons:
        daemon.sender.socket.sendall(data[middle:])
        daemon.sender.send([])
    for daemon in daemons:
        daemon.sender.receipt()


def count_wrong_files(recording: Path, daemons: list[Daemon], frames: list[bytes]) -> int:
    rest = b"".join(frames)
    return sum((recording / f"n{index}.0.pb.zst").read_bytes() != daemon.first_frame + rest
               for index, daemon in enumerate(daemons))


def collector(rig: Rig) -> None:
    """A collector, with 1,000 daemons that replay a node of LAMMPS"""
    [file] = rig.record(melt(rig, STEPS)).path.iterdir()
    first, *frames = protocol.split_frames(file.read_bytes())
    updates = split_updates(frames)
    require(len(updates) > 2 * LIVE_S, "LAMMPS ran too briefly")
    # The last ones come once a second, as they do for all of a long run.
    backlog = [frame for update in updates[:-LIVE_S] for frame in update]
    live = updates[-LIVE_S:]
    live_bytes = DAEMONS * sum(len(frame) for update in live for frame in update)

    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    folder = rig.folder / "collected"
    with rig.running([rig.perfd, "collect", "-q", "--dir", folder]) as process:
        while not (folder / "collector.conf").exists():
            require(process.poll() is None, "the collector has ended")
            time.sleep(0.01)
        config, context = protocol.read_config(folder / "collector.conf"), protocol.Sender.context()
        times_s = [cpu_s(process.pid)]
        daemons = [Daemon(protocol.Sender(config, context).hello(), first_frame_of(f"n{i}", first))
                   for i in range(DAEMONS)]
        for daemon in daemons:
            daemon.sender.open("job.perfd", daemon.first_frame)
        times_s.append(cpu_s(process.pid))
        replay_at_once(daemons, backlog)
        times_s.append(cpu_s(process.pid))
        with delays_of_marks(rig, folder) as delays_s:
            replay_live(daemons, live)
        times_s.append(cpu_s(process.pid))
        memory_bytes = peak_bytes(process.pid)
        for daemon in daemons:
            daemon.sender.close()

    wrong = count_wrong_files(folder / "job.perfd", daemons, frames)
    shutil.rmtree(folder)
    opening_s, backlog_s, live_s = (end - start for start, end in zip(times_s, times_s[1:]))
    rig.at_most("files that differ from what was sent", wrong, "", 0)
    rig.at_most("its peak memory", memory_bytes / MIB, "MiB", 256)
    rig.show("its CPU time for a new connection", 1000 * opening_s / DAEMONS, "ms")
    rig.show("a backlog, in frames of on average", sum(map(len, backlog)) / len(backlog) / 1000,
             "kB")
    rig.at_least("  stored per second of its CPU time",
                 DAEMONS * sum(map(len, backlog)) / MB / backlog_s, "MB", 100)
    rig.show("one update a second from each, of on average", live_bytes / DAEMONS / LIVE_S / 1000,
             "kB")
    rig.show("  its CPU time for one, with the receipt", 1e6 * live_s / DAEMONS / LIVE_S, "µs")
    rig.show("  stored per second of its CPU time", live_bytes / MB / live_s, "MB")
    rig.at_most("  the longest time until an event is readable there", max(delays_s), "s", 2)
