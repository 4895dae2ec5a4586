"""The benchmarks of looking at a job that is running already."""
import json
import shutil
import signal
import subprocess
import time

from .lammps import melt
from .rig import MPIRUN, ROOT, TIMEOUT_S, Command, Rig, require

ENDLESS_STEPS = 10**8


def first_data_s(rig: Rig, pid: int) -> float:
    path = rig.folder / "attached.perfd"
    shutil.rmtree(path, ignore_errors=True)
    start_s = time.monotonic()
    with rig.running([rig.perfd, "attach", "-q", "-o", path, pid]):
        while time.monotonic() < start_s + TIMEOUT_S:
            report = subprocess.run([rig.perfd, "report", path, "--view", "hotspots", "--format",
                                     "json"], capture_output=True)
            if report.returncode == 0 and any("PairLJCut" in row["name"]
                                              for row in json.loads(report.stdout)["rows"]):
                break
            time.sleep(0.01)
        return time.monotonic() - start_s


def longest_stall_ms(rig: Rig, before: Command) -> float:
    with rig.running([rig.program("stalls")], "ready") as job:
        job.send_signal(signal.SIGUSR1)
        require("main" in rig.run([*before, rig.perfd, "stacks", job.pid]).output, "no stack")
        job.terminate()
        return float(job.communicate(timeout=TIMEOUT_S)[0])


def attach(rig: Rig) -> None:
    """Attaching to LAMMPS, and its stacks beside gdb's"""
    with rig.running(melt(rig, ENDLESS_STEPS), "Time step") as job:
        rank = rig.run(["pgrep", "-P", job.pid]).output.split()[0]

        def time_stacks(command: Command) -> float:
            run = rig.run(command, DEBUGINFOD_URLS="")
            require("LAMMPS_NS::Verlet::run" in run.output, f"{command[0]} shows no stack")
            return run.wall_s

        times_s = rig.interleave({
            "first": lambda: first_data_s(rig, job.pid),
            "perfd": lambda: time_stacks([rig.perfd, "stacks", rank]),
            "gdb": lambda: time_stacks(["gdb", "-batch", "-nx", "-p", rank, "-ex",
                                        "thread apply all backtrace"]),
        })
    rig.at_most("from `perfd attach` to a named hotspot in a report", times_s["first"], "s", 1)
    rig.show("perfd stacks, one rank", 1000 * times_s["perfd"], "ms")
    rig.show("gdb -batch, all threads", 1000 * times_s["gdb"], "ms")
    rig.at_least("gdb / perfd", times_s["gdb"] / times_s["perfd"], "x", 10)

    forbid = rig.folder / "forbid"
    rig.run(["gcc", "-O2", ROOT / "tests/programs/forbid.c", "-o", forbid])
    stalls_ms = rig.interleave({"sample": lambda: longest_stall_ms(rig, []),
                                "ptrace": lambda: longest_stall_ms(rig, [forbid, "perf"])})
    rig.at_most("a spinning thread's longest stall during perfd stacks", stalls_ms["sample"],
                "ms", 5)
    rig.at_most("  with perf_event forbidden, so that ptrace stops it", stalls_ms["ptrace"],
                "ms", 5)


def inject(rig: Rig) -> None:
    """An MPI call that moves nothing, before an injection and after detaching"""
    command = [*MPIRUN, 1, rig.program("idle_calls", compiler="mpicc.openmpi")]
    rounds = []
    for _ in range(rig.rounds):
        with subprocess.Popen([str(word) for word in command], text=True, bufsize=1,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
            def call_ns() -> float:
                assert job.stdin and job.stdout
                job.stdin.write("\n")
                return float(job.stdout.readline())

            before_ns = call_ns()
            path = rig.folder / "injected.perfd"
            run = rig.run([rig.perfd, "attach", "--inject", "--require", "mpi", "--duration", "1ms",
                           "--force", "-o", path, job.pid])
            rounds.append((before_ns, call_ns(), run.wall_s))
    before_ns, after_ns, wall_s = (min(column) for column in zip(*rounds))
    rig.show("before", before_ns, "ns")
    rig.show("added after detaching", after_ns - before_ns, "ns")
    rig.show("injecting, attaching and detaching", 1000 * wall_s, "ms")
