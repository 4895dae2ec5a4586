"""What the summary tells people, about handmade jobs that went well or badly."""
import re
import signal

import pytest

from harness.handmade import File, at, ns, save
from harness.model_job import model_files


def mpi_job(*ends, launcher_end=None):
    """Returns a file and its ranks' threads. Each end holds the fields of a rank's process."""
    file = File()
    launcher = file.process("mpirun ./app", **launcher_end or {})
    threads = [file.rank(rank, parent=launcher, **end) for rank, end in enumerate(ends)]
    for thread in threads:
        file.call(thread, "MPI_Init", 1, 0.1)
    return file, threads


def killed(number, end):
    return {"state": "KILLED", "signal": number, "end": end}


def test_summary_is_one_narrow_screen_that_names_the_slow_rank(space):
    text = save(space, *model_files()).text()
    lines = text.splitlines()
    assert lines[:2] == ["job.perfd: 3 ranks on 2 hosts, 10.0 s wall, 25.5 s CPU",
                         "mpirun -np 3 ./app -n 2"]
    assert len(lines) <= 40 and max(map(len, lines)) <= 100
    assert "rank 2 computes 1.33 times the mean; even work would save up to 2.00 s." in text
    assert "Most of its extra CPU time is in dot." in text
    assert "  dot   48.0%" in text and "poll" not in text
    assert "1.0% of the job's CPU time (30.0 ms in the job, 220 ms in the daemon)" in text
    assert "Source 'sample' used a fallback on beta: perf_event is forbidden." in lines
    assert "Sampling lost 2 records" in text
    assert "launch" not in text


def test_summary_of_many_ranks_is_as_short_and_has_the_extremes(space):
    file, threads = mpi_job(*[{}] * 300)
    for rank, thread in enumerate(threads):
        file.call(thread, "MPI_Barrier", 1, {123: 0.1, 45: 9}.get(rank, 5))
        file.traffic(thread, "MPI_Send", "SENT", (rank + 1) % 300, 1, 100)
    text = save(space, file).text()
    assert len(text.splitlines()) <= 40
    assert {"123", "45"} <= {line.split()[0] for line in text.splitlines() if line}
    assert "rank 123 computes" in text
    assert "300 pairs" in text


def test_even_job_is_called_balanced_and_gets_no_warning(space):
    file, _ = mpi_job({}, {})
    recording = save(space, file)
    assert "balanced" in recording.text()
    assert recording.json()["notes"] == []


def test_summary_tells_idle_ranks_stripped_code_and_the_program_of_a_long_command(space):
    file, threads = mpi_job({"cpu": 4}, {"cpu": 5})
    file.rows.facts.add(key="command", value="mpirun" + " --mca key value" * 9 + " -np 2 ./app in")
    file.sample(threads[0], "main", 1)
    file.sample(threads[1], "@0", 3)
    text = save(space, file).text()
    assert re.search(r"^mpirun \.\.\. --mca .* -np 2 \./app in$", text, re.MULTILINE)
    assert "The ranks ran for 45.0% of their time" in text
    assert "75.0% of the CPU time has no names, since app is stripped" in text


def test_kernel_time_of_unknown_place_is_not_taken_for_time_outside_mpi(space):
    file, [thread] = mpi_job({})
    file.sample(thread, "main", 1)
    file.sample(thread, "[kernel]", 3, path="(unknown)", samples=0)
    text = save(space, file).text()
    assert "  main  25.0%" in text and "[kernel]" not in text
    assert "The kernel has another 75.0%, inside or outside MPI." in text


def test_perfds_hooks_are_not_taken_for_the_jobs_code(space):
    file = File()
    thread = file.rank(0)
    file.sample(thread, "main", 1)
    site = file.define("sites", name="stack_settle",
                       module=file.define("modules", path="/lib/libperfd.so.0"))
    file.rows.sample_totals.add(thread=thread, stack=file.define("stacks", site=site), cpu_ns=ns(3))
    text = save(space, file).text()
    assert "perfd's own hooks have another 75.0%." in text and "stack_settle" not in text


def test_long_name_loses_its_template_arguments_and_then_its_namespaces(space):
    file = File()
    thread = file.rank(0)
    file.sample(thread, "space::Vector<" + "int, " * 30 + "int>::add", 2)
    file.sample(thread, "outer::" * 30 + "Solver::run", 1)
    text = save(space, file).text()
    assert "  space::Vector<>::add " in text
    assert re.search(r"  \.\.\.(outer::)+Solver::run ", text)


@pytest.mark.parametrize("number, words", [(signal.SIGTERM, "a time limit"),
                                           (signal.SIGKILL, "peak memory was 2.00 GiB")])
def test_signal_from_outside_is_explained(space, number, words):
    file, _ = mpi_job({"max_rss_bytes": 2**31, **killed(number, 5)})
    assert words in save(space, file).text()


@pytest.mark.parametrize("start_up", ["_start/__libc_start_main/libc.so.6!",
                                      "libc.so.6!/libc.so.6!"])
def test_start_up_frames_of_a_stripped_c_library_are_left_out(space, start_up):
    file, threads = mpi_job(killed(signal.SIGSEGV, 6), killed(signal.SIGTERM, 7))
    file.position(threads[0], sampled=5.996, stack=f"{start_up}/work/libc.so.6!/compare")
    assert " in work > libc.so.6+0x0 > compare" in save(space, file).text()


def test_dead_job_leads_with_the_rank_that_ended_first_and_where_it_was(space):
    file, threads = mpi_job(killed(signal.SIGTERM, 7), killed(signal.SIGSEGV, 6),
                            launcher_end={"exit_code": 139})
    file.position(threads[0], "MPI_Recv", entered=5, peers=1, stack="main/halo/MPI_Recv", sampled=6)
    file.position(threads[1], "step", entered=5, sampled=5.996,
                  stack="_start/__libc_start_main/main/divide@12")
    recording = save(space, file)
    assert recording.text().splitlines()[:4] == [
        "The job failed: rank 1 (app, pid 102 on node0) was killed by signal 11"
        " (Segmentation fault) at 6.00 s, the first to fail.",
        "It was last seen in step.",
        "Its last sample was taken 4.00 ms before its end, in main > divide (app.c:12).",
        "The launcher, mpirun, exited with code 139 at 10.0 s.",
    ]
    assert "main > halo > MPI_Recv" in recording.text()
    assert recording.json()["views"]["stacks"][0]["waiting_on"] == [1]


@pytest.mark.parametrize("ends, launcher_end, words", [
    ([{"end": 2}, {"exit_code": 3, "end": 5}], {"exit_code": 3}, "rank 1 (app, pid 102 on node0) "
     "exited with code 3 at 5.00 s"),
    ([{"state": "UNKNOWN", "end": 6}, {"state": "UNKNOWN", "end": 5}], {"exit_code": 1},
     "rank 1 (app, pid 102 on node0) ended with an unknown status"),
    ([killed(signal.SIGTERM, 6)] * 2, killed(signal.SIGKILL, 4),
     "mpirun (pid 100 on node0) was killed by signal 9"),
])
def test_culprit_is_the_first_to_fail(space, ends, launcher_end, words):
    file, _ = mpi_job(*ends, launcher_end=launcher_end)
    assert save(space, file).text().startswith(f"The job failed: {words}")


def test_rank_that_called_mpi_abort_is_blamed_although_it_ended_last(space):
    file, threads = mpi_job(killed(signal.SIGTERM, 6), killed(signal.SIGKILL, 7))
    file.position(threads[1], "MPI_Abort", entered=5)
    assert "rank 1 (app, pid 102 on node0) called MPI_Abort at 5.00 s" in save(space, file).text()


def test_shell_passes_the_blame_to_its_program(space):
    file = File()
    shell = file.process("/bin/sh run.sh", exit_code=134)
    file.process("./app", parent=shell, **killed(signal.SIGABRT, 9.99))
    assert save(space, file).text().startswith("The job failed: app (pid 101 on node0) was killed")


def test_failed_helper_of_a_job_that_succeeded_is_no_failure(space):
    file, _ = mpi_job({}, {"state": "UNKNOWN"})
    file.process("grep x", rank=0, parent=2, exit_code=1, end=1)
    assert "failed" not in save(space, file).text()


@pytest.mark.parametrize("inside, told", [
    (0.5, "75.0% of the job's CPU time (500 ms in the job, 1.00 s in the daemon)."),
    (1.5, "75.0% of the job's CPU time (1.50 s), and another 1.00 s in the daemon."),
    (2.5, "100.0% of the job's CPU time (2.00 s), and another 1.00 s in the daemon.")])
def test_estimated_cost_is_never_more_than_the_job(space, inside, told):
    file = File(daemon_cpu_ns=ns(1))
    file.thread(file.process(cpu=2), cost_ns=ns(inside))
    assert f"Estimated cost of recording: {told}" in save(space, file).text()


def test_summary_says_what_was_dropped_cut_paused_and_misused(space):
    file = File(budget=0.02, timeline_cut_ns=at(3), timeline_resumed_ns=at(8))
    process = file.process(cpu=10)
    thread = file.thread(process, cost_ns=ns(1), events_kept=10, events_lost=1234, gap_ns=ns(2))
    file.add("pauses", process=process, start_ns=at(1), end_ns=at(1.5))
    file.add("notes", source="mpi", text="app is static")
    file.sample(thread, "(cut)/deep", 1)
    file.sample(thread, "main", 3)
    file.rows.sources.add(name="sample", state="OFF", reason="it is forbidden; ask for it")
    file.rows.misuses.add(process=process, site=file.measured_site("oops"), count=3)
    text = save(space, file).text()
    for words in ["exceeded the budget of 2.0% on 1 thread, and took up to 10.0%",
                  "lost 1,234 events, in gaps of 2.00 s", "cut from 3.00 s to 8.00 s",
                  "paused for up to 500 ms", "mpi: app is static.", "25.0% of the samples",
                  "Source 'sample' was off: it is forbidden; ask for it.",
                  "Region 'oops' was left while not open 3 times."]:
        assert text.count(words) == 1, words
