"""Which recording `perfd report` reads, where it writes, and how it refuses what it cannot do."""
import fcntl
import json
import os
import pty
import struct
import termios

import pytest

from harness.handmade import File, save
from harness.model_job import model_files


@pytest.fixture(scope="module")
def model(module_space):
    return save(module_space, *model_files())


def many_regions(space):
    file = File()
    threads = [file.rank(0), file.rank(1)]
    for number in range(100):
        file.call(threads[number % 2], f"{'long_' * 30}{number}", 1, number + 1, 1, 1)
    return save(space, file)


def test_text_is_cut_to_a_screen_and_says_so_while_data_is_whole(space):
    recording = many_regions(space)
    assert "Cut to the largest 40 of 100 rows; --limit 0 shows all." in recording.text("regions")
    assert recording.text("regions", "--limit", 0).count("\nlong_") == 100
    assert len(recording.rows("regions")) == 100
    assert recording.text("regions", "--format", "csv").count("\n") == 101


def on_terminal(space, *arguments, env=None):
    """Returns the lines that `perfd report` prints on a terminal of 24 by 80."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    space.perfd("report", *arguments, stdout=theirs, env=env)
    os.write(theirs, b"\0")
    output = b""
    while not output.endswith(b"\0"):
        output += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return output[:-1].decode().splitlines()


def test_text_fits_the_terminal_and_obeys_no_color(space):
    recording = many_regions(space)
    lines = on_terminal(space, recording, "--view", "regions", env={"NO_COLOR": "1"})
    assert len(lines) < 24 and max(map(len, lines)) <= 80
    assert lines[3].split()[0].endswith("_99")
    assert "\x1b" not in "".join(lines) + recording.text("regions")
    assert "\x1b[1m" in on_terminal(space, recording, "--view", "regions")[0]


def test_output_goes_to_the_named_file_alone(model):
    job = model.workspace.perfd("report", model, "--view", "mpi", "--format", "json", "-o", "a b")
    assert job.stdout + job.stderr == ""
    assert json.loads((model.workspace.path / "a b").read_text()) == model.json("mpi")


def test_default_is_the_newest_recording_which_is_named(space):
    for name, time in ("a.perfd", 100), ("b.perfd", 300), ("c.perfd", 200):
        os.utime(save(space, File(), name=name).files()[0], (time, time))
    (space.path / "empty.perfd").mkdir()
    assert space.perfd("report").stdout.startswith("b.perfd: ")
    assert "b.perfd" in space.perfd("report", "--format", "csv").stderr


def test_one_file_can_be_read_alone(model):
    assert model.workspace.recording(model.files()[1]).columns("ranks", "rank") == [(2,)]


def refusal(space, *arguments, status):
    job = space.perfd(*arguments, status=status)
    [line] = job.stderr.splitlines()
    assert job.stdout == "" and line.startswith("perfd: ")
    return line


@pytest.mark.parametrize("options, words", [
    ("--veiw mpi", "did you mean --view?"),
    ("--view hotspot", "did you mean hotspots?"),
    ("--format jsn", "did you mean json?"),
    ("--view mpi --by ranks", "did you mean rank?"),
    ("--view mpi --sort total", "did you mean total_s?"),
    ("--view", "--view needs a value"),
    ("--view mpi --rank 3-1", "'3-1' is not a list of ranks"),
    ("--view mpi --since soon", "'soon' is not a time"),
    ("--view mpi --since 2 --until 1", "--until must be later"),
    ("--view mpi --interval 1s", "--by time"),
    ("--view mpi --by time --interval 0", "no time at all"),
    ("--view mpi --by time --interval 1ns", "choose a longer --interval"),
    ("--view mpi --limit -1", "not a whole number"),
    ("--view regions --group solve", "NAME=GLOB"),
    ("--view job --by rank", "the job view cannot honour --by rank"),
    ("--since 1", "the summary view cannot honour --since"),
    ("other.perfd", "name one recording"),
])
def test_wrong_usage_gets_one_line_and_exit_code_2(model, options, words):
    assert words in refusal(model.workspace, "report", model, *options.split(), status=2)


def test_what_is_no_recording_gets_one_line_and_exit_code_1(space):
    assert "there is no recording" in refusal(space, "report", status=1)
    (space.path / "folder").mkdir()
    (space.path / "file").write_text("text")
    save(space, b"text" * 100, name="junk.perfd")
    for path, words in [("absent", "No such file"), ("folder", "is not a recording"),
                        ("file", "Not a directory"), ("junk.perfd", "nothing that can be read")]:
        line = refusal(space, "report", path, status=1)
        assert path in line and words in line


@pytest.mark.parametrize("path, words", [("no/file", "No such file"), ("/dev/full", "No space")])
def test_output_that_cannot_be_written_fails(model, path, words):
    line = refusal(model.workspace, "report", model, "-o", path, status=1)
    assert path in line and words in line


def test_list_refuses_what_it_does_not_know(space):
    assert "did you mean views?" in refusal(space, "list", "veiws", status=2)
