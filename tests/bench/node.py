"""What the node source adds to the daemon's work."""
from .rig import Rig, require

PROCESSES = 16
SECONDS = 8


def node(rig: Rig) -> None:
    """Reading memory, traffic and energy, for 16 idle processes"""
    command = ["sh", "-c", f"for i in $(seq {PROCESSES}); do sleep {SECONDS} & done; wait"]
    size_bytes = {}

    def daemon_cpu_s(choice: str) -> float:
        recording = rig.record(command, [choice, "node"])
        readings = recording.row("sources", "source", "node")["kept"]
        require((readings > PROCESSES) == (choice == "--with"), f"it made {readings} readings")
        size_bytes[choice] = recording.size_bytes()
        return recording.fact("perfd.daemon_cpu_s")

    cpu_s = rig.interleave({"on": lambda: daemon_cpu_s("--with"),
                            "off": lambda: daemon_cpu_s("--without")})
    rig.show("the daemon without it, of one CPU", 100 * cpu_s["off"] / SECONDS, "%")
    rig.show("added by it, of one CPU", 100 * (cpu_s["on"] - cpu_s["off"]) / SECONDS, "%")
    rig.show("added to the file, per second",
             (size_bytes["--with"] - size_bytes["--without"]) / SECONDS, "B")
