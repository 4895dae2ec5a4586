"""The recipe for Spack 1.0 or later, which builds the git checkout that it lies in."""
from pathlib import Path

from spack_repo.builtin.build_systems.meson import MesonPackage

from spack.package import depends_on, variant, version


class Perfd(MesonPackage):
    """A profiler for MPI and GPU jobs that needs no root and no rebuild."""

    git = Path(__file__).resolve().parents[5].as_uri()

    version("main", branch="main")

    variant("mpi", default=True, description="MPI wrappers, for Open MPI or the MPICH family")
    variant("papi", default=True, description="--counters, through PAPI and libpfm")
    variant("cuda", default=False, description="GPU activity, through CUPTI")
    variant("ncurses", default=True, description="The live screen of perfd top")
    variant("tls", default=True, description="perfd collect and --send-to perfd://")
    variant("otf2", default=True, description="perfd export --format otf2")

    depends_on("c", type="build")
    depends_on("meson@1.0:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("python@3.9:", type="build")

    depends_on("elfutils")
    depends_on("jansson")
    depends_on("libevent@2.1:")
    depends_on("libiberty+pic")
    depends_on("protobuf-c@1.3:")
    depends_on("zlib-api")
    depends_on("zstd@1.4:")

    # Only their headers are used: the job brings its own MPI and CUPTI.
    depends_on("mpi", type="build", when="+mpi")
    depends_on("cuda@12:13", type="build", when="+cuda")

    depends_on("papi", when="+papi")
    depends_on("libpfm4", when="+papi")
    depends_on("ncurses", when="+ncurses")
    depends_on("openssl@1.1.1:", when="+tls")
    depends_on("otf2@3:", when="+otf2")

    def meson_args(self) -> "list[str]":
        # A feature with no variant stays off, or it would take its library from the system.
        arguments = ["-Dauto_features=disabled"]
        for feature in "papi", "cuda", "ncurses", "tls", "otf2":
            if self.spec.satisfies(f"+{feature}"):
                arguments.append(f"-D{feature}=enabled")
        if self.spec.satisfies("+mpi"):
            family = "openmpi" if self.spec["mpi"].name in ("openmpi", "hpcx-mpi") else "mpich"
            arguments.append(f"-D{family}=enabled")
        if self.spec.satisfies("+cuda"):
            arguments.append(f"-Dtoolkit={self.spec['cuda'].prefix}")
        return arguments
