"""The installed manual pages cover the programs and the headers, and man shows them cleanly."""
import re
import subprocess

import pytest

from harness import ROOT


@pytest.fixture(scope="module")
def manual(installation):
    folder = installation.prefix / "share" / "man"
    assert folder.is_dir(), "the build has no manual pages; install scdoc, and configure it again"
    return folder


@pytest.fixture(scope="module")
def pages(module_space, manual):
    """What man makes of each page, by its file's name."""
    return {path.name: module_space.run("man", "--warnings=w", "--no-hyphenation", "-l", path,
                                        env={"MANWIDTH": 80})
            for path in manual.glob("man?/*") if not path.is_symlink()}


def text_of(pages, manual, name, section):
    path = manual / f"man{section}" / f"{name}.{section}"
    assert path.exists(), f"{name} has no page; add one, or another name of one, in man/"
    return pages[path.resolve().name].stdout


def has_word(text, word):
    return re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text)


def code_of(header):
    return re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)


def test_pages_format_without_warnings_and_fit_a_terminal(pages):
    assert {name: page.stderr for name, page in pages.items() if page.stderr} == {}
    assert [line for page in pages.values() for line in page.stdout.splitlines()
            if len(line) > 80] == []


def test_man_finds_a_page_by_the_path_alone(space):
    assert "perfd_begin" in space.run("man", "3", "perfd_leave").stdout


def test_pages_have_the_lists_of_help(installation):
    check = subprocess.run([ROOT / "man" / "refresh", "--check", installation.perfd],
                           capture_output=True, text=True)
    assert check.returncode == 0, check.stderr


def test_every_verb_flag_and_source_is_described(space, pages, manual):
    verbs = re.findall(r"^  (\w+) ", space.perfd("--help").stdout, re.M)
    assert "attach" in verbs
    checked = set()
    for verb in verbs:
        described = {verb, "run"} if verb == "attach" else {verb}
        text = "".join(text_of(pages, manual, f"perfd-{name}", 1) for name in described)
        help_text = space.perfd(verb, "--help").stdout
        flags = re.findall(r"(?:^  (?:-\w, )?|\[)(--[\w-]+)", help_text, re.M)
        sources = re.findall(r"\w+", "".join(re.findall(r"^Sources:(.*)", help_text, re.M)))
        assert [name for name in flags + sources
                if not re.search(rf"^ +(-\w, )?{name}( |$)", text, re.M)] == [], verb
        checked.update(flags + sources)
    assert {"--rate", "--view", "--inject", "sched"} <= checked


@pytest.mark.parametrize("header", ["perfd.h", "gptl.h"])
def test_every_function_has_a_page_with_its_prototype(installation, pages, manual, header):
    code = code_of(installation.prefix / "include" / header)
    code = code.replace("GPTL_COMMUNICATOR", "MPI_Comm")
    prototypes = re.findall(r"^(\w+ (\w+)\([^;]*;)", code, re.M)
    assert prototypes
    for prototype, name in prototypes:
        text = " ".join(text_of(pages, manual, name, 3).split())
        is_part_of_a_macro = name.startswith("perfd_scope_")
        assert (name if is_part_of_a_macro else " ".join(prototype.split())) in text


@pytest.mark.parametrize("header, page, pattern", [
    ("perfd_plugin.h", "perfd_plugin", r"(PERFD_PLUGIN_\w\w+)|\(\*(\w+)\)|_t (\w+);"),
    ("gptl.h", "GPTLsetoption", r"(GPTL\w+) = "),
], ids=["plugin", "gptl"])
def test_every_constant_and_field_is_described(installation, pages, manual, header, page, pattern):
    code = code_of(installation.prefix / "include" / header)
    names = [found[found.lastindex] for found in re.finditer(pattern, code)]
    text = text_of(pages, manual, page, 3)
    assert names and [name for name in names if not has_word(text, name)] == []


def test_references_lead_to_pages(pages, manual):
    text = "".join(page.stdout for page in pages.values())
    references = set(re.findall(r"((?:perfd|gptl|GPTL)[\w-]*)\(([13])\)", text))
    assert references
    assert [name for name, section in references
            if not (manual / f"man{section}" / f"{name}.{section}").exists()] == []
