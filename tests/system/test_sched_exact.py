"""The views and findings of the scheduler's data, on handmade recordings with exact answers."""
import pytest

from harness.handmade import File, ns, save

SLEEP, UNINTERRUPTIBLE = 1, 2


def spend(file, thread, state, seconds, subject=0, path="", **counts):
    file.rows.sched_totals.add(thread=thread, path=file.path(path), state=state, subject=subject,
                               time_ns=ns(seconds), **counts)


def findings(space, file):
    return save(space, file).named("findings", key="kind")


def test_region_runs_for_its_own_time_less_its_time_off_the_cpu(space):
    file = File()
    thread = file.rank(0)
    file.call(thread, "step", total=9)
    file.call(thread, "step/write", total=4)
    spend(file, thread, "RUNNING", 4, subject=2)
    spend(file, thread, "RUNNING", 1.5, subject=5)
    spend(file, thread, "BLOCKED", 3, UNINTERRUPTIBLE, "step/write")
    spend(file, thread, "BLOCKED", 0.5, SLEEP)
    spend(file, thread, "RUNNABLE", 1, path="step", preemptions=7, migrations=2)
    recording = save(space, file)

    columns = "running_s runnable_s blocked_s io_wait_s preemptions migrations cpus"
    assert recording.columns("sched", columns) == [(5.5, 1, 3.5, 3, 7, 2, [2, 5])]
    assert recording.columns("sched", columns, "--region", "step") == [(5, 1, 3, 3, 7, 2, [2, 5])]
    assert set(recording.columns("sched", "region running_s blocked_s", "--by", "region")) == {
        (None, 0.5, 0.5), ("step", 4, 0), ("write", 1, 3)}
    assert recording.columns("sched", "threads") == [(1,)]
    assert recording.rows("noise") == []


def test_sleep_of_a_thinned_function_is_not_also_counted_as_running(space):
    file = File()
    thread = file.rank(0)
    file.call(thread, "step", total=8)
    file.call(thread, "step/tiny()", calls=1000, total=7, estimated_calls=1000)
    spend(file, thread, "RUNNING", 5)
    spend(file, thread, "BLOCKED", 5, SLEEP, "step")
    assert set(save(space, file).columns("sched", "region running_s", "--by", "region")) == {
        (None, 2), ("step", 0), ("tiny", 3)}


def test_noise_lists_the_largest_thief_first_and_the_finding_costs_what_was_outside_mpi(space):
    file = File()
    threads = [file.rank(rank) for rank in range(3)]
    hog = file.add("thieves", kind="OTHER", pid=77, command="hog\x1b").id
    worker = file.add("thieves", kind="KERNEL", pid=9, command="kworker/3:1").id
    for thread in threads:
        spend(file, thread, "RUNNING", 6, subject=thread + 1)
    spend(file, threads[0], "RUNNABLE", 0.1, worker)
    spend(file, threads[1], "RUNNABLE", 1, worker)
    spend(file, threads[2], "RUNNABLE", 3, hog, "solve")
    spend(file, threads[2], "RUNNABLE", 1, hog, "MPI_Recv")
    recording = save(space, file)

    assert recording.columns("noise", "host command pid kind stolen_s") == [
        ("node0", "hog\x1b", 77, "other", 4), ("node0", "kworker/3:1", 9, "kernel", 1.1)]
    assert recording.columns("noise", "host rank stolen_s", "--by", "host,rank") == [
        ("node0", 0, 0.1), ("node0", 1, 1), ("node0", 2, 4)]
    [finding] = recording.rows("findings")
    assert (finding["kind"], finding["rank"], finding["cost_s"]) == ("intruder", 2, 3)
    assert finding["text"].startswith(
        "Rank 2 waited 4.00 s (40.0% of its time) for CPU 4, most of all in solve, while 'hog\\x1b'"
        " (pid 77) had it. It affects ranks 1-2.")


def test_one_of_many_intruders_is_blamed_only_for_its_share(space):
    file = File()
    thread = file.rank(0)
    spend(file, thread, "RUNNING", 6)
    for pid, seconds in enumerate([1, 1.5, 1, 0.5], start=70):
        thief = file.add("thieves", kind="OTHER", pid=pid, command="cc1").id
        spend(file, thread, "RUNNABLE", seconds, thief)
    text = findings(space, file)["intruder"]["text"]
    assert "waited 4.00 s" in text and "the largest share, 1.50 s, went to 'cc1' (pid 71)." in text
    assert "End it" not in text


@pytest.mark.parametrize("stolen_s, kinds", [(0, []), (0.4, []), (0.6, ["intruder"])])
def test_intruder_is_a_finding_from_a_twentieth_of_the_time(space, stolen_s, kinds):
    file = File()
    thread = file.rank(0)
    thief = file.add("thieves", kind="OTHER", pid=7, command="cc1").id
    spend(file, thread, "RUNNING", 10 - stolen_s)
    spend(file, thread, "RUNNABLE", stolen_s, thief)
    assert list(findings(space, file)) == kinds


@pytest.mark.parametrize("shared_s, kinds",
                         [(0.9, {"intruder"}), (1.1, {"intruder", "shared_core"})])
def test_shared_core_is_a_finding_from_a_tenth_of_all_the_time(space, shared_s, kinds):
    file = File()
    thread = file.rank(0)
    spend(file, thread, "RUNNING", 2 - shared_s)
    spend(file, thread, "RUNNABLE", shared_s, file.add("thieves", kind="JOB", process=1).id)
    spend(file, thread, "RUNNABLE", 8, file.add("thieves", kind="OTHER", pid=7, command="cc1").id)
    assert set(findings(space, file)) == kinds


@pytest.mark.parametrize("idle_s, advice", [
    (30, "3.0 of the node's 4 CPUs were idle. Bind each to a core of its own"),
    (1, "No CPU of the node was idle. Run fewer processes")])
def test_advice_on_a_shared_core_depends_on_whether_others_were_idle(space, idle_s, advice):
    file = File(cpu_count=4, idle_ns=ns(idle_s))
    for rank in range(2):
        thread = file.rank(rank)
        spend(file, thread, "RUNNING", 5)
        spend(file, thread, "RUNNABLE", 5, file.add("thieves", kind="JOB", process=2 - rank).id)
    finding = findings(space, file)["shared_core"]
    assert finding["cost_s"] == 5
    assert "for CPU 0, since it shares one with rank 1" in finding["text"]
    assert advice in finding["text"]


@pytest.mark.parametrize("running_s, migrations, is_found",
                         [(9, 300, True), (9, 100, False), (1, 300, False)])
def test_busy_thread_that_often_moves_is_a_finding(space, running_s, migrations, is_found):
    file = File()
    thread = file.rank(0)
    spend(file, thread, "RUNNING", running_s)
    spend(file, thread, "BLOCKED", 10 - running_s, SLEEP, migrations=migrations)
    found = findings(space, file)
    assert list(found) == ["migration"] * is_found
    if is_found:
        assert "rank 0 moved between CPUs 300 times (30 a second)" in found["migration"]["text"]


@pytest.mark.parametrize("state, subject, advice", [
    ("RUNNING", 0, "Spread the work"), ("RUNNABLE", 0, "it waited for a CPU"),
    ("BLOCKED", SLEEP, "It was asleep"), ("BLOCKED", UNINTERRUPTIBLE, "a disk or file system")])
def test_advice_on_a_late_rank_goes_by_what_it_does_more_of(space, state, subject, advice):
    file = File()
    early, late = file.rank(0), file.rank(1)
    file.call(early, "MPI_Barrier", total=5)
    file.call(late, "MPI_Barrier", total=1)
    file.traffic(early, "MPI_Barrier", "COLLECTIVE_SENT", -1, 1, 0)
    spend(file, early, "RUNNING", 10)
    spend(file, late, "RUNNING", 6, subject=1)
    spend(file, late, state, 4, subject)
    assert advice in findings(space, file)["imbalance"]["text"]
