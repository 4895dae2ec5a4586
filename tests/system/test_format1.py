"""Every version must read tests/fixtures/format1.perfd, which format1.c beside it explains.

Counts follow from that program. Times are those that were measured when it was recorded.
"""
import csv
import gzip
import hashlib
import io
import re

import pytest

from harness import otf2, perfetto
from harness.fixture import copy_format1

SHA256 = "960b6f1723e89e4547278b1984b0825ad8dde2cc81be024f417985ace81865d0"

# A view, some of its columns, and rows that it must have.
KNOWN_ROWS = [
    ("findings", "kind rank view", [("imbalance", 1, "waits"), ("hang", 1, "hang")]),
    ("job", "key value", [("hosts", "node1,node2"), ("label.purpose", "fixture"),
                          ("perfd_version", "0.1.0"), ("start", "2026-12-31T19:05:57Z")]),
    ("sources", "source host state kept", [("sample", "node1", "on", 29),
                                           ("sched", "node1", "fallback", 781),
                                           ("cuda", "node1", "off", 0)]),
    ("clocks", "host basis", [("node1", "reference"), ("node2", "messages")]),
    ("processes", "host pid rank state exit_code threads max_rss_bytes",
     [("node1", 12270, 0, "exited", 0, 4, 24449024),
      ("node2", 12272, 1, "exited", 0, 4, 24109056)]),
    ("ranks", "rank mpi_s sent_bytes received_bytes",
     [(0, 4.42, 80, 10080), (1, 0.226, 10080, 80)]),
    ("hotspots", "name module file line samples self_cpu_s",
     [("compute", "model", "/srv/job/format1.c", 33, 39, 0.394)]),
    ("samples", "path samples", [(("main", "step", "compute"), 37)]),
    ("regions", "name kind calls open total_s", [("step", "region", 20, 0, 3.141),
                                                 ("physics", "region", 20, 0, 1.692),
                                                 ("compute", "function", 24, 0, 2.057)]),
    ("tree", "path kind calls", [(("step", "physics", "compute"), "function", 20),
                                 (("omp parallel in main (format1.c:81)",), "openmp", 4)]),
    ("marks", "time_s rank text", [(1.885, 0, "converged"), (1.887, 1, "converged")]),
    ("mpi", "name calls sent_bytes received_bytes",
     [("MPI_Send", 10, 10000, 0), ("MPI_Recv", 10, 0, 10000), ("MPI_Allreduce", 20, 160, 160)]),
    ("messages", "sender receiver messages bytes", [(1, 0, 10, 10000)]),
    ("waits", "kind rank path cause_rank cause_path",
     [("late_sender", 0, ("step", "MPI_Recv"), 1, ("step", "physics", "compute"))]),
    ("critical-path", "rank path duration_s", [(1, ("step", "physics", "compute"), 1.349)]),
    ("efficiency", "metric value", [("parallel", 0.529), ("load_balance", 0.555)]),
    ("sched", "threads running_s preemptions migrations cpus", [(11, 1.55, 667, 5, (0, 1))]),
    ("noise", "host command pid stolen_s", [("node1", "model", 12270, 0.023)]),
    ("gpu", "name kind host calls total_s bytes launched_from",
     [("axpy", "kernel", "node2", 4, 0.01, None, ("offload",)),
      ("copy host to device", "copy", "node2", 1, 0.001, 65536, ("offload",))]),
    ("gpu-paths", "kind calls bytes launched_from", [("set", 1, 4096, ("offload",))]),
    ("gpu-calls", "name calls", [("cudaLaunchKernel", 4), ("wait for device", 1)]),
    ("io", "file writes written_bytes", [("/srv/job/state.dat", 3, 12288)]),
    ("memory", "path space allocations leaked_bytes", [(("main", "save"), "heap", 1, 1 << 20),
                                                       (("offload",), "device", 1, 65536)]),
    ("counters", "name total min max", [("cells", 2000, 100, 100), ("residual", None, 1, 10),
                                        ("perf::PAGE-FAULTS", 3854, None, None),
                                        ("memory.resident", None, 15523840, 24449024)]),
    ("stacks", "ranks path", [((0,), ("main", "MPI_Barrier"))]),
    ("hang", "ranks call_site waiting_on waiting_s", [((0,), "main (format1.c:89)", (1,), 1.802)]),
]


@pytest.fixture(scope="module")
def recording(module_space):
    return copy_format1(module_space)


def plain(value):
    """Numbers to three places, and paths from main on."""
    if isinstance(value, list):
        return tuple(value[value.index("main"):] if "main" in value else value)
    return round(value, 3) if isinstance(value, float) else value


def export(recording, form):
    recording.workspace.perfd("export", recording, "--format", form, "-o", form)
    return recording.workspace.path / form


def test_fixture_is_the_one_that_was_recorded(recording):
    data = b"".join(path.read_bytes() for path in recording.files())
    assert hashlib.sha256(data).hexdigest() == SHA256, "it stands for users' old files: restore it"


def test_it_opens_whole(recording):
    summary = recording.json()
    assert (summary["complete"], summary["timeline_coverage"]) == (True, 1)
    assert summary["analysis"]["messages"] == summary["analysis"]["matched_messages"] == 10
    assert summary["analysis"]["collectives"] == summary["analysis"]["matched_collectives"] == 22
    assert "Rank 0 waited" in recording.text()


@pytest.mark.parametrize("view, columns, known", KNOWN_ROWS, ids=[row[0] for row in KNOWN_ROWS])
def test_view_has_the_known_values(recording, view, columns, known):
    rows = [tuple(map(plain, row)) for row in recording.columns(view, columns)]
    assert [row for row in known if row not in rows] == [], rows
    table = csv.DictReader(io.StringIO(recording.text(view, "--format", "csv")))
    assert len(list(table)) == len(rows)


def test_its_timeline_replays_to_its_totals(recording):
    steps = [row["calls"] for row in recording.rows("regions", "--by", "time")
             if row["name"] == "step"]
    assert len(steps) > 1 and sum(steps) == 20


def test_the_other_verbs_read_it(recording):
    perfd = recording.workspace.perfd
    assert "2 ranks" in perfd("top", recording, "--once").stdout
    assert "MPI_Barrier" in perfd("stacks", recording).stdout
    assert "Nothing changed" in perfd("diff", recording, recording, "--fail-if-slower", 1).stdout
    assert 'name: "physics"' in recording.decode()


def test_page(recording):
    page = recording.page().read_text()
    assert page.startswith("<!") and "format1.perfd" in page


def test_perfetto_export(recording):
    trace = perfetto.Trace(export(recording, "perfetto"))
    assert [each.name for each in trace.of("region")].count("step") == 20
    assert [each.name for each in trace.of("gpu_kernel")] == ["axpy"] * 4
    assert [each.name for each in trace.of("mark")] == ["converged"] * 2
    assert len(trace.samples) == 58


def test_otf2_export(recording):
    trace = otf2.Trace(recording, recording.workspace)
    assert trace.messages() == {(1, 0): (10, 10000)}
    assert [event.region for event in trace.of("ENTER")].count("step") == 20


def test_sample_exports(recording):
    assert ";main;step;compute 37\n" in export(recording, "folded").read_text()
    profile = gzip.decompress(export(recording, "pprof").read_bytes())
    assert b"compute" in profile and b"/srv/job/format1.c" in profile


def test_gptl_export(recording):
    summary = (export(recording, "gptl") / "timing.summary").read_text()
    assert re.search(r"^physics +- +2 +2 2.000000e\+01 +1.692221e\+00 ", summary, re.M)


def test_rank_that_slept_through_the_hang_is_not_said_to_have_exited(recording):
    text = recording.named("findings", key="kind")["hang"]["text"]
    assert text.endswith("for rank 1, which is still running.")


@pytest.mark.parametrize("view", ["stacks", "hang", "hotspots", "samples"])
def test_wrappers_keep_their_own_names_to_themselves(recording, view):
    assert "wrap_" not in str(recording.rows(view))
