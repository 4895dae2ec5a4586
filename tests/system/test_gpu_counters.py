"""--gpu-counters and `perfd list gpu-counters`: the real CUPTI, and a double for the devices."""
import re
import sys

import pytest

from harness import OPEN_MPI, ROOT, wait_for
from harness.installation import run_tool

pytestmark = pytest.mark.usefixtures("cuda")

BUSY = "sm__cycles_active.avg.pct_of_peak_sustained_elapsed"
READ = "dram__bytes_read.sum"
BOTH = ["--gpu-counters", f"busy={BUSY},{READ}"]
WAIT = ["sh", "-c", "echo ready; cat; exit 3"]


@pytest.fixture(scope="module", autouse=True)
def toolkit_builds_counters(gpu):
    assert gpu.major >= 13, f"GPU counters need the headers of CUDA 13, and {gpu.toolkit} is older"


@pytest.fixture
def real(space, gpu):
    """Has the workspace use the real CUPTI alone."""
    space.environment["PERFD_CUDA_ROOT"] = str(gpu.real_cupti.parent)


@pytest.fixture
def gpus(space, program, gpu):
    """Gives the workspace these chips."""
    double = program("pm_sampling_double.c", name="libcuda.so.1", flags=[
        "-D_GNU_SOURCE", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1",
        f"-I{ROOT}/daemon/sources/gpu_counters/shim",
        *(f"-I{folder}" for folder in gpu.includes)])
    # An empty library, in which functions are found first in the double and then in CUPTI.
    front = program("/dev/null", compiler="gcc", name="libcupti.so.13", flags=[
        "-shared", "-Wl,--no-as-needed", double, gpu.real_cupti,
        f"-Wl,-rpath,{double.parent}:{gpu.real_cupti.parent}"])

    def install(*chips, fault=""):
        space.environment.update(PERFD_CUDA_ROOT=str(front.parent),
                                 LD_LIBRARY_PATH=str(double.parent),
                                 DOUBLE_CHIPS=",".join(chips), DOUBLE_FAULT=fault)
    return install


def source_of(recording):
    return recording.sources().get("gpu-counters", {})


def counters(recording, *options):
    return {name: row for name, row in recording.named("counters", *options).items()
            if row["source"] == "gpu-counters"}


def calls(space, name):
    return [int(number) for number in
            re.findall(rf"^{name} (\d)$", (space.path / "calls").read_text(), re.MULTILINE)]


def start(space, options=BOTH, command=WAIT, **start_options):
    job = space.start_recording(*command, options=options, **start_options)
    job.wait_for_output("ready")
    job.recording.wait_until_readable()
    return job


def finish(job, *awaited):
    wait_for(lambda: set(awaited) <= set(counters(job.recording)))
    job.finish(3)
    job.wait_until_idle()
    return job.recording


def warnings(job):
    return [line for line in job.stderr.splitlines() if line.startswith("perfd: gpu-counters ")]


@pytest.mark.parametrize("fault", [None, "whole_names", "base_units"],
                         ids=["real", "as in CUDA 12", "as in CUDA 13.1"])
def test_chip_is_listed_with_no_device(space, real, gpus, fault):
    def listed(word, status=0):
        return space.perfd("list", "gpu-counters", "--chip", "gh100", word, status=status).stdout

    if fault:
        gpus(fault=fault)
    assert re.search(rf"^{READ} .*\(B\)$", listed("DRAM"), re.MULTILINE)
    assert re.search(rf"^{BUSY} .*\(%\)$", listed("sm__cycles_active"), re.MULTILINE)
    assert re.search(rf"^{READ}.per_second .*\(B/s\)$", listed("dram__bytes_read"), re.MULTILINE)
    assert re.search(r"cannot be sampled: it needs \d+ passes", listed("sm__throughput"))
    assert listed("no such thing", status=1) == ""


@pytest.mark.parametrize("words, status, message", [
    (["--chip", "H100"], 1, r"unknown chip 'H100'; CUPTI knows .*GH100"),
    (["--chip=GV100"], 1, "GV100 cannot be sampled.*Turing"),
    (["--chip"], 2, "cannot use '--chip'"),
    (["one", "two"], 2, "cannot use 'two'"),
])
def test_wrong_listing_is_explained(space, real, words, status, message):
    assert re.search(message, space.perfd("list", "gpu-counters", *words, status=status).stderr)


def test_listing_takes_each_kind_of_the_nodes_gpus_once(space, gpus):
    gpus("GH100", "GA100", "GH100")
    lines = space.perfd("list", "gpu-counters", READ).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["GH100:", READ, "GA100:", READ]
    gpus()
    assert "--chip GH100" in space.perfd("list", "gpu-counters", status=1).stderr


@pytest.mark.parametrize("given, message", [
    ("dram__byte_read.sum", f"did you mean {READ}?"),
    ("r=dram__bytes_read", f"did you mean {READ}?"),
    (BUSY.replace("elapsed", "elapsd"), f"did you mean {BUSY}?"),
    ("bogus", "unknown GPU counter 'bogus'. See"),
    ("alias=", "neither METRIC nor ALIAS=METRIC"),
    (f"a={READ},a={BUSY}", "repeats a name"),
    (",".join(f"m{i}" for i in range(17)), "at most 16"),
])
def test_wrong_name_is_refused_before_the_job_starts(space, real, given, message):
    done = space.perfd_run("--gpu-counters", given, "touch", "ran", status=125)
    assert message in done.stderr
    assert not list(space.path.iterdir())


def test_right_name_is_found_where_cupti_describes_only_whole_ones(space, gpus):
    gpus(fault="whole_names")
    done = space.perfd_run("--gpu-counters", "dram__byte_read", "true", status=125)
    assert f"did you mean {READ}?" in done.stderr


def test_values_follow_the_load_on_each_device(space, gpus):
    gpus("GH100", "GH100")
    job = start(space, env={"CUDA_VISIBLE_DEVICES": "0,1"})
    wait_for(lambda: len(counters(job.recording)) == 4)
    with_cupti = [pid for pid in job.processes()
                  if "libcupti" in open(f"/proc/{pid}/maps").read()]
    assert with_cupti == job.processes("perfd-plugin") and len(with_cupti) == 1
    (space.path / "load").touch()
    wait_for(lambda: all(counters(job.recording)[f"gpu{n}.busy"]["max"] == 80 for n in (0, 1)))
    recording = finish(job)
    rows = counters(recording)
    for number in 0, 1:
        busy, read = rows[f"gpu{number}.busy"], rows[f"gpu{number}.{READ}"]
        assert (busy["min"], busy["max"], busy["unit"], busy["total"]) == (5, 80, "%", None)
        assert (read["total"], read["unit"]) == (read["count"] * 1000 * (number + 1), "B")
        assert read["per_second"] == pytest.approx(100_000 * (number + 1), rel=0.05)
    means = [row["mean"] for row in recording.rows("counters", "--by", "time", "--interval", "10ms")
             if row["name"] == "gpu0.busy"]
    assert (means[0], means[-1]) == pytest.approx((5, 80))
    assert (source_of(recording)["state"], source_of(recording)["lost"]) == ("on", 0)
    assert not warnings(job)
    assert (calls(space, "new_config"), calls(space, "disable")) == ([0], [0, 1])


@pytest.mark.parametrize("chip, fault", [
    ("GA100", ""), ("TU104", ""), ("GH100", "short_config"), ("GH100", "own_clock")])
def test_older_devices_and_releases_are_sampled_in_their_own_way(space, gpus, chip, fault):
    gpus(chip, fault=fault)
    recording = finish(start(space), "gpu0.busy")
    assert counters(recording)["gpu0.busy"]["mean"] == pytest.approx(5)
    assert (source_of(recording)["state"], source_of(recording)["lost"]) == ("on", 0)


def test_hidden_gpus_are_not_opened_and_the_rest_keep_their_numbers(space, gpus):
    gpus("GH100", "GH100", "GH100")
    recording = finish(start(space, env={"CUDA_VISIBLE_DEVICES": "2"}), "gpu2.busy")
    assert set(counters(recording)) == {"gpu2.busy", f"gpu2.{READ}"}
    assert calls(space, "open") == [2]


def test_ranks_that_differ_get_all_their_gpus_and_no_other(space, gpus):
    gpus("GH100", "GH100", "GH100")
    choose = ('[ $OMPI_COMM_WORLD_RANK = 0 ] && export CUDA_VISIBLE_DEVICES=2 ||'
              ' export CUDA_VISIBLE_DEVICES=GPU-d1d1d1d1-d1; exec "$@"')
    job = start(space, command=["sh", "-c", "echo ready; until [ -e end ]; do sleep 0.05; done"],
                launcher=[*OPEN_MPI.run(2), "sh", "-c", choose, "sh"])
    wait_for(lambda: {"gpu1.busy", "gpu2.busy"} <= set(counters(job.recording)))
    (space.path / "end").touch()
    job.finish()
    space.wait_until_idle()
    assert sorted(calls(space, "enable")) == [1, 2]


def test_gpus_that_the_job_neither_names_nor_uses_are_left_alone(space, gpus):
    gpus("GH100", "GH100")
    job = start(space)
    wait_for(lambda: (space.path / "calls").exists())
    source = source_of(finish(job))
    assert source["state"] == "off" and "name those to sample" in source["reason"]
    assert calls(space, "enable") == []


def test_gpu_is_sampled_once_the_job_is_seen_to_use_it(space, gpus, gpu):
    gpus("GH100", "GH100", "GH100")
    script = "kernel axpy 0 1 device=1\nsay ready\nawait\n"
    job = start(space, command=["env", "-u", "LD_LIBRARY_PATH",
                                f"PERFD_CUDA_ROOT={gpu.cupti.parent}",
                                *gpu.command(space, script)])
    wait_for(lambda: "gpu1.busy" in counters(job.recording))
    job.write("\n")
    job.finish()
    space.wait_until_idle()
    assert calls(space, "enable") == [1]
    assert source_of(job.recording)["state"] == "on"


def test_without_activity_to_go_by_every_gpu_is_sampled(space, gpus):
    gpus("GH100", "GH100")
    finish(start(space, [*BOTH, "--without", "cuda"]), "gpu0.busy", "gpu1.busy")
    assert calls(space, "enable") == [0, 1]


def test_metrics_that_do_not_fit_are_named_and_the_rest_are_sampled(space, gpus):
    gpus("GH100", "GH100")
    listed = space.perfd("list", "gpu-counters", "l1tex__t_sectors_pipe").stdout
    crowd = re.findall(r"^(l1tex\S+) +#", listed, re.MULTILINE)[:10]
    options = [*BOTH, "--gpu-counters", ",".join([
        "wide=sm__throughput.avg.pct_of_peak_sustained_elapsed",
        "foreign=TPC.TriageAC.rtcore__cycles_executed.sum",
        *(f"c{i}={metric}" for i, metric in enumerate(crowd))])]
    job = start(space, options, env={"CUDA_VISIBLE_DEVICES": "0,1"})
    recording = finish(job, "gpu1.busy")
    source, rows = source_of(recording), counters(recording)
    assert source["state"] == "fallback"
    assert warnings(job) == [f"perfd: gpu-counters goes without {source['reason']}"]
    assert "wide: more than one pass on GH100" in source["reason"]
    assert "foreign: not on this GH100" in source["reason"]
    crowded_out = re.search(r"((?:c\d, )*c\d): no room on GH100", source["reason"])[1].split(", ")
    assert {name[5:] for name in rows} == {
        "busy", READ, *(f"c{i}" for i in range(len(crowd)))} - set(crowded_out)


def is_skipped_by_gpu_check(reason):
    script = ("import re, sys; from gpu.checks import NO_COUNTERS_HERE;"
              " print(bool(re.search(NO_COUNTERS_HERE, sys.argv[1])))")
    return run_tool(sys.executable, "-B", "-c", script, reason, cwd=ROOT / "tests") == "True\n"


@pytest.mark.parametrize("chips, fault, reason", [
    (["GH100", "GH100"], "forbidden", "gpu0, gpu1: .*NVreg_RestrictProfilingToAdminUsers=0"),
    (["GH100"], "busy", "gpu0: another tool holds the counters"),
    (["GP100"], "", "gpu0: .*Turing"),
    (["GV100"], "", "gpu0: GV100 cannot be sampled"),
    (["GX900"], "", "does not know the chip GX900.*newer CUDA"),
    ([], "", "no GPU is visible"),
])
def test_job_runs_on_where_nothing_can_be_sampled(space, gpus, chips, fault, reason):
    gpus(*chips, fault=fault)
    job = start(space, env={"CUDA_VISIBLE_DEVICES": "0,1"})
    wait_for(lambda: source_of(job.recording).get("state") == "off")
    recording = finish(job)
    assert re.search(reason, source_of(recording)["reason"])
    assert warnings(job) == [f"perfd: gpu-counters is off: {source_of(recording)['reason']}"]
    assert not counters(recording)
    assert is_skipped_by_gpu_check(source_of(recording)["reason"]) == bool(chips)


def test_cupti_without_pm_sampling_is_called_too_old(space, gpus, program):
    gpus("GH100")
    source = space.path / "old.c"
    source.write_text("int cuptiGetVersion(unsigned *version) { *version = 22; return 0; }\n")
    (space.path / "libcupti.so.12").symlink_to(program(source, flags=["-shared", "-fPIC"]))
    job = start(space, env={"PERFD_CUDA_ROOT": space.path})
    wait_for(lambda: source_of(job.recording).get("state") == "off")
    assert re.search("too old for PM sampling.*CUDA 12.6", source_of(finish(job))["reason"])


def test_device_that_fails_has_no_values_after_it_and_spares_the_others(space, gpus):
    gpus("GH100", "GA100")
    job = start(space, env={"CUDA_VISIBLE_DEVICES": "0,1"})
    wait_for(lambda: len(counters(job.recording)) == 4)
    (space.path / "fail").touch()
    wait_for(lambda: source_of(job.recording)["state"] == "fallback")
    count = counters(job.recording)["gpu1.busy"]["count"]
    wait_for(lambda: counters(job.recording)["gpu1.busy"]["count"] > count + 50)
    recording = finish(job)
    assert "gpu0: cuptiPmSamplingDecodeData failed" in source_of(recording)["reason"]
    end_s = max(row["wall_s"] for row in recording.rows("processes"))
    assert not any(name.startswith("gpu0") for name in counters(recording, "--since", end_s - 0.3))


def test_sampling_resumes_after_an_overflow_and_says_so(space, gpus):
    gpus("TU104")
    (space.path / "overflow").touch()
    recording = finish(start(space), "gpu0.busy")
    assert source_of(recording)["reason"].count("samples were lost") == 1


def test_metric_that_is_never_a_number_is_named_and_not_shown(space, gpus):
    gpus("GH100")
    options = [*BOTH, "--gpu-counters", "hits=l1tex__t_sector_hit_rate.pct"]
    recording = finish(start(space, options), "gpu0.busy")
    assert source_of(recording)["reason"].startswith("hits: never a number")
    assert "gpu0.hits" not in counters(recording)


@pytest.mark.parametrize("options", [[], ["--without", "sample,sched"], ["--keep-gpu-counters"]],
                         ids=" ".join)
def test_jobs_own_profiler_gets_the_counters(space, gpus, gpu, options):
    gpus("GH100")
    library = gpu.real_cupti.parent / "libnvperf_host.so"
    script = (f"import ctypes, sys; print('ready', flush=True); input(); ctypes.CDLL('{library}');"
              " print('loaded', flush=True); sys.stdin.read(); sys.exit(3)")
    job = start(space, [*BOTH, *options], [sys.executable, "-c", script])
    wait_for(lambda: counters(job.recording))
    job.write("\n")
    job.wait_for_output("loaded")
    if "--keep-gpu-counters" in options:
        (space.path / "load").touch()
        wait_for(lambda: counters(job.recording)["gpu0.busy"]["max"] == 80)
        assert source_of(finish(job))["state"] == "on"
    else:
        wait_for(lambda: not job.processes("perfd-plugin"))
        recording = finish(job, "gpu0.busy")
        assert source_of(recording)["state"] == "off"
        assert "only one tool can hold them" in source_of(recording)["reason"]


def test_counter_library_that_pytorch_only_links_is_no_profiler(space, gpus, gpu, program):
    gpus("GH100")
    folder = gpu.real_cupti.parent
    torch = program("/dev/null", compiler="gcc", name="libtorch_cpu.so", flags=[
        "-shared", "-Wl,--no-as-needed", f"{folder}/libnvperf_host.so", f"-Wl,-rpath,{folder}"])
    job = start(space, BOTH, ["env", f"LD_PRELOAD={torch}", *WAIT])
    wait_for(lambda: counters(job.recording))
    (space.path / "load").touch()
    wait_for(lambda: counters(job.recording)["gpu0.busy"]["max"] == 80)
    assert source_of(finish(job))["state"] == "on"
