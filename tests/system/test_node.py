"""The node source: memory, traffic and energy, from the kernel and from a made-up sysfs."""
import os
import subprocess

import pytest

from harness import OPEN_MPI, needs_root, wait_for
from harness.workspace import USER, become

MIB = 2**20


def counters(recording, *options):
    return recording.named("counters", *options)


def totals(recording, *options):
    return {name: row["total"] for name, row in counters(recording, *options).items()
            if row["total"] is not None}


def node_source(recording):
    return recording.sources()["node"]


def await_recording(job):
    job.recording.wait_until_readable()
    wait_for(lambda: job.recording.rows("processes"))
    return job.recording


def await_two_updates(recording):
    for _ in range(2):
        before = recording.rows("processes")[0]["wall_s"]
        wait_for(lambda: recording.rows("processes")[0]["wall_s"] > before)


def await_readings(recording, name, count=2):
    """Returns the counter's row once it has been read that much more often."""
    def row():
        return counters(recording).get(name, {"count": 0})

    before = row()["count"]
    wait_for(lambda: row()["count"] >= before + count)
    return row()


@pytest.mark.parametrize("options", [[], ["--timeline", "off"], ["--max-size", "1K"]])
def test_memory_follows_a_process_that_grows(space, program, options):
    job = space.start_recording(program("grower.c"), options=options)
    recording = await_recording(job)
    peaks = []
    for count, size in enumerate([16, 64], 1):
        job.write(f"{size}\n")
        job.wait_for_output("grown", count)
        peaks.append(await_readings(recording, "memory.resident")["max"])
    job.finish()
    space.wait_until_idle()
    assert peaks[1] - peaks[0] == pytest.approx(64 * MIB, rel=0.02)
    row = counters(recording)["memory.resident"]
    assert row["min"] < row["mean"] < row["max"] == peaks[1]
    assert (row["total"], row["unit"], row["source"]) == (None, "B", "node")

    steps = [row["max"] for row in recording.rows("counters", "--by", "time", "--interval", "5ms")
             if row["name"] == "memory.resident"]
    if not options:
        assert steps == sorted(steps) and set(peaks) <= set(steps)
    elif "--timeline" in options:
        assert not steps


def test_memory_is_each_ranks_own_and_not_the_launchers(space, program):
    script = """(echo $((32 + 32 * OMPI_COMM_WORLD_RANK))
                 until [ -e go ]; do sleep 0.05; done) | $0"""
    job = space.start_recording(*OPEN_MPI.run(2), "sh", "-c", script, program("grower.c"))
    job.wait_for_output("grown", 2)

    def peaks():
        return {row["rank"]: row["max"] for row in job.recording.rows("counters", "--by", "rank")
                if row["name"] == "memory.resident" and row["max"] > (32 + 32 * row["rank"]) * MIB}

    wait_for(lambda: len(peaks()) == 2)
    (space.path / "go").touch()
    job.finish()
    assert peaks()[1] - peaks()[0] == pytest.approx(32 * MIB, rel=0.05)


def test_without_node_there_are_no_counters(space):
    job = space.start_recording("cat", options=["--without", "node"])
    await_two_updates(await_recording(job))
    recording = job.finish().recording
    assert not counters(recording) and node_source(recording)["state"] == "off"


def test_synced_write_shows_as_disk_traffic(space):
    disk = subprocess.run(["findmnt", "-no", "SOURCE", "-T", space.path], capture_output=True,
                          text=True).stdout
    if not disk.startswith(("/dev/vd", "/dev/sd", "/dev/xvd", "/dev/nvme")):
        pytest.skip("the tests' folder is on no local disk")

    def written():
        with open("/proc/diskstats") as lines:
            return 512 * sum(int(line.split()[9]) for line in lines)

    before = written()
    recording = space.record("dd", "if=/dev/urandom", "of=file", "bs=1M", "count=16", "conv=fsync")
    assert 16 * MIB <= totals(recording)["disk.written"] <= written() - before


@needs_root
def test_traffic_through_a_bridge_counts_once_and_loopback_not_at_all(space):
    # The far end of the pair lies in a second namespace, which ends with the first one's processes.
    set_up = """
        mount -t sysfs none /sys
        ip link set lo up
        ip link add near type veth peer name far
        unshare --net sleep 600 &
        until ! [ /proc/$!/ns/net -ef /proc/self/ns/net ]; do sleep 0.01; done
        ip link set far netns $!
        nsenter --net=/proc/$!/ns/net ip link set far up
        ip link add bridge0 type bridge
        ip link set near master bridge0 up
        ip address add 10.0.0.1/24 dev bridge0
        ip link set bridge0 up
        ip neighbour add 10.0.0.2 lladdr 02:00:00:00:00:02 dev bridge0
        until ip link show bridge0 | grep -q 'state UP'; do sleep 0.01; done
        "$@"
        kill $!"""
    send = """import socket
for host in ["10.0.0.2", "127.0.0.1"] * 2000:
    socket.socket(type=socket.SOCK_DGRAM).sendto(bytes(1000), (host, 9))"""
    recording = space.record("python3", "-c", send, user="root", launcher=[
        "unshare", "--net", "--mount", "sh", "-ec", set_up, "sh", *become(USER)])
    headers = 14 + 20 + 8
    assert totals(recording)["network.sent"] == pytest.approx(2000 * (1000 + headers), rel=0.01)
    assert totals(recording)["network.received"] < 20000


class Sysfs:
    """A folder that a job sees as /sys."""

    def __init__(self, space):
        self.space = space
        self.path = space.path / "sys"
        self.path.mkdir()

    def write(self, path, text):
        """Keeps the file, which the daemon has open, and never leaves it empty."""
        file = self.path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        with open(file, "r+") as opened:
            opened.write(f"{text}\n".ljust(128))
        return file

    def device(self, link, parent, **files):
        folder = self.path / "devices" / parent / link
        folder.mkdir(parents=True)
        (self.path / link).parent.mkdir(parents=True, exist_ok=True)
        (self.path / link).symlink_to(os.path.relpath(folder, (self.path / link).parent))
        for name, text in files.items():
            self.write(f"{link}/{name}", text)

    def zone(self, zone, name, energy):
        self.write(f"class/powercap/{zone}/name", name)
        self.write(f"class/powercap/{zone}/max_energy_range_uj", 1000 * 10**6)
        return self.energy(zone, energy)

    def energy(self, zone, joules):
        return self.write(f"class/powercap/{zone}/energy_uj", joules * 10**6)

    def start(self, *command, options=()):
        launcher = ["unshare", "--mount", "sh", "-ec", 'mount --bind sys /sys; exec "$@"', "sh"]
        job = self.space.start_recording(*command, options=options, user="root",
                                         launcher=[*launcher, *become(USER)])
        await_recording(job)
        return job

    def finish(self, job):
        job.finish()
        self.space.wait_until_idle()
        return job.recording


@pytest.fixture
def sysfs(space):
    return Sysfs(space)


@needs_root
def test_energy_adds_up_packages_across_a_wrap(sysfs):
    zones = {"intel-rapl:0": ("package-0", 900, 50), "intel-rapl:1": ("package-1", 10, 30),
             "intel-rapl:0:0": ("dram", 5, 12), "intel-rapl-mmio:0": ("package-0", 900, 50)}
    for zone, (name, before, _) in zones.items():
        sysfs.zone(zone, name, before)
    job = sysfs.start("cat")
    for zone, (_, _, after) in zones.items():
        sysfs.energy(zone, after)
    recording = sysfs.finish(job)
    assert totals(recording) == pytest.approx({"energy.package": 170, "energy.dram": 7})
    assert counters(recording)["energy.dram"]["unit"] == "J"
    assert "energy" not in node_source(recording)["reason"]


@needs_root
def test_energy_comes_from_crays_counters(sysfs):
    def write(**joules):
        for name, value in joules.items():
            sysfs.write(f"cray/pm_counters/{name}", f"{value} J 1700000000000000 us")

    write(energy=1000, cpu_energy=500, memory_energy=50, accel0_energy=1, accel1_energy=2)
    job = sysfs.start("cat")
    write(energy=1900, cpu_energy=700, memory_energy=80, accel0_energy=301, accel1_energy=302)
    assert totals(sysfs.finish(job)) == {"energy.node": 900, "energy.cpu": 200,
                                         "energy.memory": 30, "energy.accelerators": 600}


@needs_root
@pytest.mark.parametrize("has_zone, remedy", [(True, "made readable"), (False, "modprobe")])
def test_what_is_missing_is_explained_and_never_zero(sysfs, has_zone, remedy):
    if has_zone:
        sysfs.zone("intel-rapl:0", "package-0", 1).chmod(0o400)
    recording = sysfs.finish(sysfs.start("cat"))
    source = node_source(recording)
    assert source["state"] == "on" and not totals(recording)
    for words in "no network traffic", "no disk traffic", "no energy", remedy:
        assert words in source["reason"] and words not in recording.text()


@needs_root
def test_only_real_devices_count_and_infiniband_counts_once(sysfs):
    def count(step):
        for name in "eth0", "eth1", "bond0", "veth0", "lo", "ib0":
            sysfs.write(f"class/net/{name}/statistics/tx_bytes", 100 * step)
            sysfs.write(f"class/net/{name}/statistics/rx_bytes", 10 * step)
        for name in "sda", "sda/sda1", "nvme0n1", "dm-0", "loop0":
            sysfs.write(f"block/{name}/stat", f"  9 9 {2 * step} 9   9 9 {8 * step} 9 0 9 9")
        sysfs.write("class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", 1000 * step)
        sysfs.write("class/infiniband/mlx5_0/ports/1/counters/port_rcv_data", 500 * step)

    for name, parent, kind in [("eth0", "pci", 1), ("eth1", "pci", 1), ("bond0", "virtual", 1),
                               ("veth0", "virtual", 1), ("lo", "virtual", 772), ("ib0", "pci", 32)]:
        sysfs.device(f"class/net/{name}", parent, type=kind)
    for name, parent in [("sda", "pci"), ("nvme0n1", "pci"), ("dm-0", "virtual"),
                         ("loop0", "virtual")]:
        sysfs.device(f"block/{name}", parent)
    count(1)
    job = sysfs.start("cat")
    count(2)
    assert totals(sysfs.finish(job)) == {
        "network.sent": 200, "network.received": 20, "disk.read": 2048, "disk.written": 8192,
        "infiniband.sent": 4000, "infiniband.received": 2000}


@needs_root
@pytest.mark.parametrize("options", [[], ["--start-paused"]])
def test_what_the_node_uses_while_the_job_is_paused_is_left_out(sysfs, puppet, options):
    sysfs.zone("intel-rapl:0", "package-0", 0)
    job = sysfs.start(puppet, "pause", "say:paused", options=options)
    job.wait_for_output("paused")

    await_two_updates(job.recording)
    sysfs.energy("intel-rapl:0", 100)
    await_two_updates(job.recording)
    before = counters(job.recording)
    await_two_updates(job.recording)
    assert counters(job.recording) == before

    job.write("resume\n")
    await_readings(job.recording, "energy.package")
    sysfs.energy("intel-rapl:0", 107)
    row = counters(sysfs.finish(job))["energy.package"]
    assert (row["total"], row["estimated"]) == (pytest.approx(7), False)


def test_each_process_has_its_own_memory(space, program):
    grower = program("grower.c")
    job = space.start_recording("sh", "-c", f"exec 3<&0; (echo 64; cat <&3) | {grower} & {grower}")
    job.wait_for_output("grown")
    recording = await_recording(job)
    await_readings(recording, "memory.resident", 4)
    pids = [row["pid"] for row in recording.rows("processes") if row["command"] == str(grower)]
    peaks = recording.named("counters", "--by", "process", key=("name", "process"))
    small, large = sorted(peaks["memory.resident", pid]["max"] for pid in pids)
    assert large - small == pytest.approx(64 * MIB, rel=0.05)
