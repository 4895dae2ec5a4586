"""What a daemon that was stopped for a while makes of all that happened meanwhile."""
import pytest

from harness import wait_for
from harness.calls import calls_by_name, kept_and_lost, summary, timeline_calls
from harness.needs import CPUS
from harness.stepper import Stepper, start_stepper
from harness.stopping import stopped


@pytest.mark.parametrize("ends_meanwhile", [False, True])
def test_stopped_daemon_costs_only_a_counted_gap(space, ends_meanwhile):
    job = start_stepper(space, "--budget", "off", "--rate", 999)
    job.do("calls 1000")
    job.await_calls(1000)
    with stopped(job.job.daemon_pid()):
        job.do("calls 1000000")
        job.do("burn 500")
        if ends_meanwhile:
            job.job.close_input()
            wait_for(lambda: not job.job.processes("stepper"))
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
    job = space.start_recording("sh", "-c", f"echo ready; read go; {script}", options=options)
    job.wait_for_output("ready")
    with stopped(job.daemon_pid()):
        job.write("\n")
        wait_for(lambda: not job.processes("sh"))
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


def test_programs_that_exec_under_a_stopped_daemon_count_once(space):
    job = start_stepper(space)
    job.do("exec 0")
    with stopped(job.job.daemon_pid()):
        for order in "region 3", "exec 0", "region 4", "exec 0", "calls 100":
            job.do(order)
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
    job = Stepper(space.start_recording("taskset", "-c", CPUS[0], "sh", "-c", script,
                                        options=["--rate", 999]))
    job.job.wait_for_output("ready")
    with stopped(job.job.daemon_pid()):
        job.job.write("\n")
        job.do("calls 10")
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
