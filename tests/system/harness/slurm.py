"""A real Slurm on a cluster's nodes, with its own configuration, key and sockets.

The controller and the users are on node1. The partition "one" has that node alone, and "two" has
node2 as well. Nothing of it is on the machine's own network, and it uses no control groups.
"""
import os
import re

from .cluster import INTERFACE, NETWORK
from .processes import wait_for

HEAD = "node1"
NODES = HEAD, "node2"

CONFIGURATION = """
ClusterName=check
SlurmctldHost={head}
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
TmpFS={folder}/spool-%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName={nodes} CPUs=32
PartitionName=one Nodes={head} Default=YES
PartitionName=two Nodes={nodes}
"""

MPI_SETTINGS = {
    "OMPI_MCA_btl": "self,vader,tcp", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl_tcp_if_include": NETWORK,
    "OMPI_MCA_oob_tcp_if_include": NETWORK, "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_rtc": "^hwloc", "UCX_TLS": "self,sm,tcp", "UCX_NET_DEVICES": INTERFACE,
}


class Slurm:
    """Its daemons run as root, and end with the workspace."""

    def __init__(self, space, cluster):
        self.cluster = cluster
        folder = space.path / "slurm"
        for name in "state", *(f"spool-{node}" for node in NODES):
            (folder / name).mkdir(parents=True)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(folder=folder, head=HEAD, nodes=",".join(NODES)))
        self.environment = {"SLURM_CONF": folder / "slurm.conf", **MPI_SETTINGS}

        def serve(node, *command):
            return space.start(*cluster.on(node), *command, env=self.environment, user="root")

        space.path.chmod(0o755)  # munged refuses a folder below one that anybody may write to.
        munged = serve(HEAD, "munged", "--foreground", *(
            f"--{option}={folder}/munge.{suffix}" for option, suffix in [
                ("socket", "socket"), ("key-file", "key"), ("pid-file", "pid"),
                ("seed-file", "seed")]))
        wait_for((folder / "munge.socket").exists, lambda: f"{munged}", 10)
        daemons = [serve(HEAD, "slurmctld", "-D"),
                   *(serve(node, "slurmd", "-D", "-N", node) for node in NODES)]
        wait_for(lambda: self.run(space, "sinfo", "-h", "-p", "two", "-o", "%D %t",
                                  status=None).stdout == "2 idle\n", lambda: f"{daemons}", 30)

    def start(self, space, *command):
        return space.start(*self.cluster.on(HEAD), *command, env=self.environment)

    def run(self, space, *command, status=0):
        return self.start(space, *command).finish(status)

    def submit(self, space, line, *options):
        """Returns the job's id. Its output goes to the file ID.out."""
        return self.run(space, "sbatch", "--parsable", "-o", "%j.out", *options,
                        "--wrap", line).stdout.strip()

    def state(self, space, job_id):
        return re.search(r"JobState=(\w+)", self.run(space, "scontrol", "show", "job",
                                                     job_id).stdout)[1]
