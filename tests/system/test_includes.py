"""The lint of includes, on a tree that has the project's own rules and a planted file."""
import subprocess
import sys

import pytest

from harness import ROOT


def plant(tree, file, text):
    (tree / file).parent.mkdir(parents=True, exist_ok=True)
    (tree / file).write_text(text)


def check(tree, file, header, spelling=None):
    plant(tree, "docs/design.md", (ROOT / "docs/design.md").read_text())
    plant(tree, header, "")
    plant(tree, file, "#include <sys/types.h>\n#include " + (spelling or f'"{header}"') + "\n")
    return subprocess.run([sys.executable, ROOT / "scripts/check-includes", file], cwd=tree,
                          stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("file, header", [
    ("agent/planted.c", "shared/util/text.h"),
    ("agent/planted.c", "agent/mpi/binding.h"),
    ("agent/heap/planted.c", "agent/mpi/thin/route.h"),
    ("shared/util/planted.c", "shared/store/frame.h"),
    ("shared/segment/planted.h", "proto/perfd.pb-c.h"),
    ("daemon/sources/planted.c", "cli/options/options.h"),
    ("cli/profile/planted.c", "cli/analysis/analysis.h"),
    ("cli/render/planted.c", "cli/views/view.h"),
    ("cli/views/planted.c", "daemon/daemon.h"),
    ("cli/export/otf2/planted.c", "cli/page/page.h"),
    ("cli/verbs/planted.c", "daemon/recorder.h"),
])
def test_include_against_the_layers_fails(tmp_path, file, header):
    result = check(tmp_path, file, header)
    assert result.returncode == 1
    assert result.stdout.startswith(f"{file}:2: ") and f"may not use {header}" in result.stdout


@pytest.mark.parametrize("spelling", ['"../views/view.h"', "<cli/views/view.h>",
                                      '"cli/render/../views/view.h"'])
def test_spelling_does_not_hide_a_violation(tmp_path, spelling):
    result = check(tmp_path, "cli/render/planted.c", "cli/views/view.h", spelling)
    assert result.returncode == 1 and "may not use cli/views/view.h" in result.stdout


@pytest.mark.parametrize("file, header", [
    ("agent/mpi/thin/planted.c", "agent/mpi/binding.h"),
    ("agent/heap/planted.c", "agent/objects.h"),
    ("cli/views/planted.c", "cli/render/table.h"),
    ("cli/launch/planted.c", "daemon/client.h"),
])
def test_include_along_the_layers_passes(tmp_path, file, header):
    result = check(tmp_path, file, header)
    assert (result.returncode, result.stdout) == (0, "")


def test_folder_without_a_row_fails(tmp_path):
    result = check(tmp_path, "shared/planted/planted.c", "shared/util/text.h")
    assert result.returncode == 1 and "add a row" in result.stdout
