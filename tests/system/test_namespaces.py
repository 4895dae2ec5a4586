"""Jobs in a container, which has its own files, pids and C library."""
import re

import pytest

from harness.calls import calls_by_name, summary

CONTAINER = """set -e
    mount -t tmpfs none root
    cd root
    mkdir usr proc sys app tmp
    for name in bin lib lib64 sbin; do ln -s usr/$name $name; done
    mount --rbind /usr usr
    mount --rbind /sys sys
    mount -t proc proc proc
    cp "$1" app/inside
    if [ -n "$2" ]; then mkdir -p ".$2"; mount --rbind "$2" ".$2"; fi
    shift 2
    exec chroot . "$@"
"""


def run_in_container(space, unshare, job, *arguments, visible="", namespaces=(), env=()):
    (space.path / "root").mkdir()
    return space.record(*unshare, "--pid", "--fork", *namespaces, "sh", "-c", CONTAINER, "sh", job,
                        visible, *env, "/app/inside", *arguments)


@pytest.mark.parametrize("namespaces", [[], ["--net"]], ids=["host_network", "own_network"])
def test_container_keeps_samples_names_and_calls(space, program, unshare, namespaces):
    job = program("shares.c", flags=["-finstrument-functions"])
    recording = run_in_container(space, unshare, job, "family", namespaces=namespaces,
                                 visible=space.installation.prefix)
    assert calls_by_name(recording)["heavy"] == 5 * 2
    rows = [row for row in recording.rows("hotspots", "--by", "region") if row["name"] == "heavy"]
    assert {(row["region"], row["module"]) for row in rows if row["samples"] > 5} == {
        ("heavy", "inside")}
    rows = [row for row in recording.rows("regions", "--by", "thread") if row["name"] == "heavy"]
    assert sorted(row["calls"] for row in rows) == [2, 2, 2, 4]


def test_container_that_keeps_the_agent_out_is_sampled_and_explained(space, program, unshare):
    recording = run_in_container(space, unshare, program("shares.c"), "family", env=["env", "-i"])
    assert recording.job.stdout == "done\n"
    assert recording.hotspots("inside")["heavy"]["samples"] > 0
    assert "'inside' ran without perfd's agent" in summary(recording)
    assert "LD_PRELOAD" in summary(recording)


def test_agent_needs_no_recent_c_library(space):
    """The job's container may be as old as CentOS 7."""
    libraries = [path for path in space.installation.libdir.glob("**/*.so*") if path.is_file()]
    assert {"libperfd-mpi.so", "mpi-openmpi.so"} <= {path.name for path in libraries}
    imports = space.run("readelf", "--wide", "--dyn-syms", *libraries).stdout
    versions = dict(re.findall(r"UND (\w+)@GLIBC_2\.(\d+)", imports))
    assert max(map(int, versions.values())) <= 17
    # These lay outside libc then, and its loader ends a process that asks libc for them.
    moved = "dl(open|close|sym|error)|pthread_(key_create|.etspecific)"
    assert [name for name in versions if re.fullmatch(moved, name)] == []
