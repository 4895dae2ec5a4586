"""The benchmarks of perfd's own size."""
import re

from .rig import INSTRUMENT, KIB, MIB, Rig

THREADS = 16
ROUNDS_TO_WRAP_THE_RING = 200


def agent(rig: Rig) -> None:
    """The agent's core"""
    text_bytes = int(rig.run(["size", rig.agent]).output.splitlines()[1].split()[0])
    rig.at_most("code and constants", text_bytes / KIB, "KiB", 64)

    needed = re.findall(r"NEEDED\s+(\S+)", rig.run(["objdump", "-p", rig.agent]).output)
    # The loader is part of glibc.
    others = [name for name in needed if not name.startswith(("libc.so", "ld-linux"))]
    rig.at_most(f"libraries besides libc (it needs {', '.join(needed)})", len(others), "", 0)

    command = [rig.program("tree", INSTRUMENT), THREADS, ROUNDS_TO_WRAP_THE_RING]
    resident = rig.interleave({
        "plain": lambda: rig.run(command).number,
        "perfd": lambda: rig.record(command, ["--lossless"]).run.number,
    })
    rig.at_most("memory per thread, with 1,023 paths and a full ring",
                (resident["perfd"] - resident["plain"]) / MIB, "MiB", 2)


def start(rig: Rig) -> None:
    """Starting and ending a recording"""
    wall_s = rig.interleave({"perfd": lambda: rig.record(["true"]).run.wall_s})
    rig.at_most("perfd-run -- true", 1000 * wall_s["perfd"], "ms", 300)
