"""Flags, variables and config files, from the command line to the recording."""
import re

import pytest

from harness import ROOT


def settings(recording):
    return {key: value for key, value in recording.facts().items()
            if key.startswith(("option.", "label."))}


def test_flag_beats_variable_which_beats_file(space):
    (space.path / "perfd.conf").write_text(
        "rate = 11\nring-size = 64K\nmax-depth = 5\nlabel = a=file\nlabel = b=file\n")
    recording = space.record("true", options=["--rate", 33, "--label", "a=flag"], env={
        "PERFD_CONFIG": "perfd.conf", "PERFD_RATE": 22, "PERFD_RING_SIZE": "128K"})
    assert settings(recording) == {
        "option.rate": "33", "option.ring-size": "128K", "option.max-depth": "5",
        "label.a": "flag", "label.b": "file"}


def test_config_file_is_read_as_windows_saves_it(space):
    (space.path / "perfd.conf").write_bytes(
        '\ufeff; mine\r\nRing_Size = "4 MiB"  # more\r\n\r\nOUTPUT=my run\r\nquiet'.encode())
    assert space.perfd_run("--config", "perfd.conf", "true").stderr == ""
    assert settings(space.recording("my run")) == {"option.ring-size": "4 MiB"}


@pytest.mark.parametrize("flags, variables, config, message", [
    ([], {}, "\n\nrign-size = 4M", "perfd.conf:3: unknown option 'rign-size'; did you mean ring-"),
    ([], {}, "rate = fast", "perfd.conf:1: rate: 'fast' is not a whole number"),
    ([], {"PERFD_RATE": "0"}, "", "PERFD_RATE: '0' is not a whole number from 1"),
    (["--without", "smaple"], {}, "", "unknown source 'smaple'; did you mean sample?"),
    (["--lossless", "--budget", "5"], {}, "", "--lossless contradicts --budget"),
    (["--require", "mpi"], {}, "without = mpi", "--require contradicts perfd.conf:1"),
    (["--config", "absent"], {}, "", "cannot read the config file 'absent'"),
], ids=["key", "value", "variable", "source", "contradiction", "required", "file"])
def test_wrong_setting_is_named_with_its_place(space, flags, variables, config, message):
    (space.path / "perfd.conf").write_text(config)
    job = space.perfd_run("--config", "perfd.conf", *flags, "echo", env=variables, status=125)
    [line] = job.stderr.splitlines()
    assert message in line
    assert job.stdout == ""
    assert not list(space.path.glob("*.perfd"))


def test_options_after_the_command_are_the_commands(space):
    assert space.perfd_run("echo", "--help", "-o", "x", "--").stdout == "--help -o x --\n"


def test_source_that_is_turned_off_records_nothing(space, one_region):
    recording = space.record(one_region, "work", options=["--without", "regions,sample"])
    states = {name: row["state"] for name, row in recording.sources().items()}
    assert (states["regions"], states["sample"]) == ("off", "off")
    assert recording.rows("regions") == recording.rows("hotspots") == []


def test_nothing_is_preloaded_without_regions_and_mpi(space):
    assert "LD_PRELOAD" in space.perfd_run("env").stdout
    assert "LD_PRELOAD" not in space.perfd_run("--without", "regions,mpi,openmp", "env").stdout


def test_job_starts_when_required_sources_work(space):
    assert space.perfd_run("--require", "sample,regions,mpi", "echo", "ran").stdout == "ran\n"


def test_job_view_keeps_the_command_and_only_harmless_variables(space):
    recording = space.record("true", "two words", env={"OMP_NUM_THREADS": 3, "TOKEN": "hunter2"})
    facts = recording.facts()
    assert facts["command"] == "true 'two words'"
    assert facts["env.OMP_NUM_THREADS"] == "3"
    assert "hunter2" not in recording.decode()


def test_help_and_the_manual_list_the_same_options(space):
    manual = (ROOT / "docs" / "options.md").read_text()
    cells = "".join(re.findall(r"^\| (`-.*?) \| ", manual, re.MULTILINE))
    listed = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", space.perfd_run("--help").stdout, re.MULTILINE)
    assert len(listed) > 20
    assert set(listed) - {"--help", "--version"} == set(re.findall(r"--[\w-]+", cells))


@pytest.mark.parametrize("arguments, message", [
    (["reprot"], "unknown verb 'reprot'; did you mean report?"),
    (["--verison"], "did you mean --version?"),
], ids=["verb", "option"])
def test_perfd_names_the_nearest_word(space, arguments, message):
    [line] = space.perfd(*arguments, status=2).stderr.splitlines()
    assert message in line
