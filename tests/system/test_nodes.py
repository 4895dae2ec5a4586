"""Jobs across several nodes, which share a folder."""
import os
import sys

import pytest

from harness import HYDRA, OPEN_MPI
from harness.cluster import MONOTONIC_OFFSETS_S
from harness.delays import KEEP_FRAMES, Delays
from harness.lammps import EXAMPLE, thermodynamics
from test_waits import BASIC, SAMPLES
from test_waits_applications import assert_all_matched

PORT = 7000
LISTEN = f"""
import socket
server = socket.create_server(("", {PORT}))
print("listening", flush=True)
while True:
    server.accept()
"""
CONNECT = f"import socket, sys; socket.create_connection(('login', {PORT}), float(sys.argv[1]))"


def test_remote_shell_starts_afresh_on_its_node(space, cluster):
    shown = space.run(*cluster.on("login"), cluster.remote_shell, "node2",
                      "hostname; id -un; echo ${SECRET-unset}; cat /proc/self/timens_offsets;",
                      "exit 3", env={"SECRET": "set"}, status=3).stdout.split()
    assert shown[:5] == ["node2", space.user, "unset", "monotonic",
                         str(MONOTONIC_OFFSETS_S["node2"])]
    assert os.uname().nodename != "node2"


def test_cut_silences_one_node_until_it_is_mended(space, cluster):
    def connect(node, timeout_s, status):
        return space.run(*cluster.on(node), sys.executable, "-c", CONNECT, timeout_s, status=status)

    space.start(*cluster.on("login"), sys.executable, "-c", LISTEN).wait_for_output("listening")
    cluster.cut("node1", PORT)
    assert "timed out" in connect("node1", 0.2, status=1).stderr
    connect("node2", 60, status=0)
    cluster.mend("node1")
    connect("node1", 60, status=0)


def test_lammps_across_two_nodes_gives_one_recording_with_every_message_matched(space, cluster):
    job = space.run(*cluster.open_mpi("node1", "node2"), "perfd-run", "--",
                    "lmp", "-log", "none", "-in", EXAMPLE)
    space.wait_until_idle()
    recording = space.recording()
    assert len(thermodynamics(job.stdout)) == 6
    assert [path.name for path in recording.files()] == ["node1.0.pb.zst", "node2.0.pb.zst"]
    assert set(recording.columns("processes", "host rank")) == {("node1", 0), ("node2", 1)}
    assert recording.json("processes")["complete"]
    assert_all_matched(recording, 1000)


@pytest.mark.parametrize("mpi", [OPEN_MPI, HYDRA], ids=str)
def test_delay_on_another_node_is_blamed_on_its_rank(space, cluster, program, mpi):
    job = program("mpi_delays.c", compiler=mpi.compiler, flags=KEEP_FRAMES)
    launch = cluster.open_mpi if mpi is OPEN_MPI else cluster.hydra
    delays = Delays(space.record(job, 1, "long", *BASIC, launcher=launch("node1", "node2"),
                                 options=SAMPLES),
                    offsets_s=[MONOTONIC_OFFSETS_S["node1"], MONOTONIC_OFFSETS_S["node2"]])
    for pattern, wait in BASIC.items():
        delays.check(pattern, *wait)
