"""What has been released stays: the installation offers exactly what tests/interface.txt lists."""
import re

import pytest

from harness import ROOT
from harness.fixture import copy_format1
from harness.interface import FINDERS, read_list

LISTED = read_list()


@pytest.fixture(scope="module")
def recording(module_space):
    return copy_format1(module_space)


def lacking(names, others):
    """The lines "heading: names" that `others` does not have."""
    absent = {heading: [name for name in names[heading] if name not in others.get(heading, ())]
              for heading in names}
    return "".join(f"\n{heading}:\n    {' '.join(absent[heading])}"
                   for heading in absent if absent[heading])


@pytest.mark.parametrize("part", FINDERS)
def test_nothing_is_removed_or_added_unlisted(recording, part):
    found = dict(FINDERS[part](recording))
    listed = {heading: LISTED[heading] for heading in LISTED if heading.split()[0] == part}
    if removed := lacking(listed, found):
        pytest.fail(f"Users rely on these, which are gone or changed. Bring them back:{removed}")
    if added := lacking(found, listed):
        pytest.fail(f"If these are meant to last, add them to tests/interface.txt:{added}")


def test_every_setting_is_listed():
    flags = {flag[2:] for flag in LISTED["commands run"] if flag.startswith("--")}
    assert flags - {"config"} <= set(LISTED["settings config file"])
    assert {"PERFD_" + flag.upper().replace("-", "_") for flag in flags} == set(
        LISTED["settings variables"])


def test_documented_variable_of_cuda_is_listed_or_said_not_to_last():
    paragraphs = [" ".join(paragraph.split()) for page in ROOT.glob("docs/*.md")
                  for paragraph in page.read_text().split("\n\n")]
    lasting, passing = set(), set()
    for text in paragraphs:
        names = passing if "not part of the lasting interface" in text else lasting
        names.update(re.findall(r"PERFD_CUDA_\w+", text))
    assert lasting == set(LISTED["settings other variables"])
    assert passing == {"PERFD_CUDA_KEEP"}


def test_config_file_knows_every_name(space):
    for name in LISTED["settings config file"]:
        (space.path / "config").write_text(f"{name} =\n")
        error = space.perfd_run("--config", "config", "true", status=125).stderr
        assert f"{name} needs a value" in error


def test_every_variable_is_read(space):
    """Most refuse nonsense by their name, and the job view shows the rest."""
    free_text = {"PERFD_INCLUDE": "a*", "PERFD_EXCLUDE": "b*", "PERFD_PROBE": "c*"}
    nonsense = '=%"@'
    for name in LISTED["settings variables"]:
        if name not in free_text:
            error = space.perfd_run("true", env={name: nonsense}, status=125).stderr
            assert name in error or nonsense in error

    facts = space.record("true", env=free_text).facts()
    for name, value in free_text.items():
        assert facts[name.replace("PERFD_", "option.").lower()] == value
