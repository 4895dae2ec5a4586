"""Measures perfd beside its peers. Contenders take turns, and each counts with its best round."""
import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from . import (attach, collector, counters, export, files, footprint, gptl, heap, hooks, jit,
               lammps, mpi, node, nvtx, openmp, otf2, page, probe, replay, sched, top, waits)
from .rig import BenchError, Rig

SECTIONS = {section.__name__: section for section in (
    hooks.timed, hooks.thinned, hooks.neighbours, hooks.accuracy, hooks.storing, footprint.agent,
    footprint.start, lammps.perf, lammps.overhead, replay.replay, mpi.pingpong, waits.analysis,
    counters.counters, sched.switches, attach.attach, attach.inject, top.top, node.node, nvtx.nvtx,
    gptl.gptl, files.io, heap.heap, jit.python, openmp.openmp, probe.probe, collector.collector,
    export.export, otf2.otf2, page.page)}


def parse_arguments() -> argparse.Namespace:
    listing = "".join(f"\n  {name:<12}{section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__,
                                     epilog=f"sections:{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="5 by default")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="all by default")
    arguments = parser.parse_args()
    for name in set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown section '{name}'; the sections are {', '.join(SECTIONS)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    failed = 0
    with tempfile.TemporaryDirectory(prefix="perfd-bench-") as folder:
        rig = Rig(arguments.build.resolve(), Path(folder), arguments.rounds)
        for name in arguments.sections or SECTIONS:
            print(f"{name}: {SECTIONS[name].__doc__}", flush=True)
            try:
                SECTIONS[name](rig)
            except (BenchError, OSError, subprocess.TimeoutExpired) as error:
                print(f"  NOT MEASURED: {error}")
                failed += 1
    print(f"Targets missed: {rig.missed}. Sections not measured: {failed}.")
    return 1 if rig.missed or failed else 0


if __name__ == "__main__":
    sys.exit(main())
