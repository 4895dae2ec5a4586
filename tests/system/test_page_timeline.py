"""The timeline of the HTML report, in Chromium."""
import collections

import pytest
from selenium.webdriver import Keys

from harness import OPEN_MPI, handmade, lammps, wait_for
from harness.delays import Delays
from harness.page_timeline import PageTimeline
from harness.planted import delays_program
from harness.scripted import BYTES, Rank

# The middles of the first rows, while their lanes are closed.
LANE_YS = [13, 37, 61]
HOSTILE = "</script><img src=x onerror=alert(1)><!--\"\\"
CROWD_RANKS, CROWD_CALLS, CROWD_LATE = 100, 12000, 57


def length_s(slices):
    return sum(each.end_s - each.start_s for each in slices)


def counts(slices):
    total = collections.Counter()
    for each in slices:
        total[each.name] += each.count
    return total


@pytest.fixture(scope="module")
def chain(module_space):
    """Rank 1 is late until 5 s. Rank 0 waits for its message, and rank 2 for both."""
    file = handmade.File()
    (Rank(file, 0).work("solve", until=2).receive(1, until=6).work("solve", until=8)
     .collective(3, until=10).end())
    Rank(file, 1).work("dawdle", until=5).send(0, until=5.5).collective(3, until=10).end()
    Rank(file, 2).work("solve", until=7).collective(3, until=10).end()
    return handmade.save(module_space, file, name="chain.perfd")


@pytest.fixture
def closed(browser, chain):
    timeline = PageTimeline(browser, chain.page())
    timeline.click_button("Close all")
    yield timeline
    browser.check_quiet()


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_waits_are_painted_where_and_when_they_were(browser, chain, theme):
    timeline = PageTimeline(browser, chain.page(), theme)
    timeline.click_button("Close all")
    for y, wait_s in zip(LANE_YS, [(2, 5), (5.5, 8), (7, 8)]):
        assert timeline.painted_s("wait", y) == pytest.approx(wait_s, abs=0.06)
    browser.check_quiet()


def test_pointer_tells_of_a_wait_a_call_and_a_message(closed):
    assert closed.hover(3, LANE_YS[0])[:3] == [
        "wait: late sender", "Caused by rank 1 in dawdle", "3.00 s, from 2.000 s to 5.000 s"]
    assert closed.hover(3, LANE_YS[1])[:2] == ["dawdle", "5.00 s, from 0.000 s to 5.000 s"]
    assert closed.hover(5.5, (LANE_YS[0] + LANE_YS[1]) / 2) == [
        "Message from rank 1 to rank 0", f"{BYTES} B", "1.00 s, from 5.000 s to 6.000 s"]


def test_mouse_zooms_and_pans(closed):
    closed.drag(4, 6)
    assert closed.range_s() == pytest.approx((4, 6), abs=0.03)
    assert closed.painted_s("wait", LANE_YS[0]) == pytest.approx((4, 5), abs=0.04)
    closed.drag(5.5, 4.5, Keys.SHIFT)
    assert closed.range_s() == pytest.approx((5, 7), abs=0.04)
    closed.click_button("Reset")
    assert closed.range_s() == (0, 10)
    closed.turn_wheel(8, -200, Keys.CONTROL)
    wait_for(lambda: closed.range_s() == pytest.approx((4, 9), abs=0.03))


def test_keyboard_reaches_every_slice_and_zooms(closed):
    for keys, range_s in ("+", (2.5, 7.5)), (Keys.RIGHT, (3.75, 8.75)), ("--", (0, 10)):
        closed.type(keys)
        assert closed.range_s() == range_s
    assert closed.type(Keys.DOWN, Keys.DOWN).startswith("rank 1: app")
    assert closed.type("n").startswith("wait: collective")
    assert closed.type(Keys.ENTER, Keys.DOWN, "nnnp") == (
        "MPI_Send · 500 ms, from 5.000 s to 5.500 s · rank 1, calls")
    closed.type("f")
    assert closed.range_s() == pytest.approx((4.9375, 5.5625), abs=0.001)


def test_link_shows_a_rank_and_a_time(browser, closed):
    browser.run("""
        const place = document.querySelector('.timeline');
        place.textContent = '';
        drawTimeline(place, readPageData('timeline-data')).show({rank: 2, since_s: 7, until_s: 8});
    """)
    assert closed.range_s() == (7, 8) and closed.text("details").startswith("rank 2:")


def test_options_select_ranks_and_time(browser, chain):
    timeline = PageTimeline(browser, chain.page("--rank", "0,2", "--since", 3, "--until", 7.5))
    assert timeline.range_s() == (3, 7.5)
    assert [(each.rank, each.name, each.start_s, each.end_s)
            for each in timeline.slices("calls") + timeline.slices("waits")] == [
        (0, "MPI_Recv", 3, 6), (0, "solve", 6, 7.5), (2, "solve", 3, 7),
        (2, "MPI_Allreduce", 7, 7.5), (0, "late sender", 3, 5), (2, "collective", 7, 7.5)]
    assert timeline.messages() == []


def test_selection_of_nothing_says_so(browser, chain):
    for options in ["--rank", 9], ["--since", 20]:
        assert "has no timeline for" in PageTimeline(browser, chain.page(*options)).text()
        browser.check_quiet()


@pytest.mark.parametrize("loss", ["ring", "size limit"])
def test_lost_time_is_not_drawn_as_time_outside_mpi(browser, space, loss):
    cut = {"timeline_cut_ns": handmade.at(3), "timeline_resumed_ns": handmade.at(7)}
    file = handmade.File(**(cut if loss == "size limit" else {}))
    thread = file.rank(0)
    file.rows.threads[0].events_kept = 4
    file.events(thread, (0, "restate", ""), (0, "enter", "MPI_Send"), (1, "leave", "MPI_Send"),
                *([(3, "gap", 50)] if loss == "ring" else []))
    file.events(thread, (7, "restate", ""), (9, "enter", "MPI_Send"), (10, "leave", "MPI_Send"))
    recording = handmade.save(space, file)

    timeline = PageTimeline(browser, recording.page())
    assert timeline.painted_s("gap", LANE_YS[0]) == pytest.approx((3, 7), abs=0.06)
    assert timeline.painted_s("work", LANE_YS[0]) == pytest.approx((1, 9), abs=0.06)
    assert "not recorded" in timeline.text("legend")
    assert timeline.hover(5, LANE_YS[0])[:3] == [
        "not recorded", "The calls of this time are only in the totals",
        "4.00 s, from 3.000 s to 7.000 s"]

    within = PageTimeline(browser, recording.page("--since", 4, "--until", 6))
    assert [(each.start_s, each.end_s) for each in within.slices("gaps")] == [(4, 6)]
    assert within.painted_s("work", LANE_YS[0]) is None
    browser.check_quiet()


def test_planted_delay_is_a_wait_of_the_other_rank(browser, space, program):
    job = delays_program(program, OPEN_MPI, "regions")
    recording = space.record(*OPEN_MPI.run(2), job, 1, "asleep", "receive")
    timeline = PageTimeline(browser, recording.page())
    delays = [each for each in timeline.slices("calls", 1) if each.name == "planted_delay"]
    waits = [each for each in timeline.slices("waits", 0) if each.note == "planted_delay"]
    sends_s = [message.start_s for message in timeline.messages() if message.sender == 1]

    assert waits and {(each.name, each.value - 1) for each in waits} == {("late sender", 1)}
    for wait in waits:
        assert wait.end_s in sends_s
        assert any(wait.start_s < delay.end_s <= wait.end_s for delay in delays)
    late = [each for each in timeline.slices("waits", 0) if each.name == "late sender"]
    assert length_s(late) == pytest.approx(Delays(recording).measured_s("receive", 0, 1), rel=0.1)
    sleeps = [each for each in timeline.slices("scheduler", 1)
              if each.name in ("asleep", "blocked")]
    for delay in delays:
        assert length_s(each for each in sleeps
                        if each.start_s < delay.end_s and each.end_s > delay.start_s) > 0.14
    browser.check_quiet()


def test_lammps_has_the_counts_of_the_json_report(browser, space):
    recording = space.record(*OPEN_MPI.run(2), "lmp", "-screen", "none", "-log", "none", "-in",
                             lammps.EXAMPLE, options=["--lossless"])
    timeline = PageTimeline(browser, recording.page())
    assert "summarised" not in timeline.text()

    calls = counts(timeline.slices("calls"))
    report = recording.named("mpi")
    for name in "MPI_Send", "MPI_Irecv", "MPI_Wait", "MPI_Sendrecv", "MPI_Allreduce":
        assert calls[name] == report[name]["calls"]
    pairs = recording.rows("messages")
    assert len(pairs) >= 2
    for row in pairs:
        sizes = [message.bytes for message in timeline.messages()
                 if (message.sender, message.receiver) == (row["sender"], row["receiver"])]
        assert (len(sizes), sum(sizes)) == (row["messages"], row["bytes"])
    waits = recording.rows("waits")
    for rank in 0, 1:
        assert length_s(timeline.slices("waits", rank)) == pytest.approx(
            sum(row["wait_s"] for row in waits if row["rank"] == rank), rel=1e-4)
        assert "running" in counts(timeline.slices("scheduler", rank))
        assert "memory.resident" in {each.row for each in timeline.slices("counter", rank)}
    assert counts(timeline.slices("samples"))["LAMMPS_NS::PairLJCut::compute"] > 0
    browser.check_quiet()


def test_gpu_streams_have_rows(browser, space, gpu):
    recording = gpu.record(space, """
        enter solve
        kernel axpy 10 12 stream=7 repeat=5 every=4
        copy htod 11 14 bytes=4096 stream=9 device=1
        leave solve
    """, options=["--without", "node"])
    timeline = PageTimeline(browser, recording.page())
    work = timeline.slices("gpu")
    for row in recording.rows("gpu"):
        own = [each for each in work if each.name == row["name"]]
        if row["kind"] != "idle":
            assert (len(own), length_s(own)) == (row["calls"], pytest.approx(row["total_s"]))
    assert collections.Counter((each.row, each.note) for each in work) == {
        ("GPU 0, stream 7", "solve"): 5, ("GPU 1, stream 9", "solve"): 1}
    timeline.click_button("Open all")
    assert "4.00 KiB · Launched from solve" in timeline.type(Keys.END, "n")
    browser.check_quiet()


def test_job_with_only_samples_shows_its_functions(browser, space):
    file = handmade.File(wall=2)
    thread = file.thread(file.process())
    for first, stack in (1, "main/read"), (101, "main/solve/step/inner/dot"):
        file.sample(thread, stack, 1)
        for tick in range(first, first + 100):
            file.sample_at(tick / 100, thread, stack, 0.01)
    timeline = PageTimeline(browser, handmade.save(space, file).page())
    assert [(each.name, each.start_s, each.end_s, each.count)
            for each in timeline.slices("samples")] == [
        ("main", 0, 2, 200), ("read", 0, 1, 100), ("solve", 1, 2, 100), ("dot", 1, 2, 100)]
    assert timeline.hover(1.5, LANE_YS[0])[:2] == ["dot", "100 samples"]


def test_pieces_of_a_spell_are_joined(browser, space):
    file = handmade.File()
    thread, second = file.rank(0), handmade.ns(1)
    file.timeline.sched_chunks.add(
        start_ns=handmade.at(0), delta_ns=[second] * 3, time_ns=[second] * 3, threads=[thread] * 3,
        states=[0, 2, 2], subjects=[5, 1, 1], paths=[0] * 3, preemptions=[0] * 3,
        migrations=[0] * 3)
    timeline = PageTimeline(browser, handmade.save(space, file).page())
    assert [(each.name, each.start_s, each.end_s) for each in timeline.slices("scheduler")] == [
        ("running", 0, 1), ("asleep", 1, 3)]
    assert timeline.hover(0.5, LANE_YS[0])[:2] == ["running", "On CPU 5"]


def test_hostile_names_stay_text(browser, space):
    file = handmade.File(host="<b>node")
    thread = file.thread(file.process(command="<i>app"), name=HOSTILE, events_kept=2)
    file.events(thread, (0, "restate", ""), (1, "enter", (HOSTILE,)), (9, "leave", (HOSTILE,)))
    file.mark(thread, 5, HOSTILE)
    timeline = PageTimeline(browser, handmade.save(space, file).page())
    tip = timeline.hover(5, LANE_YS[0])
    assert (tip[0], tip[-1]) == (HOSTILE, "<i>app 100: <i>app, pid 100 on <b>node")
    assert timeline.type(Keys.DOWN * 2, "n").startswith(f"{HOSTILE} · At 5.000000 s")
    assert browser.find_all(".timeline :is(img, b, i)") == []
    browser.check_quiet()


def test_counters_of_the_program_are_drawn(browser, space):
    file = handmade.File()
    thread = file.rank(0)
    site = file.define("sites", kind="COUNTER", name="cells", unit="cells")
    two = handmade.bits(2)
    file.rows.threads[0].events_kept = 3
    file.rows.counter_totals.add(thread=thread, site=site, added=True, count=3, sum=6)
    file.events(thread, (0, "restate", ""), *((time, "add", site, two) for time in (1, 2, 4)))
    timeline = PageTimeline(browser, handmade.save(space, file).page())
    assert [(each.start_s, each.end_s, each.level) for each in timeline.slices("counter")] == [
        (1, 2, 2), (2, 4, 4), (4, 10, 6)]
    assert timeline.type(Keys.DOWN * 2, "nn").startswith("cells: 4 cells")


@pytest.fixture(scope="module")
def crowd(module_space):
    """Each rank makes short calls for a second, and then all wait for one until 3 s."""
    file = handmade.File(wall=4)
    chunks = []
    for rank in range(CROWD_RANKS):
        script = Rank(file, rank)
        script.now = 1
        script.work("dawdle", until=3 if rank == CROWD_LATE else 2)
        script.collective(CROWD_RANKS, until=3.5).end()
        del file.timeline.event_chunks[-1].codes[0], file.timeline.event_chunks[-1].delta_ns[0]
        step = file.path("step") << 2
        chunks.append(handmade.message_type()(event_chunks=[{
            "thread": script.thread, "start_ns": handmade.at(0),
            "codes": [handmade.RESTATE, *[step | handmade.ENTER, step] * CROWD_CALLS],
            "delta_ns": [0, *[20000, 60000] * CROWD_CALLS]}]))
    frames = [*((handmade.TIMELINE, message) for message in [*chunks, file.timeline]),
              (handmade.CHECKPOINT, file.rows)]
    return handmade.save(module_space, b"".join(
        handmade.frame(number, *frame) for number, frame in enumerate(frames)), name="crowd.perfd")


def test_large_job_is_summarised_and_says_how(browser, crowd):
    timeline = PageTimeline(browser, crowd.page())
    assert timeline.size_bytes() < 5.5e6
    assert "Of 100 ranks, " in timeline.text("summary")
    assert "is merged" in timeline.text("summary")

    calls = timeline.slices("calls", CROWD_LATE)
    assert sum(each.count for each in calls) == CROWD_CALLS + 2
    assert {each.rank: (each.start_s, each.end_s, each.value - 1)
            for each in timeline.slices("waits")} == {
        rank: (2, 3, CROWD_LATE) for rank in range(CROWD_RANKS) if rank != CROWD_LATE}
    assert timeline.type(Keys.END, Keys.UP * 6).startswith("rank 93:")
    told = timeline.type(Keys.ENTER, Keys.DOWN, "n").split(" · ")
    assert told[0] == "Merged calls" and told[-1].endswith("innermost call")
    assert 75 <= int(told[1].removesuffix("% step")) <= 88
    browser.check_quiet()


def test_part_of_a_large_job_is_exact(browser, crowd):
    timeline = PageTimeline(browser, crowd.page("--rank", 40, "--until", 0.08))
    assert "summarised" not in timeline.text()
    assert counts(timeline.slices("calls")) == {"step": 1000}


def test_merged_calls_keep_their_count_and_long_ones_stay_exact(browser, crowd):
    timeline = PageTimeline(browser, crowd.page("--rank", "0-63"))
    *steps, dawdle, _ = timeline.slices("calls", CROWD_LATE)
    assert timeline.size_bytes() < 5.5e6
    assert "merged with its neighbours" in timeline.text("summary")
    assert len(steps) < sum(each.count for each in steps) == CROWD_CALLS
    assert (dawdle.name, dawdle.start_s, dawdle.end_s) == ("dawdle", 1, 3)
