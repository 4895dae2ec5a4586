"""`perfd top` in a real terminal."""
import os
import re
import shutil
import signal

import pytest

from harness import is_running, wait_for
from harness.growing import GrowingFile
from harness.processes import read_proc, status_fields
from harness.terminal import PROMPT, Terminal

TOP = "perfd top --refresh 100ms"
KEYS = r"\? help  q quit"
STYLE = r"\x1b\[[\d;]*m"


@pytest.fixture
def nodes(space):
    """256 ranks on 8 nodes. Rank N is in MPI for N / 1000 of the time, but 137 for 90%."""
    files = [GrowingFile(space, f"node{number}", world_size=256) for number in range(8)]
    for rank in range(256):
        node = files[rank // 32]
        thread = node.rank(rank)
        node.spend(thread, running=5, samples={"main/solve": 3, f"main/only_{rank}": 0.01},
                   calls={"step": 5, "step/MPI_Wait": 4.5 if rank == 137 else rank / 200})
        node.position(thread, "step/MPI_Wait" if rank == 137 else "step")
    for node in files:
        node.advance(5)
    return files


@pytest.fixture
def top(space, nodes):
    terminal = Terminal(space)
    terminal.run(TOP)
    terminal.wait_for(KEYS, "256 ranks")
    return terminal


def top_pid(space):
    """The oldest, since it may have children of the same name."""
    pids = [pid for pid in space.processes() if b"perfd\0top" in read_proc(pid, "cmdline")]
    [pid] = [pid for pid in pids if int(status_fields(pid)[1]) not in pids]
    return pid


def test_256_ranks_fit_80_by_24_and_scroll(top):
    lines = top.screen().splitlines()
    assert lines[0] == "job.perfd: 256 ranks on 8 hosts at 0:00:05, last 5.00 s"
    assert lines[1] == "mpi: 0% (rank 0) to 90% (rank 137)"
    assert len(lines) == 24 and re.match(KEYS, lines[-1])
    top.wait_for(r"^Ranks, 1-\d+ of 256", r"^> +0  node0  100.0%    0.0% +0.0%  step$",
                 r"^Hot code outside MPI", r"^  solve .* 99.7% +768 s")

    top.press("Down", "j", "Down", "Up")
    top.wait_for(r"^> +2  node0")
    top.press("End")
    top.wait_for(r"^Ranks, \d+-256 of 256", r"^> +255  node7  100.0%   25.5%")
    top.press("PPage")
    top.wait_for(r"^> +24\d  node7")
    top.press("Home", "NPage")
    top.wait_for(r"^> +\d\d  node0")


def test_keys_sort_filter_and_open_a_rank(top):
    top.type("sss")
    top.wait_for("^Ranks, by mpi", r"^> +137 .*step > MPI_Wait\n +255 ")
    top.type("r")
    top.wait_for("by mpi, reversed", r"^> +0 .*\n +1 ")
    top.type("r\n")
    screen = top.wait_for("^Rank 137: app, pid 109 on node4", "^Threads", "^  only_137 ",
                          r"^Regions and calls\n.*\n  step +1 +5.00 s +500 ms\n  MPI_Wait")
    assert "only_136" not in screen
    top.press("Escape")
    top.wait_for("^Ranks, by mpi")

    top.type("/7,200-202\n")
    screen = top.wait_for("^Ranks matching 7,200-202", KEYS, r"^  solve .* 12.0 s")
    assert re.findall(r"^[> ] +(\d+)  node", screen, re.M) == ["202", "201", "200", "7"]
    top.press("Escape")
    top.wait_for("of 256")
    top.type("/quo")
    top.wait_for("Nothing matches", "Filter .*quo_")
    top.press("BSpace", "BSpace", "BSpace", "Enter", "Tab")
    top.type("/ONLY_99\n")
    top.wait_for(r"^Hot code outside MPI matching ONLY_99\n.*\n> only_99 ")
    top.type("m")
    top.wait_for("^Hot code with MPI")
    top.type("?")
    top.wait_for("^Keys and columns", "most_on", "Press any key")
    top.type("x")
    top.wait_for("256 ranks")


def test_screen_follows_the_terminal_s_size(top):
    top.resize(150, 60)
    assert len(top.wait_for(r"^Ranks, 1-3\d of 256", rf"^{KEYS}.*\n\Z").splitlines()) == 60
    top.resize(40, 8)
    top.wait_for(r"^Ranks, 1-3 of 256", rf"^{KEYS}.*\.\.\.\n\Z")
    top.resize(4, 2)
    top.press("End", "Tab", "Tab", "Enter", "Left")
    top.resize(80, 24)
    top.wait_for(r"^> +255  node7", "^Hot code", rf"^{KEYS}.*whole run\n\Z")


def test_growth_is_read_without_reading_the_rest_again(space, top, nodes):
    # What has been read may rot unnoticed.
    with nodes[0].file.open("r+b") as file:
        file.write(bytes(nodes[0].file.stat().st_size))
    nodes[0].spend(1, running=2.5, samples={"main/fresh": 2.5})
    update = nodes[0].next_frame(5)
    nodes[0].append(update[:100])
    late = GrowingFile(space, "node8")
    late.rank(256)
    late.advance(5)
    top.wait_for("257 ranks on 9 hosts at 0:00:05")
    nodes[0].append(update[100:])
    screen = top.wait_for(r"^> +0  node0 +50.0%", r"^ +1  node0 +0.0%", "^  fresh ")
    assert "damaged" not in screen

    top.type("w")
    top.wait_for("at 0:00:10, whole run", r"^> +0  node0 +75.0%")
    top.type(" ")
    top.wait_for("frozen")
    for node in *nodes, late:
        node.finish()
    top.type("j")
    assert "ended" not in top.wait_for(r"^> +1  node0")
    top.type(" ")
    top.wait_for("^The job has ended.")


def test_recording_may_start_late_be_replaced_and_vanish(space):
    node = GrowingFile(space)
    terminal = Terminal(space)
    terminal.run(f"{TOP} job.perfd")
    terminal.wait_for("waiting for the first totals")
    terminal.type("s\n\tG?")
    terminal.wait_for("Keys and columns")
    terminal.type("x")
    for rank in range(3):
        node.rank(rank)
        node.advance(1)
    terminal.wait_for("3 ranks")

    node.file.unlink()
    node = GrowingFile(space)
    node.rank(5)
    node.advance(1)
    terminal.wait_for("1 rank ", r"^> +5 ")
    shutil.rmtree(node.file.parent)
    terminal.wait_for("The recording is gone", r"^> +5 ")


def test_node_that_goes_quiet_is_named_until_it_speaks(space):
    node = GrowingFile(space, age=9)
    node.rank(0)
    node.advance(1)
    terminal = Terminal(space)
    terminal.run(TOP)
    terminal.wait_for("^node0 has been quiet for 0:")
    node.advance(1)
    assert "quiet" not in terminal.wait_for("at 0:00:02", KEYS)


def test_real_job_is_followed_to_its_end(space, puppet):
    job = space.start_recording(puppet, "+solve", "say:there")
    job.wait_for_output("there")
    terminal = Terminal(space)
    terminal.run(f"{TOP} {job.recording.path}")
    terminal.wait_for("^Processes", r"puppet .* solve$")
    job.write("+inner burn:100\n")
    terminal.wait_for(r"solve > inner$", "^  burn")
    job.finish()
    terminal.wait_for("whole run", "^The job has ended.", r"\(exited with code 0\)", KEYS)


@pytest.mark.parametrize("ending, status", [("q", 0), ("C-c", 0), (signal.SIGTERM, 143)], ids=str)
def test_terminal_is_restored(space, nodes, ending, status):
    terminal = Terminal(space)
    before = terminal.state()
    terminal.run(TOP)
    terminal.wait_for(KEYS)
    assert terminal.state() != before
    if isinstance(ending, str):
        terminal.press(ending)
    else:
        os.kill(top_pid(space), ending)

    assert "Ranks" not in terminal.wait_for(f"{PROMPT} {TOP}", f"^{PROMPT}$")
    assert terminal.state() == before
    terminal.run("echo status $?")
    terminal.wait_for(f"^status {status}$")


def test_terminal_is_handed_back_while_suspended(space, nodes):
    terminal = Terminal(space)
    before = terminal.state()
    terminal.run(TOP)
    terminal.wait_for(KEYS)
    during = terminal.state()
    terminal.press("C-z")
    terminal.wait_for("Stopped", f"^{PROMPT}$")
    assert terminal.state() == before

    terminal.run("fg")
    terminal.wait_for(KEYS, "256 ranks")
    terminal.press("Down")
    terminal.wait_for(r"^> +1  node0")
    assert terminal.state() == during


@pytest.mark.parametrize("ending", ["q", "kill", "hang up"])
def test_attachment_ends_with_top_and_leaves_nothing(space, puppet, ending):
    job = space.start(puppet, "+solve", "say:there")
    job.wait_for_output("there")
    terminal = Terminal(space)
    terminal.run(f"{TOP} {job.pid}")
    terminal.wait_for("^Attached: 1 process", r"puppet .* solve$")
    [folder] = space.path.parent.glob("tmp/perfd-top-*")
    ours = [pid for pid in space.processes() if b"perfd" in read_proc(pid, "comm")]
    assert len(ours) == 3

    {"q": lambda: terminal.press("q"), "hang up": terminal.close,
     "kill": lambda: os.kill(top_pid(space), signal.SIGKILL)}[ending]()
    wait_for(lambda: not any(map(is_running, ours)))
    assert not folder.exists()
    job.write("say:still\n")
    job.wait_for_output("still")


def test_hostile_names_stay_plain_text(space):
    name = "\x1b[31m\x1b]0;t\x07\n%s%n漢字"
    node = GrowingFile(space, name=f"{name}.perfd")
    node.node.host = name
    thread = node.rank(0, command=name)
    node.rows.threads[0].name = name
    node.spend(thread, running=1, calls={(name,): 1}, samples={(name,): 1, ("漢" * 2000,): 1})
    node.position(thread, (name,))
    node.advance(1)
    terminal = Terminal(space, width=200, env={"NO_COLOR": 1, "LANG": "C"})
    terminal.run(f"{TOP} --open 0")
    screen = terminal.wait_for(KEYS, "^Regions and calls")

    assert screen.count(r"\x1b[31m\x1b]0;t\x07\x0a%s%n漢字") == 7
    assert "\x1b" not in terminal.screen(styled=True)
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", space.perfd("top", "--once").stdout)


def test_styles_are_used_where_allowed(top):
    assert re.search(rf"{STYLE}> +0  node0", top.screen(styled=True))


def test_terminal_that_cannot_draw_is_refused(space, nodes):
    terminal = Terminal(space, width=150)
    for kind in "dumb", "no-such-kind":
        terminal.run(f"TERM={kind} perfd top")
        terminal.wait_for(f"cannot draw on a terminal of type '{kind}'.*--once", f"^{PROMPT}$")
