"""The cuda module in the job, on a stand-in for a GPU: how it is loaded, and when it gives way."""
import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import PROGRAMS, ROOT, wait_for


def source(recording):
    return recording.named("sources", key="source")["cuda"]


def calls(recording, view="gpu"):
    return {row["name"]: row["calls"] for row in recording.rows(view) if row["kind"] != "idle"}


def printed(job, speaker):
    line = re.findall(f"^{speaker}: (.*)", job.stdout, re.M)[-1]
    return {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", line)}


def test_every_kind_of_record_arrives(space, gpu):
    recording = gpu.record(space, """
        enter step
        kernel _Z4axpyPf 1 3 grid=70000 block=64 registers=40 shared=1024 dynamic=512 stream=9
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
