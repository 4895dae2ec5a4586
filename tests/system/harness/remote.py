"""For tests of launchers whose ranks run on other nodes."""
import contextlib

from .installation import run_tool

REMEDY = "This form reaches every rank: "


def ranks(recording):
    return {(host, rank) for host, rank in recording.columns("processes", "host rank")
            if rank is not None}


def script(space, name, text):
    path = space.path / name
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@contextlib.contextmanager
def hidden(cluster, node, folder):
    """That node alone finds the folder empty."""
    run_tool(*cluster.on(node), "mount", "-t", "tmpfs", "-o", "mode=777", "tmpfs", folder)
    try:
        yield
    finally:
        run_tool(*cluster.on(node), "umount", "--lazy", folder)
