"""perfd under a temporary prefix, and the programs that tests compile against it."""
import contextlib
import fcntl
import hashlib
import os
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = ROOT / "tests" / "programs"

BUILD_TIMEOUT_S = 300
COMPILERS = {".c": "gcc", ".cc": "g++", ".cpp": "g++", ".f90": "gfortran", ".F90": "gfortran"}


def run_tool(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          timeout=BUILD_TIMEOUT_S, **options)
    assert done.returncode == 0, f"{shlex.join(done.args)}\n{done.stdout}{done.stderr}"
    return done.stdout


@contextlib.contextmanager
def locked(folder):
    """Makes the folder, and keeps other workers out of it meanwhile."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class Installation:
    def __init__(self, build, folder):
        self.build = build
        self.folder = folder
        self.prefix = folder / "prefix"
        with locked(folder / "stage"):
            if not self.prefix.exists():
                run_tool("meson", "install", "-C", build, "--no-rebuild", "--quiet",
                         "--destdir", folder / "stage")
                next((folder / "stage").glob("**/bin/perfd")).parents[1].rename(self.prefix)
        self.perfd = self.prefix / "bin" / "perfd"
        self.perfd_run = self.prefix / "bin" / "perfd-run"
        self.libdir = next(self.prefix.glob("**/pkgconfig")).parent
        self.proto = self.prefix / "share" / "perfd" / "perfd.proto"

    def pkg_config(self, package="perfd"):
        environment = {**os.environ, "PKG_CONFIG_PATH": str(self.libdir / "pkgconfig")}
        return shlex.split(run_tool("pkg-config", "--cflags", "--libs", package, env=environment))

    def program(self, *sources, compiler=None, flags=(), perfd=False, name=None):
        """Compiles files of tests/programs (or any absolute path) once, and returns the result.

        The compiler follows the first source's suffix, and the name its stem. The flags come after
        "-O2 -g -pthread" and the sources, so they can override those and name libraries; "-shared"
        and "-fPIC" make a library. With perfd, it links libperfd. Copy the result to change it.
        """
        paths = [PROGRAMS / source for source in sources]
        command = [compiler or COMPILERS[paths[0].suffix], "-O2", "-g", "-pthread", *paths, *flags]
        if perfd:
            command += self.pkg_config()
        key = hashlib.sha256(repr(command).encode()).hexdigest()[:12]
        output = self.folder / "programs" / key / (name or paths[0].stem)
        with locked(output.parent):
            if not output.exists():
                run_tool(*command, "-o", output, cwd=output.parent)
        return output
