"""`perfd attach --inject` on jobs that were started without perfd, as a user who is not root."""
import platform
import signal
import time

import pytest

from harness import LAUNCHERS, OPEN_MPI, is_running, process_state, wait_for
from harness.lammps import EndlessMelt
from harness.processes import read_proc

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 processor")

BRIEFLY = ["--inject", "--duration", "1ms", "--without", "sample,sched,node", "-q", "--force",
           "-o", "brief.perfd"]


def is_injected(pid):
    return b"libperfd-inject.so" in read_proc(pid, "maps")


@pytest.fixture
def restless(space, program):
    def start(kind):
        job = space.start(program("mpi_restless.c", compiler=OPEN_MPI.compiler), kind)
        job.wait_for_output("ready")
        return job

    return start


@pytest.fixture
def veteran(space, program):
    def start(scenario, mpi=OPEN_MPI, flags=(), ranks=2):
        job = space.start(*mpi.run(ranks),
                          program("mpi_veteran.c", compiler=mpi.compiler, flags=flags), scenario)
        job.wait_for_output("ready", ranks)
        return job

    return start


def await_calls(attached, name, count):
    wait_for(lambda: attached.recording.named("mpi").get(name, {}).get("calls", 0) >= count,
             f"{count} calls of {name}")


def end(space, job):
    (space.path / "end").touch()
    job.finish()


def test_lammps_shows_its_mpi_calls_and_bytes_and_runs_on_unchanged(space):
    melt = EndlessMelt(space)
    attached = space.start_attached("--inject", melt.job.pid)
    await_calls(attached, "MPI_Send", 2000)
    recording = attached.detach()
    results = melt.go_on()
    assert not is_injected(melt.job.pid)
    melt.end()

    own = [row["name"] for row in recording.rows("hotspots") if "lammps" in (row["module"] or "")]
    assert own[0] == "LAMMPS_NS::PairLJCut::compute"
    calls = recording.named("mpi")
    # Each swap of atoms is a receive, a send and a wait. A rank may be caught amid one.
    assert calls["MPI_Wait"]["calls"] == pytest.approx(calls["MPI_Send"]["calls"], rel=0.1)
    assert calls["MPI_Wait"]["received_bytes"] == pytest.approx(calls["MPI_Send"]["sent_bytes"],
                                                                rel=0.1)
    assert set(recording.columns("messages", "sender receiver")) == {(0, 1), (1, 0)}
    assert "--inject" not in attached.stderr
    assert EndlessMelt(space).await_lines(len(results)) == results


def test_200_rounds_leave_a_restless_program_right(space, restless):
    """A process is stopped for its first injection alone, so each round has a new one too."""
    old = restless(0)
    for turn in range(200):
        new = restless(turn)
        space.perfd("attach", *BRIEFLY, old.pid, new.pid)
        assert new.finish().stdout == "ready\ninjected\n"
    assert old.finish().stdout == "ready\ninjected\n"


def test_killing_attach_even_while_it_injects_leaves_the_job_right(space, restless):
    outcomes = set()
    for turn in range(30):
        job = restless(turn)
        attached = space.start(space.installation.perfd, "attach", "--inject", "-o",
                               f"{turn}.perfd", job.pid)
        # Each turn is killed a little later in its start.
        wait_for(lambda: (space.path / f"{turn}.perfd").exists())
        time.sleep(turn / 1000)
        if turn == 29:
            wait_for(lambda: is_injected(job.pid))
        attached.signal_group(signal.SIGKILL)
        attached.wait_until_idle()
        assert process_state(job.pid) in "RSD"
        outcomes.add(job.finish().stdout)
    assert "ready\ninjected\n" in outcomes


@pytest.mark.parametrize("mpi, flags", [
    *((mpi, []) for mpi in LAUNCHERS), (OPEN_MPI, ["-Wl,-z,now,-z,relro"]),
    (OPEN_MPI, ["-fno-plt"]), (OPEN_MPI, ["-no-pie"])], ids=str)
def test_earlier_requests_and_communicators_work_and_each_attachment_counts_its_own(
        space, veteran, mpi, flags):
    job = veteran("rounds", mpi, flags)
    for turn in 1, 2, 3:
        attached = turn != 2 and space.start_attached("--inject", job.pid)
        (space.path / f"go{turn}").touch()
        job.wait_for_output("ready", 2 + 2 * turn)
        if not attached:
            continue
        recording = attached.detach()
        calls = {name: (row["calls"], row["sent_bytes"] or 0, row["received_bytes"] or 0)
                 for name, row in recording.named("mpi").items()}
        assert calls["MPI_Send"] == (10 * turn, 1000 * turn, 0)
        assert calls["MPI_Recv"] == (10 * turn, 0, 1000 * turn)
        assert (calls["MPI_Ssend"], calls["MPI_Wait"]) == ((2, 8, 0), (4, 0, 0))
        assert set(recording.columns("messages", "sender receiver messages")) == {
            (0, 1, 10 * turn + 1), (1, 0, 1)}
        assert "persistent requests that were made before" in recording.text()
    end(space, job)


def test_waits_are_estimated_and_blamed_on_the_late_rank(space, veteran):
    job = veteran("late")
    # With this head start, one rank's counts lie far ahead of the other's.
    first = space.start_attached("--inject", job.processes("mpi_veteran")[0])
    await_calls(first, "MPI_Allreduce", 4)
    first.detach()
    both = space.start_attached("--inject", job.pid)
    await_calls(both, "MPI_Allreduce", 40)
    recording = both.detach()
    end(space, job)

    report = recording.json("waits")
    counts = report["analysis"]
    assert counts["matched_messages"] >= counts["messages"] - 4 > 4
    assert counts["matched_collectives"] >= counts["collectives"] - 8 > 8
    inside = recording.named("mpi", "--rank", 0)
    for kind, call in ("late_sender", "MPI_Wait"), ("collective", "MPI_Allreduce"):
        waited_s = sum(row["wait_s"] for row in report["rows"]
                       if (row["kind"], row["rank"], row["cause_rank"]) == (kind, 0, 1))
        assert waited_s > 0.5 * inside[call]["total_s"], kind
    assert "waits are estimates" in recording.text("waits")


def test_wrappers_are_out_of_the_way_after_detaching(space, veteran):
    def modules(*options):
        attached = space.start_attached(job.pid, *options)
        wait_for(lambda: sum(row["samples"] for row in attached.recording.rows("hotspots")) >= 30)
        return {row["module"] for row in attached.detach().rows("hotspots")}

    job = veteran("chatter", ranks=1)
    assert "mpi-openmpi.so" in modules("--inject")
    after = modules()
    assert any("libmpi" in (name or "") for name in after)
    assert not after & {"mpi-openmpi.so", "libperfd.so.0"}
    end(space, job)


def test_job_under_perfd_run_needs_no_injection(space, program):
    job = space.start_recording(
        *OPEN_MPI.run(1), program("mpi_veteran.c", compiler=OPEN_MPI.compiler), "chatter")
    job.wait_for_output("ready")
    [pid] = job.processes("mpi_veteran")
    space.perfd("attach", "--inject", "--duration", "100ms", "-o", "look.perfd", pid)
    assert space.recording("look.perfd").named("mpi")["MPI_Init"]["calls"] == 1
    assert not is_injected(pid)
    end(space, job)


def test_thread_that_stays_in_the_loader_is_given_up_with_the_reason(space, restless):
    job = restless("loader")
    refusal = space.perfd("attach", "--inject", job.pid, status=1).stderr
    assert "none of its threads was safely outside the allocator, the loader" in refusal
    assert not is_injected(job.pid) and not list(space.path.iterdir())

    other = restless(4)
    partly = space.perfd("attach", "--inject", "--duration", "100ms", job.pid, other.pid)
    assert "1 of 2 processes have samples only" in partly.stderr
    assert other.finish().stdout == "ready\ninjected\n"
    job.finish()


def test_stopped_job_stays_stopped_and_is_refused_with_the_remedy(space, veteran):
    job = veteran("chatter", ranks=1)
    [pid] = job.processes("mpi_veteran")
    space.run("kill", "-STOP", pid)
    wait_for(lambda: process_state(pid) == "T")
    assert f"kill -CONT {pid}" in space.perfd("attach", "--inject", pid, status=1).stderr
    assert process_state(pid) == "T"
    space.run("kill", "-CONT", pid)
    end(space, job)


def test_debugger_is_named(space, restless):
    job = restless("loader")
    debugger = space.start("gdb", "-nx", "-p", job.pid)
    wait_for(lambda: f"TracerPid:\t{debugger.pid}".encode() in read_proc(job.pid, "status"))
    refusal = space.perfd("attach", "--inject", job.pid, status=1).stderr
    assert f"traced by process {debugger.pid} (gdb); detach that debugger first" in refusal


def test_job_without_mpi_is_sampled_and_left_alone(space, spawner):
    job = spawner()
    attached = space.perfd("attach", "--inject", "--duration", "100ms", job.pid)
    assert "no process has an MPI library" in attached.stderr
    assert is_running(job.pid) and not is_injected(job.pid)
    assert "turned off" in space.perfd("attach", "--inject", "--without", "mpi", job.pid,
                                       status=2).stderr


def test_top_shows_the_share_of_mpi(space, veteran):
    job = veteran("late")
    frame = space.perfd("top", "--once", "--inject", job.pid).stdout
    assert "MPI_Wait" in frame or "MPI_Allreduce" in frame
    assert all(map(is_injected, job.processes("mpi_veteran")))
    end(space, job)
