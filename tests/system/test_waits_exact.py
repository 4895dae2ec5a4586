"""The analysis gives the exact answers for handmade jobs."""
import pytest

from harness.handmade import File, save
from harness.scripted import Rank

RECV, SEND, REDUCE = "MPI_Recv", "MPI_Send", "MPI_Allreduce"


def waits(recording, *options):
    return {(row["kind"], row["rank"], row["path"][-1], row["cause_rank"],
             "/".join(row["cause_path"] or ())): pytest.approx(row["wait_s"])
            for row in recording.rows("waits", *options)}


def critical_path(recording, *options):
    return {(rank, "/".join(path)): pytest.approx(duration_s) for rank, path, duration_s in
            recording.columns("critical-path", "rank path duration_s", *options)}


def findings(recording):
    return [(kind, rank, pytest.approx(cost_s)) for kind, rank, cost_s in
            recording.columns("findings", "kind rank cost_s")]


def pipeline(space, hosts=1):
    """Rank 0 solves, then 1 packs, then 2 refines, and then they reduce."""
    files = [File(f"node{host}", world_size=3) for host in range(hosts)]
    first, second, third = (Rank(files[rank % hosts], rank).work("mesh", 1) for rank in range(3))
    first.work("solve", 5).send(1, 5).collective(3, 8.5).work("output", 10).end()
    second.receive(0, 5).work("pack", 6).send(2, 6).collective(3, 8.5).end()
    third.receive(1, 6).work("refine", 8).collective(3, 8.5).end()
    return save(space, *files)


@pytest.mark.parametrize("hosts", [1, 3])
def test_waits_are_shared_among_the_links_of_a_chain(space, hosts):
    recording = pipeline(space, hosts)
    assert waits(recording) == {
        ("late_sender", 1, RECV, 0, "solve"): 4,
        ("late_sender", 2, RECV, 0, "solve"): 4,
        ("late_sender", 2, RECV, 1, "pack"): 1,
        ("collective", 0, REDUCE, 1, "pack"): 1,
        ("collective", 0, REDUCE, 2, "refine"): 2,
        ("collective", 1, REDUCE, 2, "refine"): 2}
    assert recording.json("waits")["analysis"] == {
        "messages": 2, "matched_messages": 2, "collectives": 3, "matched_collectives": 3,
        **({"clock_violations": 0} if hosts > 1 else {})}


@pytest.mark.parametrize("hosts", [1, 3])
def test_critical_path_spans_the_job_and_holds_no_wait(space, hosts):
    assert critical_path(pipeline(space, hosts)) == {
        (0, "mesh"): 1, (0, "solve"): 4, (1, "pack"): 1, (2, "refine"): 2, (0, REDUCE): 0.5,
        (0, "output"): 1.5}


def test_chain_is_traced_when_its_last_rank_waits_first(space):
    file = File(world_size=3)
    Rank(file, 0).work("solve", 5).send(1, 5).end()
    Rank(file, 1).work("solve", 2).receive(0, 5).send(2, 5).end()
    Rank(file, 2).work("solve", 1).receive(1, 5).end()
    assert waits(save(space, file)) == {
        ("late_sender", 1, RECV, 0, "solve"): 3,
        ("late_sender", 2, RECV, 0, "solve"): 3,
        ("late_sender", 2, RECV, 1, "solve"): 1}


def test_options_select_ranks_and_times(space):
    recording = pipeline(space)
    assert waits(recording, "--rank", 1, "--since", 3, "--until", 7) == {
        ("late_sender", 1, RECV, 0, "solve"): 2, ("collective", 1, REDUCE, 2, "refine"): 1}
    assert critical_path(recording, "--since", 3, "--until", 7) == {
        (0, "solve"): 2, (1, "pack"): 1, (2, "refine"): 1}


def test_efficiency_is_useful_time_over_the_busiest_ranks_and_the_runs(space):
    metrics = dict(pipeline(space).columns("efficiency", "metric value"))
    mean_s = (6.5 + 2 + 3) / 3
    assert metrics["load_balance"] == pytest.approx(mean_s / 6.5)
    assert metrics["communication"] == pytest.approx(6.5 / 10)
    assert metrics["parallel"] == pytest.approx(mean_s / 10)


def pair(space, script):
    file = File(world_size=2)
    ranks = Rank(file, 0), Rank(file, 1)
    script(*ranks)
    for rank in ranks:
        rank.end()
    return save(space, file)


def test_cause_is_what_the_late_rank_did_more_of(space):
    def script(early, late):
        early.work("refine", 1).work("solve", 7).send(1, 10)
        late.work("refine", 3).work("solve", 9).receive(0, 10)

    assert waits(pair(space, script)) == {("late_receiver", 0, SEND, 1, "refine"): 2}


# One message bounds the clock on one side. That both leave a collective at once sets it exactly.
@pytest.mark.parametrize("kind, call, wait_s",
                         [("late_sender", RECV, 3.001), ("collective", REDUCE, 3)])
def test_wait_is_found_when_the_late_ranks_clock_is_ahead(space, kind, call, wait_s):
    files = File("node0", world_size=2), File("node1", world_size=2, delay=0.002)
    early, late = Rank(files[0], 0).work("solve", 2), Rank(files[1], 1).work("solve", 2)
    late.work("refine", 5)
    if call == RECV:
        early.receive(1, 5.001).end()
        late.send(0, 5.001).end()
    else:
        early.collective(2, 5.001).end()
        late.collective(2, 5.001).end()
    assert waits(save(space, *files)) == {(kind, 0, call, 1, "refine"): wait_s}


def test_send_that_ends_before_its_receive_begins_is_no_wait(space):
    def script(sender, receiver):
        sender.send(1, 1).work("solve", 10)
        receiver.work("solve", 9).receive(0, 10)

    assert waits(pair(space, script)) == {}


def test_gap_leaves_its_message_unmatched_and_shifts_no_other(space):
    def script(receiver, sender):
        receiver.receive(1, 2, lost=True).receive(1, 5).receive(1, 10)
        sender.work("lost", 2).send(0, 2).work("kept", 5).send(0, 5).work("unseen", 10)
        sender.send(0, 10, lost=True)

    recording = pair(space, script)
    assert waits(recording) == {("late_sender", 0, RECV, 1, "kept"): 3}
    assert "covers 33.3% of the job's messages" in " ".join(recording.json("waits")["notes"])


def test_collective_with_a_lost_member_blames_nobody(space):
    file = File(world_size=3)
    for rank in range(3):
        Rank(file, rank).work("solve", 1 + rank).collective(3, 4, lost=rank == 2).work(
            "refine", 6 if rank == 2 else 5).collective(3, 7).end()
    assert waits(save(space, file)) == {("collective", rank, REDUCE, 2, "refine"): 1
                                        for rank in (0, 1)}


def test_numbers_wrap(space):
    def script(receiver, sender):
        receiver.skip_numbers("RECEIVED", 1, 2**32 - 3)
        sender.skip_numbers("SENT", 0, 2**32 - 3)
        for second in range(1, 5):
            receiver.receive(1, second)
            sender.work("solve", second).send(0, second)

    assert waits(pair(space, script)) == {("late_sender", 0, RECV, 1, "solve"): 4}


def test_even_job_has_no_finding(space):
    def script(one, other):
        one.work("solve", 9.8).collective(2, 10)
        other.work("solve", 9.9).collective(2, 10)

    assert findings(pair(space, script)) == []


def test_uneven_work_costs_the_time_that_it_holds_the_others_up(space):
    def script(idle, busy):
        idle.work("solve", 4).collective(2, 10)
        busy.work("solve", 4).work("react", 10).collective(2, 10)

    recording = pair(space, script)
    assert findings(recording) == [("imbalance", 1, 6)]
    assert "react" in recording.rows("findings")[0]["text"]


def test_laggards_are_not_named_among_those_whom_they_hold_up(space):
    file = File(world_size=3)
    for rank, (first_s, second_s) in enumerate([(4.5, 10), (5, 9.5), (1, 6)]):
        Rank(file, rank).work("solve", first_s).collective(3, 5).work(
            "solve", second_s).collective(3, 10).end()
    text = save(space, file).rows("findings")[0]["text"]
    assert text.startswith("Rank 2 waited 8.00 s in MPI_Allreduce for ranks 0 and 1")


def test_ranks_that_take_turns_are_waiting_and_not_unbalanced(space):
    def script(one, other):
        one.work("solve", 5).send(1, 5).receive(1, 10)
        other.receive(0, 5).work("solve", 10).send(0, 10)

    [finding] = pair(space, script).rows("findings")
    assert (finding["kind"], finding["cost_s"]) == ("waiting", pytest.approx(5))
    assert finding["view"] == "waits" and "solve" in finding["text"]


def test_time_in_mpi_with_nobody_late_is_communication(space):
    def script(*ranks):
        for rank in ranks:
            rank.work("solve", 6).collective(2, 10)

    recording = pair(space, script)
    assert findings(recording) == [("communication", None, 4)]
    assert REDUCE in recording.rows("findings")[0]["text"]


@pytest.mark.parametrize("stranded", [False, True])
def test_call_that_a_dead_peer_left_open_is_not_communication(space, stranded):
    file = File(world_size=2)
    survivor = file.rank(0)
    file.call(survivor, RECV, total=9, open=stranded)
    file.call(file.rank(1, end=1), SEND, total=0.001)
    if stranded:
        file.position(survivor, RECV, entered=1)
    kinds = [kind for kind, _, _ in findings(save(space, file))]
    assert kinds == ([] if stranded else ["communication"])


def test_waiting_and_communication_that_matter_only_together_give_the_larger(space):
    def script(one, other):
        one.work("solve", 4).collective(2, 5).work("solve", 7.4).collective(2, 10)
        other.work("solve", 2.4).collective(2, 5).work("solve", 9).collective(2, 10)

    assert findings(pair(space, script)) == [("communication", None, 2)]


@pytest.mark.parametrize("cpu_s, advice", [(10, "Combine them"), (3, "a core of its own")])
def test_advice_on_time_in_mpi_starts_with_the_cores(space, cpu_s, advice):
    file = File(world_size=2)
    for rank in range(2):
        Rank(file, rank, cpu=cpu_s).work("solve", 5).collective(2, 10).end()
    [finding] = save(space, file).rows("findings")
    assert advice in finding["text"]


def test_loop_of_two_polls_waits_in_the_costlier(space):
    def script(receiver, sender):
        receiver.now = 5
        receiver.note("polls", receiver.file.path("MPI_Testany"), 10**6, 5 * 10**9, 4 * 10**9)
        receiver.note("polls", receiver.file.path("MPI_Test"), 10**3, 5 * 10**9, 10**6)
        receiver.receive(1, 5.5, call="MPI_Test")
        sender.work("solve", 5).send(0, 5.5)

    assert waits(pair(space, script)) == {("late_sender", 0, "MPI_Testany", 1, "solve"): 5}
