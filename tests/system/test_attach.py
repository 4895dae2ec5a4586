"""`perfd attach` on jobs that are running already, as a user who is not root."""
import os
import signal
import time

import pytest
from pytest import approx

from harness import OTHER_USER, is_running, needs_root, process_state, wait_for
from harness.calls import region_calls
from harness.lammps import EndlessMelt
from harness.processes import user_time_s
from harness.puppet import tell

NO_PID = 4194303


def test_lammps_shows_its_hotspot_and_ranks_and_runs_on_unchanged(space):
    melt = EndlessMelt(space)
    attached = space.perfd("attach", melt.job.pid, "--duration", "2s")
    results = melt.go_on()
    ranks = melt.job.processes("lmp")
    melt.end()

    recording = space.recording()
    assert recording.path.name.startswith("lmp-") and recording.json()["complete"]
    # On a busy machine, a rank spends long in MPI's loop and its calls of sched_yield.
    own = [row["name"] for row in recording.rows("hotspots") if "lammps" in (row["module"] or "")]
    assert own[0] == "LAMMPS_NS::PairLJCut::compute"
    assert "Hotspots: " in attached.stderr and "--inject" in attached.stderr
    processes = recording.named("processes", key="rank")
    assert set(processes) == {None, 0, 1}
    assert {processes[0]["pid"], processes[1]["pid"]} == set(ranks)
    threads = recording.named("sched", "--by", "rank,thread", key=("rank", "thread"))
    for rank, row in threads.items():
        assert row["running_s"] + row["runnable_s"] + row["blocked_s"] == approx(
            processes[rank[0]]["wall_s"], rel=0.1)
    assert all(row["state"] == "detached" and 2 <= row["wall_s"] for row in processes.values())
    assert EndlessMelt(space).await_lines(len(results)) == results


@pytest.mark.parametrize("options, user", [
    ([], None), (["--max-perf-events", 1], None), pytest.param([], "root", marks=needs_root)],
    ids=["inherited", "one by one", "root"])
def test_old_and_new_threads_and_children_are_recorded(space, spawner, options, user):
    job = spawner()
    attached = space.start_attached(job.pid, "--counters", "faults=perf::PAGE-FAULTS", *options,
                                    user=user)
    job.write("\n")
    job.wait_for_output("old|new", 2)
    recording = attached.detach()

    hotspots = recording.hotspots("spawner")
    for name in "in_old_thread", "in_new_thread", "in_new_child":
        assert 0.1 <= hotspots[name]["self_cpu_s"] <= 0.45, name
    assert hotspots["main"]["self_cpu_s"] < 0.02
    parent, child = recording.rows("processes")
    assert (parent["state"], child["threads"]) == ("detached", 1)
    assert parent["cpu_s"] == approx(0.62, abs=0.15)
    faults = recording.named("counters", "--by", "thread", key=("thread", "name"))
    assert faults[1, "faults"]["total"] == approx(5000, rel=0.01)
    assert recording.named("sched", "--by", "thread", key="thread")[1]["running_s"] >= 0.29
    assert job.finish().returncode == 0


def test_process_that_never_stops_starting_threads_is_sampled_once(space, spawner):
    job = spawner("churn")
    attached = space.start_attached(job.pid)
    job.write("\n")
    job.wait_for_output("old|new", 2)
    assert 0.2 <= attached.detach().hotspots("spawner")["in_old_thread"]["self_cpu_s"] <= 0.45


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_detaches_and_finishes_the_recording(space, spawner, number):
    job = spawner()
    attached = space.start_attached(job.pid)
    assert "press Ctrl-C" in attached.stderr
    assert attached.detach(number).json("processes")["complete"]
    job.finish()


def test_attach_ends_with_the_job(space, spawner):
    job = spawner()
    attached = space.start_attached(job.pid)
    job.finish()
    attached.finish()
    assert attached.recording.columns("processes", "state exit_code") == [("exited", 0)]


def test_killing_attach_at_any_time_leaves_the_job_running(space, spawner):
    job = spawner()
    for turn in range(30):
        attached = space.start(space.installation.perfd, "attach", "-o", f"{turn}.perfd", job.pid)
        # Each turn is killed a little later in its start.
        wait_for(lambda: (space.path / f"{turn}.perfd").exists())
        time.sleep(turn / 1000)
        attached.signal(signal.SIGKILL)
        attached.wait()
        assert process_state(job.pid) in "RS"
    job.write("\n")
    job.wait_for_output("old|new", 2)
    job.finish()


@pytest.mark.parametrize("daemon", ["none", "dead", "alive"])
def test_agent_gives_its_totals_since_its_start_and_its_timeline_from_now(space, puppet, daemon):
    before = ["+outer", *["+early", "-early"] * 3, "sleep:600", "say:done"]
    job = (space.start if daemon == "none" else space.start_recording)(puppet, *before)
    job.wait_for_output("done")
    if daemon == "dead":
        pid = job.daemon_pid()
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not is_running(pid))

    for turn in 1, 2:
        attached = space.start_attached(job.pid)
        tell(job, "+late burn:100 -late +late -late")
        recording = attached.detach()
        assert region_calls(recording) == {"outer": 1, "early": 3, "late": 2 * turn}
        assert region_calls(recording, "--since", 0) == {"outer": 0, "late": 2}
        outer = recording.named("regions")["outer"]
        [process] = [row for row in recording.rows("processes")
                     if row["command"].startswith(str(puppet))]
        assert outer["open"] == 1 and 0.7 <= outer["total_s"] <= process["wall_s"]
        assert recording.rows("hotspots", "--region", "late")[0]["name"] == "burn"
        assert "count from the job's start" in recording.text()

    tell(job, "-outer")
    job.finish()
    if daemon == "alive":
        space.wait_until_idle()
        assert job.recording.json()["timeline_coverage"] == 1
        assert region_calls(job.recording, "--since", 0) == {"outer": 1, "early": 3, "late": 4}


def test_guest_that_falls_behind_counts_a_gap_and_keeps_exact_totals(space, puppet):
    job = space.start_recording(puppet, "+first", "-first", "say:done",
                                options=["--lossless", "--ring-size", "4K"])
    job.wait_for_output("done")
    attached = space.start_attached(job.pid)
    attached.signal(signal.SIGSTOP)
    tell(job, "+many -many " * 2000)
    attached.signal(signal.SIGCONT)
    wait_for(lambda: attached.recording.sources()["regions"]["lost"])
    tell(job, "+last -last")
    recording = attached.detach()
    assert region_calls(recording) == {"first": 1, "many": 2000, "last": 1}
    assert region_calls(recording, "--since", 0)["last"] == 1
    job.finish()
    space.wait_until_idle()
    assert region_calls(job.recording, "--since", 0) == region_calls(recording)


def test_processes_are_found_by_name_and_by_slurm_job(space, program):
    key = os.getpid()
    jobs = [space.start(program("spawner.c", name=f"job{key}{letter}"), env={
        "SLURM_JOB_ID": key + number // 2, "SLURM_STEP_ID": number, "SLURM_PROCID": number})
        for number, letter in enumerate("abc")]
    for job in jobs:
        job.wait_for_output("ready")

    def found(*options):
        space.perfd("attach", "--duration", "50ms", "--force", "-o", "found.perfd", *options)
        return set(space.recording("found.perfd").columns("processes", "pid rank"))

    first, second, third = ((job.pid, rank) for rank, job in enumerate(jobs))
    assert found("--name", f"job{key}[ac]") == {first, third}
    assert found("--slurm-job", key) == {first, second}
    assert found("--slurm-job", f"{key}.1", jobs[2].pid) == {second, third}
    assert f"did you mean job{key}" in space.perfd("attach", "--name", f"job{key}", status=1).stderr


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "give a pid, --name or --slurm-job"),
    (["lmp"], 2, "use --name lmp"),
    ([NO_PID], 1, f"there is no process {NO_PID} on this node"),
    (["--slurm-job", "1"], 1, "srun --overlap --jobid 1"),
    (["--slurm-job", "last"], 2, "is no job id"),
    (["--start-paused", NO_PID], 2, "--start-paused needs a job that perfd-run starts"),
    (["--capture", "step:1-2", NO_PID], 2, "--capture needs a job that perfd-run starts"),
    (["--duraton", "1s"], 2, "did you mean --duration? See `perfd attach --help`"),
])
def test_wrong_request_names_the_cause_and_the_remedy(space, arguments, status, message):
    assert message in space.perfd("attach", *arguments, status=status).stderr
    assert not list(space.path.iterdir())


def test_options_that_need_a_launch_are_neither_listed_nor_taken_from_the_environment(space):
    text = space.perfd("attach", "--help").stdout
    assert "--delay" in text and "--start-paused" not in text and "--capture" not in text
    job = space.perfd("attach", NO_PID, status=1,
                      env={"PERFD_START_PAUSED": "on", "PERFD_CAPTURE": "step:1-2"})
    assert f"there is no process {NO_PID}" in job.stderr


def test_options_of_attach_are_not_those_of_run(space):
    refusal = space.perfd_run("--name", "x", "true", status=125).stderr
    assert "only a flag of `perfd attach`" in refusal
    assert "--slurm-job" not in space.perfd_run("--help").stdout
    assert "--slurm-job" in space.perfd("attach", "--help").stdout


@needs_root
def test_another_users_process_is_refused(space, spawner):
    job = spawner(user=OTHER_USER)
    refusal = space.perfd("attach", job.pid, status=1).stderr
    assert f"belongs to the user {OTHER_USER}; run perfd as that user, or as root" in refusal


def test_without_perf_event_ptrace_samples_or_is_refused_with_the_reason(space, spawner, program):
    job = spawner()
    attach = [space.installation.perfd, "attach", job.pid, "--duration", "100ms"]
    refusal = space.run(program("forbid.c"), "perf+ptrace", *attach, status=1).stderr
    assert "perf_event is not available" in refusal and "ptrace is forbidden" in refusal
    assert not list(space.path.iterdir())

    attached = space.start_attached(job.pid, before=[program("forbid.c"), "perf"])
    job.write("\n")
    job.wait_for_output("old|new", 2)
    hotspots = attached.detach().hotspots("spawner")
    # A thread that waits for a core is stopped where it lost it, which is mostly in a system call.
    for name in "in_old_thread", "in_new_thread", "in_new_child":
        assert 0.2 <= hotspots[name]["total_cpu_s"] <= 0.45, name
    assert hotspots["main"]["self_cpu_s"] < 0.1


def test_ptrace_samples_leave_out_the_time_before_attaching(space, program):
    job = space.start("sh", "-c", "while :; do :; done")
    wait_for(lambda: user_time_s(job.pid) > 1, "a second of CPU time")
    before_s = user_time_s(job.pid)
    attached = space.start_attached(job.pid, before=[program("forbid.c"), "perf"])
    attached_s = user_time_s(job.pid)
    wait_for(lambda: user_time_s(job.pid) > attached_s + 0.5, "more CPU time")
    recording = attached.detach()
    sampled_s = sum(row["self_cpu_s"] for row in recording.rows("hotspots")
                    if row["name"] != "[kernel]")
    assert 0 < sampled_s <= user_time_s(job.pid) - before_s + 0.02
