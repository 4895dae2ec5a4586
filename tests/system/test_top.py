"""What `perfd top --once` shows, on handmade recordings and on real jobs."""
import re

import pytest

from harness import OPEN_MPI, OTHER_USER, is_running, needs_root, wait_for
from harness.growing import GrowingFile
from harness.handmade import CHECKPOINT, FIRST, UPDATE, at, frame, message_type, ns
from harness.lammps import EndlessMelt


def once(space, *arguments, **options):
    return space.perfd("top", "--once", *arguments, **options).stdout


def table(screen, title):
    """The rows under a title, each as its cells."""
    [block] = [block for block in screen.split("\n\n") if block.startswith(title)]
    return [re.split(r"\s{2,}", line.strip()) for line in block.splitlines()[2:]]


def once_it_shows(space, pattern, *arguments):
    def matching():
        screen = once(space, *arguments, status=None)
        return re.search(pattern, screen, re.M) and screen

    return wait_for(matching, lambda: f"{pattern!r} in\n{once(space, *arguments)}")


@pytest.fixture
def changed(space):
    """Two ranks that were even for 100 s. For 5 s since, rank 0 has waited and rank 1 worked."""
    node = GrowingFile(space)
    first, second = node.rank(0), node.rank(1)
    for thread in first, second:
        node.spend(thread, running=100, calls={"step/MPI_Wait": 10}, samples={"main/early": 90})
    node.position(first, "step/MPI_Wait", entered=102)
    node.position(second, stack="main/late", sampled=105)
    node.advance(100, CHECKPOINT)
    for second_number in range(5):
        node.spend(first, running=0.5, runnable=0.25, calls={"step/MPI_Wait": 0.8})
        node.spend(second, running=1, samples={"main/late": 0.75, "main/other": 0.25})
        node.advance(1, CHECKPOINT if second_number == 4 else UPDATE)
    return node


def test_figures_are_those_of_the_last_seconds(space, changed):
    screen = once(space)

    assert screen.startswith("job.perfd: 2 ranks on node0 at 0:01:45, last 5.00 s\n"
                             "mpi: 0% (rank 1) to 80% (rank 0); core_wait: up to 25% (rank 0)\n")
    assert table(screen, "Ranks") == [["0", "50.0%", "80.0%", "25.0%", "3.00 s", "step > MPI_Wait"],
                                      ["1", "100.0%", "0.0%", "0.0%", "-", "main > late"]]
    assert table(screen, "Hot code outside MPI") == [
        ["late", "app", "75.0%", "3.75 s", "3.75 s", "1"],
        ["other", "app", "25.0%", "1.25 s", "1.25 s", "1"]]
    assert table(once(space, "--window", "2s"), "Hot code")[0][3] == "1.50 s"


def test_ended_job_shows_its_whole_run(space, changed):
    changed.finish()
    screen = once(space)

    assert "whole run\nThe job has ended.\n" in screen
    assert table(screen, "Ranks")[0] == ["0", "97.6%", "13.3%", "1.2%", "(exited with code 0)"]
    assert table(screen, "Hot code")[0][0] == "early"


def test_options_sort_filter_and_open(space, changed):
    assert [row[0] for row in table(once(space, "--sort", "cpu"), "Ranks, by cpu")] == ["1", "0"]
    for text in "0", "mpi_wait":
        screen = once(space, "--filter", text)
        assert [row[0] for row in table(screen, "Ranks matching")] == ["0"]
        assert "No samples outside MPI" in screen
    screen = once(space, "--open", 0)
    assert "Rank 0: app, pid 100 on node0" in screen and "late" not in screen
    assert table(screen, "Regions and calls") == [["MPI_Wait", "5", "4.00 s", "4.00 s"]]


def test_quiet_node_is_named_and_its_old_figures_are_left_out(space, changed):
    silent = GrowingFile(space, "node1", age=3700, world_size=4)
    silent.spend(silent.rank(2), running=1, samples={"main/stale": 1})
    silent.advance(1)
    screen = once(space)

    assert re.search(r"node1 has been quiet for 1:0\d:\d\d", screen)
    assert "Only 3 of the job's 4 ranks" in screen and "stale" not in screen
    assert table(screen, "Ranks")[2] == ["2", "node1", "-", "-", "-", "-", "(its node is quiet)"]


def test_updates_without_totals_do_not_pass_for_idle_time(space, changed):
    changed.node.timeline_cut_ns = at(50)
    for _ in range(4):
        changed.node.now_ns = at(changed.wall + 3)
        changed.append(changed.next_frame(3, message=message_type()(nodes=[changed.node])))

    assert table(once(space), "Ranks")[1][1] == "100.0%"


def test_half_an_update_is_not_shown(space, changed):
    before = once(space)
    changed.spend(1, running=50)
    changed.append(changed.next_frame(1, flags=FIRST))

    assert once(space) == before


def test_damage_is_named_and_a_newer_format_refused(space, changed):
    changed.next_frame(1)
    changed.advance(1)
    assert "node0.0.pb.zst is damaged" in once(space)

    changed.append(frame(99, CHECKPOINT, changed.rows, version=2))
    assert "newer perfd" in space.perfd("top", "--once", status=1).stderr


def test_recording_with_no_totals_yet_is_awaited(space):
    node = GrowingFile(space)
    assert once(space, "job.perfd") == "job.perfd: waiting for the first totals\n"
    node.append(node.next_frame(1)[:70])
    assert once(space) == "job.perfd: waiting for the first totals\n"


def test_gpu_share_holds_though_records_come_in_batches(space):
    node = GrowingFile(space)
    thread = node.rank(0)
    place = {"thread": thread, "device": node.add("devices").id}
    kernel = node.add("gpu_totals", site=node.define("sites", kind="GPU", name="axpy"), **place)
    idle = node.add("gpu_totals", kind="IDLE", site=node.define("sites", kind="GPU", name="(idle)"),
                    **place)
    for second in range(1, 12):
        told = second // 3 * 3
        kernel.count, kernel.time_ns, idle.time_ns = told, ns(0.6 * told), ns(0.4 * told)
        node.advance(1)
        if second > 3:
            assert table(once(space), "Ranks")[0][3] == "60.0%", second


@pytest.mark.parametrize("arguments, status, words", [
    ([], 1, "no recording (*.perfd) here"), (["absent.perfd"], 1, "cannot open the recording"),
    (["."], 1, "is not a recording"), (["--onec"], 2, "did you mean --once?"),
    (["--sort", "cpuu"], 2, "did you mean cpu?"), (["--window", "0"], 2, "between 100ms and 10m"),
    (["--window"], 2, "needs a value"), (["--open", "x"], 2, "is not a rank"),
    (["a.perfd", "--rate", 9], 2, "no option of attach"), (["a.perfd", 1], 2, "not a pid")])
def test_wrong_usage_is_explained(space, arguments, status, words):
    assert words in space.perfd("top", "--once", *arguments, status=status).stderr


def test_screen_needs_a_terminal(space, changed):
    assert "--once" in space.perfd("top", status=2).stderr


def test_rank_that_waits_is_told_from_the_one_that_works(space, program):
    space.start_recording(*OPEN_MPI.run(2), program("mpi_straggler.c", compiler=OPEN_MPI.compiler))
    screen = once_it_shows(space, r"^Rank 0 has waited .* for rank 1", "--window", "1s")

    waiting, working = table(screen, "Ranks")
    assert float(waiting[2].rstrip("%")) > 90 and waiting[-1] == "main > MPI_Barrier"
    assert working[2] == "0.0%"
    assert table(screen, "Hot code outside MPI")[0][0] == "straggle"


def test_job_without_ranks_shows_processes_and_forgets_earlier_code(space, puppet):
    job = space.start_recording(puppet, "+first", "burn:300", "-first", "+second", "say:there")
    job.wait_for_output("there")
    screen = once_it_shows(space, r"second\n\nHot code\n +No samples", "--window", "500ms")

    [row] = table(screen, "Processes")
    assert row[:3] == [str(job.processes("puppet")[0]), "puppet", "0.0%"]


def test_gpu_work_is_shown(space, gpu):
    gpu.record(space, "enter solve\nkernel axpy 0 6 repeat=20 every=10\nleave solve")
    screen = once(space)

    assert re.search(r"^ +pid .* gpu ", screen, re.M)
    assert table(screen, "GPU work")[0] == ["axpy", "0", "20", "120 ms", "solve"]


def test_attaches_to_lammps_by_itself_and_leaves_nothing(space):
    melt = EndlessMelt(space)
    before = set(melt.job.processes())
    screen = once(space, melt.job.pid)

    assert [(row[0], row[2][0]) for row in table(screen, "Ranks")] == [("0", "~"), ("1", "~")]
    assert table(screen, "Hot code outside MPI")[0][0] == "LAMMPS_NS::PairLJCut::compute"
    assert set(space.processes()) == before and melt.go_on()
    assert not list(space.path.parent.glob("*/*.perfd")) + list(space.path.parent.glob("*/perfd-*"))


def test_agent_s_past_stays_out_of_the_window_and_o_keeps_the_recording(space, puppet):
    job = space.start(puppet, "+past", "burn:50", "-past", "+now", "say:there",
                      env={"RANK": 0, "WORLD_SIZE": 1})
    job.wait_for_output("there")
    screen = once(space, job.pid, "--window", "500ms", "--open", 0, "-o", "kept.perfd")

    assert [row[0] for row in table(screen, "Regions and calls")] == ["now"]
    assert space.recording("kept.perfd").named("regions")["past"]["calls"] == 1
    assert is_running(job.pid)


@needs_root
def test_refusals_read_as_those_of_attach(space):
    other = space.start("sh", "-c", "echo there; read line", user=OTHER_USER)
    other.wait_for_output("there")
    for target in [other.pid], [2**22 + 1], ["--name", "no-such-program"]:
        refusal = space.perfd("attach", *target, status=1).stderr
        assert space.perfd("top", "--once", *target, status=1).stderr == refusal
    assert not list(space.path.parent.glob("tmp/perfd-*"))
