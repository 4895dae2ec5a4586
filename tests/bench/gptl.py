"""The benchmark of GPTL's timers."""
import functools

from .rig import Rig, linking

PAIRS = 20_000_000
# The ways of timers.c, and the most that each may cost, as a multiple of the floor.
WAYS = {"handle": ("by handle", 1.2), "name": ("by name", 1.5),
        "fortran": ("by name, from Fortran", 1.5), "random": ("by name, in random order", None)}


def gptl(rig: Rig) -> None:
    """A start and a stop of a GPTL timer"""
    floor = rig.program("hooks_floor", "-shared", "-fPIC")
    library = rig.agent.parent / "gptl" / "libgptl.so"
    program = rig.program("timers", "-Wl,--no-as-needed", str(floor), *linking(library))

    def time_pair(way: str, timers: int, is_recorded: bool) -> float:
        command = [program, way, timers, PAIRS]
        return (rig.record(command).run if is_recorded else rig.run(command)).number

    for timers in 10, 10_000:
        cases = {f"{what}{', under perfd-run' * is_recorded}": (way, is_recorded, limit)
                 for way, (what, limit) in WAYS.items()
                 for is_recorded in ([False, True] if way in ("handle", "name") else [False])}
        pair_ns = rig.interleave({
            "floor": functools.partial(time_pair, "floor", timers, False),
            **{what: functools.partial(time_pair, way, timers, is_recorded)
               for what, (way, is_recorded, _) in cases.items()}})
        rig.show(f"{timers:,} timers; the floor, two calls that read the clock", pair_ns["floor"],
                 "ns")
        for what, (_, _, limit) in cases.items():
            label, ratio = f"  {what}: {pair_ns[what]:.1f} ns", pair_ns[what] / pair_ns["floor"]
            if limit:
                rig.at_most(label, ratio, "x", limit)
            else:
                rig.show(label, ratio, "x")
