"""Calls, messages and bytes are exact, under Open MPI and MPICH."""
import re

import pytest

from harness import ROOT, each_mpi
from harness.traffic import POINT_TO_POINT, calls, messages, plain

pytestmark = each_mpi


@pytest.fixture
def record(space, program, mpi):
    def record(sources, *arguments, ranks=2, flags=()):
        job = program(*sources.split(), compiler=mpi.compiler, flags=[f"-I{ROOT}", *flags])
        return space.record(*mpi.run(ranks), job, *arguments)

    return record


@pytest.mark.parametrize("scenario", POINT_TO_POINT)
def test_point_to_point_traffic_is_exact(record, scenario):
    recording = record("mpi_messages.c", scenario)
    assert (*calls(recording), messages(recording)) == POINT_TO_POINT[scenario]


def test_job_view_names_the_library(record, mpi):
    facts = record("mpi_messages.c", "exchanges").facts()
    assert facts["mpi"].startswith({"openmpi": "Open MPI v", "hydra": "MPICH Version: "}[mpi.name])
    assert facts["ranks"] == "2"


def test_freed_receive_is_counted_by_its_sender_with_a_note(record):
    recording = record("mpi_messages.c", "freed_receive")
    assert messages(recording) == {(0, 1): (1, 7)}
    assert "MPI_Request_free before it completed" in recording.notes()


def test_receive_costs_the_same_behind_30000_others(record):
    recording = record("mpi_messages.c", "crowd", ranks=1)
    forward, backward = map(int, recording.job.stdout.split())
    assert backward < 20 * forward
    assert messages(recording) == {(0, 0): (60000, 60000)}


def test_pcontrol_pauses_and_resumes(record):
    assert [rank["Sendrecv"] for rank in calls(record("mpi_messages.c", "paused"))] == [
        (2, 5, 5)] * 2


def test_one_recorded_rank_neither_hangs_nor_misses_a_message(space, program, mpi):
    job = program("mpi_messages.c", compiler=mpi.compiler)
    space.run(*mpi.run(1), job, "exchanges", ":", "-np", 1, "perfd-run", job, "exchanges")
    _, *expected = POINT_TO_POINT["exchanges"]
    assert [*calls(space.recording()), messages(space.recording())] == expected


# For each collective, the bytes that ranks 0, 1 and 2 send, and those that they receive.
ALL_RANKS = {
    "Barrier": ((0, 0, 0), (0, 0, 0)),
    "Bcast": ((0, 20, 0), (20, 0, 20)),
    "Reduce": ((12, 12, 12), (0, 12, 0)),
    "Gather": ((8, 8, 8), (0, 24, 0)),
    "Gatherv": ((4, 8, 12), (0, 24, 0)),
    "Scatter": ((0, 24, 0), (8, 8, 8)),
    "Scatterv": ((0, 24, 0), (4, 8, 12)),
    "Allreduce": ((16, 16, 16), (16, 16, 16)),
    "Scan": ((4, 4, 4), (4, 4, 4)),
    "Exscan": ((4, 4, 4), (0, 4, 4)),
    "Reduce_scatter": ((24, 24, 24), (4, 8, 12)),
    "Reduce_scatter_block": ((24, 24, 24), (8, 8, 8)),
    "Allgather": ((8, 8, 8), (24, 24, 24)),
    "Allgatherv": ((4, 8, 12), (24, 24, 24)),
    "Alltoall": ((24, 24, 24), (24, 24, 24)),
    "Alltoallv": ((24, 36, 48), (24, 36, 48)),
    "Alltoallw": ((7, 14, 13), (7, 14, 13)),
}
ROW_OF_THREE = {
    "Neighbor_allgather": ((8, 8, 8), (8, 16, 8)),
    "Neighbor_allgatherv": ((4, 8, 12), (8, 16, 8)),
    "Neighbor_alltoall": ((8, 16, 8), (8, 16, 8)),
    "Neighbor_alltoallv": ((8, 12, 4), (4, 12, 8)),
    "Neighbor_alltoallw": ((8, 12, 4), (4, 12, 8)),
}
COLLECTIVES = {
    "separate": ALL_RANKS,
    "in_place": ALL_RANKS,
    "between_groups": {
        "Bcast": ((0, 20, 0), (0, 0, 20)),
        "Reduce": ((0, 0, 12), (0, 12, 0)),
        "Gather": ((0, 0, 8), (0, 8, 0)),
        "Scatter": ((0, 4, 0), (0, 0, 4)),
        "Allgather": ((8, 8, 8), (8, 8, 16)),
        "Alltoall": ((4, 4, 8), (4, 4, 8)),
    },
    "grid": ROW_OF_THREE,
    "graph": ROW_OF_THREE,
    "fan": {
        "Neighbor_allgather": ((8, 0, 0), (0, 8, 8)),
        "Neighbor_allgatherv": ((4, 0, 0), (0, 4, 4)),
        "Neighbor_alltoall": ((16, 0, 0), (0, 8, 8)),
        "Neighbor_alltoallv": ((12, 0, 0), (0, 4, 8)),
        "Neighbor_alltoallw": ((12, 0, 0), (0, 4, 8)),
    },
}


@pytest.mark.parametrize("blocking", [True, False], ids=["blocking", "nonblocking"])
@pytest.mark.parametrize("scenario", COLLECTIVES)
def test_collective_bytes_are_exact(record, scenario, blocking):
    recording = record("mpi_collectives.c", scenario, ranks=3,
                       flags=[] if blocking else ["-DNONBLOCKING"])
    counted = [{name: row for name, row in rank.items() if not re.search("Wait|create|split", name)}
               for rank in calls(recording)]
    assert counted == [
        {name if blocking else "I" + name.lower(): (1, sent[rank], received[rank])
         for name, (sent, received) in COLLECTIVES[scenario].items()} for rank in range(3)]
    assert messages(recording) == {}


# The size of each message, which is also its tag, by its sender and receiver in the world.
COMMUNICATORS = {
    "constructors": {(2, 1): [1, 2, 4, 64, 128, 4096, 8192, 16384, 3, 5], (1, 2): [8],
                     (2, 0): [16, 32], (0, 2): [256, 512], (0, 1): [1024, 2048]},
    "unseen": {(0, 1): [1], (1, 2): [2], (2, 0): [4]},
    "freed_in_flight": {(2, 0): [9]},
}


@pytest.mark.parametrize("scenario", COMMUNICATORS)
def test_peers_are_world_ranks_on_any_communicator(record, scenario):
    assert messages(record("mpi_communicators.c", scenario, ranks=3)) == {
        pair: (len(sizes), sum(sizes)) for pair, sizes in COMMUNICATORS[scenario].items()}


def spy(record, scenario):
    """What the wrappers tell the agent, as mpi_spy.c prints it."""
    return record("mpi_communicators.c mpi_spy.c", scenario, ranks=3,
                  flags=["-rdynamic"]).job.stdout


def test_members_agree_on_a_communicators_id_and_no_two_share_one(record):
    output = spy(record, "constructors")
    seen = {kind: {int(tag): (int(peer), communicator) for peer, tag, communicator
                   in re.findall(rf"^{kind} (\S+) (\d+) (\d+)$", output, re.MULTILINE)}
            for kind in ("send", "receive")}
    assert seen["send"].keys() == seen["receive"].keys()
    for (sender, receiver), tags in COMMUNICATORS["constructors"].items():
        for tag in tags:
            communicator = seen["send"][tag][1]
            assert (seen["send"][tag], seen["receive"][tag]) == (
                (receiver, communicator), (sender, communicator))
    assert len({communicator for _, communicator in seen["send"].values()}) == len(seen["send"])


def test_blocking_call_names_the_world_ranks_that_it_may_wait_for(record):
    output = spy(record, "waits")
    assert re.findall(r"^await (.*)$", output, re.MULTILINE) == ["2", "2", "2", "2 1 0", "2 1"]


def test_one_sided_bytes_are_exact(record):
    both = plain(Win_allocate=1, Win_fence=1, Barrier=1, Win_post=1, Win_start=1, Win_complete=1,
                 Win_wait=1, Win_free=1)
    recording = record("mpi_transfers.c", "windows")
    assert calls(recording) == [
        {**both, **plain(Win_lock=1, Win_flush=1, Win_unlock=1, Wait=4), "Put": (2, 4, 0),
         "Get": (1, 0, 8), "Accumulate": (1, 12, 0), "Get_accumulate": (1, 16, 16),
         "Fetch_and_op": (1, 0, 4), "Compare_and_swap": (1, 8, 4), "Rput": (1, 20, 0),
         "Rget": (1, 0, 24), "Raccumulate": (1, 28, 0), "Rget_accumulate": (1, 0, 32)},
        both]
    assert messages(recording) == {}


def test_file_bytes_are_exact_and_the_librarys_own_calls_are_left_out(record):
    both = {**plain(File_open=1, File_set_view=1, File_seek=1, File_sync=1, Barrier=1, Wait=2,
                    File_read_at_all_end=1, File_close=1),
            "File_write_at_all": (1, 100, 0), "File_write": (2, 3, 0), "File_iwrite_at": (1, 5, 0),
            "File_read_at_all_begin": (1, 0, 7), "File_iread": (1, 0, 9)}
    assert calls(record("mpi_transfers.c", "files")) == [
        {**both, "File_read_at": (1, 0, 100)}, {**both, "File_read_at": (1, 0, 10)}]


def test_threads_that_communicate_at_once_are_exact(record):
    recording = record("mpi_threads.c", ranks=1)
    assert calls(recording) == [{**plain(Irecv=20000, Comm_free=1), "Isend": (20000, 50000, 0),
                                 "Waitall": (20000, 0, 50000)}]
    assert messages(recording) == {(0, 0): (20000, 50000)}


def test_failed_calls_raise_one_error_each_and_move_nothing(record):
    recording = record("mpi_errors.c", "invalid_arguments")
    assert calls(recording) == [
        plain(Send=3, Recv=1, Irecv=1, Wait=1, Waitall=1, Bcast=1, Comm_dup=1)] * 2
    assert messages(recording) == {}


def test_receive_that_succeeds_beside_a_truncated_one_counts(record):
    assert calls(record("mpi_errors.c", "truncated"))[1]["Waitall"] == (1, 0, 5)


def test_calls_count_again_after_an_error_handler_jumps_out(record):
    recording = record("mpi_errors.c", "lost_exit")
    assert calls(recording) == [plain(Send=1, Barrier=2)] * 2
    assert all(len(row["path"]) == 1 for row in recording.rows("tree"))
