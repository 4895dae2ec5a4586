"""`perfd stacks` and --hang-after on real jobs that are stuck, as a user who is not root."""
import re
import signal
from pathlib import Path

import pytest

from harness import OPEN_MPI, PROGRAMS, each_mpi, process_state, wait_for
from harness.standstill import await_story, stacks

each_way = pytest.mark.parametrize("way", ["recording", "pid"])


@pytest.fixture
def stuck(space, program):
    def start(scenario, ranks=2, mpi=OPEN_MPI, recorded=True, **options):
        command = [*mpi.run(ranks), program("mpi_stuck.c", compiler=mpi.compiler), scenario]
        job = (space.start_recording if recorded else space.start)(*command, **options)
        job.wait_for_output("stuck", ranks)
        return job

    return start


def line_of(function):
    lines = (PROGRAMS / "mpi_stuck.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 3) if f"void {function}(" in line)


@each_mpi
@each_way
def test_ranks_that_each_receive_first_are_deadlocked_at_their_call_sites(space, stuck, mpi, way):
    job = stuck("receive_first", mpi=mpi)
    left, right = (f"{name} (mpi_stuck.c:{line_of(name)})" for name in ("ask_left", "ask_right"))
    subject = job.recording if way == "recording" else job.pid
    rows = await_story(space, subject, r"^Deadlock: rank 0 has waited .* " + re.escape(
        f"in MPI_Recv at {left} for rank 1, which waits in MPI_Recv at {right} for rank 0."))
    assert {ranks: (row["path"], row["call_site"], row["waiting_on"], row["deadlocked"])
            for ranks, row in rows.items()} == {(0,): (["MPI_Recv"], left, [1], True),
                                                (1,): (["MPI_Recv"], right, [0], True)}
    text = space.perfd("stacks", subject).stdout
    assert text.startswith("Deadlock: ") and f"    MPI_Recv, called from {right}\n" in text


@pytest.mark.parametrize("scenario, ranks, call", [("send_first", 2, "MPI_Send"),
                                                   ("wait_first", 3, "MPI_Waitall")])
def test_deadlock_is_a_finding_after_the_job_is_killed(space, stuck, scenario, ranks, call):
    job = stuck(scenario, ranks)
    [row] = await_story(space, job.recording, "^Deadlock").values()
    assert (row["path"], row["ranks"], row["waiting_on"]) == ([call], *[list(range(ranks))] * 2)
    job.signal_group(signal.SIGKILL)
    space.wait_until_idle()
    assert call in job.recording.named("findings", key="kind")["deadlock"]["text"]


@each_mpi
def test_rank_that_skips_a_barrier_is_the_one_that_the_others_wait_for(space, stuck, mpi):
    job = stuck("skip_and_finish", 3, mpi)
    rows = await_story(space, job.recording,
                       r"^Deadlock: ranks 0,2 have waited .* in MPI_Barrier at meet .* for rank 1, "
                       r"which waits in MPI_Finalize")
    assert rows[0, 2]["waiting_on"] == [1] and rows[0, 2]["deadlocked"]


@each_way
def test_rank_that_is_late_is_named_with_its_stack_and_is_no_deadlock(space, stuck, way):
    job = stuck("come_late", 4)
    rows = await_story(space, job.recording if way == "recording" else job.pid,
                       r"^Ranks 0,2-3 have waited .* for rank 1, which is in .*dawdle")
    assert [(row["waiting_on"], row["deadlocked"]) for row in rows.values()] == [([1], False)]
    (space.path / "go").touch()
    job.finish()


def test_only_the_members_of_a_communicator_are_waited_for(space, stuck):
    job = stuck("late_in_half", 5)

    def both_halves():
        rows = await_story(space, job.recording, "have waited")
        return {(0, 4), (1, 3)} <= rows.keys() and rows

    rows = wait_for(both_halves)
    assert (rows[0, 4]["waiting_on"], rows[0, 4]["deadlocked"]) == ([2], False)
    assert (rows[1, 3]["waiting_on"], rows[1, 3]["deadlocked"]) == ([0, 1, 2, 3, 4], False)


def test_ranks_without_the_agent_are_merged_by_their_stacks(space, stuck):
    job = stuck("come_late", 4, recorded=False)

    def places():
        return {tuple(row["ranks"]): row["path"] for row in stacks(space, job.pid)["rows"]
                if "come_late" in (row["path"] or ())}

    found = wait_for(lambda: set(now := places()) == {(0, 2, 3), (1,)} and now)
    assert found[0, 2, 3][-2:] == ["meet", "MPI_Barrier"] or found[0, 2, 3][-1] == "PMPI_Barrier"
    assert "dawdle" in found[1, ]
    assert not list(Path(space.environment["TMPDIR"]).glob("perfd-*"))
    (space.path / "go").touch()
    job.finish()


@pytest.mark.parametrize("flags", [[], ["-O0"]], ids=["optimised", "frame pointers"])
def test_every_thread_is_shown_and_none_is_disturbed(space, program, flags):
    job = space.start(program("blocked.c", flags=flags))

    def blocked_count():
        return sum(process_state(f"{job.pid}/task/{task.name}") == "S"
                   for task in Path(f"/proc/{job.pid}/task").iterdir())

    wait_for(lambda: blocked_count() == 5)
    for _ in range(10):
        rows = stacks(space, job.pid)["rows"]
        threads = {name: row["threads"] for row in rows for name in row["path"]
                   if name.startswith("in_") or name == "main"}
        assert threads == {"main": 1, "in_epoll": 3, "in_long_write": 1, "in_loop": 1}
    job.write("\n")
    job.finish()


@pytest.mark.parametrize("name", ["", "100%"])
def test_stacks_of_a_process_are_shown_whatever_tmpdir_is(space, program, name):
    folder = space.path / name
    folder.mkdir(exist_ok=True)
    folder.chmod(0o777)
    job = space.start(program("blocked.c", flags=["-O0"]))
    wait_for(lambda: "in_epoll" in space.perfd("stacks", job.pid,
                                               env={"TMPDIR": name and folder}).stdout)
    job.write("\n")
    job.finish()


def test_debugger_that_is_attached_is_named(space, program):
    job = space.start(program("blocked.c", flags=["-O0"]))
    tracer = space.start("gdb", "-q", "-nx", "-p", job.pid, "-ex", "echo holding\\n")
    tracer.wait_for_output("holding")
    notes = " ".join(stacks(space, job.pid)["notes"])
    assert f"is being traced by process {tracer.pid} (gdb); detach that debugger first" in notes


@pytest.mark.parametrize("arguments, status, message", [
    ([], 1, "there is no recording"), ([4194303], 1, "there is no process 4194303"),
    (["x.perfd", 1], 2, "not both"), ([1, "--format", "xml"], 2, "xml"),
    (["--name"], 2, "--name needs a value"), (["--name", "no-such-program"], 1, "is named")])
def test_wrong_request_is_explained(space, arguments, status, message):
    assert message in space.perfd("stacks", *arguments, status=status).stderr
    assert not list(Path(space.environment["TMPDIR"]).glob("perfd-*"))


@pytest.mark.parametrize("around_ranks", [False, True], ids=["around mpirun", "around ranks"])
def test_hang_is_said_once_and_its_stacks_outlast_it(space, program, around_ranks):
    launcher, job = OPEN_MPI.run(2), program("mpi_stuck.c", compiler=OPEN_MPI.compiler)
    running = space.start_recording(*[] if around_ranks else launcher, job, "poll_in_vain",
                                    launcher=launcher if around_ranks else [],
                                    options=["--hang-after", "2s", "--quiet"])
    running.wait_for_output("has been waiting in MPI for .* --view hang$", stream="stderr")
    recording = running.recording
    seen = [row for row in recording.rows("hang") if row["polling"]]
    assert [(row["ranks"], row["path"], row["waiting_on"], row["deadlocked"]) for row in seen] == [
        ([0, 1], ["MPI_Iprobe"], [0, 1], None)]
    assert seen[0]["waiting_s"] >= 2 and "poll_in_vain" in seen[0]["sampled_path"]

    start_s = recording.rows("ranks")[0]["wall_s"]
    wait_for(lambda: recording.rows("ranks")[0]["wall_s"] > start_s + 2.5)
    (space.path / "go").touch()
    running.finish()
    space.wait_until_idle()
    assert running.stderr.count("perfd: ") == 1
    assert [row["waiting_s"] for row in recording.rows("hang") if row["polling"]] == [
        seen[0]["waiting_s"]]
    assert "has polled" in recording.named("findings", key="kind")["hang"]["text"]


@pytest.mark.parametrize("scenario", ["keep_talking", "come_late"])
def test_job_in_which_one_rank_gets_on_is_no_hang(space, stuck, scenario):
    job = stuck(scenario, options=["--hang-after", "2s", "--quiet"])
    job.recording.wait_until_readable()
    start_s = wait_for(lambda: job.recording.rows("ranks"))[0]["wall_s"]
    wait_for(lambda: job.recording.rows("ranks")[0]["wall_s"] > start_s + 3)
    (space.path / "go").touch()
    assert job.finish().stderr == "" and job.recording.rows("hang") == []
