"""The plugins that run beside the job: the examples, and those that misbehave."""
import functools
import os
import signal

import pytest

from harness import ROOT, is_running, wait_for
from harness.calls import summary
from harness.libraries import counter_plugin
from harness.processes import open_files


@pytest.fixture
def plugin(space):
    return functools.partial(counter_plugin, space)


def example(kind):
    return ROOT / "examples" / f"plugin_{kind}.c"


def source_of(recording, name="plugin:it.so"):
    return recording.sources().get(name, {})


def counter(recording, name, *options):
    return recording.named("counters", *options).get(name, {})


def start(space, *options):
    """A job that lasts until its input is closed, and whose recording can be read."""
    job = space.start_recording("sh", "-c", "echo ready; cat; exit 3", options=options)
    job.wait_for_output("ready")
    job.recording.wait_until_readable()
    return job


def finish(job):
    job.finish(3)
    job.wait_until_idle()
    assert job.stdout == "ready\n"
    assert job.recording.json("counters")["complete"]
    return job.recording


def test_polled_example_follows_its_file_from_the_jobs_folder(space, plugin):
    sensor = space.path / "a:sensor"
    sensor.write_text("40\n")
    job = start(space, "--plugin", f"{plugin(example('polled'))}:a:sensor")
    wait_for(lambda: counter(job.recording, "sensor"))
    sensor.write_text("75\n")
    wait_for(lambda: counter(job.recording, "sensor")["max"] == 75)
    sensor.write_text("30\n")
    recording = finish(job)
    row = counter(recording, "sensor")
    assert (row["min"], row["max"], row["total"], row["source"]) == (30, 75, None, "plugin:it.so")
    assert 30 < row["mean"] < 75
    assert (source_of(recording)["state"], source_of(recording)["kept"]) == ("on", row["count"])


def test_pushed_example_shows_while_the_job_runs_and_misses_nothing_at_its_end(space, plugin):
    pipe = space.path / "meter"
    os.mkfifo(pipe)
    pipe.chmod(0o666)
    job = start(space, "--plugin", f"{plugin(example('pushed'))}:{pipe}")
    pipe.write_text("1.5\n2\n")
    wait_for(lambda: counter(job.recording, "meter").get("total") == 3.5)
    pipe.write_text("1\n" * 1000)
    row = counter(finish(job), "meter")
    assert (row["total"], row["count"], row["unit"]) == (1003.5, 1002, "J")


def test_deferred_example_lands_at_its_own_times(space, plugin):
    (space.path / "log").write_text("1 1\n")
    script = """
        until [ -e go ]; do sleep 0.01; done
        for total in 100 130; do echo "$(date +%s.%N) $total" >> log; done
        sleep 1"""
    (space.path / "log").chmod(0o666)
    job = space.start_recording("sh", "-c", script,
                                options=["--plugin", f"{plugin(example('deferred'))}:log"])
    wait_for(lambda: any("/log" in name for pid in job.processes("perfd-plugin")
                         for name, _ in open_files(pid).values()))
    (space.path / "go").touch()
    job.finish()
    space.wait_until_idle()
    end_s = max(row["wall_s"] for row in job.recording.rows("processes"))
    assert counter(job.recording, "requests")["total"] == 30
    assert counter(job.recording, "requests", "--until", end_s - 0.5)["total"] == pytest.approx(30)
    assert not counter(job.recording, "requests", "--since", end_s - 0.5)


@pytest.mark.parametrize("fault, reason, keeps_values", [
    ("refuse", "it did not start: no such device", False),
    ("no_counter", "must call add_counter()", False),
    ("crash_in_start", "signal 6 (Aborted) in start()", False),
    ("crash_in_read", "signal 11 (Segmentation fault) in read()", True),
    ("exit_in_read", "exited with code 7 in read()", True),
    ("hang_in_read", "hung for 5 s in read()", True),
    ("scribble", "descriptor that is not its own", True),
])
def test_plugin_that_fails_costs_only_its_own_values(space, plugin, fault, reason, keeps_values):
    job = start(space, "--plugin", f"{plugin()}:{fault}", "--plugin", f"{plugin()}:bad_values")
    wait_for(lambda: source_of(job.recording).get("state") == "off")
    recording = finish(job)
    assert reason in source_of(recording)["reason"]
    assert reason in job.stderr and reason in summary(recording)
    assert source_of(recording)["kept"] == keeps_values
    assert source_of(recording, "plugin:it.so#2")["state"] == "on"
    assert counter(recording, "pushed")["total"] == 5


def test_plugins_that_hang_at_the_start_or_end_are_killed_with_their_children(space, plugin):
    recording = finish(start(space, "--plugin", f"{plugin()}:hang_in_start",
                             "--plugin", f"{plugin()}:hang_in_stop"))
    assert "still busy in start()" in source_of(recording)["reason"]
    assert "still busy in stop()" in source_of(recording, "plugin:it.so#2")["reason"]
    assert counter(recording, "reads")["min"] == 1


def test_slow_plugin_is_read_less_often_and_named(space, plugin):
    source = source_of(finish(start(space, "--plugin", f"{plugin()}:slow")))
    assert source["state"] == "on" and "longer than its interval" in source["reason"]


def test_values_with_wrong_times_or_counters_are_counted_as_lost(space, plugin):
    recording = finish(start(space, "--plugin", f"{plugin()}:bad_values"))
    assert source_of(recording)["lost"] == 4 and "now_ns()" in source_of(recording)["reason"]
    assert counter(recording, "pushed")["total"] == 5


def test_threads_may_report_at_once(space, plugin):
    recording = finish(start(space, "--plugin", f"{plugin()}:flood"))
    assert counter(recording, "pushed")["total"] == 100000
    assert counter(recording, "pushed", "--since", "0s")["total"] == pytest.approx(100000)


@pytest.mark.parametrize("flag, reason", [
    ("-DVERSION=99", "version 99, and this perfd takes version 1"),
    ("-DUNRESOLVED", "undefined symbol: missing_function"),
])
def test_plugin_that_cannot_be_loaded_leaves_the_job_recorded(space, plugin, flag, reason):
    job = start(space, "--plugin", plugin("plugin_faulty.c", flag))
    source = source_of(finish(job))
    assert source["state"] == "off" and reason in source["reason"] and reason in job.stderr


def test_file_that_is_no_plugin_is_refused_before_the_job_starts(space, plugin):
    (space.path / "text").write_text("text")
    for file, words in [("absent.so", "cannot read absent.so: No such file"),
                        (":only", "is not FILE[:ARGS]"),
                        ("text", "not a shared library that defines perfd_plugin"),
                        (".", "not a shared library that defines perfd_plugin"),
                        ("/bin/true", "not a shared library that defines perfd_plugin"),
                        (plugin("plugin_faulty.c", "-DKIND=9"), "unknown kind 9")]:
        job = space.perfd_run("--plugin", file, "echo", "ran", status=125)
        assert words in job.stderr and not job.stdout
    assert not list(space.path.glob("*.perfd"))


def test_plugin_outlasts_a_warning_signal_but_not_its_daemon(space, plugin):
    job = start(space, "--plugin", plugin())
    wait_for(lambda: counter(job.recording, "reads"))
    [pid] = job.processes("perfd-plugin")
    os.kill(pid, signal.SIGTERM)
    before = counter(job.recording, "reads")["max"]
    wait_for(lambda: counter(job.recording, "reads")["max"] > before + 100)
    assert is_running(pid)
    os.kill(job.daemon_pid(), signal.SIGKILL)
    wait_for(lambda: not is_running(pid))
    job.finish(3)


def test_what_a_plugin_has_started_ends_with_a_killed_daemon(space, plugin):
    job = start(space, "--plugin", f"{plugin()}:with_child")
    wait_for(lambda: len(job.processes("perfd-plugin")) == 2)
    pids = job.processes("perfd-plugin")
    os.kill(job.daemon_pid(), signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, pids)))
    job.finish(3)
