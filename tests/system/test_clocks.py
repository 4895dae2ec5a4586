"""Hosts' clocks are aligned, on handmade recordings whose true times are known."""
import math
import os
import random
import time

import pytest

from harness.handmade import REALTIME_NS, START_NS, File, at, ns, save
from harness.scripted import Rank
from harness.standstill import verdicts, wait

LATENCY = 10e-6


class Host:
    """One rank, told in true times. Its clock drifts, and its wall clock is ahead."""

    def __init__(self, rank, wall, ahead=0, ppm=0, wander=0, **node):
        self.local = lambda true: (true * (1 + ppm / 1e6)
                                   + wander * math.sin(2 * math.pi * true / wall))
        self.file = File(f"node{rank}", wall=self.local(wall), delay=ahead, **node)
        self.rank = Rank(self.file, rank)
        self.number = rank

    def work(self, until, name="solve"):
        self.rank.work(name, self.local(until))

    def send(self, peer, now):
        self.work(now)
        self.rank.send(peer.number, self.local(now + 1e-6))

    def receive(self, peer, until):
        self.rank.receive(peer.number, self.local(until))


def message(sender, receiver, now, latency=LATENCY, waited=0):
    receiver.work(now - waited)
    sender.send(receiver, now)
    receiver.receive(sender, now + latency)


def exchange(one, other, now, waited=0):
    """The first host waits for the other."""
    jitter = random.Random(now)
    message(other, one, now, LATENCY * jitter.uniform(1, 3), waited)
    message(one, other, now + 10 * LATENCY, LATENCY * jitter.uniform(1, 3))


def finish(space, hosts):
    for host in hosts:
        host.rank.end()
    return save(space, *(host.file for host in hosts))


def waits_s(document, rank):
    return sum(row["wait_s"] for row in document["rows"] if row["rank"] == rank)


def assert_recovered(row, ahead, ppm, within_s):
    assert row["basis"] == "messages" and row["uncertainty_s"] <= within_s
    assert row["offset_s"] == pytest.approx(ahead, abs=row["uncertainty_s"])
    assert row["drift_ppm"] == pytest.approx(ppm, abs=row["drift_uncertainty_ppm"])


@pytest.mark.parametrize("ahead", [0.004, -2, 300])
def test_drifting_host_is_aligned_by_messages(space, ahead):
    hosts = Host(0, 1000), Host(1, 1000, ahead, ppm=50)
    for now in range(5, 1000, 5):
        exchange(*hosts, now, waited=0.001)
    recording = finish(space, hosts)
    assert_recovered(recording.named("clocks", key="host")["node1"], ahead, 50, 4 * LATENCY)
    document = recording.json("waits")
    assert waits_s(document, 0) == pytest.approx(199 * 0.001, rel=0.005)
    assert document["analysis"]["clock_violations"] == 0
    assert "Messages align the hosts' clocks to within " in recording.text()


@pytest.mark.parametrize("ppm", range(-450, 451, 180))
def test_short_job_with_a_fast_drift_has_no_violations(space, ppm):
    """Many rates fit so short a job, and the one nearest to the reference's grazes two bounds."""
    hosts = Host(0, 0.25), Host(1, 0.25, ppm=ppm)
    for step in range(1, 600):
        # Each message is the quickest at some rate, so not all can be kept as bounds.
        latency = LATENCY * (1 + 4 * (step / 300 - 1) ** 2)
        message(*hosts, step * 0.0004, latency)
        message(*reversed(hosts), step * 0.0004 + 0.0002, latency)
    recording = finish(space, hosts)
    assert_recovered(recording.rows("clocks")[1], 0, ppm, 8 * LATENCY)
    assert recording.json("waits")["analysis"]["clock_violations"] == 0


def test_errors_add_up_along_a_chain(space):
    errors = [(0, 0), (-90, 40), (0.3, -30), (7, 10)]
    hosts = [Host(rank, 200, *error) for rank, error in enumerate(errors)]
    for now in range(2, 200, 2):
        for rank in range(3):
            exchange(hosts[rank], hosts[rank + 1], now + rank / 10, waited=0.01)
    recording = finish(space, hosts)
    rows = recording.rows("clocks")
    for hops in 1, 2, 3:
        assert_recovered(rows[hops], *errors[hops], within_s=hops * 4 * LATENCY)
        assert rows[hops]["uncertainty_s"] > rows[hops - 1]["uncertainty_s"]
    document = recording.json("waits")
    assert [waits_s(document, rank) for rank in range(3)] == pytest.approx([0.99] * 3, rel=0.005)


def test_clock_whose_rate_wanders_is_followed_piece_by_piece(space):
    hosts = Host(0, 1000), Host(1, 1000, 1, wander=0.002)
    for now in range(2, 1000, 2):
        exchange(*hosts, now, waited=0.01)
        hosts[1].file.mark(hosts[1].rank.thread, hosts[1].local(now), str(now))
    recording = finish(space, hosts)
    uncertainty_s = recording.rows("clocks")[1]["uncertainty_s"]
    assert uncertainty_s < 10 * LATENCY
    for time_s, text in recording.columns("marks", "time_s text", "--since", 0):
        assert time_s == pytest.approx(int(text), abs=uncertainty_s)
    assert recording.json("waits")["analysis"]["clock_violations"] == 0


def test_collectives_alone_align_many_hosts(space):
    chance = random.Random(1)
    errors = [(0, 0), *((chance.uniform(-60, 60), chance.uniform(-50, 50)) for _ in range(199))]
    hosts = [Host(rank, 21, *error) for rank, error in enumerate(errors)]
    for now in range(1, 21):
        for host in hosts:
            host.work(now - (0 if host.number == 7 or now % 4 == 1 else 0.5))
            host.rank.collective(len(hosts), host.local(now + LATENCY * chance.uniform(1, 2)))
    recording = finish(space, hosts)
    for row, error in list(zip(recording.rows("clocks"), errors, strict=True))[1:]:
        assert_recovered(row, *error, within_s=20 * LATENCY)
    document = recording.json("waits")
    assert waits_s(document, 3) == pytest.approx(15 * 0.5, rel=0.001)
    assert document["analysis"]["clock_violations"] == 0


def test_rank_that_is_always_last_keeps_the_whole_blame(space):
    hosts = Host(0, 10), Host(1, 10, -3)
    for now in range(1, 10):
        for host in hosts:
            host.work(now - (0 if host.number else 0.5))
            host.rank.collective(2, now + LATENCY)
    recording = finish(space, hosts)
    assert waits_s(recording.json("waits"), 0) == pytest.approx(9 * 0.5, rel=0.001)
    assert recording.rows("clocks")[1]["uncertainty_s"] >= 0.5


def test_ring_that_runs_one_way_loses_its_violations_and_claims_no_bound(space):
    hosts = [Host(rank, 10, ahead) for rank, ahead in enumerate([0, 2, -1, 0.5])]
    for now in range(1, 10):
        for rank in range(4):
            message(hosts[rank], hosts[(rank + 1) % 4], now + rank / 10)
    recording = finish(space, hosts)
    assert recording.columns("clocks", "basis uncertainty_s")[1:] == [("one_way", None)] * 3
    document = recording.json("waits")
    assert document["analysis"]["clock_violations"] == 0
    assert "messages bound it on one side only" in document["notes"][0]


def test_violations_that_no_fit_removes_are_counted(space):
    hosts = Host(0, 9), Host(1, 9)
    for now in range(1, 9):
        # For one exchange, the second host's clock jumps back.
        skew = 0.1 * (now == 5)
        hosts[0].send(hosts[1], now)
        hosts[1].work(now - 0.2)
        hosts[1].receive(hosts[0], now + LATENCY - skew)
        message(hosts[1], hosts[0], now + 0.3)
    recording = finish(space, hosts)
    document = recording.json("waits")
    assert document["analysis"]["clock_violations"] > 0
    assert "before the other side began" in document["notes"][0]
    assert recording.rows("clocks")[1]["uncertainty_s"] >= 0.05


@pytest.mark.parametrize("injected, words", [(False, "no messages to align them by"),
                                             (True, "only wall clocks align them")])
def test_report_says_when_only_wall_clocks_are_left(space, injected, words):
    hosts = Host(0, 10, injected=injected), Host(1, 10, 0.001, injected=injected)
    for now in range(1, 10 * injected):
        exchange(*hosts, now)
    recording = finish(space, hosts)
    assert words in " ".join(recording.json()["notes"])
    assert recording.columns("clocks", "basis offset_s uncertainty_s")[1] == (
        "wall_clock", None, None)


def test_totals_follow_the_wall_clocks_rate_and_not_its_step(space):
    files = File("a", wall=600), File("b", wall=600, delay=1)
    for now in range(60, 601, 60):
        files[1].rows.clocks.add(monotonic_ns=at(now), realtime_ns=REALTIME_NS + ns(
            1 + now * (1 + 50e-6) - 3600 * (now > 200)))
    for rank, file in enumerate(files):
        file.mark(file.rank(rank), 500, "late")
    assert [row["time_s"] for row in save(space, *files).rows("marks")] == pytest.approx(
        [500, 1 + 500 * (1 + 50e-6)], abs=1e-6)


def test_files_of_one_boot_share_a_clock_across_time_namespaces(space):
    plain = File(boot_id="one")
    # It starts 2 s later, where the clock is 1,000 s ahead. Its wall clock has stepped meanwhile.
    shifted = File(boot_id="one", delay=-50, clock_offset_ns=ns(1000), start_ns=at(1002),
                   now_ns=at(1010))
    shifted.rows.clocks[0].monotonic_ns = START_NS + ns(1002)
    plain.mark(plain.rank(0), 3, "plain")
    shifted.mark(shifted.rank(1), 1004, "shifted")
    recording = save(space, plain, shifted)
    assert recording.columns("marks", "time_s text") == [(3, "plain"), (4, "shifted")]
    assert len(recording.rows("clocks")) == 1


def waiting_pair(space, files, since, init=(0.1, 0.1)):
    for rank, file in enumerate(files):
        thread = wait(file, rank, "MPI_Recv", 1 - rank, since=since[rank])
        file.call(thread, "MPI_Init", total=init[rank])
    return verdicts(space, *files)


@pytest.mark.parametrize("ahead", [-300, 8, 300])
def test_deadlock_is_found_although_wall_clocks_disagree(space, ahead):
    files = File("a"), File("b", delay=ahead)
    assert waiting_pair(space, files, since=(5, 5)) == {0: True, 1: True}


def test_wrong_wall_clock_does_not_make_waits_of_different_times_a_deadlock(space):
    files = File("a", wall=100), File("b", wall=400, delay=-300)
    assert waiting_pair(space, files, since=(95, 395)) == {0: None, 1: None}


def test_late_launch_is_not_taken_for_a_wrong_wall_clock(space):
    files = File("a", wall=400), File("b", wall=100, delay=300)
    assert waiting_pair(space, files, since=(395, 95), init=(300.1, 0.1)) == {0: True, 1: True}


@pytest.mark.parametrize("ahead", [-600, 600])
def test_file_that_has_just_grown_is_live_whatever_its_wall_clock_says(space, ahead):
    file = File(finished=False, boot_id="another", wall=10)
    file.process(state="RUNNING")
    file.rows.clocks[0].realtime_ns = time.time_ns() + ns(ahead - 10)
    recording = save(space, file)
    [path] = recording.files()
    # Its last write comes as long after its creation as the run has lasted.
    os.utime(path, (0, time.time() + 10))
    assert recording.columns("processes", "state") == [("running",)]
    os.utime(path, (0, time.time() - 200))
    assert recording.columns("processes", "state") == [("unknown",)]
