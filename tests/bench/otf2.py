"""The export of a large job as OTF2."""
import shutil

from . import stencil
from .rig import Rig, require

RANKS = 1024
DESCRIPTORS = 16


def otf2(rig: Rig) -> None:
    """The CPU time and memory of `perfd export --format otf2`"""
    folders = {chunks: rig.folder / f"otf2-{chunks}.perfd" for chunks in (20, 200)}
    stencil.generate(folders, RANKS)
    trace = rig.folder / "trace"
    memory_mib = []
    for chunks, folder in folders.items():
        millions = RANKS * chunks * stencil.STEPS_PER_CHUNK * stencil.EVENTS_PER_STEP / 1e6
        cost = rig.cost(["prlimit", f"--nofile={DESCRIPTORS}", rig.perfd, "export", folder,
                         "--format", "otf2", "-o", trace])
        sizes = [path.stat().st_size for path in trace.glob("traces/*.evt")]
        require(len(sizes) == RANKS, f"the trace has {len(sizes)} locations")
        shutil.rmtree(trace)
        memory_mib.append(cost.memory_mib)
        rig.show(f"events per second, of {millions:.0f} million on {RANKS:,} ranks",
                 millions / cost.run.cpu_s, "M")
        rig.show("memory", cost.memory_mib, "MiB")
        rig.show("bytes per event", sum(sizes) / millions / 1e6, "B")
    rig.at_most("memory for ten times the events", memory_mib[1] / memory_mib[0], "x", 1.25)
