"""The recording of format 1 that is kept in the tree."""
import shutil

from .installation import ROOT


def copy_format1(space):
    """Into the workspace, since its user may be unable to read the source tree."""
    return space.recording(shutil.copytree(ROOT / "tests" / "fixtures" / "format1.perfd",
                                           space.path / "format1.perfd"))
