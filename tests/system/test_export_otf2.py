"""perfd export --format otf2, read by otf2-print and compared with the report."""
import os
import re
import signal
from collections import Counter, defaultdict

import pytest

from harness import OPEN_MPI, ROOT, each_mpi
from harness.handmade import File, bits, ns, save
from harness.lammps import melt_for
from harness.otf2 import COLLECTIVES, RECEIVES, SENDS, Trace, name_in, reference_in

WORLD = 1


@pytest.fixture
def record(space, program):
    def record(source, scenario, ranks=2, mpi=OPEN_MPI, flags=()):
        job = program(source, compiler=mpi.compiler, flags=[f"-I{ROOT}", *flags])
        return space.record(*mpi.run(ranks), job, scenario)

    return record


@pytest.fixture(scope="module")
def lammps(module_space):
    return module_space.record(*OPEN_MPI.run(4), *melt_for(module_space, 60),
                               options=["--lossless"])


def reported_mpi(recording, *options):
    return {(row["rank"], row["name"]): (row["calls"], row["sent_bytes"], row["received_bytes"])
            for row in recording.rows("mpi", "--by", "rank", *options)}


def assert_counts_equal_the_reports(trace, recording):
    assert trace.mpi() == reported_mpi(recording)
    assert trace.messages() == {(row["sender"], row["receiver"]): (row["messages"], row["bytes"])
                                for row in recording.rows("messages")}


def pairs(trace):
    """Sends and receives, paired in order as a tool would."""
    receives = trace.channels(*RECEIVES)
    return [pair for key, sends in trace.channels(*SENDS).items()
            for pair in zip(sends, receives[key])]


def assert_everything_pairs(trace):
    def sizes(kinds):
        return {key: sorted(event.fields["Length"] for event in events)
                for key, events in trace.channels(*kinds).items()}

    assert sizes(SENDS) == sizes(RECEIVES)
    operations = defaultdict(lambda: defaultdict(Counter))
    for event in trace.of(*COLLECTIVES):
        operations[event.fields["Communicator"]][event.rank][event.fields["Operation"]] += 1
    for communicator, ranks in operations.items():
        assert sorted(ranks) == sorted(sum(trace.members(communicator), []))
        assert all(own == next(iter(ranks.values())) for own in ranks.values())


def export_whole(recording, space):
    trace = Trace(recording, space)
    assert_counts_equal_the_reports(trace, recording)
    assert_everything_pairs(trace)
    return trace


def region(trace, name):
    """Its role and paradigm."""
    [row] = [row for row in trace.definitions["REGION"].values() if f'Name: "{name}' in row]
    return re.search(r'Role: (\w+), Paradigm: "?(\w+)', row).groups()


def test_lammps_has_the_reports_calls_messages_and_collectives(module_space, lammps):
    trace = export_whole(lammps, module_space)
    assert trace.notes == f"perfd: Wrote {trace.anchor}, with {len(trace.events):,} events.\n"
    assert len(pairs(trace)) > 1000
    assert all(send.time <= receive.time for send, receive in pairs(trace))
    report = lammps.named("mpi")
    operations = Counter(event.fields["Operation"] for event in trace.of(*COLLECTIVES))
    for name in "Allreduce", "Bcast", "Barrier", "Reduce", "Scan":
        assert operations[name.upper()] == report[f"MPI_{name}"]["calls"]
    assert len(trace.of("MPI_IRECV")) == report["MPI_Irecv"]["calls"]
    assert region(trace, 'MPI_Send"') == ("POINT2POINT", "MPI")
    assert region(trace, "MPI_Bcast") == ("COLL_ONE2ALL", "MPI")
    assert [name_in(trace.locations[rank]["Group"]) for rank in range(4)] == [
        f"MPI Rank {rank}" for rank in range(4)]


def test_ranks_that_are_left_out_keep_their_places_and_have_no_events(module_space, lammps):
    trace = Trace(lammps, module_space, "--rank", "1,3")
    assert {event.rank for event in trace.events} == {1, 3}
    assert trace.mpi() == reported_mpi(lammps, "--rank", "1,3")
    assert trace.members(trace.of(*SENDS)[0].fields["Communicator"]) == [[0, 1, 2, 3]]


def test_window_of_lammps_pairs_as_the_whole_does(module_space, lammps):
    def times(trace):
        return {(send.rank, send.time, receive.rank, receive.time)
                for send, receive in pairs(trace)}

    whole = Trace(lammps, module_space)
    sends = whole.of(*SENDS)
    since, until = sends[len(sends) // 3].time + 1, sends[2 * len(sends) // 3].time
    window = ["--since", f"{since / 1e9:.9f}s", "--until", f"{until / 1e9:.9f}s"]
    trace = Trace(lammps, module_space, *window)

    assert all(since - 1 <= event.time <= until + 1 for event in trace.events)
    inside = {pair for pair in times(trace) if pair[3] < until - 1}
    assert len(inside) > 100 and inside <= times(whole)
    assert {key: row[1:] for key, row in trace.mpi().items()} == {
        key: row[1:] for key, row in reported_mpi(lammps, *window).items()}


@pytest.mark.parametrize("scenario", ["send_modes", "probes", "persistent", "cancelled"])
def test_point_to_point_calls_pair(space, record, scenario):
    trace = export_whole(record("mpi_messages.c", scenario), space)
    assert pairs(trace)
    assert {event.region for event in trace.of("MPI_ISEND")} <= {
        "MPI_Isend", "MPI_Issend", "MPI_Ibsend", "MPI_Irsend", "MPI_Start", "MPI_Startall"}
    assert {event.region for event in trace.of("MPI_SEND")} <= {
        "MPI_Send", "MPI_Ssend", "MPI_Bsend", "MPI_Rsend"}


@pytest.mark.parametrize("flags", [[], ["-DNONBLOCKING"]], ids=["blocking", "nonblocking"])
def test_every_collective_has_its_operation_and_root(space, record, flags):
    trace = export_whole(record("mpi_collectives.c", "separate", ranks=3, flags=flags), space)
    roots = defaultdict(set)
    for event in trace.of(COLLECTIVES[bool(flags)]):
        if "HANDLE" not in event.fields["Operation"]:
            roots[event.fields["Operation"]].add(event.fields["Root"])
    assert len(roots) == 17 and all(len(root) == 1 for root in roots.values())
    assert {operation for operation, root in roots.items() if root != {"NONE"}} == {
        "BCAST", "REDUCE", "GATHER", "GATHERV", "SCATTER", "SCATTERV"}


def test_roots_between_groups_are_named_by_side(space, record):
    trace = export_whole(record("mpi_collectives.c", "between_groups", ranks=3), space)
    roots = {event.fields["Root"].split()[0] for event in trace.of(*COLLECTIVES)
             if event.fields["Operation"] in ("BCAST", "REDUCE", "GATHER", "SCATTER")}
    assert {"SELF", "THIS_GROUP"} < roots and "NONE" not in roots


def test_communicators_have_their_members_in_order(space, record):
    trace = export_whole(record("mpi_communicators.c", "constructors", ranks=3), space)
    sends = {int(event.fields["Tag"]): event for event in trace.of(*SENDS)}
    members = {tag: trace.members(event.fields["Communicator"]) for tag, event in sends.items()}

    assert {tag: members[tag] for tag in (1, 3, 8, 16, 128, 512, 1024)} == {
        1: [[2, 1, 0]], 3: [[2, 1, 0]], 8: [[1, 2, 0]], 16: [[2, 0]], 128: [[2, 1, 0]],
        512: [[0, 2, 1]], 1024: [[0, 1, 2]]}
    assert sorted(members[256]) == [[0], [2, 1]]
    assert {tag: event.fields["Receiver"].split()[0] for tag, event in sends.items()} == {
        **dict.fromkeys(sends, "1"), 256: "0"}
    assert len({event.fields["Communicator"] for event in sends.values()}) == len(sends)


def test_communicators_that_were_made_unseen_still_pair(space, record):
    assert len(pairs(export_whole(record("mpi_communicators.c", "unseen", ranks=3), space))) == 3


@each_mpi
def test_one_sided_operations_have_their_window_target_and_bytes(space, record, mpi):
    trace = export_whole(record("mpi_transfers.c", "windows", mpi=mpi), space)
    accesses = trace.of("RMA_PUT", "RMA_GET", "RMA_ATOMIC")

    assert [(event.region[4:], event.fields.get("Type", event.kind)) for event in accesses] == [
        ("Put", "RMA_PUT"), ("Get", "RMA_GET"), ("Accumulate", "ACCUMULATE"),
        ("Get_accumulate", "FETCH_AND_ACCUMULATE"), ("Fetch_and_op", "FETCH_AND_ACCUMULATE"),
        ("Compare_and_swap", "COMPARE_AND_SWAP"), ("Rput", "RMA_PUT"), ("Rget", "RMA_GET"),
        ("Raccumulate", "ACCUMULATE"), ("Rget_accumulate", "FETCH_AND_ACCUMULATE")]
    assert {(event.rank, reference_in(event.fields["Remote"])) for event in accesses} == {(0, 1)}
    assert [(event.region, event.fields["Matching"])
            for event in trace.of("RMA_OP_COMPLETE_BLOCKING")] == [
        ("MPI_Win_flush", accesses[0].fields["Matching"]),
        ("MPI_Win_unlock", accesses[-1].fields["Matching"])]
    lock, _ = trace.of("RMA_REQUEST_LOCK", "RMA_RELEASE_LOCK")
    assert lock.fields["Type"] == "SHARED"
    assert Counter(event.kind for event in trace.of(
        "RMA_WIN_CREATE", "RMA_WIN_DESTROY", "RMA_COLLECTIVE_END")) == {
        "RMA_WIN_CREATE": 2, "RMA_WIN_DESTROY": 2, "RMA_COLLECTIVE_END": 6}
    assert len(trace.definitions["RMA_WIN"]) == 1


def test_bytes_of_files_are_metrics(space, record):
    trace = export_whole(record("mpi_transfers.c", "files"), space)
    assert [value for _, value in trace.metrics("MPI_File_write_at_all sent")] == [100, 100]


def test_killed_job_exports_with_its_open_calls_closed(space, program):
    doomed = program("mpi_doomed.c", compiler=OPEN_MPI.compiler, perfd=True)
    job = space.start_recording(*OPEN_MPI.run(2), doomed, "hang")
    pids = dict(job.wait_for_output(r"rank (\d) pid (\d+)", 2))
    os.kill(int(pids["0"]), signal.SIGKILL)
    job.wait()
    space.wait_until_idle()

    trace = Trace(job.recording, space)
    assert_counts_equal_the_reports(trace, job.recording)
    assert [event.region for event in trace.of("LEAVE") if event.rank == 1][-2:] == [
        "MPI_Sendrecv_replace", "stranded"]
    assert region(trace, "stranded") == ("CODE", "USER")


def test_gpu_streams_are_locations_and_what_overlaps_gets_a_lane(space, gpu):
    recording = gpu.record(space, """
        hold
        copy htod 1 2 bytes=4096 stream=7
        kernel axpy 2 5 repeat=10 every=5 stream=7
        kernel beside 3 4 stream=7
        kernel reduce 6 7 stream=9 device=1
        release reversed
    """)
    trace = Trace(recording, space)
    streams = {number: name_in(row["Name"]) for number, row in trace.locations.items()
               if row["Type"] == "ACCELERATOR_STREAM"}
    work = [event for event in trace.of("ENTER") if event.location in streams]

    assert Counter(event.region for event in work) == {
        row["name"]: row["calls"] for row in recording.rows("gpu") if row["kind"] != "idle"}
    assert {event.region: streams[event.location] for event in work} == {
        "copy host to device": "Stream 7", "axpy": "Stream 7", "beside": "Stream 7, lane 2",
        "reduce": "Stream 9"}
    assert len({event.rank for event in work}) == 2
    assert '"bytes" <0>; UINT64; 4096' in work[0].text
    assert region(trace, "copy") == ("DATA_TRANSFER", "CUDA")


def message(time, call, *record):
    return [(time, "enter", call), (time, *record), (time + 0.5, "leave", call)]


def test_what_lost_its_other_side_in_a_gap_is_left_out(space):
    def traffic(rank, number):
        kind, call = ("receive", "MPI_Recv") if rank else ("send", "MPI_Send")
        return [*message(2 * number, call, kind, 2 - rank, 1, WORLD, number, number),
                *message(2 * number + 1, "MPI_Allreduce", "collective", 0, WORLD, number, number,
                         number, 0, 2)]

    file = File(world_size=2)
    file.events(file.rank(0), *traffic(0, 1), *traffic(0, 2), *traffic(0, 3))
    file.events(file.thread(file.process(rank=1), events_lost=6), *traffic(1, 1), (4, "gap", 6),
                (6, "restate", ""), *traffic(1, 3))
    trace = Trace(save(space, file), space)

    assert [(send.fields["Length"], receive.fields["Length"])
            for send, receive in pairs(trace)] == [("1", "1"), ("3", "3")]
    assert [event.fields["Sent"] for event in trace.of(*COLLECTIVES)] == ["1", "1", "3", "3"]
    assert "Left out 2 of the sends" in trace.notes


def test_threads_hosts_counters_series_and_marks(space):
    first, second = File("node0", world_size=3), File("node1", world_size=3)
    process = first.process(rank=0)
    main, worker = first.thread(process), first.thread(process, number=1, name="worker")
    cells, residual, energy = (first.define("sites", kind="COUNTER", name=name, unit="J")
                               for name in ("cells", "residual", "energy"))
    first.events(main, (1, "add", cells, bits(2)), (2, "add", cells, bits(3)),
                 (3, "set", residual, bits(0.25)))
    first.events(worker, (1, "enter", "solve()"), (2, "leave", "solve()"))
    first.mark(worker, 1.5, "halfway")
    series = first.add("series", site=energy, kind="AMOUNT", source="node").id
    first.timeline.series_chunks.add(start_ns=first.node.start_ns, delta_ns=[ns(2), ns(2)],
                                     series=[series] * 2, span_ns=[ns(2)] * 2, values=[10, 30])
    second.events(second.rank(2), (1, "enter", "a\nb"), (2, "leave", "a\nb"))
    recording = save(space, first, second)
    trace = Trace(recording, space)

    def values(trace, name):
        return [(event.time / 1e9, value) for event, value in trace.metrics(name)]

    assert values(trace, "cells") == [(1, 2), (2, 5)]
    assert values(trace, "residual") == [(3, 0.25)]
    assert values(trace, "energy") == [(0, 0), (2, 10), (4, 40)]
    assert values(Trace(recording, space, "--since", "1s", "--until", "3s"), "energy") == [
        (1, 0), (2, 5), (3, 20)]
    [instance] = trace.definitions["METRIC_INSTANCE"].values()
    assert re.search(r'SYSTEM_TREE_NODE.*node0"', instance)
    assert {event.region: (event.rank, name_in(trace.locations[event.location]["Name"]))
            for event in trace.of("ENTER")} == {
        "solve": (0, "Thread 1 (worker)"), "a\\x0ab": (2, "Main thread")}
    assert region(trace, "solve") == ("FUNCTION", "COMPILER")
    assert [re.search(r'Parent: "node::(.*?)"', row)[1]
            for row in trace.definitions["LOCATION_GROUP"].values()] == [
        "node0", "(not recorded)", "node1"]
    assert "halfway" in space.run("otf2-marker", trace.anchor).stdout


def steps(space, ranks, count):
    file = File(world_size=ranks)
    for rank in range(ranks):
        file.events(file.rank(rank), *((step * 1e-4, what, "step") for step in range(count)
                                       for what in ("enter", "leave")))
    return save(space, file)


def export(space, recording, *options, limit="true", status=0):
    return space.run("sh", "-c", f'{limit}; exec "$@"', "sh", "perfd", "export", recording,
                     "--format", "otf2", "-o", "out", *options, status=status)


def test_1024_ranks_need_few_descriptors(space):
    export(space, steps(space, 1024, 1), limit="ulimit -n 16")
    assert len(list((space.path / "out/traces").glob("*.evt"))) == 1024
    last = space.run("otf2-print", "-Werror", "-L", 1023, "out/traces.otf2").stdout
    assert len(re.findall(r'^(ENTER|LEAVE) +1023 .*"step"', last, re.M)) == 2


def test_threads_whose_events_fill_several_chunks_are_whole(space, program):
    job = program("mpi_threads.c", compiler=OPEN_MPI.compiler, flags=[f"-I{ROOT}"])
    trace = export_whole(space.record(*OPEN_MPI.run(1), job, options=["--lossless"]), space)
    assert sum(path.stat().st_size > 256 * 1024 for path in trace.folder.glob("traces/*.evt")) > 1


def test_trace_is_never_overwritten(space):
    recording = steps(space, 1, 1)
    export(space, recording)
    before = {path: path.stat().st_mtime_ns for path in (space.path / "out").rglob("*")}
    assert "out/traces.otf2 exists already" in export(space, recording, status=1).stderr
    assert {path: path.stat().st_mtime_ns for path in (space.path / "out").rglob("*")} == before
    assert sorted(os.listdir(space.path / "out")) == ["traces", "traces.def", "traces.otf2"]


@pytest.mark.parametrize("blocks", [20, 200], ids=["spool", "library"])
def test_failed_write_is_told_and_leaves_nothing(space, blocks):
    job = export(space, steps(space, 1, 10000), limit=f"ulimit -f {blocks}", status=1)
    assert re.fullmatch(r"perfd: cannot write out: File (is )?too large; choose .*\n", job.stderr)
    assert not (space.path / "out").exists()


def test_nothing_to_export_is_an_error(space):
    job = export(space, steps(space, 1, 1), "--since", "20s", status=1)
    assert "widen --rank, --since or --until" in job.stderr
    file = File(timeline_off=True)
    file.rank(0)
    assert "--timeline on" in export(space, save(space, file, name="off.perfd"), status=1).stderr
    assert not (space.path / "out").exists()


def test_only_perfd_loads_the_library(space, installation):
    library = re.compile(r"libotf2|libopen-trace-format2")
    assert library.search(space.run("ldd", installation.perfd).stdout)
    assert not library.search(space.run("ldd", installation.perfd_run).stdout)
    assert re.search(r"^OTF2 +ok ", space.perfd("doctor").stdout, re.M)
