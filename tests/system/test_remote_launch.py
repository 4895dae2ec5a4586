"""perfd-run before and behind a launcher whose ranks run on other nodes."""
import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from harness import HYDRA, OPEN_MPI, ROOT, each_mpi, wait_for
from harness.cluster import LOGIN, compile_for_nodes
from harness.collector import Collector
from harness.installation import run_tool
from harness.libraries import SHARED, counter_plugin
from harness.nats import Nats
from harness.processes import read_proc
from harness.remote import REMEDY, hidden, ranks, script
from harness.waits import assert_all_matched

SHOW_RANK = "echo ${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"


@pytest.fixture
def cluster(module_cluster):
    return module_cluster


def line(cluster, mpi, *nodes):
    return (cluster.open_mpi_line if mpi is OPEN_MPI else cluster.hydra_line)(*nodes)


def run_before(space, cluster, *words, **run_options):
    job = space.run(*cluster.on(LOGIN), "perfd-run", *words, **run_options)
    space.wait_until_idle()
    return job


@each_mpi
def test_run_before_the_launcher_gives_one_recording_of_all_nodes(space, cluster, program, mpi):
    command = [*line(cluster, mpi, LOGIN, "node1"),
               compile_for_nodes(program, "mpi_messages.c", mpi), "exchanges"]
    job = run_before(space, cluster, "--", *command)

    recording = space.recording()
    assert [path.name for path in recording.files()] == ["login.0.pb.zst", "node1.0.pb.zst"]
    assert ranks(recording) == {(LOGIN, 0), ("node1", 1)}
    assert recording.json("processes")["complete"]
    assert_all_matched(recording, 1)
    [told] = [row["value"] for row in recording.rows("job") if row["key"] == "command"]
    assert shlex.split(told) == list(map(str, command))
    assert job.stdout == "" and job.stderr.count("perfd report") == 1
    assert "2 ranks" in job.stderr and not re.search("missing|so far|without perfd", job.stderr)


@each_mpi
def test_options_from_every_origin_reach_the_remote_daemons(space, cluster, mpi):
    (space.path / "elsewhere").mkdir()
    (space.path / "my options").write_text("max-depth = 7\nrate = 11\nlabel = from=a file\n")
    odd = "it's 100%, \"$HOME\" `id` \\ \t é"
    run_before(space, cluster, "--config", "my options", "-o", "%q{NAME}.perfd",
               "--label", f"odd={odd}", "--without", "sched", "--",
               *line(cluster, mpi, "node1", "node2"), *["-genvnone"] * (mpi is HYDRA),
               "-wdir", space.path / "elsewhere", "/bin/true",
               env={"PERFD_RATE": "333", "NAME": "chosen"})

    recording = space.recording("chosen.perfd")
    assert ranks(recording) == {("node1", 0), ("node2", 1)}
    for node in "node1", "node2":
        facts = space.recording(recording.path / f"{node}.0.pb.zst").facts()
        assert {key: value for key, value in facts.items() if re.match("option|label", key)} == {
            "option.max-depth": "7", "option.rate": "333", "option.without": "sched",
            "label.from": "a file", "label.odd": odd}


def is_exposed(secret, job):
    return any(secret.encode() in read_proc(pid, "cmdline") + read_proc(pid, "environ")
               for pid in job.processes())


def held_ranks(space, cluster, mpi):
    """They run in another folder, until there is a file "go"."""
    return [*line(cluster, mpi, "node1", "node2"), "-wdir", "/", "sh", "-c",
            f"echo ready; until [ -e {space.path}/go ]; do sleep 0.05; done"]


@pytest.mark.parametrize("mpi, copy", [(OPEN_MPI, False), (HYDRA, True)], ids=str)
def test_remote_daemons_stream_and_the_token_shows_nowhere(space, cluster, mpi, copy):
    collector = Collector(space, "--listen", ":0", before=cluster.on(LOGIN))
    token = collector.settings["token"]
    job = space.start(*cluster.on(LOGIN), "perfd-run", "--config", "collected/collector.conf",
                      *["-o", "copy.perfd"] * copy, "--", *held_ranks(space, cluster, mpi))
    job.wait_for_output("ready", 2)
    assert len(job.processes("perfd-daemon")) == 3
    assert not is_exposed(token, job)
    (space.path / "go").touch()
    job.finish()

    recording = collector.recording()
    assert ranks(recording) == {("node1", 0), ("node2", 1)}
    assert token not in job.stderr + collector.job.stderr + recording.decode()
    assert "Sent to perfd://" in job.stderr
    local = [path.read_bytes() for path in sorted(space.path.glob("*.perfd/*"))]
    assert local == [path.read_bytes() for path in recording.files()] * copy


def test_credentials_for_nats_reach_the_remote_daemons_by_their_files(space, cluster):
    password = "quite-a-long-password"
    (space.path / "password").touch(0o600)
    (space.path / "password").write_text(password)
    shutil.chown(space.path / "password", space.user)
    nats = Nats(space, settings=f"authorization {{ user: ann, password: {password} }}",
                before=cluster.on(LOGIN), host=cluster.address(LOGIN))
    login = "--nats-user", "ann", "--nats-password-file", "password"
    collector = Collector(space, "--nats", nats.url, *login, before=cluster.on(LOGIN))
    job = space.start(*cluster.on(LOGIN), "perfd-run", "--send-to", nats.url, *login, "--",
                      *held_ranks(space, cluster, OPEN_MPI))
    job.wait_for_output("ready", 2)
    assert not is_exposed(password, job)
    (space.path / "go").touch()
    job.finish()
    recording = collector.recording()
    wait_for(lambda: len(recording.files()) == 3 and len(ranks(recording)) == 2)


def test_plugin_is_found_from_another_folder_and_its_absence_stops_no_rank(space, cluster):
    (space.path / "plugins").mkdir()
    shutil.copy(counter_plugin(space, ROOT / "examples/plugin_polled.c"), space.path / "plugins")
    with hidden(cluster, "node2", space.path / "plugins"):
        job = run_before(space, cluster, "--plugin", "plugins/it.so:words",
                         *cluster.hydra_line("node1", "node2"), "-wdir", "/", "sh", "-c", SHOW_RANK)
    assert sorted(job.stdout.split()) == ["0", "1"]
    assert "on node2: --plugin: cannot read" in job.stderr
    assert ("plugin:it.so", "node1") in space.recording().columns("sources", "source host")


def test_symbols_are_found_from_another_folder_and_their_absence_is_noted(space, cluster, program):
    (space.path / "names").mkdir()
    (space.path / "names" / "app.nm").write_text(run_tool("nm", program("stripped.cc")))
    run_tool("strip", "-o", space.path / "app", program("stripped.cc"))
    with hidden(cluster, "node2", space.path / "names"):
        job = run_before(space, cluster, "--rate", 499, "--symbols", "./app=names/app.nm",
                         *cluster.hydra_line("node1", "node2"), "-wdir", "/", space.path / "app")
    assert job.stderr.count("is not used") == 1 and "is not used: cannot read" in job.stderr
    for rank, is_named in (0, True), (1, False):
        rows = space.recording().rows("hotspots", "--rank", rank)
        assert rows and ("add" in [row["name"] for row in rows]) == is_named


@each_mpi
def test_crash_of_a_remote_rank_ends_the_job_as_it_does_without_perfd(space, cluster, mpi):
    command = [*line(cluster, mpi, "node1"), "sh", "-c", "kill -SEGV $$"]
    plain = space.run(*cluster.on(LOGIN), *command, status=None)
    job = run_before(space, cluster, *command, status=plain.returncode)
    assert re.search(r"failed: rank 0 \(sh, pid \d+ on node1\) was killed by signal 11", job.stderr)


@each_mpi
def test_rank_on_a_node_without_perfd_runs_and_is_named_as_missing(space, cluster, program, mpi):
    job_program = compile_for_nodes(program, "mpi_messages.c", mpi)
    quiet = program("quiet_setpgid.c", flags=SHARED, name="quiet_setpgid.so")
    with hidden(cluster, "node2", space.installation.prefix):
        job = run_before(space, cluster, "--", *line(cluster, mpi, "node1", "node2"),
                         job_program, "exchanges", env={"LD_PRELOAD": quiet})

    assert all(text.startswith("perfd: ") for text in job.stderr.splitlines()), job.stderr
    assert job.stderr.count("perfd-run on node2; install it there") == 1
    assert "Rank 1 of 2 is missing" in job.stderr and REMEDY in job.stderr
    assert "Rank 1 of 2 is missing" in space.recording().text()
    assert ranks(space.recording()) == {("node1", 0)}


def test_node_that_cannot_read_the_token_runs_its_ranks_and_warns_once(space, cluster):
    collector = Collector(space, "--listen", ":0", before=cluster.on(LOGIN))
    with hidden(cluster, "node2", collector.folder):
        job = space.run(*cluster.on(LOGIN), "perfd-run", *collector.options, "--",
                        *cluster.open_mpi_line("node1", "node2", "node2"), "sh", "-c", SHOW_RANK)
    assert sorted(job.stdout.split()) == ["0", "1", "2"]
    assert job.stderr.count("on node2: cannot read the config file") == 1
    assert "Ranks 1-2 of 3 are missing" in job.stderr


@pytest.mark.parametrize("place", ["flag", "variable", "file"])
def test_users_own_fork_agent_still_starts_each_rank(space, cluster, place):
    agent = f"{script(space, 'agent', 'echo agent $1; shift; exec $*')} word"
    if place == "file":
        folder = Path(space.environment["HOME"]) / ".openmpi"
        folder.mkdir()
        (folder / "mca-params.conf").write_text(f"# Mine\norte_fork_agent = {agent}\n")
    job = run_before(space, cluster, "--", *cluster.open_mpi_line(LOGIN, "node1"),
                     *["--mca", "orte_fork_agent", agent] * (place == "flag"), "true",
                     env={"OMPI_MCA_orte_fork_agent": agent} if place == "variable" else {})
    assert job.stdout == "agent word\n" * 2
    assert ranks(space.recording()) == {(LOGIN, 0), ("node1", 1)}


def test_open_mpi_in_a_script_is_reached_through_a_tree_of_nodes(space, cluster):
    words = list(map(str, cluster.open_mpi_line("node1", "node2", "node3")))
    words[words.index("plm_rsh_no_tree_spawn") + 1] = "0"
    # Open MPI finds a program in the working folder, as a shell does not.
    script(space, "here", SHOW_RANK)
    job = run_before(space, cluster, script(
        space, "job", f"{shlex.join(words)} --mca routed_radix 1 here"))
    assert sorted(job.stdout.split()) == ["0", "1", "2"]
    assert ranks(space.recording()) == {("node1", 0), ("node2", 1), ("node3", 2)}


def test_each_program_of_a_hydra_launch_gets_its_own_arguments(space, cluster):
    show = script(space, "show", 'printf "%s\\n" "$PMI_RANK$(printf "<%s>" "$@")$A"; exit 3')
    job = run_before(space, cluster, "--", *cluster.hydra_line("node1", "node2")[:-2],
                     "-n", 1, "-env", "A", "true", show, "-n", "a b", "$x", ":",
                     "-n", 1, "-env", "A=b", show, "*", status=3)
    assert sorted(job.stdout.splitlines()) == ["0<-n><a b><$x>true", "1<*>b"]
    assert ranks(space.recording()) == {("node1", 0), ("node2", 1)}


def test_ranks_out_of_reach_are_named_with_the_form_that_works(space, cluster):
    launch = shlex.join(map(str, cluster.hydra_line("node1", "node2")))
    job = run_before(space, cluster, "-o", "none.perfd", "sh", "-c", f"{launch} true")
    assert "All ranks are missing: mpiexec.hydra was recorded" in job.stderr
    assert f"{REMEDY}LAUNCHER ... perfd-run -- PROGRAM\n" in job.stderr
    assert "All ranks are missing" in space.recording("none.perfd").text()

    job = run_before(space, cluster, "-o", "all.perfd", "--rate", 77, "sh", "-c",
                     f"{launch} perfd-run -- true")
    assert "missing" not in job.stderr
    recording = space.recording("all.perfd")
    assert ranks(recording) == {("node1", 0), ("node2", 1)}
    assert space.recording(recording.path / "node2.0.pb.zst").facts()["option.rate"] == "77"


@each_mpi
def test_brief_ranks_beside_the_launcher_are_all_seen_and_keep_their_parent(space, mpi):
    show = ["sh", "-c", "read name </proc/$PPID/comm; echo $name"]
    recording = space.record(*mpi.run(6), *show)
    assert {rank for _, rank in ranks(recording)} == set(range(6))
    assert recording.job.stdout == space.run(*mpi.run(6), *show).stdout
    assert not re.search("missing|without perfd", recording.job.stderr)


@pytest.mark.parametrize("answer, is_told", [
    ("echo TimeLimit 2:30", True), ("echo None 2:30", False), ("exec sleep 1000", False)])
def test_time_limit_is_named_if_slurm_confirms_it(space, answer, is_told):
    script(space, "squeue", answer)
    recording = space.record("sh", "-c", "kill $$", status=-signal.SIGTERM, env={
        "SLURM_JOB_ID": 4711, "PATH": f"{space.path}:{space.environment['PATH']}"})
    for text in recording.job.stderr, recording.text():
        assert ("Slurm ended the job at its time limit of 2:30." in text) == is_told
        assert "killed by signal 15" in text


def test_hydra_ranks_start_with_no_variable_at_all(space, cluster):
    job = run_before(space, cluster, *cluster.hydra_line("node1"), "-envnone", "uname", "-n")
    assert job.stdout == "node1\n" and ranks(space.recording()) == {("node1", 0)}


def may_read_ancestors():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    return not scope.exists() or scope.read_text() == "0\n"


@each_mpi
def test_successive_launches_behind_the_launcher_get_one_recording_each(space, cluster, mpi):
    if mpi is HYDRA and not may_read_ancestors():
        pytest.skip("needs the right to read Hydra's proxy, which Yama withholds")
    for _ in range(3):
        # With that, Hydra has the same address each time.
        space.run(*cluster.on(LOGIN), *line(cluster, mpi, "node1", "node1", "node2"),
                  "perfd-run", "true", env={"MPIEXEC_PORT_RANGE": "20000:20000"})
        space.wait_until_idle()
    assert [ranks(space.recording(name)) for name in os.listdir(space.path)] == [
        {("node1", 0), ("node1", 1), ("node2", 2)}] * 3
