"""perfd diff on handmade recordings, whose answers are exact."""
import csv
import itertools

import pytest
from pytest import approx

from harness.diff import Diff
from harness.handmade import File, at, ns, save

GATE = "--fail-if-slower"
WALL = ("job", "wall_s")


def job(wall=10, ranks=1, calls=None, samples=None, runnable=None, facts=None, cpus=2, **process):
    """Times are by path or stack; a list gives each rank's. Rank 0 has used `cpus` CPUs."""
    def of_rank(times, rank):
        return {name: time[rank] if isinstance(time, list) else time
                for name, time in (times or {}).items()}

    file = File(wall=wall)
    for key, value in (facts or {}).items():
        file.rows.facts.add(key=key, value=value)
    for rank in range(ranks):
        thread = file.rank(rank, **process)
        for path, time in of_rank(calls, rank).items():
            file.call(thread, path, total=time)
        for stack, time in of_rank(samples, rank).items():
            file.sample(thread, stack, time)
        if runnable is None:
            continue
        waits = of_rank(runnable, rank)
        for path, time in waits.items():
            file.rows.sched_totals.add(thread=thread, path=file.path(path), state="RUNNABLE",
                                       time_ns=ns(time))
        for cpu in range(cpus):
            file.rows.sched_totals.add(thread=thread, state="RUNNING", subject=cpu,
                                       time_ns=ns((wall - sum(waits.values())) / cpus))
    return file


@pytest.fixture
def diff(space):
    numbers = itertools.count()

    def compare(old, new, *options, **expected):
        return Diff(*(save(space, file, name=f"run{next(numbers)}.perfd") for file in (old, new)),
                    *options, **expected)
    return compare


def test_rows_have_the_facts_first_and_then_the_largest_changes(diff):
    found = diff(job(10, calls={"step": 9, "step/solve": 5, "step/MPI_Wait": 3}, samples={"f": 4},
                     facts={"env.OMP_NUM_THREADS": "2"}),
                 job(11, calls={"step": 10, "step/solve": 8, "step/MPI_Wait": 1}, samples={"f": 4}))
    rows = list(csv.reader(found.output("--format", "csv").splitlines()))
    assert [row[:7] for row in rows] == [
        "view name old_s new_s change_s change_fraction significant".split(),
        ["job", "env.OMP_NUM_THREADS", "", "", "", "", ""],
        ["job", "wall_s", "10.0", "11.0", "1.0", "0.1", "true"],
        ["regions", "solve", "5.0", "8.0", "3.0", "0.6", "true"],
        ["mpi", "MPI_Wait", "3.0", "1.0", "-2.0", "-0.666666666666667", "true"],
        ["regions", "step", "9.0", "10.0", "1.0", "0.111111111111111", "true"],
        ["hotspots", "f", "4.0", "4.0", "0.0", "0.0", "false"]]
    assert found.facts == {"env.OMP_NUM_THREADS": ("2", None)}
    assert "solve takes 3.00 s more time (+60.0%)" in found.text and "step takes" not in found.text
    assert "MPI_Wait 3.00 s 1.00 s -2.00 s -66.7%" in found.text
    assert "1 of 2 changes; --limit 0" in found.output("--limit", 1)
    assert len(found.output("--limit", 1, "--format", "csv").splitlines()) == 4


@pytest.mark.parametrize("scale, significant", [(0.1, set()), (10, {("hotspots", "f")})])
def test_same_fraction_is_noise_in_few_samples_and_a_change_in_many(diff, scale, significant):
    found = diff(job(samples={"f": scale, "g": scale}), job(samples={"f": 1.3 * scale, "g": scale}),
                 "--min-change", 0)
    assert found.significant == significant


def test_cpu_time_that_a_job_of_fixed_length_loses_to_load_is_noise(diff):
    old = job(samples={"f": 6, "g": 3}, runnable={"": 1})
    assert diff(old, job(10.2, samples={"f": 4, "g": 2}, runnable={"": 4.2})).significant == set()
    assert diff(old, job(7, samples={"f": 3, "g": 3}, runnable={"": 1})).significant == {
        WALL, ("hotspots", "f")}


def test_perfds_own_end_is_not_the_jobs_time(diff):
    assert diff(job(10), job(12, end=10), GATE, 10).rows[WALL]["new_s"] == 10


def test_lost_samples_are_no_improvement(diff):
    new = job(samples={"f": 5})
    new.rows.sources.add(name="sample", state="ON", kept=500, lost=500)
    assert diff(job(samples={"f": 10}), new).significant == set()


def test_polling_inside_mpi_is_no_hotspot(diff):
    new = job(calls={"MPI_Wait": 5}, samples={"f": 1})
    new.sample(1, "poll", 5, path="MPI_Wait")
    assert ("hotspots", "poll") not in diff(job(samples={"f": 1}), new).rows


def test_drift_small_rows_and_rough_estimates_are_noise(diff):
    old, new = job(calls={"big": 5, "small": 0.01}), job(calls={"big": 5.2, "small": 0.05})
    old.call(1, "thinned()", calls=1000, total=2, estimated_calls=900)
    new.call(1, "thinned()", calls=1000, total=2.4, estimated_calls=900)
    assert diff(old, new).significant == set()
    assert diff(old, new, "--min-change", "1ms").significant == {("regions", "small")}


def test_recursion_counts_once(diff):
    found = diff(job(calls={"f": 4, "f/f": 3}), job(calls={"f": 6, "f/f": 5}, runnable={"f/f": 1}))
    assert (found.rows["regions", "f"]["old_s"], found.rows["regions", "f"]["new_s"]) == (4, 6)


def test_what_is_new_or_gone_has_no_time_and_what_was_not_recorded_is_null(diff):
    found = diff(job(calls={"gone": 2}, samples={"f": 3}), job(calls={"come": 2}))
    assert found.significant == {("regions", "gone"), ("regions", "come")}
    assert found.rows["regions", "come"]["change_fraction"] is None
    assert found.rows["regions", "gone"]["change_fraction"] == -1
    assert [found.rows["hotspots", "f"][name] for name in ("old_s", "new_s")] == [3, None]
    assert "has no samples" in found.stderr


def test_pause_is_told(diff):
    paused = job()
    paused.add("pauses", process=1, start_ns=at(1), end_ns=at(9))
    assert "run1.perfd was paused at times" in diff(job(), paused).stderr


def test_names_outlast_a_rebuild(diff):
    def build(line, offset, library):
        file = job(samples={f"{library}!f@{line}": 3})
        loop = file.define("sites", kind="OPENMP", name=f"omp for in f (app.c:{line})")
        file.rows.call_totals.add(thread=1, path=file.define("paths", site=loop), calls=1,
                                  total_ns=ns(3))
        bare = file.define("sites", module=file.define("modules", path="/bin/bare"), offset=offset)
        file.rows.sample_totals.add(thread=1, stack=file.define("stacks", site=bare), samples=300,
                                    cpu_ns=ns(3))
        return file

    found = diff(build(10, 0x100, "libblas.so"), build(20, 0x200, "libmkl.so"))
    assert set(found.rows) == {WALL, ("regions", "omp for in f"), ("hotspots", "f"),
                               ("hotspots", "(unnamed in bare)")}
    assert found.significant == set()
    assert found.facts == {"build_id.libblas.so": ("libblas.so", None),
                           "build_id.libmkl.so": (None, "libmkl.so")}


def test_facts_that_differ_by_chance_are_not_listed(diff):
    old = job(samples={"f": 5, "libm.so!sin": 0.01}, facts={"env.SLURM_JOB_ID": "1", "mpi": "4"})
    new = job(11, samples={"f": 5}, facts={"env.SLURM_JOB_ID": "2", "mpi": "5"})
    new.node.host = "node1"
    old.rows.sources.add(name="io", state="OFF")
    new.rows.sources.add(name="io", state="ON")
    assert diff(old, new).facts == {"hosts": ("node0", "node1"), "mpi": ("4", "5"),
                                    "source.io": ("off", "on")}


def test_rank_counts_are_compared_by_the_mean_and_what_does_not_scale_is_named(diff):
    found = diff(job(10, 2, calls={"solve": 8, "setup": 2}),
                 job(4, 8, calls={"solve": 2, "setup": 2}))
    assert found.significant == {WALL, ("regions", "solve")}
    assert found.rows["regions", "solve"]["change_s"] == -6
    assert "2.50 times as fast. Perfect scaling gives 4.00" in found.text
    assert "setup scales worst: summed over the ranks, its own time grew by 12.0 s" in found.text


def test_one_slow_rank_among_many_is_found_and_judged(diff):
    pair = job(ranks=64, calls={"solve": 5}), job(ranks=64, calls={"solve": [5] * 63 + [7]})
    found = diff(*pair, GATE, 30, "--region", "sol*", status=3)
    assert found.significant == {("regions", "solve")}
    assert found.rows["regions", "solve"]["rank_max_change_s"] == 2
    assert "solve on its slowest rank went from 5.00 s to 7.00 s (+40.0%)" in found.stderr
    assert "Passed: the wall time" in diff(*pair, GATE, 30).text


def test_waiting_for_a_cpu_is_no_change_and_hides_none(diff):
    old = job(10, calls={"a": 10, "a/b": 5}, runnable={})
    found = diff(old, job(15, calls={"a": 15, "a/b": 10}, runnable={"a/b": 5}), GATE, 10)
    assert found.significant == set() and found.rows["regions", "a"]["new_runnable_s"] == 5
    assert "waiting for a CPU can explain" in found.text and "33.3% in the new" in found.text
    found = diff(old, job(17, calls={"a": 17, "a/b": 10}, runnable={"a/b": 5}), GATE, 10, status=3)
    assert found.significant == {WALL, ("regions", "a")}


@pytest.mark.parametrize("peer_runnable, status", [(4, 0), (0, 3)])
def test_waiting_for_a_peer_counts_unless_the_peer_lacked_a_cpu(diff, peer_runnable, status):
    old = job(10, 2, calls={"work": 9, "MPI_Wait": 1}, runnable={}, cpus=4)
    new = job(14, 2, calls={"work": [9, 9 + peer_runnable], "MPI_Wait": [5, 5 - peer_runnable]},
              runnable={"work": [0, peer_runnable]}, cpus=4)
    assert diff(old, new, GATE, 10, status=status).significant == (
        {WALL, ("mpi", "MPI_Wait")} if status else set())


def test_ranks_that_take_each_others_cpu_are_a_regression(diff):
    found = diff(job(10, 2, runnable={}), job(20, 2, runnable={"": 10}, cpus=1), GATE, 10, status=3)
    assert found.significant == {WALL}


def test_program_that_sleeps_longer_is_slower_under_load_too(diff):
    def sleeper(asleep):
        file = job(4 + asleep, calls={"nap": asleep}, runnable={"": 2})
        for total in file.rows.sched_totals[1:]:
            total.time_ns = ns(1)
        file.rows.sched_totals.add(thread=1, path=file.path("nap"), state="BLOCKED",
                                   time_ns=ns(asleep))
        return file

    assert diff(sleeper(2), sleeper(3), GATE, 10, status=3).significant == {
        WALL, ("regions", "nap")}


@pytest.mark.parametrize("old, new, options, status", [
    (10, 10.3, ["2.5%"], 3), (10, 10.3, [3.5], 0), (10, 10, [0], 0), (10, 5, [0], 0),
    (10, 12, [10, "--min-change", "3s"], 0), (10, 12, [10, "--min-change", "1s"], 3),
    (0.002, 0.004, [10], 0), (0.002, 0.004, [10, "--min-change", 0], 3),
])
def test_gate_obeys_its_percentage_and_its_smallest_change(diff, old, new, options, status):
    found = diff(job(old), job(new), GATE, *options, status=status)
    assert ("Failed" in found.stderr) == (status == 3)
    assert found.rows[WALL]["change_s"] == approx(new - old)


def test_region_selects_rows_and_must_be_in_both_runs_to_be_judged(diff):
    old = job(calls={"a": 4, "a/b": 2, "c": 1})
    new = job(calls={"a": 4, "a/b": 2, "c": 3, "d": 1})
    assert set(diff(old, new, GATE, 10, "--region", "a").rows) == {
        WALL, ("regions", "a"), ("regions", "b")}
    assert "Failed: c " in diff(old, new, GATE, 10, "--region", "*", status=3).stderr
    for name in "d", "typo":
        assert f"no region that matches '{name}'" in diff(old, new, GATE, 10, "--region", name,
                                                          status=1).stderr
    assert "No region of either run matches" in diff(old, new, "--region", "typo").stderr


def spoiled(**node):
    file = job(1)
    for name, value in node.items():
        setattr(file.node, name, value)
    return file


@pytest.mark.parametrize("make, reason", [
    (lambda: job(1, state="KILLED", signal=9), "killed by signal 9"),
    (lambda: job(1, exit_code=2), "exited with code 2"),
    (lambda: job(1, state="UNKNOWN"), "unknown status"),
    (lambda: job(1, state="DETACHED"), "still running"),
    (lambda: job(1, facts={"exhausted_time_limit": "1:00"}), "time limit"),
    (lambda: job(1, ranks=0), "no process"),
    (lambda: spoiled(finished=False), "ended early"),
    (lambda: spoiled(world_size=2), "Rank 1 of 2 is missing"),
    (lambda: spoiled(attached_ns=at(0.5)), "attached after"),
])
def test_failed_or_incomplete_run_exits_1(diff, make, reason):
    assert reason in diff(job(), make(), GATE, 10, status=1).stderr
    assert reason in diff(make(), job(), status=1).text


def test_hostile_names_stay_text(diff):
    found = diff(job(calls={"\x1b[2Jx": 1}, facts={"command": "=\x1b" + "é " * 40}),
                 job(calls={"\x1b[2Jx": 5}, facts={"command": "=\x1b" + "è " * 40}),
                 GATE, 10, "--region", "*", status=3)
    assert "\\x1b[2Jx" in found.text
    assert "\x1b" not in found.text + found.stderr + found.output("--format", "csv")


def test_output_goes_to_a_file_and_the_verdict_to_standard_error(space):
    pair = save(space, job(10), name="old"), save(space, job(20), name="new")
    ran = space.perfd("diff", *pair, GATE, 10, "-o", "diff.txt", status=3)
    assert ran.stdout == "" and "Failed" in ran.stderr
    assert "The job is slower" in (space.path / "diff.txt").read_text()
    assert "cannot write" in space.perfd("diff", *pair, "-o", "no/such", status=1).stderr


@pytest.mark.parametrize("words, status, message", [
    ("a", 2, "needs two recordings"),
    ("a b c", 2, "third recording"),
    ("a b --format html", 2, "diff has no html format"),
    ("a b --format jsno", 2, "did you mean json"),
    ("a b --fail-if-slwer 5", 2, "did you mean --fail-if-slower"),
    *((f"a b {GATE}={value}", 2, "no percentage") for value in ("", "-5", "nan", "5x", "1.2.3")),
    ("a b --min-change soon", 2, "--min-change"),
    ("absent b", 1, "absent"),
])
def test_wrong_usage_is_explained(space, words, status, message):
    assert message in space.perfd("diff", *words.split(), status=status).stderr
