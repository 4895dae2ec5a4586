"""Java, Python, Node and other generated code get their names from perf maps."""
import shutil
from pathlib import Path

import pytest

from harness import OPEN_MPI, OTHER_USER, PROGRAMS, ROOT, needs_root
from harness.calls import summary
from harness.installation import run_tool

FAST = ["--rate", 499]
# The methods are compiled at the same points in every run, and stay apart.
JAVA = ["java", "-Xbatch", "-XX:-TieredCompilation", "-XX:-Inline", "-XX:+UseSerialGC"]
AT_EXIT = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
CALLERS = "-XX:+PreserveFramePointer"
SHOW_VARIABLE = "import os; print(os.environ.get('PYTHONPERFSUPPORT'))"


def maps_of(job):
    """These programs print their pids."""
    return [Path(f"/tmp/perf-{word}.map") for word in job.stdout.split() if word.isdigit()]


def record(space, *command, options=(), **more):
    """Removes the maps, and keeps the list of them in `left`."""
    recording = space.record(*command, options=[*FAST, *options], **more)
    recording.left = [path for path in maps_of(recording.job) if path.exists()]
    for path in maps_of(recording.job):
        path.unlink(missing_ok=True)
    return recording


def self_times(recording):
    return dict(recording.columns("hotspots", "name self_cpu_s"))


def top(recording):
    """Leaves aside perfd's own entries: what page faults cost in "[kernel]" is up to the host."""
    return next(row for row in recording.rows("hotspots") if row["module"])


def hottest_path(recording, name):
    return max((row for row in recording.rows("samples") if name in row["path"]),
               key=lambda row: row["self_cpu_s"])


@pytest.fixture(scope="module")
def shares(module_space):
    """The last words of a Java command."""
    run_tool("javac", "-J-XX:TieredStopAtLevel=1", "-d", module_space.path,
             PROGRAMS / "Shares.java")
    return ["-cp", module_space.path, "Shares"]


def test_hot_java_method_is_the_top_hotspot_under_its_callers(space, shares):
    recording = record(space, *JAVA, *AT_EXIT, CALLERS, *shares)
    assert (top(recording)["name"], top(recording)["module"]) == ("Shares.heavy", "[java]")
    times = self_times(recording)
    assert times["Shares.heavy"] / (times["Shares.heavy"] + times["Shares.light"]) == \
        pytest.approx(0.75, abs=0.15)

    row = hottest_path(recording, "Shares.heavy")
    assert row["path"][-2:] in (["Shares.both", "Shares.heavy"], ["Interpreter", "Shares.heavy"])
    assert "JavaMain" in row["path"] and not row["cut"]
    assert [note for note in recording.json()["notes"] if "-XX:" in note] == []
    assert recording.left, "a map that the user asked for is theirs"


def test_excluded_java_method_gives_its_time_to_its_caller(space, shares):
    recording = record(space, *JAVA, *AT_EXIT, CALLERS, *shares, options=["--exclude", "*.heavy"])
    times = self_times(recording)
    assert "Shares.heavy" not in times and "[jit]" != top(recording)["name"]
    assert times.get("Shares.both", 0) + times.get("Interpreter", 0) > times["Shares.light"] > 0


def test_only_the_included_java_method_is_kept(space, shares):
    recording = record(space, *JAVA, *AT_EXIT, CALLERS, *shares, options=["--include", "*.heavy"])
    assert list(recording.hotspots("[java]").keys() - recording.hotspots(None)) == ["Shares.heavy"]
    assert top(recording)["name"] == "Shares.heavy"


def test_java_with_no_map_is_told_the_options(space, shares):
    recording = record(space, *JAVA, *shares)
    assert top(recording)["name"] == "[jit]"
    assert " ".join([*AT_EXIT, CALLERS]) in summary(recording)


def test_map_from_jcmd_names_earlier_samples_of_a_killed_java(space, shares):
    job = space.start_recording(*JAVA, *shares, "wait", options=FAST)
    job.wait_for_output("done")
    [path] = maps_of(job)
    pid = job.stdout.split()[0]
    space.run("jcmd", pid, "Compiler.perfmap")
    space.run("kill", "-KILL", pid)
    space.wait_until_idle()
    for left in path, Path(f"/tmp/.java_pid{pid}"):
        left.unlink()
    assert top(job.recording)["name"] == "Shares.heavy"
    assert f"no callers; start it with {CALLERS}" in summary(job.recording)


@pytest.fixture(scope="module")
def python(module_space):
    """Python 3.12, from where scripts/setup put it or found it."""
    own = ROOT / "build-python"
    if not own.exists():
        return shutil.which("python3.12") or pytest.fail("no Python 3.12; run scripts/setup test")
    if module_space.run("test", "-x", own / "bin" / "python3.12", status=None).returncode:
        own = shutil.copytree(own, module_space.path / "python", symlinks=True)
        run_tool("chmod", "-R", "a+rX", own)
    return own / "bin" / "python3.12"


@pytest.fixture(scope="module")
def script(module_space):
    return shutil.copy(PROGRAMS / "shares.py", module_space.path)


@pytest.fixture(scope="module")
def python_recording(module_space, python, script):
    return record(module_space, python, script)


def test_sampled_paths_name_python_functions(python_recording, script):
    row = hottest_path(python_recording, "Solver.step")
    assert row["path"][-4:] == ["shares.py:<module>", "main", "Solver.step", "burn"]
    assert not row["cut"]
    assert (top(python_recording)["name"], top(python_recording)["file"]) == ("burn", script)


def test_library_shows_under_the_python_function_that_called_it(python_recording):
    path = hottest_path(python_recording, "deflate")["path"]
    assert path.index("main") + 1 == path.index("pack") < path.index("deflate")


def test_forked_python_has_the_names_of_its_parent_and_its_own(python_recording):
    assert hottest_path(python_recording, "in_child")["path"][-4:] == [
        "shares.py:<module>", "main", "in_child", "burn"]


def test_maps_that_perfd_turned_on_are_owned_up_to_and_removed(python_recording):
    assert "PYTHONPERFSUPPORT=0 leaves it off" in python_recording.job.stderr
    assert len(maps_of(python_recording.job)) == 2 and not python_recording.left


def test_python_is_named_behind_a_launcher_and_filtered(space, python, script):
    recording = record(space, *OPEN_MPI.run(2), python, script, options=["--exclude", "burn"])
    assert top(recording)["name"] == "Solver.step"
    assert len(maps_of(recording.job)) == 4 and not recording.left


def test_map_that_the_user_turned_on_is_used_and_kept(space, python, script):
    recording = record(space, python, "-X", "perf", script)
    assert top(recording)["name"] == "burn"
    assert len(recording.left) == 2 and "PYTHONPERFSUPPORT" not in summary(recording)


def test_python_behind_a_shell_is_told_the_variable(space, python, script):
    recording = record(space, "sh", "-c", f"{python} {script}")
    assert "burn" not in self_times(recording)
    assert "start it with PYTHONPERFSUPPORT=1" in summary(recording)


def test_script_that_recurses_deeply_runs_as_ever_and_is_told_why(space, python):
    recording = record(space, python, "-c", """import sys, time
sys.setrecursionlimit(200000)
def down(depth): return depth and down(depth - 1)
down(100000)
end = time.process_time() + 0.4
while time.process_time() < end: sum(range(100000))""")
    assert "since the script sets its recursion limit" in summary(recording)


@pytest.mark.parametrize("options, given, seen", [
    ([], {}, "01"),
    ([], {"PYTHONPERFSUPPORT": 0}, "0"),
    (["--without", "sample"], {}, "None"),
])
def test_python_map_is_on_unless_refused_or_useless(space, python, options, given, seen):
    recording = space.record(python, "-c", SHOW_VARIABLE, options=options, env=given)
    assert recording.job.stdout == seen + "\n"


@pytest.mark.parametrize("version, seen", [
    ("3.11.9", ""), ("3.12.2", ""), ("3.12.3", "01"), ("3.13.12", ""), ("3.14.5", ""),
    ("3.14.6", "01"), ("3.14.6 free-threading build", ""),
])
def test_python_map_stays_off_in_versions_that_it_harms(space, version, seen):
    shim = space.path / "shims" / "python"
    shim.parent.mkdir()
    shim.write_text(f'#!/bin/sh\n[ "$1" = -VV ] && echo "Python {version} (main)" ||'
                    ' echo "$PYTHONPERFSUPPORT"\n')
    shim.chmod(0o755)
    assert space.record(shim, "job.py").job.stdout == seen + "\n"


def test_node_function_has_its_name_line_and_caller(space):
    script = shutil.copy(PROGRAMS / "shares.js", space.path)
    recording = record(space, "node", "--perf-basic-prof", "--no-turbo-inlining",
                       "--no-concurrent-recompilation", "--interpreted-frames-native-stack", script)
    assert [top(recording)[key] for key in ("name", "file", "line")] == ["heavy", script, 2]
    assert hottest_path(recording, "heavy")["path"][-2:] == ["outer", "heavy"]


def test_any_map_that_appears_at_exit_is_used_despite_bad_lines(space, program):
    recording = record(space, program("generator.c"), 'printf "junk\\n%s\\n" "$LINE" >$MAP')
    assert top(recording)["name"] == "made at run time"
    assert "lines that are not `START SIZE NAME`" in summary(recording)


@pytest.mark.parametrize("command, user, reason", [
    ("true", None, "have its runtime list it in /tmp/perf-PID.map"),
    ('echo "$LINE" >$MAP.new; touch -d "1 hour ago" $MAP.new; mv $MAP.new $MAP', None,
     "is older than its program"),
    ('echo "$LINE" >real; ln -s "$PWD/real" $MAP', None, "is not a regular file"),
    ("mkfifo $MAP", None, "is not a regular file"),
    pytest.param(f'echo "$LINE" >$MAP.new; chown {OTHER_USER} $MAP.new; mv $MAP.new $MAP', "root",
                 "belongs to another user", marks=needs_root),
], ids=["none", "stale", "link", "pipe", "foreign"])
def test_map_that_is_not_the_programs_own_names_nothing(space, program, command, user, reason):
    recording = record(space, program("generator.c"), command, user=user)
    assert top(recording)["name"] == "[jit]"
    assert reason in summary(recording)
