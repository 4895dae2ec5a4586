"""perfd doctor tells what works, and how to turn on the rest."""
import re
import shutil


def diagnosis(job):
    lines = [re.fullmatch(r"(\S.*?) +(ok|limited|off) +(\S.*)", line)
             for line in job.stdout.splitlines()]
    assert all(lines), job.stdout
    return {line[1]: (line[2], line[3]) for line in lines}


def copy_without(space, installation, pattern):
    shutil.copytree(installation.prefix, space.path / "copy", symlinks=True,
                    ignore=shutil.ignore_patterns(pattern))
    return space.path / "copy" / "bin"


def test_doctor_agrees_with_a_recording(space, installation):
    found = diagnosis(space.perfd("doctor"))
    sampling = space.record("true").sources()["sample"]["state"]
    assert found["sampling"][0] == {"on": "ok", "fallback": "limited", "off": "off"}[sampling]
    for subject in "agent", "Open MPI", "MPICH":
        state, path = found[subject]
        assert state == "ok" and path.startswith(str(installation.libdir))
    assert found["collector"][0] == found["NATS"][0] == "ok"


def test_doctor_names_a_missing_mpi_module_and_its_build_option(space, installation):
    found = diagnosis(space.run(copy_without(space, installation, "mpi-mpich.so") / "perfd",
                                "doctor"))
    assert found["Open MPI"][0] == "ok"
    assert found["MPICH"][0] == "off" and "-Dmpich=enabled" in found["MPICH"][1]


def test_missing_agent_is_named_by_doctor_and_by_a_run(space, installation):
    programs = copy_without(space, installation, "libperfd.so*")
    state, reason = diagnosis(space.run(programs / "perfd", "doctor"))["agent"]
    assert state == "off" and "install perfd again" in reason

    job = space.run(programs / "perfd-run", "-q", "echo", "ran")
    assert job.stdout == "ran\n"
    assert job.stderr == f"perfd: {reason} (regions and MPI calls are not recorded)\n"

    job = space.run(programs / "perfd-run", "--require", "regions", "echo", "ran", status=125)
    assert job.stdout == ""
    assert job.stderr == f"perfd: --require regions is not met: {reason}\n"


def test_requiring_a_source_that_is_off_names_the_remedy(space):
    assert "add it to --with" in space.perfd_run("--require", "io", "true", status=125).stderr
    space.perfd_run("--with", "io", "--require", "io", "true")


def test_doctor_notices_a_low_limit_on_locked_memory(space):
    state, advice = diagnosis(space.run("sh", "-c", "ulimit -l 64; perfd doctor"))["locked memory"]
    assert state == "limited" and "64 KiB" in advice and "ulimit -l" in advice


def test_doctor_takes_no_arguments(space):
    assert "'sampling'" in space.perfd("doctor", "sampling", status=2).stderr
