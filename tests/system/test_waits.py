"""A delay is planted in one function of one rank, and `waits` names both, with the time."""
import functools
import shutil
import sys

import pytest

from harness import OPEN_MPI, PROGRAMS, each_mpi
from harness.calls import summary
from harness.delays import KEEP_FRAMES, Delays, names, total_s
from harness.planted import BASIC, BUILDS, SAMPLES, delays_program

# Like BASIC, these give the kind of each pattern's wait, and the call that it is in.
PAIRS = {
    "large_send": ("late_receiver", "MPI_Send"),
    "broadcast": ("collective", "MPI_Bcast"),
    "reduce": ("collective", "MPI_Reduce"),
    "exchange": ("late_sender", "MPI_Sendrecv"),
    "nonblocking": ("late_sender", "MPI_Waitall"),
    "nonblocking_send": ("late_receiver", "MPI_Wait"),
    "persistent": ("late_sender", "MPI_Wait"),
    "probe": ("late_sender", "MPI_Probe"),
    "matched_probe": ("late_sender", "MPI_Mprobe"),
    "test_loop": ("late_sender", "MPI_Test"),
    "probe_loop": ("late_sender", "MPI_Iprobe"),
    "out_of_order": ("late_sender", "MPI_Wait"),
    "behind_wildcard": ("late_sender", "MPI_Recv"),
    "after_cancel": ("late_sender", "MPI_Recv"),
    "after_free": ("late_sender", "MPI_Recv"),
    "nonblocking_collective": ("collective", "MPI_Wait"),
    "fence": ("collective", "MPI_Win_fence"),
    "duplicate": ("collective", "MPI_Comm_dup"),
    "in_thread": ("late_sender", "MPI_Recv"),
}
CAREFREE = ["small_send", "early_broadcast"]
CHAINS = {"chain": ("late_sender", "MPI_Recv"), "mixed_chain": ("late_receiver", "MPI_Ssend")}
TRIPLES = {
    "reordered": ("collective", "MPI_Bcast"),
    "subset": ("collective", "MPI_Barrier"),
    "inter_message": ("late_sender", "MPI_Recv"),
    "inter_collective": ("collective", "MPI_Allreduce"),
}

each_build = pytest.mark.parametrize("build", BUILDS)


@pytest.fixture(scope="module")
def plant(module_space, program):
    """One job runs many patterns, and their tests share it. Of 2 ranks 1 is late, and of 3, 0."""
    @functools.cache
    def plant(mpi, *patterns, build="unmodified", delay="long", ranks=2):
        job = delays_program(program, mpi, build)
        return Delays(module_space.record(*mpi.run(ranks), job, 3 - ranks, delay, *patterns,
                                          options=SAMPLES))

    return plant


@each_mpi
@each_build
@pytest.mark.parametrize("pattern", BASIC)
def test_wait_is_traced_to_the_planted_delay(plant, mpi, build, pattern):
    delays = plant(mpi, *BASIC, build=build)
    delays.check(pattern, *BASIC[pattern])
    assert total_s(delays.rows(pattern, 1)) < 0.1 * delays.measured_s(pattern, 0, 1)


@each_mpi
@each_build
def test_work_that_all_ranks_share_is_not_blamed(plant, mpi, build):
    plant(mpi, "receive", build=build, delay="then_shared_work").check("receive", *BASIC["receive"])


@each_mpi
@each_build
def test_sleeping_delay_is_found(plant, mpi, build):
    delays = plant(mpi, "allreduce", build=build, delay="asleep")
    # Nothing samples a sleeping thread, so only a measured function can be named.
    delays.check("allreduce", *BASIC["allreduce"],
                 cause=".*" if build == "unmodified" else "planted_delay")


@each_mpi
@each_build
def test_many_short_delays_add_up(plant, mpi, build):
    plant(mpi, "receive", build=build, delay="short").check("receive", *BASIC["receive"])


@each_mpi
@pytest.mark.parametrize("pattern", PAIRS)
def test_wait_is_found_in_any_kind_of_call(plant, mpi, pattern):
    plant(mpi, *PAIRS, *CAREFREE).check(pattern, *PAIRS[pattern])


@each_mpi
@pytest.mark.parametrize("pattern", CAREFREE)
def test_call_that_returns_before_its_peer_comes_is_no_wait(plant, mpi, pattern):
    delays = plant(mpi, *PAIRS, *CAREFREE)
    assert total_s(delays.rows(pattern, 0)) < 0.1 * delays.measured_s(pattern, 0, 1)


@each_mpi
def test_folded_polls_are_counted_and_do_not_fill_the_ring(plant, mpi):
    delays = plant(mpi, *PAIRS, *CAREFREE)
    calls = delays.recording.named("mpi")
    for pattern in "test_loop", "probe_loop":
        polls = sum(round.polls for round in delays.rounds[pattern, 0])
        assert calls[PAIRS[pattern][1]]["calls"] == polls
    source = delays.recording.sources()["mpi"]
    polled_s = delays.measured_s("test_loop", 0, 1) + delays.measured_s("probe_loop", 0, 1)
    assert source["lost"] == 0 and source["kept"] < 2000 + 2000 * polled_s


@each_mpi
@each_build
@pytest.mark.parametrize("pattern", CHAINS)
def test_chain_of_waits_leads_to_its_first_rank(plant, mpi, build, pattern):
    delays = plant(mpi, *CHAINS, build=build, ranks=3)
    delays.check(pattern, *CHAINS[pattern], waiter=1, late=0)
    delays.check(pattern, "late_sender", "MPI_Recv", waiter=2, late=0)


@each_mpi
@pytest.mark.parametrize("pattern", TRIPLES)
def test_cause_is_a_world_rank_on_any_communicator(plant, mpi, pattern):
    plant(mpi, *TRIPLES, "neighbours", ranks=3).check(pattern, *TRIPLES[pattern], waiter=2, late=0)


@each_mpi
def test_rank_waits_only_for_its_neighbours_and_its_communicator(plant, mpi):
    delays = plant(mpi, *TRIPLES, "neighbours", ranks=3)
    delays.check("neighbours", "collective", "MPI_Neighbor_allgather", waiter=1, late=0)
    assert delays.rows("subset", 1) == []
    assert not any(names(row["cause_path"], "planted_delay") and
                   row["wait_s"] > 0.1 * delays.planted_s("neighbours", 2, 0)
                   for row in delays.rows("neighbours", 2))


@each_mpi
def test_fortran_waits_name_the_programs_routines(space, program, mpi):
    job = program("mpi_delays.f90", compiler=mpi.fortran_compiler,
                  flags=["-fno-inline", *KEEP_FRAMES])
    # Only a sample tells who called a binding, and a rank that yields a busy core gets none.
    delays = Delays(space.record(*mpi.run(2, yields=False), job, options=SAMPLES))
    for pattern in BASIC:
        delays.check(pattern, *BASIC[pattern])


def test_mpi4py_waits_name_the_native_code(space):
    script = shutil.copy(PROGRAMS / "mpi_delays.py", space.path)
    delays = Delays(space.record(*OPEN_MPI.run(2), sys.executable, script, options=SAMPLES))
    for pattern, (kind, call) in {**BASIC, "receive": ("late_sender", "MPI_Mprobe")}.items():
        delays.check(pattern, kind, call, function=call, cause="deflate")


@each_mpi
def test_findings_lead_the_summary_with_the_delay(plant, mpi):
    recording = plant(mpi, *PAIRS, *CAREFREE).recording
    finding = recording.rows("findings")[0]
    assert finding["rank"] == 1 and "planted_delay" in finding["text"]
    assert recording.rows(finding["view"])
    text = summary(recording)
    assert text.index(finding["text"]) < text.index("compute")


@each_mpi
@each_build
def test_critical_path_runs_through_the_delay(plant, mpi, build):
    delays = plant(mpi, *BASIC, build=build)
    rows = [row for row in delays.recording.rows("critical-path")
            if names(row["path"], "planted_delay")]
    planted_ns = sum(round.end_ns - round.start_ns
                     for pattern in BASIC for round in delays.rounds[pattern, 1])
    assert {row["rank"] for row in rows} == {1}
    assert sum(row["duration_s"] for row in rows) == pytest.approx(planted_ns / 1e9, rel=0.1)


@each_mpi
def test_healthy_job_has_no_finding(space, program, mpi):
    # On a busy machine the scheduler's data would show an intruder, and be right.
    recording = space.record(*mpi.run(2), program("mpi_order.c", compiler=mpi.compiler), "balanced",
                             options=["--without", "sched"])
    findings = recording.json("findings")
    assert findings["analysis"]["matched_messages"] == 4
    assert findings["rows"] == []
