"""How the options of `perfd report` split, select, sort and group its rows."""
import pytest

from harness.handmade import File, at, save
from harness.model_job import SOLVE, model_files

TIMED_VIEWS = ["hotspots", "samples", "regions", "tree", "mpi", "messages"]


@pytest.fixture(scope="module")
def model(module_space):
    return save(module_space, *model_files())


@pytest.mark.parametrize("view, columns, options, rows", [
    ("mpi", "rank total_s", "--by rank", [(0, 6), (1, 4), (2, 2)]),
    ("mpi", "host total_s rank_mean_s slowest_rank", "--by host",
     [("alpha", 10, 5, 0), ("beta", 2, 2, 2)]),
    ("mpi", "host process total_s", "--by host,process",
     [("alpha", 101, 6), ("alpha", 102, 4), ("beta", 100, 2)]),
    ("mpi", "region calls", "--by region", [("step", 6)]),
    ("regions", "region name", "--by region",
     [("step", "solve"), ("step", "MPI_Send"), (None, "step")]),
    ("hotspots", "rank thread name self_fraction", "--by rank,thread --rank 0 --sort thread",
     [(0, 0, "poll", 0.75), (0, 0, "dot", 0.25), (0, 0, "main", 0), (0, 0, "cg", 0),
      (0, 1, "cg", 1), (0, 1, "main", 0)]),
    ("hotspots", "region name self_cpu_s", "--by region --limit 3",
     [("solve", "dot", 12), ("MPI_Send", "poll", 12), (None, "cg", 1)]),
    ("marks", "host region rank", "--by host --by region",
     [("beta", "step", 2), ("alpha", "step", 1), ("alpha", None, 0)]),
    ("stacks", "host ranks", "--by host", [("alpha", [0, 1]), ("beta", [2])]),

    ("mpi", "calls total_s rank_min_s fastest_rank", "--rank 0-1", [(4, 10, 4, 1)]),
    ("processes", "rank", "--rank 0,2", [(0,), (2,)]),
    ("messages", "sender receiver", "--rank 0", [(0, 1), (2, 0)]),
    ("regions", "name", "--region so*", [("solve",)]),
    ("tree", "path", "--region MPI_Send", [(["step", "MPI_Send"],)]),
    ("hotspots", "name total_cpu_s", "--region solve", [("dot", 12), ("main", 12), ("cg", 12)]),
    ("marks", "rank", "--region step", [(2,), (1,)]),

    ("regions", "name calls total_s self_s", "--rank 1 --since 2 --until 5500ms",
     [("step", 1, 3.5, 0), ("MPI_Send", 1, 2, 2), ("solve", 1, 1.5, 1.5)]),
    ("regions", "name calls total_s call_max_s", "--rank 2 --since=2s --until=3s",
     [("step", 0, 1, None), ("solve", 0, 1, None)]),
    ("messages", "sender bytes", "--until 3.5", [(0, 1000), (1, 2000)]),
    ("hotspots", "name self_cpu_s", "--since 9", [("cg", 1), ("main", 0)]),
    ("marks", "rank", "--since 8 --until 9.5", [(1,)]),
    ("mpi", "time_s calls total_s sent_bytes", "--rank 0 --by time --interval 3",
     [(0, 1, 1, 1000), (3, 0, 2, 0), (6, 1, 3, 1000)]),
    ("mpi", "time_s total_s", "--rank 0 --by time --since 2.5 --until 4.75",
     [(2.5, 1), (3.5, 1), (4.5, 0.25)]),

    ("regions", "name", "--sort name", [("MPI_Send",), ("solve",), ("step",)]),
    ("messages", "sender", "--sort bytes", [(2,), (1,), (0,)]),
    ("processes", "cpu_s", "--sort cpu_s", [(9,), (8,), (8,), (None,)]),
    ("hotspots", "name", "--sort total_cpu_s --limit 2", [("main",), ("cg",)]),
    ("messages", "sender", "--limit 2", [(1,), (2,)]),
    ("tree", "path", "--sort path", [(["step"],), (["step", "MPI_Send"],), (["step", "solve"],)]),

    ("regions", "name group", "--group work=sol* --group rest=s*",
     [("step", "rest"), ("solve", "work"), ("MPI_Send", "MPI")]),
    ("hotspots", "name group", "--group algebra=dot --group algebra=cg",
     [("dot", "algebra"), ("poll", None), ("cg", "algebra"), ("main", None)]),
])
def test_options_give_the_exact_rows(model, view, columns, options, rows):
    assert model.columns(view, columns, *options.split()) == rows


@pytest.mark.parametrize("view", TIMED_VIEWS)
def test_whole_timeline_gives_the_same_rows_as_the_totals(model, view):
    for split in [], ["--by", "host,rank,thread,region"]:
        assert model.rows(view, "--since", 0, *split) == model.rows(view, *split) != []


def test_groups_are_summed_before_the_limit(model):
    text = model.text("hotspots", "--group", "algebra=dot", "--group", "algebra=cg", "--limit", 1)
    assert "Group algebra: 13.0 s, 52.0% of all self_cpu_s." in text


def test_summary_adds_up_the_groups_that_it_is_given(model):
    assert "Group " not in model.text()
    text = model.text("summary", "--group", "algebra=dot", "--group", "algebra=cg")
    assert "Group algebra has 52.0% (13.0 s)." in text


def test_runtimes_are_grouped_by_default(space):
    expected = {
        ("libmpi.so.40", "opal_progress"): "MPI", ("mca_btl_vader.so", "poll"): "MPI",
        ("libmpich.so.12", "progress"): "MPI", ("app", "MPIDI_progress"): "MPI",
        ("libgomp-a34b3233.so.1", "wait"): "OpenMP", ("libomp.so.5", "spin"): "OpenMP",
        ("libcuda.so.1", "launch"): "CUDA", ("app", "cudaMemcpy"): "CUDA",
        ("libc.so.6", "__GI___libc_pwrite64"): "I/O", ("libc.so.6", "_IO_file_xsputn"): "I/O",
        ("libc.so.6", "fread"): "I/O", ("libhdf5_serial.so.103", "H5Dwrite"): "I/O",
        ("libc.so.6", "memcpy"): None, ("app", "write"): None, ("libmpir.so.23", "add"): None,
        ("libcompute.so", "cuda_like"): None,
    }
    file = File()
    thread = file.rank(0)
    for module, name in expected:
        file.sample(thread, f"{module}!{name}", 1)
    recording = save(space, file)
    assert {(module, name): group for module, name, group in
            recording.columns("hotspots", "module name group")} == expected
    assert "Group I/O: 4.00 s, 25.0% of all self_cpu_s." in recording.text("hotspots")
    assert "Group OpenMP has 12.5% (2.00 s)." in recording.text()
    assert recording.named("hotspots", "--group", "mine=spin")["spin"]["group"] == "mine"


def test_window_leaves_out_gaps_and_pauses_and_says_what_it_covers(space):
    file = File()
    process = file.process(rank=0)
    thread = file.thread(process, events_kept=3, events_lost=1, gap_ns=2 * 10**9)
    file.add("pauses", process=process, start_ns=at(6), end_ns=at(7))
    file.events(thread, (1, "enter", "step"), (2, "gap", 1), (4, "restate", SOLVE),
                (5, "leave", SOLVE), (8, "enter", "step/last"))
    file.sample(thread, "main", 1, samples=4)
    file.sample_at(1, thread, "main", 0.25)
    recording = save(space, file)
    assert recording.columns("tree", "name calls open total_s", "--since", 0) == [
        ("step", 1, 0, 6), ("last", 1, 1, 2), ("solve", 0, 0, 1)]
    assert recording.json("tree")["timeline_coverage"] == 0.75
    assert "covers 75.0% of the run's events" in recording.text("tree", "--since", 0)
    assert "covers 25.0% of the run's samples" in recording.text("hotspots", "--since", 0)


@pytest.mark.parametrize("options, note", [
    ("--rank 7", "--rank matches no rank; the recording has 0-2."),
    ("--region solv", "No region matches 'solv'; did you mean solve?"),
    ("--region dot", "Only sampled functions do"),
    ("--since 1m", "--since is past the recording's end, which is at 10.0 s."),
    ("--group io=write*", "No name matches 'write*' of group io."),
])
def test_selection_that_matches_nothing_says_so(model, options, note):
    assert note in model.text("regions", *options.split())
    assert note in model.workspace.perfd("report", model, "--view=regions", "--format=csv",
                                         *options.split()).stderr
