"""The cuda module in the job, on a stand-in for a GPU: how it is loaded, and when it gives way."""
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import PROGRAMS, ROOT, wait_for
from harness.installation import run_tool

pytestmark = pytest.mark.usefixtures("cuda")

KERNELS = "kernel axpy 0 0.001 repeat={} every=0.001"
AT_MOST_LENT = 256


def source(recording):
    return recording.sources()["cuda"]


def calls(recording, view="gpu"):
    return {row["name"]: row["calls"] for row in recording.rows(view) if row["kind"] != "idle"}


def printed(job, speaker):
    line = re.findall(f"^{speaker}: (.*)", job.stdout, re.M)[-1]
    return {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", line)}


def wait_for_report(job, view, text):
    """While the job runs, and its recording may not be readable yet."""
    wait_for(lambda: text in job.recording.workspace.perfd(
        "report", job.recording, "--view", view, "--format", "csv", status=None).stdout)


def test_every_kind_of_record_arrives(space, gpu):
    resources = "registers=40 shared=1024 dynamic=512 stream=9"
    recording = gpu.record(space, f"""
        enter step
        kernel _Z4axpyPf 1 3 grid=70000 grid_y=2 grid_z=3 block=64 block_y=4 {resources}
        kernel node 3 4 graph=1
        kernel node 4 5 graph=1 again=1
        kernel direct 5 6 call=cuLaunchKernel device=1
        copy htod 6 7 bytes=5000000000 pageable=1
        copy htod 7 8 bytes=20
        copy dtoh 8 9 bytes=30 pageable=1
        copy dtod 9 10 bytes=40
        copy peer 10 11 bytes=50
        set 60 11 12
        allocate 0x1000 bytes=100
        allocate 0x2000 bytes=200 space=pinned
        allocate 0x3000 bytes=300 space=managed
        allocate 0x4000 bytes=400 space=static
        free 0x1000 bytes=100
        call cudaGetDevice
        call cuCtxGetCurrent
        overhead - 1 2
        query repeat=3
        sync
        leave step
    """)
    rows = recording.named("gpu", key=("name", "device"))
    axpy = rows["axpy", 0]
    assert (axpy["grid"], axpy["block"]) == ("70000x2x3", "64x4x1")
    assert (axpy["registers"], axpy["shared_bytes"], axpy["stream"]) == (40, 1536, 9)
    assert (axpy["total_s"], axpy["launched_from"]) == (0.002, ["step"])
    assert rows["node", 0]["graph_calls"] == 2
    assert rows["direct", 1]["device_uuid"] == "GPU-d1d1d1d1-d1d1-d1d1-d1d1-d1d1d1d1d1d1"
    assert {name: row["bytes"] for (name, _), row in rows.items() if row["bytes"]} == {
        "copy host to device, pageable": 5000000000, "copy host to device": 20,
        "copy device to host, pageable": 30, "copy device to device": 40, "copy peer to peer": 50,
        "set": 60}
    assert calls(recording, "gpu-calls") == {
        "cudaLaunchKernel": 1, "cudaGraphLaunch": 1, "cuLaunchKernel": 1, "cudaMemcpyAsync": 5,
        "cudaMemsetAsync": 1, "cudaMalloc": 4, "cudaFree": 1, "cudaDeviceSynchronize": 1,
        "wait for device": 1, "CUPTI instruments code": 1}
    assert sorted(recording.columns("memory", "space peak_bytes leaked_bytes")) == [
        ("device", 100, 0), ("managed", 300, 300), ("pinned", 200, 200)]
    assert recording.facts()["gpu"] == "Double GPU"
    assert (source(recording)["state"], source(recording)["lost"]) == ("on", 0)


def test_module_links_no_library_of_cuda_and_exports_one_function(space, installation):
    module = installation.libdir / "perfd" / "libperfd-cuda.so"
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", space.run("readelf", "-d", module).stdout)
    assert "libperfd.so.0" in needed and not [name for name in needed if name.startswith("libcu")]
    assert re.findall(r" T (\w+)", space.run("nm", "-D", module).stdout) == ["InitializeInjection"]


def test_real_program_behaves_as_without_perfd(space, gpu):
    job = space.path / "saxpy"
    run_tool(gpu.toolkit / "bin" / "nvcc", "-cudart=static", PROGRAMS / "saxpy.cu", "-o", job)
    alone = space.run(job, status=None)
    recording = space.record(job, status=alone.returncode, options=["-q"])
    assert (recording.job.stdout, recording.job.stderr) == (alone.stdout, alone.stderr)
    if alone.returncode == 0:
        assert calls(recording) == {"saxpy": 1}
    else:
        assert source(recording)["state"] == "off"
        assert source(recording)["reason"] in recording.text()


def test_job_runs_with_the_source_off(space, gpu):
    job = gpu.record(space, "describe\nsay done", options=["--without", "cuda"]).job
    assert job.stdout == "done\n"


def test_module_works_with_nothing_preloaded(space, gpu):
    recording = gpu.record(space, KERNELS.format(3), options=["--without", "regions,mpi,openmp"])
    assert calls(recording) == {"axpy": 3}


def test_tool_in_the_injection_variable_comes_first(space, gpu):
    other = {"CUDA_INJECTION64_PATH": "/opt/tool.so"}
    recording = space.record("printenv", "CUDA_INJECTION64_PATH", env=other)
    assert recording.job.stdout == "/opt/tool.so\n"
    assert source(recording)["state"] == "off" and "/opt/tool.so" in source(recording)["reason"]
    job = space.perfd_run("--require", "cuda", "true", env=other, status=125)
    assert source(recording)["reason"] in job.stderr


def test_inner_perfd_run_does_not_take_the_module_for_another_tool(space, gpu):
    recording = gpu.record(space, KERNELS.format(3), before=["perfd-run", "--require", "cuda"],
                           env={"LD_LIBRARY_PATH": gpu.driver.parent})
    assert calls(recording) == {"axpy": 3}


@pytest.mark.parametrize("changes, state, words", [
    ({}, "ok", "with a driver for CUDA"),
    ({"DOUBLE_DRIVER_VERSION": 0}, "off", "no NVIDIA driver"),
    ({"PERFD_CUDA_ROOT": "/dev"}, "off", "under /dev; set PERFD_CUDA_ROOT"),
])
def test_doctor_and_require_agree(space, gpu, changes, state, words):
    env = {**gpu.environment, "LD_LIBRARY_PATH": gpu.driver.parent, **changes}
    [(found, text)] = re.findall(r"^CUDA +(\w+) +(.*)", space.perfd("doctor", env=env).stdout, re.M)
    assert found == state and words in text
    job = space.perfd_run("-q", "--require", "cuda", "true", env=env,
                          status=0 if state == "ok" else 125)
    assert job.stderr == ("" if state == "ok" else f"perfd: --require cuda is not met: {text}\n")


def test_missing_module_is_named_with_its_build_option(space, installation):
    copy = shutil.copytree(installation.prefix, space.path / "copy", symlinks=True,
                           ignore=shutil.ignore_patterns("libperfd-cuda.so"))
    assert "CUDA_INJECTION64_PATH" not in space.run(copy / "bin/perfd-run", "env").stdout
    assert "-Dcuda=enabled" in source(space.recording())["reason"]


def place_cupti(space, gpu, folder, major=None):
    path = space.path / folder / f"libcupti.so.{major or gpu.major}"
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(gpu.cupti, path)


def chosen_cupti(space, gpu, env, script=""):
    """Has CUPTI refuse, since the module then names the file."""
    env = {"PERFD_CUDA_ROOT": "", "DOUBLE_REFUSED_KIND": 10, **env}
    reason = source(gpu.record(space, script, env=env))["reason"]
    return re.search(r"cuptiActivityEnable of (\S+) failed", reason)[1].replace("/./", "/")


@pytest.mark.parametrize("variable, folder", [
    ("PERFD_CUDA_ROOT", "extras/CUPTI/lib64"),
    ("PERFD_CUDA_ROOT", "targets/x86_64-linux/lib"),
    ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cuda_cupti/lib"),
    ("VIRTUAL_ENV", "lib/python3.13/site-packages/nvidia/cu13/lib"),
    ("CONDA_PREFIX", "lib"),
])
def test_cupti_is_found_in_each_layout(space, gpu, variable, folder):
    path = place_cupti(space, gpu, f"my[env]/{folder}")
    assert chosen_cupti(space, gpu, {variable: space.path / "my[env]"}) == str(path)


def test_cupti_beside_the_jobs_runtime_comes_before_the_environments(space, gpu):
    place_cupti(space, gpu, "conda/lib")
    path = place_cupti(space, gpu, "wheels/nvidia/cuda_cupti/lib")
    runtime = space.path / "wheels/nvidia/cuda_runtime/lib"
    runtime.mkdir(parents=True)
    env = {"LD_PRELOAD": shutil.copy(gpu.runtime, runtime), "CONDA_PREFIX": space.path / "conda"}
    assert chosen_cupti(space, gpu, env) == str(path)


def test_loaded_cupti_comes_before_all_others(space, gpu):
    place_cupti(space, gpu, "root")
    assert chosen_cupti(space, gpu, {"PERFD_CUDA_ROOT": space.path / "root"},
                        "tool load {linked}\ninit") == str(gpu.cupti)


def test_cupti_that_the_driver_serves_is_chosen(space, gpu):
    older = place_cupti(space, gpu, "root", 12)
    place_cupti(space, gpu, "root", 13)
    assert chosen_cupti(space, gpu, {"PERFD_CUDA_ROOT": space.path / "root",
                                     "DOUBLE_DRIVER_VERSION": 12040,
                                     "DOUBLE_CUPTI_VERSION": 22}) == str(older)


@pytest.mark.parametrize("env, words", [
    ({"DOUBLE_CUPTI_VERSION": 17}, "is older than the CUPTI of CUDA 12 and 13"),
    ({"DOUBLE_CUPTI_VERSION": 140000}, "is newer than the CUPTI of CUDA 12 and 13"),
    ({"DOUBLE_DRIVER_VERSION": 11080}, "the driver serves only CUDA 11; update the driver"),
    ({"PERFD_CUDA_ROOT": "/dev"}, "there is no libcupti.so.12 or .13 under /dev"),
    ({"DOUBLE_REFUSED_KIND": 10, "DOUBLE_REFUSAL": 35}, "NVreg_RestrictProfilingToAdminUsers"),
    ({"DOUBLE_REFUSED_KIND": 10, "DOUBLE_REFUSAL": 39}, "another tool holds CUPTI"),
])
def test_job_runs_without_a_cupti_that_will_do(space, gpu, env, words):
    recording = gpu.record(space, KERNELS.format(3) + "\nsay done", env=env)
    assert recording.job.stdout == "done\n" and calls(recording) == {}
    assert source(recording)["state"] == "off" and words in source(recording)["reason"]


def test_real_cupti_can_be_watched_and_tells_why_it_cannot_trace(space, gpu):
    recording = gpu.record(space, "say done", env={"LD_PRELOAD": gpu.real_cupti})
    assert recording.job.stdout == "done\n"
    assert f"of {gpu.real_cupti} failed with CUPTI_ERROR_" in source(recording)["reason"]


def test_kind_that_cupti_refuses_is_named_and_the_rest_recorded(space, gpu):
    recording = gpu.record(space, KERNELS.format(3), env={"DOUBLE_REFUSED_KIND": 49})
    assert calls(recording) == {"axpy": 3}
    assert source(recording)["state"] == "fallback"
    assert "does not record allocations" in source(recording)["reason"]


@pytest.mark.parametrize("before, after", [
    ("tool load {linked} now=1", ""),
    ("tool load {linked}", ""),
    ("", "tool load {linked} now=1"),
    ("", "tool load {dlsym}"),
    ("tool load {linked}\ntool subscribe", "tool clock"),
], ids=["bound", "lazy", "loaded_late", "dlsym", "as_pytorch"])
def test_late_profiler_gets_cupti_as_if_perfd_were_not_there(space, gpu, before, after):
    recording = gpu.record(space, f"""
        {before}
        init
        kernel early 0 0.001 repeat=5
        kernel unfinished +0 +600000
        {after}
        tool start
        kernel late 0 0.001 repeat=7
        call cudaGetDevice
        allocate 0x1000 bytes=1
        tool stop
        tool report
        exit
    """)
    assert printed(recording.job, "tool") == dict(errors=0, kernels=7, calls=9, surprises=0)
    assert calls(recording) == {"early": 5}
    assert (source(recording)["state"], source(recording)["lost"]) == ("fallback", 1)
    assert "profiler took over CUPTI" in source(recording)["reason"]


def test_profiler_that_is_tracing_already_is_left_alone(space, gpu):
    recording = gpu.record(space, f"""
        tool load {{linked}}
        tool start
        init
        {KERNELS.format(4)}
        tool stop
        tool report
    """)
    assert printed(recording.job, "tool") == dict(errors=0, kernels=4, calls=4, surprises=0)
    assert source(recording)["state"] == "off"
    assert "another tool holds CUPTI" in source(recording)["reason"]


def test_unused_cupti_is_taken_even_if_it_lets_anybody_flush(space, gpu):
    recording = gpu.record(space, f"tool load {{linked}}\ninit\n{KERNELS.format(4)}",
                           env={"DOUBLE_EARLY_FLUSH": 0})
    assert calls(recording) == {"axpy": 4} and source(recording)["state"] == "on"


def test_callbacks_are_seen_in_the_real_cupti_only_once_a_tool_has_registered(space, gpu, program):
    asker = program("cupti_registry.c", ROOT / "agent/cuda/registry.c",
                    ROOT / "agent/dynamic.c", ROOT / "agent/objects.c",
                    flags=["-D_GNU_SOURCE", f"-I{ROOT}"])
    assert space.run(asker, gpu.real_cupti).stdout == "before=0\nafter=1\n"


def test_tool_that_only_subscribes_gets_the_subscription_and_tracing_goes_on(space, gpu):
    recording = gpu.record(space, f"""
        describe
        tool load {{linked}}
        tool subscribe
        {KERNELS.format(4)}
        tool report
    """, static_runtime=True)
    assert printed(recording.job, "cupti")["subscribed"] == 1
    assert printed(recording.job, "tool")["errors"] == 0
    assert calls(recording) == {"axpy": 4} and source(recording)["state"] == "on"


def test_profiler_that_comes_unnoticed_can_free_the_buffer_that_it_gets(space, gpu):
    recording = gpu.record(space, """
        tool load {early}
        init
        kernel unfinished +0 +600000
        tool start
        tool stop
        tool report
        exit
    """)
    assert printed(recording.job, "tool")["kernels"] == 1
    assert source(recording)["state"] == "fallback"
    assert "another tool has taken it over" in source(recording)["reason"]


def test_second_copy_of_cupti_ends_the_tracing(space, gpu):
    job = gpu.start(space, KERNELS.format(4) + """
        tool load {copy}
        tool subscribe
        await
        describe
    """)
    wait_for_report(job, "sources", "--without cuda")
    assert printed(job.finish(), "cupti")["tracing"] == 0
    space.wait_until_idle()
    assert calls(job.recording) == {"axpy": 4}


@pytest.mark.parametrize("static_runtime", [False, True], ids=["shared", "static"])
@pytest.mark.parametrize("paused", [False, True], ids=["running", "paused"])
def test_profiler_start_and_stop_resume_and_pause(space, gpu, static_runtime, paused):
    recording = gpu.record(space, """
        kernel first +0 +0.001
        sleep 1
        profiler start
        sleep 1
        kernel second +0 +0.001
        sleep 1
        profiler stop
        sleep 1
        kernel third +0 +0.001
        describe
    """, static_runtime=static_runtime, options=["--start-paused"] * paused)
    assert set(calls(recording)) == ({"second"} if paused else {"first", "second"})
    assert printed(recording.job, "cupti")["subscribed"] == (static_runtime or paused)


def test_profiler_stop_that_cannot_be_followed_is_told(space, gpu):
    recording = gpu.record(space, "tool load {linked}\ninit\nprofiler stop", static_runtime=True)
    assert "call perfd_resume and perfd_pause" in " ".join(recording.text().split())


def test_first_launches_all_have_their_callers(space, gpu):
    recording = gpu.record(space, """
        kernel axpy 0 0.001 from=solver repeat=30
        kernel axpy 0 0.001 from=loader repeat=20 thread=1
    """)
    launches = {"solver": 0, "loader": 0}
    for row in recording.rows("gpu-paths"):
        if row["name"] == "axpy":
            [caller] = launches.keys() & row["called_from"]
            launches[caller] += row["calls"]
    assert launches == {"solver": 30, "loader": 20}


def test_later_launches_have_their_callers_now_and_then(space, gpu):
    recording = gpu.record(space, """
        kernel axpy 0 0.001 from=loader repeat=2000
        kernel axpy 0 0.001 from=solver repeat=20000 every=0.05 paced=1
    """)
    rows = [row for row in recording.rows("gpu-paths") if "solver" in (row["called_from"] or [])]
    assert rows and all(row["estimated"] for row in rows if row["name"] == "axpy")


def test_step_of_the_wall_clock_moves_no_record(space, gpu, program):
    library = program("stepped_clock.c", flags=["-shared", "-fPIC"], name="stepped_clock.so")
    job = gpu.start(space, "say ready\nawait\nenter late\nkernel axpy +0 +2\nleave late",
                    env={"LD_PRELOAD": library, "STEP_FILE": space.path / "step"})
    job.wait_for_output("ready")
    (space.path / "step").touch()
    job.finish()
    space.wait_until_idle()
    row = job.recording.named("gpu")["axpy"]
    assert (row["total_s"], row["launched_from"]) == (0.002, ["late"])


def test_dropped_and_unfinished_records_are_counted(space, gpu):
    recording = gpu.record(space, """
        drop 5
        kernel done 0 0.001
        kernel unfinished +0 +600000 repeat=2
        exit
    """)
    assert calls(recording) == {"done": 1} and source(recording)["lost"] == 7


def test_killed_job_keeps_what_was_flushed(space, gpu):
    recording = gpu.record(space, KERNELS.format(100) + "\nsettle\nkill", status=-signal.SIGKILL)
    assert calls(recording) == {"axpy": 100}
    assert recording.facts()["gpu"] == "Double GPU"


def test_records_of_a_gpu_that_is_never_idle_come_while_it_runs(space, gpu):
    job = gpu.start(space, "kernel axpy 200 300 repeat=3000 every=100 paced=1")
    wait_for_report(job, "gpu", "axpy")
    assert job.returncode is None


def test_forked_child_ends_and_repeats_no_record(space, gpu):
    recording = gpu.record(space, f"{KERNELS.format(3)}\nfork repeat=20\n{KERNELS.format(4)}")
    assert calls(recording) == {"axpy": 7} and source(recording)["state"] == "on"


def test_forked_child_does_not_inherit_the_loaders_lock_from_the_module(space, gpu, program):
    library = program("slow_object_walk.c", flags=["-D_GNU_SOURCE", "-shared", "-fPIC"],
                      name="slow_object_walk.so")
    job = gpu.start(space, "await\nfork\nsay done", env={"LD_PRELOAD": library})
    job.wait_for_output("walking")
    assert job.finish().stdout == "walking\ndone\n"


def test_modules_thread_takes_no_signal(space, gpu):
    job = gpu.start(space, "say ready\nawait")
    job.wait_for_output("ready")
    [pid] = job.processes("gpu_job")
    threads = list(Path(f"/proc/{pid}").glob("task/*/status"))
    [status] = wait_for(lambda: [text for text in map(Path.read_text, threads)
                                 if "perfd-cuda" in text])
    blocked = int(re.search(r"SigBlk:\s*(\w+)", status)[1], 16)
    assert all(blocked >> (number - 1) & 1
               for number in (signal.SIGINT, signal.SIGALRM, signal.SIGCHLD, signal.SIGRTMAX))


def test_small_ring_loses_nothing(space, gpu):
    recording = gpu.record(space, KERNELS.format(3000), options=["--ring-size", "64K"])
    assert calls(recording) == {"axpy": 3000} and source(recording)["lost"] == 0


@pytest.mark.parametrize("at_exit", [False, True], ids=["goes_on", "exits"])
def test_stopped_daemon_delays_no_launch_and_each_loss_is_counted(space, gpu, at_exit):
    launches = 200000
    job = gpu.start(space, f"""
        say ready
        await
        {KERNELS.format(launches)}
        say launched
        {"" if at_exit else "await"}
    """)
    job.wait_for_output("ready")
    daemon = job.daemon_pid()
    os.kill(daemon, signal.SIGSTOP)
    job.write("\n")
    job.wait_for_output("launched")
    if at_exit:
        wait_for(lambda: not job.processes("gpu_job"))
    os.kill(daemon, signal.SIGCONT)
    job.finish()
    space.wait_until_idle()
    kept = calls(job.recording)["axpy"] + calls(job.recording, "gpu-calls")["cudaLaunchKernel"]
    assert 0 < source(job.recording)["lost"] == 2 * launches - kept


def test_buffers_that_cupti_keeps_are_bounded(space, gpu):
    launches = 300000
    recording = gpu.record(space, f"kernel stuck 0 600000 repeat={launches}\ndescribe\nexit",
                           env={"DOUBLE_CUPTI_VERSION": 27})
    assert printed(recording.job, "cupti")["most_buffers"] == AT_MOST_LENT
    kept = calls(recording, "gpu-calls")["cudaLaunchKernel"]
    assert source(recording)["lost"] == 2 * launches - kept


def test_cupti_that_cannot_be_refused_a_buffer_is_stopped(space, gpu):
    job = gpu.start(space, "kernel stuck 0 600000 repeat=600000\nawait\ndescribe\nexit",
                    env={"DOUBLE_CUPTI_VERSION": 26})
    wait_for_report(job, "sources", "too many buffers")
    assert printed(job.finish(), "cupti")["tracing"] == 0


def test_raw_buffers_can_be_kept(space, gpu):
    gpu.record(space, "copy htod 0 1 bytes=0x1122334455", env={"PERFD_CUDA_KEEP": space.path})
    kept = b"".join(path.read_bytes() for path in space.path.glob("cupti-*.bin"))
    assert (0x1122334455).to_bytes(8, "little") in kept

    recording = gpu.record(space, "copy htod 0 1", env={"PERFD_CUDA_KEEP": "/dev/null"})
    assert "PERFD_CUDA_KEEP" in recording.text()
