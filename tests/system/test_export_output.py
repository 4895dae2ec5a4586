"""`perfd export -o -`, in each format."""
import os

import pytest

from harness.fixture import copy_format1


@pytest.fixture(scope="module")
def recording(module_space):
    return copy_format1(module_space)


def export(recording, form, redirection, **arguments):
    space = recording.workspace
    job = space.run("sh", "-c", f"exec perfd export {recording} --format {form} -o - {redirection}",
                    **arguments)
    assert not (space.path / "-").exists()
    return job


@pytest.mark.parametrize("form", ["perfetto", "pprof", "folded"])
def test_standard_output_gets_what_a_file_would(module_space, recording, form):
    module_space.perfd("export", recording, "--format", form, "-o", "file")
    assert "Wrote standard output, with" in export(recording, form, ">redirected").stderr
    expected = (module_space.path / "file").read_bytes()
    assert expected and (module_space.path / "redirected").read_bytes() == expected
    assert "cannot write standard output: No space left" in export(
        recording, form, ">/dev/full", status=1).stderr


@pytest.mark.parametrize("form, status, message", [
    ("perfetto", 2, "is binary, and standard output is a terminal"),
    ("pprof", 2, "is binary, and standard output is a terminal"),
    ("folded", 0, "Wrote standard output"),
])
def test_terminal_gets_only_text(recording, form, status, message):
    """Of a rank that is not there, since nobody reads the terminal."""
    controller, terminal = os.openpty()
    job = export(recording, form, "--rank 9 >&0", stdin=terminal, status=status)
    os.close(terminal)
    os.close(controller)
    assert message in job.stderr


@pytest.mark.parametrize("form", ["otf2", "gptl"])
def test_folder_cannot_go_to_standard_output(recording, form):
    job = export(recording, form, "", status=2)
    assert "cannot go to standard output; name a folder with -o" in job.stderr and not job.stdout
