"""A job on a stand-in for a GPU (tests/programs/cuda_double*), which follows a script.

    def test_kernel_is_counted(space, gpu):
        recording = gpu.record(space, '''
            enter solve
            kernel axpy 10 12.5 device=1
            leave solve
        ''')
        assert recording.named("gpu")["axpy"]["launched_from"] == ["solve"]

Times are milliseconds from `init`, which is the first line unless the script has it. With a plus
before START, both times count from now. A call is made when its line is reached, whatever the times
of its work. That work is unfinished until its END, and the job waits for the last before it ends.

    kernel NAME START END   grid= grid_y= grid_z= block= block_y= registers= shared= dynamic=
    copy htod|dtoh|dtod|peer START END   bytes= pageable=1
    set BYTES START END     all three: device= stream= graph=1 call=NAME again=1 (no new call)
    allocate ADDRESS, free ADDRESS       bytes= device= space=pinned|managed|static
    call NAME ms=           sync, query  overhead - START END
    enter NAME, leave NAME  sleep TIME   until TIME     pause, resume    profiler start|stop
    hold [calls|work]       keeps those records, or all, from CUPTI until: release [reversed]
    drop COUNT              CUPTI reports so many dropped records
    settle                  waits until all records so far are on the ring
    describe                prints CUPTI's state
    tool load {linked}|{dlsym}|{early}|{copy} now=1, tool subscribe|clock|start|stop|report
    say WORD                await (a byte of input)     fork     exit (at once)     kill

Any line takes rank=N (for that rank only), thread=1 (on a new thread), from=solver|loader (through
that function), and repeat=COUNT every=TIME, with paced=1 to wait that long between the calls too.
A GPU's UUID is made of the byte 0xd0 plus its number on the machine.
"""
import functools
import itertools
import json
import re
from pathlib import Path

from .installation import ROOT, locked, run_tool


class Gpu:
    def __init__(self, installation):
        self._installation = installation
        self._numbers = itertools.count()
        listing = installation.build / "meson-info" / "intro-buildoptions.json"
        options = json.loads(listing.read_text())
        [chosen] = [option["value"] for option in options if option["name"] == "toolkit"]
        self.toolkit = Path(run_tool(ROOT / "scripts/find-cuda", chosen).strip())
        self.includes = run_tool(ROOT / "scripts/find-cuda", "--includes", self.toolkit).split()
        self._flags = ["-D_GNU_SOURCE", *(f"-idirafter{folder}" for folder in self.includes)]
        self.real_cupti = next(path for folder in ("lib*", "lib/*-linux-gnu", "extras/CUPTI/lib64")
                               for path in self.toolkit.glob(f"{folder}/libcupti.so.1[23]"))
        self.major = int(self.real_cupti.suffix[1:])
        assert b"cuptiActivityEnable_v2" not in self.real_cupti.read_bytes(), (
            f"{self.real_cupti} crashes without a real driver; set -Dtoolkit to CUDA 13.1 or older")

        # Under its own name, the real one would be taken for a second profiler's copy.
        self._walker = installation.folder / "walker" / "real.so"
        with locked(self._walker.parent):
            if not self._walker.exists():
                self._walker.symlink_to(self.real_cupti)
        self.driver = self._library("cuda_double_driver.c", "libcuda.so.1")
        self.cupti = self._cupti(self.real_cupti.name)
        self.runtime = self._library("cuda_double_runtime.c", f"libcudart.so.{self.major}",
                                     *self._link(self.driver))
        self.environment = {"PERFD_CUDA_ROOT": self.cupti.parent}

    @staticmethod
    def _link(library):
        return [library, f"-Wl,-rpath,{library.parent}"]

    def _library(self, source, name, *flags):
        return self._installation.program(
            source, name=name,
            flags=[*self._flags, "-shared", "-fPIC", f"-Wl,-soname,{name},-Bsymbolic-functions",
                   *flags])

    def _cupti(self, name):
        return self._library("cuda_double_cupti.c", name, f'-DREAL_CUPTI="{self._walker}"',
                             *self._link(self.driver))

    @functools.cache
    def tool(self, kind):
        cupti = self._cupti(f"libcupti-own.so.{self.major}") if kind == "copy" else self.cupti
        flags = self._link(cupti) if kind == "linked" else [f'-DCUPTI_PATH="{cupti}"']
        return self._library("cuda_double_tool.c", "tool.so", *flags,
                             *(["-DEARLY"] if kind == "early" else []))

    @functools.cache
    def job(self, static_runtime=False):
        sources, flags = ["cuda_double_job.c"], [*self._flags, *self._link(self.driver)]
        if static_runtime:
            sources.append("cuda_double_runtime.c")
        else:
            flags += self._link(self.runtime)
        return self._installation.program(*sources, flags=flags, perfd=True, name="gpu_job")

    def command(self, space, script, static_runtime=False):
        """The words that run the script. They need `environment`."""
        path = space.path / f"script{next(self._numbers)}"
        script = re.sub(r"\{(\w+)\}", lambda kind: str(self.tool(kind[1])), script)
        path.write_text(script if re.search(r"^\s*init\b", script, re.M) else "init\n" + script)
        return [self.job(static_runtime), path]

    def start(self, space, script, *, before=(), env=None, static_runtime=False, **options):
        """As Workspace.start_recording. `before` stands before the job, as mpirun would."""
        return space.start_recording(*before, *self.command(space, script, static_runtime),
                                     env={**self.environment, **(env or {})}, **options)

    def record(self, space, script, *, before=(), env=None, static_runtime=False, **options):
        """As Workspace.record."""
        return space.record(*before, *self.command(space, script, static_runtime),
                            env={**self.environment, **(env or {})}, **options)
