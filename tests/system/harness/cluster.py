"""Several nodes on this machine: "login", "node1", "node2" and "node3".

    def test_two_nodes(space, cluster):
        server = space.start(*cluster.on("login"), "server", cluster.address("login"), 7000)
        cluster.cut("node2", 7000)
        recording = space.record("./app", launcher=cluster.open_mpi("node1", "node2"))

Each has its own network, host name, boot id, /dev/shm and monotonic clock, and knows the others by
name. They share the other files, the process ids and the wall clock. The bridge is in the login
node's namespace, so the machine's own network sees nothing. A node and all that runs on it end
with the test's process at the latest: see node.py.
"""
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from .installation import run_tool
from .launchers import HYDRA
from .processes import TIMEOUT_S
from .workspace import EntryWord

LOGIN = "login"
NODES = "node1", "node2", "node3"
NETWORK = "10.77.0.0/24"
INTERFACE = "eth0"
MONOTONIC_OFFSETS_S = {LOGIN: 0, "node1": 1000, "node2": 500_000, "node3": 70}
NAMESPACES = ["--net", "--uts", "--mount", "--time"]

FILTER = """
table inet cuts {
    set ports { type inet_service; }
    chain leaving { type filter hook output priority 0; tcp dport @ports drop; }
    chain coming { type filter hook input priority 0; tcp sport @ports drop; }
}
"""


def compile_for_nodes(program, source, mpi, **options):
    """With the `program` fixture, an MPI program that can end on several nodes."""
    return program(source, *["no_ucx_flush.c"] * (mpi is HYDRA), compiler=mpi.compiler, **options)


def skip_unless_possible():
    probe = subprocess.run(["unshare", *NAMESPACES, "true"], capture_output=True, text=True)
    if probe.returncode:
        pytest.skip(f"needs root, to make namespaces for nodes: {probe.stderr.strip()}")


class Cluster:
    def __init__(self, installation):
        self._folder = Path(tempfile.mkdtemp(prefix="cluster-", dir=installation.folder))
        self._folder.chmod(0o755)
        self._keepers = {}
        # The user of the tests may be unable to read the source tree.
        self._program = shutil.copy(Path(__file__).with_name("node.py"), self._folder)
        self.remote_shell = self._folder / "remote-shell"
        self.remote_shell.write_text(
            f'#!/bin/sh\nexec {sys.executable} -IS {self._program} shell {self._folder} "$@"\n')
        self.remote_shell.chmod(0o755)
        (self._folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(
            f"{self.address(name)} {name}\n" for name in (LOGIN, *NODES)))

    def start(self):
        for name, offset_s in MONOTONIC_OFFSETS_S.items():
            self._keepers[name] = subprocess.Popen(
                ["unshare", *NAMESPACES, f"--monotonic={offset_s}", f"--boottime={offset_s}",
                 sys.executable, "-IS", self._program, "keep", self._folder, name],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        for name, keeper in self._keepers.items():
            assert keeper.stdout.readline() == b"ready\n", f"{name} did not start"

        self._configure(LOGIN, f"link add {INTERFACE} type bridge", *(
            line for name in NODES for line in (
                f"link add {name} type veth peer name {INTERFACE} netns {self._keepers[name].pid}",
                f"link set {name} master {INTERFACE} up")))
        for name in self._keepers:
            self._configure(name, f"address add {self.address(name)}/24 dev {INTERFACE}",
                            f"link set {INTERFACE} up", "link set lo up")

    def stop(self):
        for keeper in self._keepers.values():
            keeper.stdin.close()
        for keeper in self._keepers.values():
            keeper.wait(TIMEOUT_S)
            keeper.stdout.close()
        shutil.rmtree(self._folder)

    def _configure(self, name, *lines):
        run_tool(*self.on(name), "ip", "-batch", "-", input="\n".join(lines))

    def address(self, name):
        return f"10.77.0.{1 + (LOGIN, *NODES).index(name)}"

    def on(self, name):
        """The words that run a command there, as the same process. They must come first."""
        # The keeper is not reaped before stop(), so its pid cannot become a stranger's.
        pid = self._keepers[name].pid
        return [EntryWord(word) for word in ("nsenter", f"--target={pid}", *NAMESPACES)]

    def open_mpi_line(self, *nodes):
        """The words that start one rank for each name, in that order, from the login node."""
        return ["env", "SHELL=/bin/sh",
                "mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
                "--mca", "plm_rsh_agent", self.remote_shell,
                *f"--mca plm_rsh_no_tree_spawn 1 --mca oob_tcp_if_include {NETWORK}"
                f" --mca btl_tcp_if_include {NETWORK} --mca btl self,vader,tcp --mca pml ob1"
                " --mca btl_vader_single_copy_mechanism none --mca rtc ^hwloc"
                " --mca osc sm,ucx -x UCX_TLS=self,sm,tcp --mca opal_common_ucx_tls any"
                " --mca opal_common_ucx_devices any --mca mpi_yield_when_idle 1".split(),
                "--host", ",".join(nodes), "-np", str(len(nodes))]

    def hydra_line(self, *nodes):
        return ["mpiexec.hydra", "-launcher", "ssh", "-launcher-exec", self.remote_shell,
                "-genv", "UCX_TLS", "self,sm,tcp", "-genv", "UCX_NET_DEVICES", INTERFACE,
                "-hosts", ",".join(nodes), "-np", str(len(nodes))]

    def open_mpi(self, *nodes):
        """open_mpi_line, run on the login node. Name a node's ranks next to each other."""
        return [*self.on(LOGIN), *self.open_mpi_line(*nodes)]

    def hydra(self, *nodes):
        return [*self.on(LOGIN), *self.hydra_line(*nodes)]

    def cut(self, name, port):
        """Silently drops what the node sends to a TCP port, and what comes back from it."""
        run_tool(*self.on(name), "nft", "-f", "-",
                 input=f"{FILTER}add element inet cuts ports {{ {int(port)} }}\n")

    def mend(self, name):
        """Undoes all cuts of the node."""
        run_tool(*self.on(name), "nft", "-f", "-",
                 input="table inet cuts\ndelete table inet cuts\n")
