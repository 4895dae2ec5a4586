"""Scheduler data: from eBPF as root, and from switch records as anybody else."""
import contextlib
import json
import os
import re
import signal
from pathlib import Path

import pytest
from pytest import approx

from harness import OPEN_MPI, wait_for
from harness.calls import summary
from harness.libraries import counter_plugin
from harness.needs import CPUS, needs_two_cpus
from harness.processes import open_files, read_proc
from harness.stopping import stopped

ON_CPUS = {"FIRST_CPU": CPUS[0], "SECOND_CPU": CPUS[-1]}
STATES = ("running_s", "runnable_s", "blocked_s")

needs_bpf = pytest.mark.skipif(os.geteuid() != 0 or not Path("/sys/kernel/btf/vmlinux").exists(),
                               reason="needs root, and a kernel with BTF")
each_tap = pytest.mark.parametrize(
    "user", [pytest.param("root", marks=needs_bpf, id="bpf"), pytest.param(None, id="records")])


@pytest.fixture
def job(program):
    return program("scheduled.c", perfd=True)


@pytest.fixture
def mpi_job(program):
    return program("scheduled.c", compiler=OPEN_MPI.compiler, flags=["-DWITH_MPI"], perfd=True)


def outrank_the_machine():
    """Puts a job ahead of whatever else runs, if the tests have the privilege.

    A shared core is a finding from a tenth of a thread's time. The job's own part of that time is
    fixed, so each outsider that gets a turn on the core makes it a smaller share.
    """
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, -20)
        # Where the kernel groups processes by session, only the group's priority counts outside it.
        Path("/proc/self/autogroup").write_text("-20")


def measured(recording):
    """The wall time and CPU time of each region, as the job saw them."""
    lines = re.findall(r"^(\w+) ([\d.]+) ([\d.]+)$", recording.job.stdout, re.MULTILINE)
    return {name: (float(wall_s), float(cpu_s)) for name, wall_s, cpu_s in lines}


def total_s(row):
    return sum(row[state] for state in STATES)


def by_region(recording, *options):
    return recording.named("sched", "--by", "region", *options, key="region")


def lifetimes_s(recording):
    threads = {}
    for body in re.findall(r"^threads \{\n(.*?)^\}", recording.decode(), re.MULTILINE | re.DOTALL):
        fields = dict(re.findall(r"(\w+): (-?\d+)", body))
        threads[fields["id"]] = fields
    return [(int(thread.get("number", 0)), (int(thread["end_ns"]) - int(thread["start_ns"])) / 1e9)
            for thread in threads.values() if thread.get("number") != "-1"]


def check_states(recording):
    rows = by_region(recording)
    for name, (wall_s, cpu_s) in measured(recording).items():
        assert total_s(rows[name]) == approx(wall_s, rel=0.02, abs=0.02), name
        if "sleep" in name:
            assert rows[name]["blocked_s"] >= 0.195 and rows[name]["running_s"] < 0.02
        else:
            # A hypervisor can take the CPU from a thread that is running.
            assert 0.95 * cpu_s <= rows[name]["running_s"] <= 1.5 * cpu_s
            assert rows[name]["blocked_s"] < 0.02


@each_tap
def test_sleep_is_blocked_and_work_is_running(space, job, user):
    recording = space.record(job, "states", user=user)
    source = recording.sources()["sched"]
    assert (source["state"], source["lost"]) == ("on" if user else "fallback", 0)
    assert len(measured(recording)) == 5
    check_states(recording)

    lifetimes = lifetimes_s(recording)
    for number, row in recording.named("sched", "--by", "thread", key="thread").items():
        assert total_s(row) == approx(sum(s for own, s in lifetimes if own == number), rel=0.02)
    assert set(recording.rows("sched")[0]["cpus"]) <= set(CPUS)


@needs_bpf
def test_threads_are_found_from_inside_a_pid_namespace(space, job):
    recording = space.record(job, "states", user="root",
                             launcher=["unshare", "--pid", "--fork", "--mount-proc"])
    assert recording.sources()["sched"]["state"] == "on"
    check_states(recording)


def test_threads_that_are_watched_one_by_one_have_their_states(space, job):
    recording = space.record(job, "states", options=["--max-perf-events", 1])
    rows = by_region(recording)
    assert rows["sleep"]["blocked_s"] >= 0.395
    assert rows["compute"]["running_s"] >= 0.285


@each_tap
def test_thread_that_calls_exec_does_not_run_on_beside_the_new_program(space, job, user):
    recording = space.record(job, "thread_execs", user=user)
    rows = recording.named("sched", "--by", "thread", key="thread")
    assert rows[0]["blocked_s"] >= 0.49
    assert total_s(rows[1]) <= total_s(rows[0]) - 0.49


@each_tap
def test_threads_that_share_a_row_wait_for_their_first_turn_too(space, job, user):
    recording = space.record(job, "churn", env=ON_CPUS, user=user)
    waited_s, _ = measured(recording)["waited"]
    shared = recording.named("sched", "--by", "thread", key="thread")[None]
    assert shared["runnable_s"] >= 0.8 * waited_s > 0


@each_tap
def test_intervals_add_up_to_the_totals(space, job, user):
    recording = space.record(job, "states", user=user)
    [whole] = recording.rows("sched")
    parts = recording.rows("sched", "--by", "time,region", "--interval", "50ms")
    for column in *STATES, "preemptions", "migrations":
        assert sum(part[column] for part in parts) == approx(whole[column], rel=0.01, abs=0.005)
    asleep = [part for part in parts if part["region"] == "sleep"]
    assert len(asleep) >= 8
    assert all(part["blocked_s"] == approx(0.05, abs=0.001) for part in asleep[1:7])


@each_tap
def test_paused_time_is_left_out(space, job, user):
    recording = space.record(job, "paused", user=user)
    [(_, lifetime_s)] = lifetimes_s(recording)
    [whole] = recording.rows("sched")
    assert whole["blocked_s"] >= 0.195
    assert total_s(whole) <= lifetime_s - 0.59


@needs_bpf
def test_waiting_as_for_a_disk_is_told_from_sleeping(space, job):
    rows = by_region(space.record(job, "uninterruptible", user="root"))
    assert rows["await"]["io_wait_s"] >= 0.295
    assert rows["sleep"]["io_wait_s"] < 0.02


def test_switch_records_say_what_they_cannot_know(space, job):
    recording = space.record(job, "uninterruptible")
    assert by_region(recording)["await"]["io_wait_s"] is None
    for view in "sched", "noise", "summary":
        text = summary(recording, view)
        assert "CAP_BPF" in text and "cannot name who took a CPU" in text


@each_tap
def test_intruder_is_found_on_the_rank_that_it_slows(space, mpi_job, user):
    hog = space.start("taskset", "-c", CPUS[-1], "sh", "-c", "echo on; while :; do :; done")
    hog.wait_for_output("on")
    recording = space.record(*OPEN_MPI.run(2), mpi_job, "one_works", env=ON_CPUS, user=user)
    hog.signal(signal.SIGKILL)
    wall_s, cpu_s = measured(recording)["compute"]

    noise = recording.rows("noise", "--rank", 1, "--region", "compute")
    assert sum(row["stolen_s"] for row in noise) == approx(wall_s - cpu_s, rel=0.15)
    assert by_region(recording, "--rank", 1)["compute"]["runnable_s"] == approx(wall_s - cpu_s,
                                                                                rel=0.15)
    finding = recording.named("findings", key="kind")["intruder"]
    assert (finding["rank"], finding["view"]) == (1, "noise")
    assert re.match(r"Rank 1 waited .* most of all in compute", finding["text"])
    if not user:
        assert (noise[0]["kind"], noise[0]["pid"], noise[0]["command"]) == ("unknown", None, None)
        return
    [named] = [row for row in noise if row["pid"] == hog.pid]
    assert (named["command"], named["kind"]) == ("sh", "other")
    # The two have equal rights to the CPU, whoever else wants it.
    assert named["stolen_s"] == approx(cpu_s, rel=0.5)
    assert f"(pid {recording.rows('noise', '--rank', 1)[0]['pid']})" in finding["text"]


@each_tap
def test_ranks_on_one_core_are_a_finding(space, mpi_job, user):
    recording = space.record(*OPEN_MPI.run(2), mpi_job, "both_work", env=ON_CPUS, user=user,
                             preexec_fn=outrank_the_machine)
    finding = recording.named("findings", key="kind")["shared_core"]
    assert f"shares one with rank {1 - finding['rank']}" in finding["text"]
    assert finding["cost_s"] >= 0.3
    pids = {row["rank"]: row["pid"] for row in recording.rows("processes")}
    [rival] = [row for row in recording.rows("noise", "--rank", 0, "--region", "compute")
               if row["pid"] == pids[1]]
    assert rival["kind"] == "job" and 0.25 <= rival["stolen_s"] <= 0.6


@each_tap
def test_threads_on_one_core_are_a_finding(space, job, user):
    recording = space.record(job, "crowd", env=ON_CPUS, user=user, preexec_fn=outrank_the_machine)
    finding = recording.named("findings", key="kind")["shared_core"]
    assert "with its other threads" in finding["text"]
    assert recording.named("sched", "--by", "thread", key="thread")[1]["cpus"] == [CPUS[0]]


@needs_two_cpus
@each_tap
def test_migrations_are_counted_where_they_happen(space, job, user):
    rows = by_region(space.record(job, "migrate", env=ON_CPUS, user=user))
    assert (rows["hop"]["migrations"], rows["stay"]["migrations"]) == (100, 0)
    assert {CPUS[0], CPUS[-1]} <= set(rows["hop"]["cpus"])


@each_tap
def test_late_rank_that_sleeps_is_said_to(space, mpi_job, user):
    recording = space.record(*OPEN_MPI.run(2), mpi_job, "one_sleeps", user=user)
    finding = recording.named("findings", key="kind")["imbalance"]
    assert finding["rank"] == 1
    assert ("It was asleep" if user else "It was blocked") in finding["text"]


@each_tap
def test_lost_switches_are_counted_and_the_states_recover(space, job, user):
    running = space.start_recording(job, "storm", env=ON_CPUS, user=user)
    running.wait_for_output("ready")
    with stopped(running.daemon_pid()):
        running.write("\n")
        running.wait_for_output("calm")
    recording = running.recording
    wait_for(lambda: recording.sources()["sched"]["lost"])
    running.write("\n")
    running.finish()
    space.wait_until_idle()

    assert "scheduler's data lost" in recording.text("sched")
    assert by_region(recording)["sleep"]["blocked_s"] >= 0.295
    assert total_s(recording.rows("sched")[0]) <= 1.02 * sum(s for _, s in lifetimes_s(recording))


@needs_bpf
def test_killed_daemon_leaves_no_bpf_program_or_map(space, job):
    def loaded(kind):
        listing = space.run("bpftool", "--json", kind, "show", user="root").stdout
        return {item["id"] for item in json.loads(listing)}

    running = space.start_recording(job, "storm", env=ON_CPUS, user="root")
    running.wait_for_output("ready")
    daemon = running.daemon_pid()
    held = b"".join(read_proc(daemon, f"fdinfo/{fd}") for fd in open_files(daemon)).decode()
    own = {kind: set(map(int, re.findall(rf"^{kind}_id:\s*(\d+)", held, re.MULTILINE)))
           for kind in ("prog", "map", "link")}
    assert all(len(ids) >= 3 and ids <= loaded(kind) for kind, ids in own.items())

    os.kill(daemon, signal.SIGKILL)
    wait_for(lambda: not any(ids & loaded(kind) for kind, ids in own.items()))
    assert running.returncode is None


@needs_bpf
def test_plugin_inherits_no_bpf_map(space):
    plugin = counter_plugin(space)
    running = space.start_recording("sh", "-c", "echo ready; cat", options=["--plugin", plugin],
                                    user="root")
    running.wait_for_output("ready")
    [pid] = running.processes("perfd-plugin")
    assert "bpf-map" in Path(f"/proc/{running.daemon_pid()}/maps").read_text()
    assert "bpf-map" not in Path(f"/proc/{pid}/maps").read_text()
    running.finish()


def test_without_sched_the_views_say_so(space, job):
    recording = space.record(job, "uninterruptible", options=["--without", "sched"])
    assert recording.rows("sched") == recording.rows("noise") == []
    assert "no scheduler data" in recording.text("sched")


def test_required_sched_refuses_to_start_without_any_way(space, program):
    refused = space.run(program("forbid.c"), "perf", "perfd-run", "--require", "sched", "--",
                        "true", status=125)
    assert "CAP_BPF" in refused.stderr and "perf_event is not available" in refused.stderr


@each_tap
def test_processes_too_short_to_sample_have_their_cpu_time(space, user):
    recording = space.record("sh", "-c", "for i in $(seq 200); do /bin/true; done", user=user)
    cpu_s = sum(row["cpu_s"] or 0 for row in recording.rows("processes"))
    assert cpu_s >= 0.8 * recording.rows("sched")[0]["running_s"]
