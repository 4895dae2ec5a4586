"""The job and its totals outlast what the machine does: stops, full disks, limits, stray writes."""
import itertools
import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import OTHER_USER, needs_root, process_state, wait_for
from harness.calls import INSTRUMENT, calls_by_name, kept_and_lost, summary, timeline_calls

EVERY_EVENT = ["--budget", "off"]


class Stepper:
    """tests/programs/stepper.c under perfd-run, one order at a time."""

    def __init__(self, job):
        self.job = job
        self.recording = job.recording
        self.numbers = itertools.count(1)

    def do(self, order):
        self.job.write(order + "\n")
        self.job.wait_for_output(f"ok {next(self.numbers)}\n")

    def await_calls(self, count):
        wait_for(lambda: calls_by_name(self.recording).get("step") == count)

    def finish(self):
        self.job.close_input()
        self.job.finish()
        self.job.wait_until_idle()
        return self.recording


@pytest.fixture
def stepper(program):
    return program("stepper.c", perfd=True)


@pytest.fixture
def start(space, stepper):
    def start(*options, **start_options):
        return Stepper(space.start_recording(stepper, options=options, stdin=subprocess.PIPE,
                                             **start_options))

    return start


@pytest.fixture
def unshare(space):
    """The words that run a command with mounts of its own."""
    words = ["unshare", "--map-root-user", "--mount"]
    if space.run(*words, "true", status=None).returncode != 0:
        pytest.skip("needs the privilege to create user namespaces")
    return words


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: process_state(pid) == "T")


@pytest.mark.parametrize("ends_meanwhile", [False, True])
def test_stopped_daemon_costs_only_a_counted_gap(start, ends_meanwhile):
    job = start(*EVERY_EVENT, "--rate", 999)
    job.do("calls 1000")
    job.await_calls(1000)
    daemon = job.job.daemon_pid()
    stop(daemon)
    job.do("calls 1000000")
    job.do("burn 500")
    if ends_meanwhile:
        job.job.close_input()
        wait_for(lambda: not job.job.processes("stepper"))
    os.kill(daemon, signal.SIGCONT)
    if not ends_meanwhile:
        job.await_calls(1001000)
        job.do("region 10")
    recording = job.finish()

    late = {} if ends_meanwhile else {"late": 10}
    assert calls_by_name(recording) == {"step": 1001000, "busy": 1, **late}
    kept, lost = kept_and_lost(recording)
    assert lost > 1000000 and kept + lost == 2 * sum(calls_by_name(recording).values())
    assert timeline_calls(recording).get("late") == late.get("late")
    assert sum(timeline_calls(recording).values()) == (kept + 1) // 2
    assert recording.json()["timeline_coverage"] < 1
    assert f"{lost:,} events" in summary(recording)
    assert recording.sources()["sample"]["lost"] > 0
    assert recording.columns("processes", "state exit_code") == [("exited", 0)]


def record_under_stopped_daemon(space, script, *options):
    job = space.start_recording("sh", "-c", f"echo ready; read go; {script}", options=options,
                                stdin=subprocess.PIPE)
    job.wait_for_output("ready")
    daemon = job.daemon_pid()
    stop(daemon)
    job.write("\n")
    wait_for(lambda: not job.processes("sh"))
    os.kill(daemon, signal.SIGCONT)
    return job.finish().recording


def test_cpu_time_that_a_stopped_daemon_missed_is_unknown(space, stepper):
    script = f"echo burn 800 | {stepper}; true"
    recording = record_under_stopped_daemon(space, script, "--rate", 999)
    assert [cpu_s for command, cpu_s in recording.columns("processes", "command cpu_s")
            if command == "stepper"] == [None]
    assert "sampled times are too low" in summary(recording)


def test_children_that_come_and_go_under_a_stopped_daemon_are_counted(space, stepper):
    script = f"for i in 1 2 3; do echo calls 7 | {stepper}; done"
    assert calls_by_name(record_under_stopped_daemon(space, script)) == {"step": 21}


def test_programs_that_exec_under_a_stopped_daemon_count_once(start):
    job = start()
    job.do("exec 0")
    daemon = job.job.daemon_pid()
    stop(daemon)
    for order in "region 3", "exec 0", "region 4", "exec 0", "calls 100":
        job.do(order)
    os.kill(daemon, signal.SIGCONT)
    wait_for(lambda: "step" in calls_by_name(job.recording))
    job.do("burn 300")
    job.do("calls 10")
    recording = job.finish()
    assert calls_by_name(recording) == timeline_calls(recording) == {
        "late": 7, "step": 110, "busy": 1}


def test_orphan_whose_start_was_lost_is_sampled_once(space, stepper, program):
    """Samples fill one CPU's buffer, and the subshells' records take the room that is left."""
    orphan = program("stepper.c", flags=["-O1"], perfd=True, name="orphan")
    script = f"""echo ready; read go; exec 3<&0
        echo burn 1500 | {stepper} >/dev/null
        for i in $(seq 400); do (:); done
        ({orphan} <&3 &)
        exec 3<&- <&-; until [ -e over ]; do sleep 0.05; done"""
    job = Stepper(space.start_recording("taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
                                        script, options=["--rate", 999]))
    job.job.wait_for_output("ready")
    daemon = job.job.daemon_pid()
    stop(daemon)
    job.job.write("\n")
    job.do("calls 10")
    os.kill(daemon, signal.SIGCONT)
    job.await_calls(10)
    job.do("burn 500")
    (space.path / "over").touch()
    recording = job.finish()

    sample = recording.sources()["sample"]
    assert sample["lost"] > 0
    assert recording.hotspots("orphan")["burn"]["total_cpu_s"] == pytest.approx(0.5, rel=0.4)


def test_stranger_that_gets_an_ended_childs_pid_is_left_alone(space, unshare):
    """The script has its own pids, so that it can choose one.

    The sleep waits for no event. The daemon knows a stranger by a start that is more than
    START_TOLERANCE_NS, a second, after the child's, and a slow machine only widens that gap.
    """
    (space.path / "script").write_text("""set -e
        mkfifo in out
        perfd-run -o run.perfd -- sh -c 'echo; read go
            sh -c "echo \\$\\$"; echo; read go' <in >out &
        job=$!
        exec 3>in 4<out
        read ready <&4
        daemon=$(grep -lx perfd-daemon /proc/[0-9]*/comm | cut -d/ -f3)
        kill -STOP $daemon
        echo >&3; read child <&4; read ended <&4
        sleep 1.5
        echo $((child - 1)) >/proc/sys/kernel/ns_last_pid
        sleep 600 &
        [ $! = $child ]
        kill -CONT $daemon
        echo >&3; wait $job""")
    space.run(*unshare, "--pid", "--fork", "--mount-proc", "sh", "script")
    recording = space.recording("run.perfd")
    assert recording.json("processes")["complete"]
    assert [command.split()[0] for command, in recording.columns("processes", "command")] == [
        "sh", "sh"]


@needs_root
def test_lossless_job_does_not_wait_for_a_daemon_that_cannot_serve_it(space, stepper):
    job = space.start_recording("sh", "-c", "printenv PERFD_AGENT; read go; exit 0",
                                options=["--lossless"])
    [settings] = job.wait_for_output(".+")
    other = space.start(stepper, user=OTHER_USER, env={"PERFD_AGENT": settings})
    other.write("calls 300000\n")
    assert other.finish().stdout == "ok 1\n"
    assert calls_by_name(job.finish().recording) == {}


def record_60_at_once(space, stepper, descriptors, condition, *options):
    script = f"""exec 3<&0
        for i in $(seq 60); do (echo calls 1000; read go <&3; echo region 5) | {stepper} & done
        wait"""
    job = space.start_recording("sh", "-c", script, options=options,
                                launcher=["prlimit", f"--nofile={descriptors}"])
    job.wait_for_output("ok 1", 60)
    wait_for(lambda: condition(job.recording))
    job.finish()
    space.wait_until_idle()
    return job.recording


def test_daemon_keeps_its_last_descriptors_for_segments(space, stepper):
    recording = record_60_at_once(space, stepper, 150 + 5 * os.cpu_count(), lambda _: True)
    assert calls_by_name(recording) == {"step": 60000, "late": 300}


def test_binaries_leave_descriptors_for_segments(space, stepper):
    limit = 100 + 8 * os.cpu_count()
    for number in range(limit):
        with open(shutil.copy("/bin/true", space.path / f"tool{number}"), "ab") as tool:
            tool.write(bytes(number))
    job = space.start_recording(
        "sh", "-c", f"for tool in ./tool*; do $tool; done; read go; {stepper}; exit",
        launcher=["prlimit", f"--nofile={limit}"])
    wait_for(lambda: space.perfd("report", job.recording, status=None).returncode == 0
             and len(job.recording.rows("processes")) > limit)
    job.write("go\ncalls 1000\n")
    recording = job.finish().recording
    assert calls_by_name(recording) == {"step": 1000}
    assert "Some binaries have no names" in summary(recording)


def test_daemon_with_no_descriptor_left_takes_no_process_for_ended(space, stepper):
    recording = record_60_at_once(space, stepper, 64,
                                  lambda recording: "raise `ulimit" in summary(recording))
    calls = calls_by_name(recording)
    assert calls["late"] / 5 == calls["step"] / 1000


def test_lossless_job_does_not_wait_for_a_daemon_with_no_descriptor_left(space, stepper):
    recording = record_60_at_once(space, stepper, 64, lambda _: True,
                                  "--lossless", "--ring-size", "4K")
    assert recording.job.stdout.count("ok 2") == 60
    assert "raise `ulimit" in summary(recording)


@pytest.mark.parametrize("missing", ["pidfd", "pidfd+perf"])
def test_kernel_without_pidfds_still_follows_each_process_to_its_end(space, program, missing):
    job = program("children.c", flags=INSTRUMENT)
    recording = space.record("sh", "-c", f"{job} by_exec; exit 3", status=3,
                             launcher=[program("forbid.c"), missing])
    assert recording.json()["complete"]
    assert calls_by_name(recording)["in_child"] == 35
    processes = recording.rows("processes")
    assert len(processes) == 7 and (processes[0]["state"], processes[0]["exit_code"]) == (
        "exited", 3)


def test_timeline_past_the_size_limit_keeps_its_start_and_its_end(start):
    job = start("--lossless", "--max-size", "1M")
    job.do("calls 3000000")
    job.do("region 10")
    recording = job.finish()

    assert calls_by_name(recording) == {"step": 3000000, "late": 10}
    assert sum(file.stat().st_size for file in recording.files()) <= 1 << 20
    kept, lost = kept_and_lost(recording)
    assert lost > 0 and kept + lost == 2 * 3000010
    assert timeline_calls(recording)["late"] == 10
    assert timeline_calls(recording)["step"] > 100000
    assert "--max-size" in summary(recording)


def test_end_of_a_cut_timeline_is_written_at_a_time_limit(start):
    job = start("--lossless", "--max-size", "1M")
    job.do("calls 3000000")
    job.do("region 10")
    daemon = job.job.daemon_pid()
    os.kill(daemon, signal.SIGTERM)
    wait_for(lambda: timeline_calls(job.recording).get("late") == 10)
    os.kill(daemon, signal.SIGKILL)
    assert calls_by_name(job.finish()) == {"step": 3000000, "late": 10}


def test_full_disk_costs_the_timeline_and_not_the_totals(space, stepper, unshare):
    (space.path / "small").mkdir()
    script = f"""set -e
        mount -t tmpfs -o size=1M none small
        mount -t tmpfs -o size=4K none /dev/shm
        echo calls 3000000 | perfd-run --lossless -o small/run.perfd -- {stepper}
        cp -R small/run.perfd ."""
    job = space.run(*unshare, "sh", "-c", script)
    recording = space.recording("run.perfd")

    assert job.stdout == "ok 1\n" and "No space left on device" in job.stderr
    assert calls_by_name(recording) == {"step": 3000000}
    assert recording.json()["complete"]
    kept, lost = kept_and_lost(recording)
    assert kept > 0 and lost > 0 and kept + lost == 6000000
    assert "No space left on device" in summary(recording)


def test_disk_that_others_fill_still_takes_the_totals(space, stepper, unshare):
    (space.path / "small").mkdir()
    job = f"cat /dev/zero > small/other; echo calls 1000000 | {stepper}"
    script = f"""set -e
        mount -t tmpfs -o size=2M none small
        perfd-run --lossless -o small/run.perfd -- sh -c '
            until [ -s small/run.perfd/*.zst ]; do :; done; {job}'
        cp -R small/run.perfd ."""
    space.run(*unshare, "sh", "-c", script)
    assert calls_by_name(space.recording("run.perfd")) == {"step": 1000000}
    assert space.recording("run.perfd").json()["complete"]


@pytest.mark.parametrize("ending", ["exit", "kill -KILL $$"], ids=["exit", "kill"])
def test_job_leaves_nothing_but_its_recording(space, stepper, unshare, ending):
    script = f"""mount -t tmpfs none /dev/shm || exit
        perfd-run -q -o run.perfd -- sh -c 'echo calls 5 | {stepper} >/dev/null; {ending}'
        find . /dev/shm "$HOME" "$TMPDIR" -mindepth 1"""
    job = space.run(*unshare, "sh", "-c", script)
    space.wait_until_idle()
    assert re.fullmatch(r"\./run\.perfd\n\./run\.perfd/[^/\n]+\.0\.pb\.zst\n", job.stdout)
    assert calls_by_name(space.recording("run.perfd")) == {"step": 5}


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_daemon_leaves_the_cpu_that_its_rank_is_bound_to(start):
    cpu = min(os.sched_getaffinity(0))
    job = start(launcher=["taskset", "-c", cpu])
    job.do("calls 1")
    assert os.sched_getaffinity(job.job.daemon_pid()) >= os.sched_getaffinity(0)
    assert [os.sched_getaffinity(pid) for pid in job.job.processes("stepper")] == [{cpu}]


def test_folder_that_vanishes_is_written_again(start):
    job = start()
    job.do("calls 100")
    job.await_calls(100)
    job.recording.path.rename(job.recording.path.with_name("doomed"))
    shutil.rmtree(job.recording.path.with_name("doomed"))
    job.do("calls 50")
    recording = job.finish()
    assert calls_by_name(recording) == timeline_calls(recording) == {"step": 150}
    assert "deleted during the run" in recording.job.stderr


def test_job_runs_on_when_the_folder_cannot_come_back(space, stepper):
    script = f"""until [ -s parent/run.perfd/*.zst ]; do :; done
        rm -r parent; echo calls 5 | {stepper}; exit 3"""
    space.run("mkdir", "parent")
    job = space.perfd_run("-q", "-o", "parent/run.perfd", "--", "sh", "-c", script, status=3)
    assert job.stdout == "ok 1\n"
    assert re.fullmatch(r"perfd: .* cannot be written again: .*\n", job.stderr)


def test_jobs_are_sampled_with_little_memory_to_lock(start):
    """Later jobs find the user's allowance taken by the first."""
    jobs = []
    for _ in range(3):
        jobs.append(start(launcher=["prlimit", "--memlock=65536:65536"]))
        jobs[-1].do("calls 10")
    for job in jobs:
        job.do("burn 300")
    for job in jobs:
        recording = job.finish()
        assert calls_by_name(recording) == {"step": 10, "busy": 1}
        assert recording.hotspots("stepper")["burn"]["samples"] > 0


def test_wall_clock_may_step_backward(space, start, program):
    library = program("stepped_clock.c", flags=["-shared", "-fPIC"], name="stepped_clock.so")
    job = start(env={"LD_PRELOAD": library, "STEP_FILE": space.path / "step"})
    job.do("calls 10")
    job.await_calls(10)
    (space.path / "step").touch()
    job.do("burn 100")
    recording = job.finish()

    readings = [int(number) for number in re.findall(r"realtime_ns: (\d+)", recording.decode())]
    assert readings[-1] < readings[0] - 3000 * 10**9
    [wall_s] = [row["wall_s"] for row in recording.rows("processes")]
    for options in [], ["--since", "0"]:
        assert 0.1 <= recording.named("regions", *options)["busy"]["total_s"] <= wall_s < 600


@pytest.mark.parametrize("options", [[], ["--lossless"]], ids=["default", "lossless"])
@pytest.mark.parametrize("seed", range(4))
def test_stray_write_spoils_only_its_own_process(space, stepper, seed, options):
    script = f"""set -e
        echo calls 1000 scribble {seed} calls 300000 | {stepper}
        echo region 1234 | {stepper}"""
    recording = space.record("sh", "-c", script, options=options)
    assert recording.job.stdout == "ok 1\nok 2\nok 3\nok 1\n"
    assert recording.json()["complete"]
    assert calls_by_name(recording)["late"] == 1234
    if seed == 0:
        assert "stray write" in summary(recording)


CONTAINER = """set -e
    mount -t tmpfs none root
    cd root
    mkdir usr proc sys app tmp
    for name in bin lib lib64 sbin; do ln -s usr/$name $name; done
    mount --rbind /usr usr
    mount --rbind /sys sys
    mount -t proc proc proc
    cp "$1" app/inside
    if [ -n "$2" ]; then mkdir -p ".$2"; mount --rbind "$2" ".$2"; fi
    shift 2
    exec chroot . "$@"
"""


def run_in_container(space, unshare, job, *arguments, visible="", namespaces=(), env=()):
    (space.path / "root").mkdir()
    return space.record(*unshare, "--pid", "--fork", *namespaces, "sh", "-c", CONTAINER, "sh", job,
                        visible, *env, "/app/inside", *arguments)


@pytest.mark.parametrize("namespaces", [[], ["--net"]], ids=["host_network", "own_network"])
def test_container_keeps_samples_names_and_calls(space, program, unshare, namespaces):
    job = program("shares.c", flags=["-finstrument-functions"])
    recording = run_in_container(space, unshare, job, "family", namespaces=namespaces,
                                 visible=space.installation.prefix)
    assert calls_by_name(recording)["heavy"] == 5 * 2
    rows = [row for row in recording.rows("hotspots", "--by", "region") if row["name"] == "heavy"]
    assert {(row["region"], row["module"]) for row in rows if row["samples"] > 5} == {
        ("heavy", "inside")}
    rows = [row for row in recording.rows("regions", "--by", "thread") if row["name"] == "heavy"]
    assert sorted(row["calls"] for row in rows) == [2, 2, 2, 4]


def test_container_that_keeps_the_agent_out_is_sampled_and_explained(space, program, unshare):
    recording = run_in_container(space, unshare, program("shares.c"), "family", env=["env", "-i"])
    assert recording.job.stdout == "done\n"
    assert recording.hotspots("inside")["heavy"]["samples"] > 0
    assert "'inside' ran without perfd's agent" in summary(recording)
    assert "LD_PRELOAD" in summary(recording)


def test_agent_needs_no_recent_c_library(space):
    """The job's container may be as old as CentOS 7."""
    libraries = [path for path in space.installation.libdir.glob("**/*.so*") if path.is_file()]
    assert {"libperfd-mpi.so", "mpi-openmpi.so"} <= {path.name for path in libraries}
    imports = space.run("readelf", "--wide", "--dyn-syms", *libraries).stdout
    versions = dict(re.findall(r"UND (\w+)@GLIBC_2\.(\d+)", imports))
    assert max(map(int, versions.values())) <= 17
    # These lay outside libc then, and its loader ends a process that asks libc for them.
    moved = "dl(open|close|sym|error)|pthread_(key_create|.etspecific)"
    assert [name for name in versions if re.fullmatch(moved, name)] == []
