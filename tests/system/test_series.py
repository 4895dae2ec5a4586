"""How the counters view adds up and splits values over time, on recordings with exact answers."""
import pytest

from harness.handmade import File, at, ns, save


def add_series(file, name, kind, steps, estimated=False, **owner):
    """Each step is (start, end, value): a level that is read at its start, or an amount."""
    site = file.define("sites", kind="COUNTER", name=name, unit="u")
    series = file.add("series", site=site, kind=kind, source="node", **owner).id
    values = [value for _, _, value in steps]
    for start, end, value in steps:
        for time, span in [(start, 0)] * (kind == "LEVEL") + [(end, end - start)]:
            file.timeline.series_chunks.add(start_ns=at(time), delta_ns=[0], series=[series],
                                            span_ns=[ns(span)], values=[value])
    file.rows.series_totals.add(
        series=series, count=len(steps), min=min(values), max=max(values), estimated=estimated,
        sum=sum(value * (end - start if kind == "LEVEL" else 1) for start, end, value in steps),
        start_ns=at(steps[0][0]), end_ns=at(steps[-1][1]),
        covered_ns=ns(sum(end - start for start, end, _ in steps)))


@pytest.fixture(scope="module")
def recording(module_space):
    files = [File("a"), File("b")]
    for rank, file in enumerate(files):
        process = file.process(rank=rank)
        add_series(file, "memory", "LEVEL", [(0, 8, 10 + rank), (8, 10, 60 + rank)],
                   process=process)
        add_series(file, "sent", "AMOUNT", [(0, 4, 100), (6, 10, 300)])
        add_series(file, "cycles", "AMOUNT", [(0, 10, 50)], estimated=rank == 1, process=process,
                   thread=file.thread(process, 3))
        add_series(file, "memory", "LEVEL", [(0, 10, 1)], process=file.process("bash", rank=rank))
    return save(module_space, *files)


def values(recording, name, columns, *options):
    return [row[1:] for row in recording.columns("counters", f"name {columns}", *options)
            if row[0] == name]


@pytest.mark.parametrize("window", [[], ["--since", "0s"]])
def test_level_has_a_mean_over_time_and_an_amount_a_total_and_a_rate(recording, window):
    assert recording.columns("counters", "name total min mean max per_second count", *window) == [
        ("memory", None, 10, 20.5, 61, None, 4), ("sent", 800, None, None, None, 100, 4),
        ("cycles", 100, None, None, None, 10, 2)]


def test_series_are_split_by_whose_they_are(recording):
    options = "--by", "host,rank,thread"
    assert values(recording, "sent", "host rank thread", *options) == [
        ("a", None, None), ("b", None, None)]
    assert values(recording, "memory", "rank thread max", *options) == [
        (0, None, 60), (1, None, 61)]
    assert values(recording, "cycles", "rank thread estimated", *options) == [
        (0, 3, False), (1, 3, True)]


def test_a_rank_selects_none_of_the_series_of_its_node(recording):
    assert recording.columns("counters", "name total max", "--rank", "0") == [
        ("memory", None, 60), ("cycles", 50, None)]


def test_intervals_share_an_amount_and_repeat_a_level(recording):
    options = "--by", "time", "--interval", "3s", "--since", "1s"
    assert values(recording, "sent", "time_s total", *options) == [(1, 150), (4, 150), (7, 450)]
    assert values(recording, "memory", "time_s min mean max", "--rank", "0", *options) == [
        (1, 10, 10, 10), (4, 10, 10, 10), (7, 10, pytest.approx(130 / 3), 60)]


def test_window_between_readings_has_no_amount(recording):
    assert list(recording.named("counters", "--since", "4.5s", "--until", "5s")) == [
        "memory", "cycles"]
