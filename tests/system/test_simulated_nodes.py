"""The nodes of harness/cluster.py are as separate as the tests that run on them assume."""
import os
import sys

from harness.cluster import MONOTONIC_OFFSETS_S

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
