"""The README and docs/ link to what exists, and name only verbs, flags and views that perfd has."""
import re

import pytest

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")
# Its own words end at the job's command, a pipe, a comment or the end of the code.
COMMAND = re.compile(r"(?<![\w.-])perfd[- ]([a-z]+)(?![\w.-])(.*?)(?= -- | [|#&]|$)")
FLAGS_OF_OTHER_PROGRAMS = {
    "nodes.md": "--xterm --exec-agent --multi-prog --bcast --container --mca --tune --export --mpi",
    "gpu-check.md": "--bundle",
}
# Their text is about peers and build tools. Their commands are checked all the same.
PAGES_ON_OTHER_PROGRAMS = "performance.md", "install.md"


def prose(page):
    return FENCED.sub("", page.read_text())


def spans(page):
    return [span.replace("\n", " ") for span in re.findall(r"`([^`]+)`", prose(page))]


def command_lines(page):
    """All code on the page that may be a command."""
    lines = re.findall(r"^    (.*)", prose(page), re.MULTILINE)
    for language, block in FENCED.findall(page.read_text()):
        lines += [line for line in block.splitlines() if language == "sh" or line.startswith("$ ")]
    return lines + spans(page)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the tree."""
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / name).resolve() if name else page, anchor


def first_column(text):
    return set(re.findall(r"^\| \[?`([\w-]+)`", text, re.MULTILINE))


@pytest.fixture(scope="module")
def flags(module_space):
    """By verb."""
    verbs = re.findall(r"^  ([a-z]+)  ", module_space.perfd("--help").stdout, re.MULTILINE)
    found = {verb: {"--help", *FLAG.findall(module_space.perfd(verb, "--help").stdout)}
             for verb in verbs}
    assert "--view" in found["report"]
    return found


@pytest.fixture(scope="module")
def views(module_space):
    return set(module_space.view_names())


def test_links_resolve():
    assert not [f"{page.name}: {target}#{anchor}" for page in PAGES
                for target, anchor in links(page)
                if not target.exists() or anchor and anchor not in anchors(target)]


def test_readme_links_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(PAGES[0])}


def test_named_source_files_exist():
    pattern = r"(agent|cli|daemon|examples|proto|scripts|shared|tests)/[\w./-]*"
    assert not [f"{page.name}: {span}" for page in PAGES for span in spans(page)
                if re.fullmatch(pattern, span) and not (ROOT / span).exists()]


def test_commands_have_only_flags_of_their_verb(flags):
    shown = [(page.name, verb, flag) for page in PAGES for line in command_lines(page)
             for verb, words in COMMAND.findall(line) for flag in FLAG.findall(words)]
    assert len(shown) > 100
    assert not [(name, verb, flag) for name, verb, flag in shown if flag not in flags.get(verb, ())]


def test_flags_in_the_text_exist(flags):
    known = set().union(*flags.values())
    assert not [f"{page.name}: {flag}" for page in PAGES for span in spans(page)
                if span.startswith("-") and page.name not in PAGES_ON_OTHER_PROGRAMS
                for flag in FLAG.findall(span)
                if flag not in known | set(FLAGS_OF_OTHER_PROGRAMS.get(page.name, "").split())]


def test_named_views_exist(views):
    named = {view for page in PAGES for view in re.findall(r"--view\s([a-z-]+)", page.read_text())}
    assert len(named) > 10 and named <= views


def test_every_view_has_its_row(views):
    assert views - {"summary"} <= first_column((ROOT / "docs/views.md").read_text())


def test_every_source_has_its_row(space):
    sources = {name for name, in space.record("true").columns("sources", "source")}
    assert "sample" in sources
    assert sources <= first_column((ROOT / "docs/sources.md").read_text())


def test_fix_in_the_tutorial_applies_to_the_example():
    [patch] = [block for language, block in FENCED.findall((ROOT / "docs/tutorial.md").read_text())
               if language == "diff"]
    before = "".join(line[1:] + "\n" for line in patch.splitlines() if not line.startswith("+"))
    assert before in (ROOT / "examples/imbalance.c").read_text()
