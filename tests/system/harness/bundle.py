"""The bundle of the build that is being tested."""
from .installation import ROOT, locked, run_tool


def make_bundle(installation):
    """Returns the archive, which is made once."""
    archive = installation.folder / "bundle" / "perfd.tar.gz"
    with locked(archive.parent):
        if not archive.exists():
            run_tool(ROOT / "scripts" / "bundle", "--build", installation.build, archive)
    return archive
