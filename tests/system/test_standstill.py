"""Who waits for whom, on handmade recordings whose answers are exact."""
import pytest

from harness.handmade import File, at, save
from harness.standstill import verdicts, wait


def test_rank_that_waits_for_a_cycle_is_deadlocked_and_one_with_another_hope_is_not(space):
    file = File()
    wait(file, 0, "MPI_Recv", 1)
    wait(file, 1, "MPI_Recv", 0)
    wait(file, 2, "MPI_Recv", 1)
    wait(file, 3, "MPI_Waitany", "0,4")
    file.position(file.rank(4), "solve", entered=1)
    assert verdicts(space, file) == {0: True, 1: True, 2: True, 3: False}


def test_long_ring_across_nodes_is_one_row(space):
    files = [File(f"node{host}") for host in range(4)]
    for rank in range(4000):
        wait(files[rank // 1000], rank, "MPI_Recv", (rank + 1) % 4000)
    document = save(space, *files).json("stacks")
    [row] = document["rows"]
    assert row["deadlocked"] and row["ranks"] == row["waiting_on"] == list(range(4000))
    assert document["notes"][0].endswith(", and so on.")


@pytest.mark.parametrize("since, verdict", [(9.9, None), (9, True)])
def test_young_cycle_is_not_yet_a_deadlock(space, since, verdict):
    file = File()
    wait(file, 0, "MPI_Recv", 1)
    wait(file, 1, "MPI_Recv", 0, since=since)
    assert verdicts(space, file) == {0: verdict, 1: verdict}


def test_waits_that_nodes_saw_at_different_times_need_not_be_a_cycle(space):
    early, late = File("early", wall=7), File("late", wall=10)
    wait(early, 0, "MPI_Recv", 1)
    wait(late, 1, "MPI_Recv", 0, since=8)
    assert verdicts(space, early, late) == {0: None, 1: None}


@pytest.mark.parametrize("wall, verdict", [(10, None), (100, True)])
@pytest.mark.parametrize("case", ["send and receive", "message on its way"])
def test_message_that_may_be_large_gets_time(space, case, wall, verdict):
    file = File(wall=wall)
    wait(file, 0, "MPI_Recv", 1)
    if case == "send and receive":
        wait(file, 1, "MPI_Send", 0, "SEND")
    else:
        file.traffic(wait(file, 1, "MPI_Wait", 0), "MPI_Isend", "SENT", 0, 1, 2**40)
    assert verdicts(space, file) == {0: verdict, 1: verdict}


def test_another_thread_that_uses_mpi_could_still_send(space):
    file = File()
    wait(file, 0, "MPI_Recv", 1)
    wait(file, 1, "MPI_Recv", 0)
    sender = file.thread(2, 1)
    file.call(sender, "MPI_Send")
    file.position(sender)
    assert verdicts(space, file) == {0: False, 1: False}


def test_member_that_has_been_through_a_reduction_is_not_waited_for(space):
    file = File()
    wait(file, 0, "MPI_Reduce", "0-4/2", "COLLECTIVE", communicator=7, number=3)
    wait(file, 2, "MPI_Bcast", "0-4/2", "COLLECTIVE", communicator=7, number=4)
    file.position(file.rank(4), "solve", entered=1)
    rows = save(space, file).named("stacks", key="path")
    assert rows["MPI_Reduce", ]["waiting_on"] == [4]
    assert rows["MPI_Bcast", ]["waiting_on"] == [0, 4]
    assert rows["MPI_Reduce", ]["deadlocked"] is False


def test_rank_that_is_absent_or_gone_is_said_to_be(space):
    file = File()
    wait(file, 0, "MPI_Recv", 1)
    assert "for rank 1, which is not in this recording." in save(space, file).text("stacks")
    file.rank(1, end=2)
    assert "for rank 1, which has exited." in save(space, file).text("stacks")


@pytest.mark.parametrize("end, place, whereabouts", [
    (7, None, "has exited"), (9, None, "is still running"), (9, "solve", "is in solve")])
def test_hang_tells_of_a_rank_as_it_was_then(space, end, place, whereabouts):
    file = File()
    wait(file, 0, "MPI_Recv", 1)
    awaited = file.rank(1, end=end)
    if place:
        file.position(awaited, place, entered=1)
    file.node.hang_ns = at(8)
    file.rows.hang_positions.extend(file.rows.positions)
    del file.rows.positions[:]
    recording = save(space, file)
    assert f"for rank 1, which {whereabouts}." in recording.text("hang")
    assert whereabouts in recording.named("findings", key="kind")["hang"]["text"]
