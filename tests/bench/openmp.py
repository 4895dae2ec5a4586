"""The benchmark of OpenMP's regions."""
from .rig import Command, Rig, require

REGIONS = 40_000
RUNTIMES = {"gcc": "libgomp", "clang": "libomp"}


def compare(rig: Rig, compiler: str, threads: int) -> None:
    program = rig.program("teams", "-fopenmp", compiler=compiler).rename(rig.folder / compiler)
    command = [program, REGIONS, threads]

    def time_region(options: Command) -> float:
        recording = rig.record(command, options)
        calls = sum(row["calls"] for row in recording.rows("regions")
                    if row["name"].startswith("omp parallel in"))
        require(calls == REGIONS * threads, f"perfd counted {calls} regions")
        return recording.run.number

    times = rig.interleave({"plain": lambda: rig.run(command).number,
                            "by default": lambda: time_region([]),
                            "with --budget off": lambda: time_region(["--budget", "off"])})
    plain = times.pop("plain")
    rig.show(f"{RUNTIMES[compiler]}, a team of {threads}, without perfd", plain, "ns")
    for name, value in times.items():
        rig.show(f"  added {name}", value - plain, "ns", f"{value / plain:.2f} times as long")


def openmp(rig: Rig) -> None:
    """An empty parallel region, beside no perfd"""
    for compiler in RUNTIMES:
        for threads in 1, 2:
            compare(rig, compiler, threads)
