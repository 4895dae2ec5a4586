"""What each view of `perfd report` says about handmade recordings, whose answers are exact."""
import csv
import io
import json
import os
import time
from pathlib import Path

import pytest

from harness.handmade import CHECKPOINT, UPDATE, File, at, frame, message_type, ns, save
from harness.model_job import model_files

SPREAD = "rank_min_s rank_mean_s rank_max_s fastest_rank slowest_rank"
CALLS = "name kind group calls open total_s self_s call_min_s call_max_s estimated"

# The columns that scripts rely on, and what they hold for the model job.
ANSWERS = {
    "sources": ("source host state reason lost", [
        ("mpi", "alpha", "on", None, 0), ("sample", "alpha", "on", None, 0),
        ("mpi", "beta", "on", None, 0),
        ("sample", "beta", "fallback", "perf_event is forbidden", 2)]),
    "processes": (
        "host pid rank command state exit_code signal wall_s cpu_s threads max_rss_bytes", [
            ("alpha", 100, None, "mpirun -np 3 ./app -n 2", "exited", 0, None, 10, *[None] * 3),
            ("alpha", 101, 0, "./app -n 2", "exited", 0, None, 10, 9, 2, 2**20),
            ("alpha", 102, 1, "./app -n 2", "exited", 0, None, 10, 8, 1, 2**20),
            ("beta", 100, 2, "./app -n 2", "exited", 0, None, 10, 8, 1, 2**20)]),
    "ranks": ("rank host wall_s cpu_s compute_s mpi_s compute_fraction sent_bytes", [
        (0, "alpha", 10, 9, 4, 6, 0.4, 2000), (1, "alpha", 10, 8, 6, 4, 0.6, 4000),
        (2, "beta", 10, 8, 8, 2, 0.8, 6000)]),
    "hotspots": ("name module file line samples self_fraction self_cpu_s total_cpu_s", [
        ("dot", "app", "/src/app.c", 31, 6, 0.48, 12, 12),
        ("poll", "app", None, None, 6, 0.48, 12, 12),
        ("cg", "app", "/src/app.c", 22, 1, 0.04, 1, 13), ("main", "app", None, None, 0, 0, 0, 25)]),
    "samples": ("path samples self_cpu_s total_cpu_s total_fraction cut", [
        (["main"], 0, 0, 25, 1, False), (["main", "cg"], 1, 1, 13, 0.52, False),
        (["main", "cg", "dot"], 6, 12, 12, 0.48, False),
        (["main", "poll"], 6, 12, 12, 0.48, False)]),
    "regions": (f"{CALLS} {SPREAD}", [
        ("step", "region", None, 6, 0, 24, 0, 4, 4, False, 8, 8, 8, 0, 0),
        ("solve", "function", None, 6, 0, 12, 12, 1, 3, False, 2, 4, 6, 0, 2),
        ("MPI_Send", "mpi", "MPI", 6, 0, 12, 12, 1, 3, False, 2, 4, 6, 2, 0)]),
    "tree": (f"path {CALLS}", [
        (["step"], "step", "region", None, 6, 0, 24, 0, 4, 4, False),
        (["step", "solve"], "solve", "function", None, 6, 0, 12, 12, 1, 3, False),
        (["step", "MPI_Send"], "MPI_Send", "mpi", "MPI", 6, 0, 12, 12, 1, 3, False)]),
    "marks": ("time_s rank thread text", [
        (7.5, 2, 0, "rank 2 is here"), (8.5, 1, 0, "rank 1 is here"),
        (9.5, 0, 0, "rank 0 is here")]),
    "mpi": (f"name calls total_s sent_bytes received_bytes {SPREAD}", [
        ("MPI_Send", 6, 12, 12000, 0, 2, 4, 6, 2, 0)]),
    "messages": ("sender receiver messages bytes", [
        (0, 1, 2, 2000), (1, 2, 2, 4000), (2, 0, 2, 6000)]),
    "stacks": ("ranks threads path waiting_on waiting_s deadlocked", [
        ([0, 1, 2], 3, ["main", "poll"], None, None, None)]),
}


@pytest.fixture(scope="module")
def model(module_space):
    return save(module_space, *model_files())


@pytest.mark.parametrize("view", ANSWERS)
def test_view_has_the_exact_rows(model, view):
    columns, rows = ANSWERS[view]
    assert model.columns(view, columns) == rows


def test_job_has_facts_with_a_host_only_where_hosts_differ(model):
    assert set(model.columns("job", "key host value")) >= {
        ("start", None, "2023-11-14T22:13:20Z"), ("wall_s", None, "10.000000000"),
        ("hosts", None, "alpha,beta"), ("ranks", None, "3"), ("build_id.app", None, "b1"),
        ("command", None, "mpirun -np 3 ./app -n 2"),
        ("processor", "alpha", "alpha chip"), ("processor", "beta", "beta chip")}


@pytest.mark.parametrize("view", [*ANSWERS, "job"])
def test_csv_and_text_hold_the_rows_of_json(model, view):
    document = model.json(view)
    rows = document.pop("rows")
    assert document == {"schema_version": 1, "recording": "job.perfd", "complete": True,
                        "timeline_coverage": 1, "view": view, "notes": []}

    lines = list(csv.DictReader(io.StringIO(model.text(view, "--format", "csv"))))
    assert [list(line) for line in lines] == [list(row) for row in rows]
    for line, row in zip(lines, rows):
        assert row == {name: text if isinstance(row[name], str) else json.loads(text or "null")
                       for name, text in line.items()}

    heading, _, names, *body = model.text(view).splitlines()
    assert heading.startswith("job.perfd: ")
    if view == "stacks":
        assert [names, *body] == ["ranks 0-2, 3 threads: as sampled 1.50 s before", "    poll",
                                  "    main"]
    else:
        assert set(names.split()) <= set(rows[0])
        assert len(body) == len(rows) + len({row.get("group") for row in rows} - {None})


def test_text_is_aligned_and_indents_a_tree(model):
    assert model.text("tree", "--rank", 2).splitlines()[2:] == [
        "path        kind      calls  total_s  self_s  call_min_s  call_max_s",
        "step        region        2   8.00 s       0      4.00 s      4.00 s",
        "  solve     function      2   6.00 s  6.00 s      3.00 s      3.00 s",
        "  MPI_Send  mpi           2   2.00 s  2.00 s      1.00 s      1.00 s",
        "Group MPI: 2.00 s, 25.0% of all self_s.",
    ]


def test_summary_holds_the_other_views_for_programs(model):
    views = model.json()["views"]
    assert set(views) >= {"job", "sources", "processes", "hotspots", "regions", "mpi", "messages"}
    for view, rows in views.items():
        assert rows == model.rows(view)
    assert "mpi,0,calls,6" in model.text("summary", "--format", "csv").splitlines()


def test_listed_views_are_those_that_are_tested(space):
    assert set(space.view_names()) == {
        *ANSWERS, "summary", "job", "counters", "findings", "waits", "critical-path", "efficiency",
        "sched", "noise", "hang", "clocks", "gpu", "gpu-paths", "gpu-calls", "io", "memory"}


def test_view_with_no_rows_keeps_its_columns_and_says_why(space):
    file = File()
    file.process()
    recording = save(space, file)
    assert recording.rows("mpi") == []
    assert recording.text("mpi", "--format", "csv").startswith("name,calls,total_s,")
    assert "-finstrument-functions" in recording.text("regions")
    assert "--view sources" in recording.text("hotspots")


def test_recursion_counts_the_outermost_call(space):
    file = File()
    thread = file.rank(0)
    for path, total in ("f", 8), ("f/g", 6), ("f/g/f", 5), ("f/g/f/f", 1):
        file.call(thread, path, 1, total)
        file.sample(thread, path, 1)
    recording = save(space, file)
    assert recording.columns("regions", "name calls total_s self_s") == [
        ("f", 3, 8, 7), ("g", 1, 6, 1)]
    assert recording.columns("hotspots", "name self_cpu_s total_cpu_s") == [
        ("f", 3, 4), ("g", 1, 3)]


def test_estimates_are_marked_and_fit_into_their_parent(space):
    file = File()
    thread = file.rank(0)
    file.call(thread, "outer", 1, 5)
    file.call(thread, "outer/exact", 1, 1)
    file.call(thread, "outer/tiny()", 10**9, 6, estimated_calls=10**9)
    recording = save(space, file)
    assert recording.columns("regions", "name calls total_s self_s estimated") == [
        ("outer", 1, 5, 0, False), ("tiny", 10**9, 4, 4, True), ("exact", 1, 1, 1, False)]
    assert "~4.00 s" in recording.text("regions")
    assert "Thinned to keep the budget: 1 function (tiny)" in recording.text()


def test_unknown_time_is_null_and_open_calls_are_counted(space):
    file = File()
    thread = file.rank(0)
    file.call(thread, "main", 1, 9, open=1)
    file.call(thread, "(no path)/handler", 7, untimed_calls=7)
    assert save(space, file).columns("regions", "name calls open total_s call_max_s") == [
        ("main", 1, 1, 9, None), ("handler", 7, 0, None, None)]


def test_hidden_path_gives_its_children_and_its_time_to_its_parent(space):
    file = File()
    thread = file.rank(0)
    for path, total in ("a", 5), ("a/b", 4), ("a/b/c", 1):
        file.call(thread, path, 1, total)
    file.rows.paths[1].hidden = True
    assert save(space, file).columns("tree", "path total_s self_s") == [
        (["a"], 5, 4), (["a", "c"], 1, 1)]


def test_rank_that_never_got_there_is_the_fastest(space):
    file = File()
    threads = [file.rank(rank) for rank in range(3)]
    file.call(threads[0], "io", 1, 2)
    file.call(threads[2], "io", 1, 4)
    assert save(space, file).columns("regions", SPREAD) == [(0, 2, 4, 1, 2)]


def test_cut_stacks_kernel_time_and_unnamed_code_are_shown_as_such(space):
    file = File()
    thread = file.rank(0)
    file.sample(thread, "(cut)/deep", 3)
    file.sample(thread, "[kernel]", 2, samples=0)
    for offset in 0x44, 0x48:
        site = file.define("sites", module=1, offset=offset, function_offset=0x40)
        file.rows.sample_totals.add(thread=thread, stack=file.define("stacks", site=site),
                                    samples=1, cpu_ns=ns(0.5))
    recording = save(space, file)
    assert recording.columns("samples", "path samples self_cpu_s cut") == [
        (["deep"], 300, 3, True), (["[kernel]"], 0, 2, False), (["app+0x40"], 2, 1, False)]
    assert "(cut)" in recording.text("samples")
    assert recording.columns("hotspots", "name") == [("deep",), ("[kernel]",), ("app+0x40",)]


def test_messages_count_once_and_come_from_the_receiver_if_the_sender_is_missing(space):
    file = File()
    first, second = file.rank(0), file.rank(1)
    file.traffic(first, "MPI_Send", "SENT", 1, 2, 20)
    file.traffic(second, "MPI_Wait", "RECEIVED", 0, 2, 20)
    file.traffic(second, "MPI_Wait", "RECEIVED", 5, 3, 30)
    file.traffic(second, "MPI_Bcast", "COLLECTIVE_SENT", -1, 1, 99)
    recording = save(space, file)
    assert recording.columns("messages", "sender receiver messages bytes") == [
        (0, 1, 2, 20), (5, 1, 3, 30)]
    assert set(recording.columns("mpi", "name sent_bytes received_bytes")) == {
        ("MPI_Send", 20, 0), ("MPI_Wait", 0, 50), ("MPI_Bcast", 99, 0)}


def test_counter_has_a_total_only_if_it_was_added_to(space):
    file = File()
    for rank in 0, 1:
        thread = file.rank(rank)
        for name, added in ("cells", True), ("heat", False):
            site = file.define("sites", kind="COUNTER", name=name, unit="u")
            file.rows.counter_totals.add(thread=thread, site=site, added=added, count=2,
                                         sum=4 + 4 * rank, min=-1 + rank, max=5 + 3 * rank)
    assert save(space, file).columns("counters", "name unit total min mean max") == [
        ("cells", "u", 12, -1, 3, 8), ("heat", "u", None, -1, 3, 8)]


def test_stacks_merge_equal_places_and_say_who_waits(space):
    file = File()
    for rank in range(5):
        thread = file.rank(rank)
        if rank == 2:
            file.position(thread, stack="main/spin", sampled=9)
            file.position(file.thread(file.rows.threads[-1].process, 1), "ended", gone=True)
        else:
            file.position(thread, "halo/MPI_Recv", entered=3 + rank, peers=2)
    recording = save(space, file)
    assert recording.columns("stacks", "ranks threads path waiting_on waiting_s") == [
        ([0, 1, 3, 4], 4, ["halo", "MPI_Recv"], [2], 7), ([2], 1, ["main", "spin"], None, None)]
    assert "0-1,3-4" in recording.text("stacks")


def test_open_mpi_call_gets_its_callers_only_from_a_sample_inside_it(space):
    file = File()
    for rank, sampled in enumerate([6, 4]):
        file.position(file.rank(rank), "MPI_Recv", entered=5, sampled=sampled, peers=1 - rank,
                      stack="main/halo/mpi-openmpi.so!wrap_MPI_Recv/PMPI_Recv/poll")
    stack = ["main", "halo", "PMPI_Recv", "poll"]
    assert save(space, file).columns("stacks", "called_from sample_age_s sampled_path", "--by",
                                     "rank") == [(["main", "halo"], 4, stack), (None, 6, stack)]


@pytest.mark.parametrize("stack, shown", [
    ("mpi-openmpi.so!wrap_MPI_Finalize/ompi_mpi_finalize", "MPI_Finalize"),
    ("mpi-mpich.so!wrap_PMPI_Finalize", "PMPI_Finalize"),
    ("mpi-mpich.so!wrap_PMPI_Finalize/libmpi.so!MPI_Finalize/poll", "MPI_Finalize"),
    ("wrap_up", "wrap_up"),
])
def test_wrapper_goes_by_the_name_of_its_mpi_function(space, stack, shown):
    file = File()
    file.position(file.rank(0), stack=f"main/{stack}")
    recording = save(space, file)
    [row] = recording.rows("stacks")
    assert row["path"] == row["sampled_path"][:2] == ["main", shown]
    assert ("wrap_" in recording.text("stacks")) == (shown == "wrap_up")


def test_later_rows_replace_earlier_ones_and_names_may_come_late(space):
    file = File()
    thread = file.rank(0)
    file.call(thread, "late", 1, 1)
    file.rows.sites[0].name = ""
    update = message_type()()
    update.call_totals.add(thread=thread, path=1, calls=5, total_ns=ns(2))
    update.sites.add(id=1, kind="REGION", name="named")
    recording = save(space, frame(0, CHECKPOINT, file.rows) + frame(1, UPDATE, update))
    assert recording.columns("regions", "name calls total_s") == [("named", 5, 2)]


def test_hosts_are_aligned_by_the_wall_clock_whose_later_steps_change_nothing(space):
    files = [File("a"), File("b", delay=2)]
    for rank, file in enumerate(files):
        file.mark(file.rank(rank), 1, "one second in")
        file.rows.clocks.add(monotonic_ns=at(5), realtime_ns=1)
    recording = save(space, *files)
    assert recording.columns("marks", "time_s rank") == [(1, 0), (3, 1)]
    assert recording.facts()["wall_s"] == "12.000000000"


@pytest.mark.parametrize("here, recent, state, words", [
    (True, False, "running", "still being written"),
    (False, True, "running", "still being written"),
    (False, False, "unknown", "ended early, at 10.0 s"),
])
def test_growing_recording_is_told_from_one_that_ended_early(space, here, recent, state, words):
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    file = File(finished=False, daemon_pid=os.getpid(), boot_id=boot_id if here else "another")
    file.process(state="RUNNING")
    if recent:
        file.rows.clocks[0].realtime_ns = time.time_ns() - ns(file.wall)
    recording = save(space, file)
    assert recording.columns("processes", "state exit_code wall_s") == [(state, None, 10)]
    assert not recording.json()["complete"]
    assert words in recording.text()


def test_memory_rows_that_end_alike_show_where_they_differ(space):
    file = File()
    thread, heap = file.rank(0), file.define("sites", kind="SPECIAL", name="heap")
    shared = "/".join(f"a_layer_with_a_long_name_{depth}" for depth in range(6))
    for callers in "main/read/grow", "main/solve/grow", "main/write":
        file.add("memory_totals", thread=thread, space=heap, allocations=1, peak_bytes=8,
                 stack=file.stack(f"{callers}/{shared}/allocate"))
    lines = [line for line in save(space, file).text("memory").splitlines()
             if "allocate " in line]
    assert [line.split(" > ")[1] for line in lines] == ["read", "solve", "write"]
    assert max(map(len, lines)) <= 132
