"""Tab in real shells, which find the installed completion as they would a user's."""
import re
import shutil

import pytest

from harness import wait_for
from harness.terminal import Terminal

# Ctrl-T shows the line between brackets, and clears it.
START_FILES = {
    "bash": r"""
        source /usr/share/bash-completion/bash_completion
        bind -x '"\C-t": printf "\n[%s]\n" "$READLINE_LINE"; READLINE_LINE='
        PS1='bash> '
    """,
    "zsh": r"""
        fpath=($XDG_DATA_DIRS/zsh/site-functions $fpath)
        autoload -U compinit && compinit -u -D
        show() { zle -I; print -r "[$BUFFER]"; BUFFER= }
        zle -N show && bindkey '^T' show
        PS1='zsh> '
    """,
}
COMMANDS = {"bash": "bash --rcfile start -i", "zsh": "zsh -f -i"}

# What is typed before Tab, and what that adds.
COMPLETIONS = [
    ("perfd rep", "ort"),
    ("perfd help sta", "cks"),
    ("perfd list gpu", "-counters"),
    ("perfd list gpu-counters --ch", "ip"),
    ("perfd report --vi", "ew"),
    ("perfd report --view crit", "ical-path"),
    ("perfd report --view=hots", "pots"),
    ("perfd report --format h", "tml"),
    ("perfd report --by rank,th", "read"),
    ("perfd report --view mpi o", "ld.perfd"),
    ("perfd report oth", "er"),
    ("perfd report other/", "inner.perfd"),
    ("perfd report -o no", "tes.txt"),
    ("perfd report my", r"\ run.perfd"),
    ("perfd-run --symbols app=no", "tes.txt"),
    ("perfd diff old.perfd n", "ew.perfd"),
    ("perfd diff --format h", ""),
    ("perfd export --format perf", "etto"),
    ("perfd top --inj", "ect"),
    ("perfd collect --dir oth", "er"),
    ("perfd run --ring", "-size"),
    ("perfd-run --inj", ""),
    ("perfd-run --with io,he", "ap"),
    ("perfd-run --timeline of", "f"),
    ("perfd-run --config=no", "tes.txt"),
    ("perfd-run --counters perf::PAGE-FAU", "LTS"),
    ("perfd-run --rate 99 --lossless whoam", "i"),
    ("perfd-run --label a=b:c -- whoam", "i"),
    ("perfd-run -q -- ls --almost", "-all"),
    ("perfd run -o x -- perfd report --view crit", "ical-path"),
]


@pytest.fixture(params=START_FILES)
def shell(request, space, installation):
    """In a prefix that has been moved."""
    name = request.param
    share = shutil.copytree(installation.prefix / "share", space.path / "moved", symlinks=True)
    (space.path / "start").write_text(START_FILES[name])
    (space.path / "notes.txt").touch()
    for folder in "old.perfd", "new.perfd", "my run.perfd", "other/inner.perfd":
        (space.path / folder).mkdir(parents=True)
    terminal = Terminal(space, 120, 200, env={"XDG_DATA_DIRS": share})
    terminal.run(COMMANDS[name])
    if name == "zsh":
        terminal.run("source ./start")
    terminal.wait_for(f"^{name}>")
    return terminal


def test_tab_completes_and_lists(shell):
    def shown_lines():
        """Only those that a prompt follows, so that the shell is ready for more keys."""
        return re.findall(r"^\[(.*?)[ /]?\]$", shell.screen().rpartition("sh>")[0], re.M)

    for index, (typed, added) in enumerate(COMPLETIONS):
        shell.type(typed + "\t\x14")
        assert wait_for(lambda: shown_lines()[index:], shell.screen) == [typed + added]

    shell.type("perfd report --view gpu\t\t")
    shell.wait_for("gpu-calls", "gpu-paths")


def test_names_come_from_the_program(space, installation):
    fake = space.path / "perfd"
    fake.write_text("#!/bin/sh\nprintf 'Usage: perfd report\\n\\n  --view VIEW  what to show\\n\\n"
                    "Views:\\n  weather  rain and sun\\n'")
    fake.chmod(0o755)
    helper = installation.prefix / "share" / "perfd" / "complete"
    assert space.run(helper, fake, "report", "--view", "").stdout == (
        "words 0\nweather\train and sun\n")
