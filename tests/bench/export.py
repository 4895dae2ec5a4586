"""The benchmark of `perfd export`, on generated recordings."""
import random
from pathlib import Path

import tests.system.harness.handmade as handmade

from . import stencil
from .rig import Cost, Rig, cheapest, require

SAMPLED_RANKS = 64
STACKS = 1000
FUNCTIONS = 200
DEPTH = 12
SAMPLES_PER_FRAME = 5000
FRAMES = 1000
PERIOD_NS = 5_000_000


def generate_samples(folder: Path) -> None:
    draw = random.Random(1)
    file = handmade.File(wall=FRAMES)
    threads = [file.rank(rank) for rank in range(SAMPLED_RANKS)]
    stacks = [file.stack([f"f{draw.randrange(FUNCTIONS)}" for _ in range(DEPTH)])
              for _ in range(STACKS)]
    chunk = file.timeline.sample_chunks.add(
        delta_ns=[10**9 // SAMPLES_PER_FRAME] * SAMPLES_PER_FRAME, paths=[0] * SAMPLES_PER_FRAME,
        samples=[1] * SAMPLES_PER_FRAME, cpu_ns=[PERIOD_NS] * SAMPLES_PER_FRAME)
    frames = []
    for second in range(FRAMES):
        chunk.start_ns = handmade.at(second)
        chunk.threads[:] = draw.choices(threads, k=SAMPLES_PER_FRAME)
        chunk.stacks[:] = draw.choices(stacks, k=SAMPLES_PER_FRAME)
        frames.append(handmade.frame(second, handmade.TIMELINE, file.timeline))
    frames.append(handmade.frame(FRAMES, handmade.CHECKPOINT, file.rows))
    folder.mkdir()
    (folder / "node0.0.pb.zst").write_bytes(b"".join(frames))


def measure(rig: Rig, folder: Path, form: str, wrote: str, *options: str) -> tuple[Cost, int]:
    """Returns the size of the file too."""
    output = rig.folder / "exported"
    costs = []
    for _ in range(rig.rounds):
        cost = rig.cost([rig.perfd, "export", folder, "--format", form, "-o", output, *options])
        said = cost.run.errors
        require(f"with {wrote}" in said, f"the export lacks some of {wrote}: {said}")
        costs.append(cost)
        size_bytes = output.stat().st_size
        output.unlink()
    return cheapest(costs), size_bytes


def export(rig: Rig) -> None:
    """The CPU time and memory of `perfd export` for Perfetto, pprof and flame graphs"""
    folders = {chunks: rig.folder / f"export-{chunks}.perfd" for chunks in (1, 10)}
    stencil.generate(folders)
    memory_mib = []
    for chunks, folder in folders.items():
        steps = stencil.RANKS * chunks * stencil.STEPS_PER_CHUNK
        events = steps * stencil.EVENTS_PER_STEP
        cost, size_bytes = measure(rig, folder, "perfetto",
                                   f"{steps * stencil.CALLS_PER_STEP:,} calls")
        memory_mib.append(cost.memory_mib)
        rig.show(f"perfetto: events per second, of {events / 1e6:.0f} million on "
                 f"{stencil.RANKS:,} ranks", events / cost.run.cpu_s / 1e6, "M")
        rig.show("memory", cost.memory_mib, "MiB")
        rig.show("size of an event", size_bytes / events, "bytes")
    rig.at_most("memory for ten times the events", memory_mib[1] / memory_mib[0], "x", 1.25)

    samples = FRAMES * SAMPLES_PER_FRAME
    generate_samples(rig.folder / "samples.perfd")
    for form in "pprof", "folded":
        # With no window, they would read only the totals.
        cost, _ = measure(rig, rig.folder / "samples.perfd", form, f"{samples:,} samples",
                          "--since", "0s")
        rig.show(f"{form}: samples per second, of {samples / 1e6:.0f} million in a window",
                 samples / cost.run.cpu_s / 1e6, "M")
        rig.show("memory", cost.memory_mib, "MiB")
