"""What every check needs: commands within the time limit, recordings, and a log of both."""
from __future__ import annotations

import functools
import json
import os
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Dict, Sequence

HERE = Path(__file__).resolve().parent
COMMAND_LIMIT_S = 90

Row = Dict[str, Any]


class Failed(Exception):
    """perfd is wrong, or the check could not be finished."""


class Skipped(Exception):
    """This machine lacks what the check needs."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Failed(problem)


def require_equal(what: str, found: object, expected: object) -> None:
    require(found == expected, f"{what}: {found}, not {expected}")


@dataclass
class Recording:
    rig: Rig
    path: Path
    printed: dict[str, str]

    def rows(self, view: str, *options: str) -> list[Row]:
        report = json.loads(self.rig.run([self.rig.perfd, "report", self.path, "--view", view,
                                          "--format", "json", *options]))
        require(report["complete"], f"{self.path.name} is not complete")
        return list(report["rows"])

    def row(self, view: str, column: str, value: object, *options: str) -> Row:
        rows = [row for row in self.rows(view, *options) if row[column] == value]
        require(len(rows) == 1, f"the {view} view has {len(rows)} rows for {value}, not 1")
        return rows[0]

    def source(self, name: str) -> Row:
        return self.row("sources", "source", name)

    def require_whole(self) -> Recording:
        source = self.source("cuda")
        require(source["state"] == "on", f"cuda is {source['state']}: {source['reason']}")
        require(not source["lost"], f"{source['lost']} GPU records were lost")
        return self

    def number(self, key: str) -> float:
        return float(self.printed[key])

    def count(self, key: str) -> int:
        return int(self.printed[key])


class Rig:
    def __init__(self, prefix: Path, folder: Path, workload: Path, limit_s: float) -> None:
        self.perfd = prefix / "bin" / "perfd"
        self.perfd_run = prefix / "bin" / "perfd-run"
        self.folder = folder
        self.workload = workload
        self.training: list[object] = [sys.executable, HERE / "training.py"]
        self.end_s = time.monotonic() + limit_s
        self.name = "setup"  # Of the check that is running.
        self.recordings = 0

    def run(self, command: Sequence[object], status: int = 0, **variables: object) -> str:
        words = [str(word) for word in command]
        limit_s = min(COMMAND_LIMIT_S, self.end_s - time.monotonic())
        require(limit_s > 0, "the time for all checks was used up; run this one alone")
        with open(self.folder / f"{self.name}.log", "a") as log:
            print("$", shlex.join(words), file=log)
            try:
                done = subprocess.run(
                    words, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                    errors="replace", timeout=limit_s, cwd=self.folder,
                    env={**os.environ, **{name: str(value) for name, value in variables.items()}})
            except subprocess.TimeoutExpired:
                raise Failed(f"{shlex.join(words)} did not end in {limit_s:.0f} s") from None
            print(done.stdout[-20000:], done.stderr[-20000:], sep="", file=log)
        own_lines = [line for line in done.stderr.splitlines() if not line.startswith("perfd: ")]
        last = (own_lines or done.stderr.splitlines() or [""])[-1]
        require(done.returncode == status,
                f"{Path(words[0]).name} ended with {done.returncode}: {last}")
        return done.stdout

    def printed(self, command: Sequence[object], status: int = 0,
                **variables: object) -> dict[str, str]:
        lines = self.run(command, status, **variables).splitlines()
        return {key: value for key, _, value in (line.partition(" ") for line in lines)}

    def record(self, command: Sequence[object], options: Sequence[str] = (), status: int = 0,
               **variables: object) -> Recording:
        self.recordings += 1
        path = self.folder / f"{self.name}-{self.recordings}.perfd"
        return Recording(self, path, self.printed(
            [self.perfd_run, "-o", path, *options, "--", *command], status, **variables))

    def scenario(self, name: str) -> Recording:
        return self.record([self.workload, name]).require_whole()

    @functools.cached_property
    def torch_problem(self) -> str:
        return self.run([sys.executable, "-c", "\n".join([
            "try: import torch",
            "except ImportError: print('has no PyTorch; set PYTHON to one that has')",
            "else: print('' if torch.cuda.is_available() else 'has a PyTorch that sees no GPU')",
        ])]).strip()

    def need_torch(self) -> None:
        if self.torch_problem:
            raise Skipped(f"{sys.executable} {self.torch_problem}")
