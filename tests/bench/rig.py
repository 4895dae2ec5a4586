"""What every benchmark needs: a folder, programs, commands, rounds and verdicts."""
import json
import os
import resource
import shlex
import shutil
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TIMEOUT_S = 600
KIB = 1024
MIB = KIB * KIB
INSTRUMENT = "-finstrument-functions"
MPIRUN = ("mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to core:overload-allowed"
          " --mca btl self,vader --mca pml ob1 --mca oob_tcp_if_include lo -np").split()

Command = Sequence[object]


class BenchError(Exception):
    """A measurement could not be made, or did not measure what it should."""


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise BenchError(problem)


def linking(library: Path) -> list[str]:
    """The flags for a library that is not installed."""
    return [str(library), f"-Wl,-rpath,{library.parent}"]


def tell_goal(goal: float, reached: bool) -> str:
    """A goal lies beyond the target, and fails no run."""
    return f"(goal {goal:g}: {'reached' if reached else 'not reached'})"


@dataclass
class Run:
    output: str
    errors: str
    wall_s: float
    cpu_s: float  # The daemon is nobody's child, so it is not part of this.

    @property
    def number(self) -> float:
        return float(self.output)


@dataclass
class Cost:
    run: Run
    memory_mib: float  # At its peak.


def cheapest(costs: Sequence[Cost]) -> Cost:
    return min(costs, key=lambda cost: cost.run.cpu_s)


@dataclass
class Recording:
    rig: "Rig"
    path: Path
    run: Run

    def rows(self, view: str, *options: object) -> list[dict[str, Any]]:
        report = self.rig.run([self.rig.perfd, "report", self.path, "--view", view,
                               "--format", "json", *options])
        document = json.loads(report.output)
        require(document["complete"], f"{self.path.name} is not complete")
        return list(document["rows"])

    def row(self, view: str, column: str, value: str) -> dict[str, Any]:
        rows = [row for row in self.rows(view) if row[column] == value]
        require(len(rows) == 1, f"the {view} view has no row for {value}")
        return rows[0]

    def fact(self, key: str) -> float:
        return float(self.row("job", "key", key)["value"])

    def size_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.path.iterdir())

    def require_events(self, count: int) -> None:
        source = self.row("sources", "source", "regions")
        require(source["kept"] == count and not source["lost"],
                f"of {count} events, perfd kept {source['kept']} and lost {source['lost']}")

    def require_samples(self) -> None:
        source = self.row("sources", "source", "sample")
        require(source["state"] == "on" and source["kept"], f"no samples: {source['reason']}")


class Rig:
    def __init__(self, build: Path, folder: Path, rounds: int) -> None:
        self.folder = folder
        self.rounds = rounds
        self.missed = 0
        self.perfd = build / "cli" / "perfd"
        self.perfd_run = build / "cli" / "perfd-run"
        self.agent = build / "agent" / "libperfd.so"

    def run(self, command: Command, **variables: object) -> Run:
        words = [str(word) for word in command]
        environment = {name: value for name, value in os.environ.items()
                       if not name.startswith("PERFD_")}
        environment.update((name, str(value)) for name, value in variables.items())
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        start_s = time.monotonic()
        done = subprocess.run(words, cwd=self.folder, env=environment, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S)
        wall_s = time.monotonic() - start_s
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        require(done.returncode == 0, f"{shlex.join(words)} failed:\n{done.stderr[-2000:]}")
        return Run(done.stdout, done.stderr, wall_s,
                   after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)

    def cost(self, command: Command) -> Cost:
        run = self.run(["/usr/bin/time", "-f", "%M", "-o", "memory", *command])
        return Cost(run, int((self.folder / "memory").read_text()) * KIB / MIB)

    @contextmanager
    def running(self, command: Command, ready: str = "") -> Iterator["subprocess.Popen[str]"]:
        """Starts a command, waits for a line that starts with `ready`, and ends it afterwards."""
        with subprocess.Popen([str(word) for word in command], cwd=self.folder, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as job:
            try:
                assert job.stdout
                require(not ready or any(line.lstrip().startswith(ready) for line in job.stdout),
                        f"{command[0]} ended early")
                yield job
            finally:
                job.terminate()

    def record(self, command: Command, options: Command = (), **variables: object) -> Recording:
        """The recording lasts until the next is made."""
        path = self.folder / "bench.perfd"
        shutil.rmtree(path, ignore_errors=True)
        return Recording(self, path, self.run(
            [self.perfd_run, "-o", path, *options, "--", *command], **variables))

    def program(self, name: str, *flags: str, compiler: str = "gcc") -> Path:
        output = self.folder / name
        if not output.exists():
            self.run([compiler, "-O2", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}",
                      HERE / f"{name}.c", *flags, "-o", output])
        return output

    def interleave(self, contenders: Mapping[str, Callable[[], float]],
                   repeats: int = 1) -> dict[str, float]:
        """Gives each contender a turn in every round, and returns the least result of each."""
        rounds = [{name: measure() for name, measure in contenders.items()}
                  for _ in range(repeats * self.rounds)]
        return {name: min(results[name] for results in rounds) for name in contenders}

    def show(self, what: str, value: float, unit: str, verdict: str = "") -> None:
        print(f"  {what:<58}{value:>9.{2 if value < 100 else 0}f} {unit:<6}{verdict}".rstrip(),
              flush=True)

    def judge(self, what: str, value: float, unit: str, target: str, met: bool,
              goal: str = "") -> None:
        self.missed += not met
        self.show(what, value, unit, f"{target:<14}{'met' if met else 'MISSED':<7}{goal}")

    def at_most(self, what: str, value: float, unit: str, limit: float, goal: float = 0) -> None:
        self.judge(what, value, unit, f"at most {limit:g}", value <= limit,
                   tell_goal(goal, value <= goal) if goal else "")

    def at_least(self, what: str, value: float, unit: str, limit: float, goal: float = 0) -> None:
        self.judge(what, value, unit, f"at least {limit:g}", value >= limit,
                   tell_goal(goal, value >= goal) if goal else "")
