"""The hooks of IBM XL's -qfunctrace work like those of -finstrument-functions."""
import pytest

from harness.calls import calls_by_name, calls_by_path, open_paths, record_unharmed


@pytest.fixture(params=["gcc -O2", "clang -O0"])
def job(request, program):
    compiler, level = request.param.split()
    return program("xl_hooks.c", compiler=compiler, flags=[level, "-s"], perfd=True)


def test_stripped_program_has_exact_paths_and_is_thinned(space, job):
    recording = record_unharmed(space, job)
    assert calls_by_path(recording) == {
        "main": 1, "main/mesh::leaf": 5_000_000, "main/descend": 100, "main/descend/descend": 100,
        "main/descend/descend/mesh::leaf": 100, "main/catcher": 100, "main/catcher/thrower": 100,
        "main/catcher/mesh::leaf": 100}
    assert not open_paths(recording)
    leaf = recording.named("regions")["mesh::leaf"]
    assert leaf["kind"] == "function" and leaf["estimated"]


def test_globs_apply(space, job):
    recording = space.record(job, options=["--exclude", "mesh::*", "--exclude", "*er"])
    assert calls_by_name(recording) == {"main": 1, "descend": 200}
