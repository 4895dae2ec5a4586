"""The benchmark of the wait analysis."""
import json
from pathlib import Path

from . import stencil
from .mpi import CALLS, MESSAGES, record_pingpong
from .rig import Cost, Rig, cheapest, require


def analyse(rig: Rig, path: Path, messages: int) -> Cost:
    costs = [rig.cost([rig.perfd, "report", path, "--view", "waits", "--format", "json",
                       "--limit", 10]) for _ in range(rig.rounds)]
    for cost in costs:
        matched = json.loads(cost.run.output)["analysis"]["matched_messages"]
        require(matched == messages, f"the analysis matched {matched} of {messages} messages")
    return cheapest(costs)


def analysis(rig: Rig) -> None:
    """The CPU time and memory of `perfd report --view waits`"""
    cost = analyse(rig, record_pingpong(rig).path, MESSAGES)
    rig.at_least("events per second, in a ping-pong", 3 * CALLS / cost.run.cpu_s / 1e6, "M", 5)

    folders = {chunks: rig.folder / f"stencil-{chunks}.perfd" for chunks in (2, 20)}
    stencil.generate(folders)
    costs = []
    for chunks, folder in folders.items():
        steps = stencil.RANKS * chunks * stencil.STEPS_PER_CHUNK
        millions = steps * stencil.EVENTS_PER_STEP / 1e6
        cost = analyse(rig, folder, steps)
        costs.append(cost)
        what = f"events per second, of {millions:.0f} million on {stencil.RANKS:,} ranks"
        # The short one's rate includes the fixed cost of loading totals and sorting rows.
        if chunks == max(folders):
            rig.at_least(what, millions / cost.run.cpu_s, "M", 5)
        else:
            rig.show(what, millions / cost.run.cpu_s, "M")
        rig.show("memory", cost.memory_mib, "MiB")
    short, long = costs
    rig.at_most("time for ten times the events", long.run.cpu_s / short.run.cpu_s, "x", 12)
    rig.at_most("memory for them", long.memory_mib / short.memory_mib, "x", 1.25)
