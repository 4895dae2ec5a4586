"""From CUPTI's buffers to the report, on the stand-in for a GPU, whose answers are exact."""
import pytest
from pytest import approx

from harness import OPEN_MPI

MIB = 2**20


def ms(milliseconds):
    """The module converts between two clocks, which are read some microseconds apart."""
    return approx(milliseconds / 1000, abs=2e-5)


def by_device(recording, *options):
    return recording.named("gpu", *options, key=("name", "device"))


def findings(recording):
    return recording.named("findings", key="kind")


WORK = """
    enter step
    enter solve
    copy htod 1 2 bytes=4096
    kernel _Z4axpyPfi 2 5 repeat=10 every=5 grid=128 block=256 registers=32 shared=512 dynamic=512
    leave solve
    enter output
    kernel reduce 6 7 stream=9
    kernel reduce 3 4 stream=9
    set 1024 60 61
    copy dtoh 61 63 bytes=8192 pageable=1
    copy peer 10 14 bytes=100 device=1
    kernel _Z4axpyPfi 20 22 device=1 thread=1
    leave output
    leave step
    sync
"""


@pytest.mark.parametrize("script", [
    WORK, f"hold\n{WORK}\nrelease reversed", f"hold calls\n{WORK}\nsettle\nrelease",
    f"hold work\n{WORK}\nsettle\nsleep 1200\nrelease reversed"],
    ids=["in order", "reversed", "late calls", "late work"])
def test_counts_bytes_paths_and_idle_time_are_exact(space, gpu, script):
    recording = gpu.record(space, script)
    solve, output = ["step", "solve"], ["step", "output"]
    rows = by_device(recording)
    assert {key: (row["kind"], row["calls"], row["total_s"], row["bytes"])
            for key, row in rows.items()} == {
        ("axpy", 0): ("kernel", 10, ms(30), None),
        ("reduce", 0): ("kernel", 2, ms(2), None),
        ("copy host to device", 0): ("copy", 1, ms(1), 4096),
        ("copy device to host, pageable", 0): ("copy", 1, ms(2), 8192),
        ("set", 0): ("set", 1, ms(1), 1024),
        # From 1 to 63, less all of the above but the kernel that runs beside another.
        ("(idle)", 0): ("idle", None, approx(0.027, abs=3e-4), None),
        ("axpy", 1): ("kernel", 1, ms(2), None),
        ("copy peer to peer", 1): ("copy", 1, ms(4), 100),
        ("(idle)", 1): ("idle", None, ms(6), None),
    }
    assert [rows[key]["launched_from"] for key in [
        ("axpy", 0), ("copy host to device", 0), ("reduce", 0), ("copy peer to peer", 1)]] == [
        solve, solve, output, output]
    assert "step" not in rows["axpy", 1]["launched_from"]
    axpy = rows["axpy", 0]
    assert (axpy["grid"], axpy["block"], axpy["registers"], axpy["shared_bytes"]) == (
        "128x1x1", "256x1x1", 32, 1024)
    assert rows["reduce", 0]["stream"] == 9
    assert rows["axpy", 1]["device_uuid"] == "GPU-d1d1d1d1-d1d1-d1d1-d1d1-d1d1d1d1d1d1"

    calls = recording.named("gpu-calls")
    assert calls["cudaLaunchKernel"]["calls"] == 13
    assert [row["calls"] for row in calls.values() if row["kind"] == "sync"] == [1]
    source = recording.sources()["cuda"]
    assert (source["state"], source["lost"]) == ("on", 0)


def test_intervals_and_regions_add_up_to_the_totals(space, gpu):
    recording = gpu.record(space, f"hold work\n{WORK}\nsettle\nrelease reversed")
    parts = recording.rows("gpu", "--by", "time,region", "--interval", "7ms")
    for (name, device), row in by_device(recording).items():
        own = [part for part in parts if (part["name"], part["device"]) == (name, device)]
        assert sum(part["total_s"] for part in own) == approx(row["total_s"], abs=1e-7), name
        assert sum(part["calls"] or 0 for part in own) == (row["calls"] or 0)
    assert {row["name"] for row in recording.rows("gpu", "--region", "solve")} - {"(idle)"} == {
        "axpy", "copy host to device"}


def test_graph_launch_counts_each_of_its_kernels(space, gpu):
    recording = gpu.record(space, """
        enter replay
        kernel first 1 2 graph=1 call=cudaGraphLaunch
        kernel second 2 3 graph=1 again=1
        leave replay
        kernel first 3 4
    """)
    assert set(recording.columns("gpu-paths", "name calls graph_calls", "--region", "replay")) == {
        ("first", 1, 1), ("second", 1, 1)}
    assert recording.named("gpu-calls")["cudaGraphLaunch"]["calls"] == 1


@pytest.mark.parametrize("static_runtime", [False, True], ids=["shared runtime", "static runtime"])
def test_program_with_no_regions_shows_the_function_that_launched(space, gpu, static_runtime):
    recording = gpu.record(space, """
        kernel axpy 1 2 from=solver
        copy htod 2 3 bytes=1 from=loader
        allocate 0x1000 bytes=64 from=loader
    """, static_runtime=static_runtime)
    rows = recording.named("gpu")
    assert "solver" in rows["axpy"]["launched_from"] and "main" in rows["axpy"]["launched_from"]
    assert "loader" in rows["copy host to device"]["launched_from"]
    assert not any(name.startswith("cu") for name in rows["axpy"]["launched_from"])
    assert "loader" in recording.rows("memory")[0]["path"]


def test_idle_time_goes_to_what_the_host_was_doing(space, gpu):
    recording = gpu.record(space, """
        kernel train +0 +0.01
        enter load
        sleep 300
        leave load
        enter log
        sleep 60
        leave log
        kernel train +0 +20
    """)
    regions = recording.named("regions")
    idle = {row["region"]: row["total_s"] for row in recording.rows("gpu", "--by", "region")
            if row["kind"] == "idle"}
    for name in "load", "log":
        assert idle[name] == approx(regions[name]["total_s"], abs=1e-4)
    finding = findings(recording)["gpu_idle"]
    assert finding["cost_s"] == approx(sum(idle.values()))
    assert f"while the host was in {max(idle, key=idle.get)}" in finding["text"]
    assert "GPU time: " in recording.job.stderr and "GPUs, by their time" in recording.text()


def test_memory_has_its_peak_its_leak_and_its_level_over_time(space, gpu):
    recording = gpu.record(space, f"""
        hold
        enter setup
        allocate 0x1000 bytes={8 * MIB}
        allocate 0x9000 bytes=512 space=pinned
        leave setup
        enter step
        allocate 0x2000 bytes={MIB}
        allocate 0x3000 bytes={2 * MIB}
        free 0x2000 bytes={MIB}
        free 0x3000 bytes={2 * MIB}
        allocate 0x2000 bytes=1000
        leave step
        free 0x1000 bytes={8 * MIB}
        allocate 0x7000 bytes=77 device=1
        free 0x7000 bytes=77 device=1
        release reversed
    """)
    rows = {(row["path"][-1], row["space"]): row for row in recording.rows("memory")}
    assert [(rows[key]["allocations"], rows[key]["peak_bytes"], rows[key]["leaked_bytes"])
            for key in [("setup", "device"), ("setup", "pinned"), ("step", "device")]] == [
        (1, 8 * MIB, 0), (1, 512, 512), (3, 3 * MIB, 1000)]
    levels = recording.named("counters")
    assert (levels["gpu0.memory"]["max"], levels["gpu1.memory"]["max"]) == (11 * MIB, 77)


def test_dropped_records_are_counted_and_said_to_matter(space, gpu):
    recording = gpu.record(space, "kernel axpy 1 2\ndrop 7\nsettle\ndrop 5")
    assert recording.sources()["cuda"]["lost"] == 12
    assert "GPU tracing lost 12 records" in recording.text("gpu")


@pytest.mark.parametrize("line, kinds", [
    ("kernel tiny 1 1.003 repeat=4000 every=0.03", ["launch_bound"]),
    ("kernel tiny 1 1.003 repeat=4000 every=0.03 graph=1", ["gpu_idle"]),
    ("kernel large 1 2 repeat=200 every=1.01", []),
    ("copy htod 1 101 bytes=1048576 pageable=1", ["pageable_copy"]),
    ("copy htod 1 101 bytes=1048576", []),
])
def test_tiny_kernels_and_pageable_copies_are_findings(space, gpu, line, kinds):
    recording = gpu.record(space, f"enter step\n{line}\nleave step", options=["--without", "sched"])
    found = findings(recording)
    assert list(found) == kinds
    if kinds == ["launch_bound"]:
        assert "4,000 tiny kernels, most of all from step" in found["launch_bound"]["text"]
        assert found["launch_bound"]["cost_s"] == approx(3999 * 27e-6, rel=0.01)
    if kinds == ["pageable_copy"]:
        assert "copying 1.00 MiB" in found["pageable_copy"]["text"]


def test_straggler_is_the_rank_that_computes_longest_although_all_are_busy(space, gpu):
    script = "".join(f"""
        kernel forward 0 20 repeat=5 every=100 rank={rank} device={rank}
        kernel backward 20 {end} repeat=5 every=100 rank={rank} device={rank}
        kernel _Z23ncclDevKernel_AllReducePv {end} 100 repeat=5 every=100 rank={rank} device={rank}
    """ for rank, end in enumerate([50, 90]))
    recording = gpu.record(space, script, before=OPEN_MPI.run(2), options=["--without", "sched"])
    rows = recording.named("gpu", "--by", "rank", key=("rank", "name"))
    assert rows[0, "ncclDevKernel_AllReduce"]["kind"] == "communication"
    [finding] = recording.rows("findings")
    assert (finding["kind"], finding["rank"]) == ("straggler", 1)
    assert finding["cost_s"] == approx(0.2, abs=1e-3) and "is in backward" in finding["text"]


def test_time_is_spread_over_the_ranks(space, gpu):
    recording = gpu.record(space, """
        kernel step 0 10 rank=0
        kernel step 10 40 rank=1
        kernel step 40 45 rank=1 thread=1
        kernel lone 50 54 rank=0
    """, before=OPEN_MPI.run(2))
    spread = "rank_min_s rank_mean_s rank_max_s fastest_rank slowest_rank".split()
    rows = recording.named("gpu")
    assert [rows["step"][key] for key in spread] == [ms(10), ms(22.5), ms(35), 0, 1]
    assert [rows["lone"][key] for key in spread] == [0, ms(2), ms(4), 1, 0]
    for view in "gpu", "gpu-paths", "gpu-calls":
        for options in [], ["--by", "time", "--interval", "20ms"]:
            for row in recording.rows(view, *options):
                assert row["rank_min_s"] + row["rank_max_s"] == approx(row["total_s"], abs=1e-8)
        assert "rank_max_s" not in recording.rows(view, "--by", "rank")[0]


def test_rank_that_starts_its_own_profiler_makes_no_straggler_of_the_other(space, gpu):
    recording = gpu.record(space, """
        kernel step 0 100
        until 101
        tool load {linked} rank=0
        tool start rank=0
        kernel step 100 400
    """, before=OPEN_MPI.run(2), options=["--without", "sched"])
    rows = recording.named("gpu", "--by", "rank", key=("rank", "name"))
    assert (rows[0, "step"]["calls"], rows[1, "step"]["calls"]) == (1, 2)
    assert "straggler" not in [row["kind"] for row in recording.rows("findings")]


@pytest.mark.parametrize("dropped, kinds", [(0, ["gpu_idle"]), (50, [])])
def test_gap_that_lost_records_may_have_filled_is_no_finding(space, gpu, dropped, kinds):
    recording = gpu.record(space, f"kernel step 0 1\ndrop {dropped}\nkernel step 200 201",
                           options=["--without", "sched"])
    assert [row["kind"] for row in recording.rows("findings")] == kinds


def test_gpu_that_two_ranks_share_is_idle_only_when_both_leave_it(space, gpu):
    recording = gpu.record(space, """
        kernel early 0 1 rank=0
        kernel late 1500 1501 rank=0
        until 1 rank=1
        kernel other 0 200 rank=1
    """, before=OPEN_MPI.run(2))
    rows = recording.named("gpu")
    assert len({row["device_uuid"] for row in rows.values()}) == 1
    # The ranks' clocks start apart, so the other's kernel may reach beyond either end.
    alone = recording.rows("gpu", "--by", "time", "--interval", "1ms")
    busy = {row["time_s"] for row in alone if row["name"] == "other"}
    assert sum(row["total_s"] for row in alone if row["kind"] == "idle"
               and row["time_s"] in busy) <= 0.002
    assert rows["(idle)"]["total_s"] >= 1.298


def test_paused_launches_are_left_out(space, gpu):
    recording = gpu.record(space, """
        kernel kept +0 +1
        sleep 2
        pause
        kernel hidden +0 +1
        sleep 300
        resume
        kernel kept +0 +1
    """)
    rows = recording.named("gpu")
    assert rows["kept"]["calls"] == 2 and "hidden" not in rows
    assert rows["(idle)"]["total_s"] <= recording.rows("processes")[0]["wall_s"] - 0.3


def test_job_with_no_gpu_code_is_not_told_about_gpus(space):
    recording = space.record("true")
    source = recording.sources()["cuda"]
    assert source["state"] == "off" and source["reason"]
    assert "cuda" not in recording.text() + recording.job.stderr
