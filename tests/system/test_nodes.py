"""Jobs across several nodes, which share a folder."""
import collections
import itertools

import pytest

from harness import HYDRA, OPEN_MPI, wait_for
from harness.cluster import MONOTONIC_OFFSETS_S, compile_for_nodes
from harness.delays import KEEP_FRAMES, Delays
from harness.handmade import ns
from harness.lammps import MELT, thermodynamics
from harness.libraries import stepped_clock
from harness.planted import BASIC, SAMPLES
from harness.rewrite import rewrite
from harness.standstill import await_story
from harness.waits import assert_all_matched


@pytest.fixture(scope="module")
def lammps(module_space, module_cluster):
    job = module_space.run(*module_cluster.open_mpi("node1", "node2"), "perfd-run", "--", *MELT)
    module_space.wait_until_idle()
    assert len(thermodynamics(job.stdout)) == 6
    return module_space.recording()


def test_lammps_across_two_nodes_gives_one_recording_with_every_message_matched(lammps):
    assert [path.name for path in lammps.files()] == ["node1.0.pb.zst", "node2.0.pb.zst"]
    assert set(lammps.columns("processes", "host rank")) == {("node1", 0), ("node2", 1)}
    assert lammps.json("processes")["complete"]
    assert_all_matched(lammps, 1000)
    assert lammps.json("waits")["analysis"]["clock_violations"] == 0
    # The nodes share the machine's wall clock, so the truth is known.
    row = lammps.rows("clocks")[1]
    assert abs(row["offset_s"]) <= row["uncertainty_s"]


def assert_same_waits(recording, original, error_s):
    """Each wait's two ends may move against each other by the error."""
    def by_kind(document):
        sums = collections.Counter()
        for row in document["rows"]:
            sums[row["rank"], row["kind"]] += row["wait_s"]
        return sums

    new, old = recording.json("waits"), original.json("waits")
    assert new["analysis"] == old["analysis"]
    calls = old["analysis"]["messages"] + old["analysis"]["collectives"]
    for key, wait_s in by_kind(old).items():
        assert by_kind(new)[key] == pytest.approx(wait_s, abs=calls * error_s), key


@pytest.mark.parametrize("offset_s", [0.25, -420])
def test_wall_clock_with_offset_drift_and_step_is_recovered(lammps, offset_s):
    def spoil(messages):
        start_ns = messages[0].nodes[0].start_ns
        times = sorted({row.monotonic_ns for message in messages for row in message.clocks})
        # The step goes between the closest readings, as the daemon would have it.
        _, step_ns = min((later - earlier, later) for earlier, later in zip(times, times[1:]))
        for row in (row for message in messages for row in message.clocks):
            row.realtime_ns += (ns(offset_s) + round(50e-6 * (row.monotonic_ns - start_ns))
                                - ns(2) * (row.monotonic_ns >= step_ns))

    recording = rewrite(lammps, f"wall{offset_s}", "node2", spoil)
    before, row = lammps.rows("clocks")[1], recording.rows("clocks")[1]
    assert row["basis"] == "messages"
    assert row["offset_s"] == pytest.approx(offset_s, abs=row["uncertainty_s"])
    assert row["drift_ppm"] == pytest.approx(50, abs=row["drift_uncertainty_ppm"])
    assert (row["steps"], row["stepped_s"]) == (1, pytest.approx(-2, abs=1e-5))
    assert row["drift_ppm"] - before["drift_ppm"] == pytest.approx(50, abs=2)
    assert_same_waits(recording, lammps, error_s=10e-9)
    assert recording.rows("mpi") == lammps.rows("mpi")


def test_events_on_a_drifting_clock_are_put_right(lammps):
    def hurry(messages):
        start_ns = messages[0].nodes[0].start_ns
        for chunk in (chunk for message in messages for chunk in message.event_chunks):
            times = [time_ns + round(400e-6 * (time_ns - start_ns)) for time_ns in
                     itertools.accumulate(chunk.delta_ns, initial=chunk.start_ns)]
            chunk.start_ns = times[0]
            chunk.delta_ns[:] = [later - earlier for earlier, later in zip(times, times[1:])]

    recording = rewrite(lammps, "drifting", "node2", hurry)
    before, row = lammps.rows("clocks")[1], recording.rows("clocks")[1]
    assert row["drift_ppm"] == pytest.approx(400, abs=row["drift_uncertainty_ppm"])
    assert_same_waits(recording, lammps, row["uncertainty_s"] + before["uncertainty_s"])


def test_deadlock_across_nodes_is_found_with_a_wall_clock_that_is_an_hour_off(
        space, cluster, program):
    library = stepped_clock(space)
    (space.path / "node2").touch()
    spoiled = ["sh", "-c", f'LD_PRELOAD={library} STEP_FILE=$PWD/$(uname -n) exec "$@"', "sh"]
    job = space.start_recording(program("mpi_stuck.c", compiler=OPEN_MPI.compiler), "receive_first",
                                launcher=[*cluster.open_mpi("node1", "node2"), *spoiled])
    job.wait_for_output("stuck", 2)
    rows = await_story(space, job.recording, "^Deadlock: rank 0 ")
    assert [row["deadlocked"] for row in rows.values()] == [True, True]
    wait_for(lambda: set(job.recording.columns("processes", "state")) == {("running",)})
    assert job.recording.rows("clocks")[1]["offset_s"] == pytest.approx(-3600, abs=60)


def test_daemon_records_its_time_namespace(lammps):
    assert f"clock_offset_ns: {ns(MONOTONIC_OFFSETS_S['node2'])}" in lammps.decode()


@pytest.mark.parametrize("mpi", [OPEN_MPI, HYDRA], ids=str)
def test_delay_on_another_node_is_blamed_on_its_rank(space, cluster, program, mpi):
    job = compile_for_nodes(program, "mpi_delays.c", mpi, flags=KEEP_FRAMES)
    launch = cluster.open_mpi if mpi is OPEN_MPI else cluster.hydra
    delays = Delays(space.record(job, 1, "long", *BASIC, launcher=launch("node1", "node2"),
                                 options=SAMPLES),
                    offsets_s=[MONOTONIC_OFFSETS_S["node1"], MONOTONIC_OFFSETS_S["node2"]])
    for pattern, wait in BASIC.items():
        delays.check(pattern, *wait)
