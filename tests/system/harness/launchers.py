"""The MPIs that tests run under, kept to this machine."""
import pytest


class Launcher:
    def __init__(self, name, compiler, fortran_compiler, rank_variable, line):
        self.name = name
        self.compiler = compiler
        self.fortran_compiler = fortran_compiler
        self.rank_variable = rank_variable
        self._line = line.split()

    def run(self, ranks, yields=True):
        """The words to put before a command. MPICH's waiting ranks never yield their cores."""
        return [*(word.format(yields=int(yields)) for word in self._line), "-np", str(ranks)]

    def __repr__(self):
        return self.name


OPEN_MPI = Launcher(
    "openmpi", "mpicc.openmpi", "mpifort.openmpi", "OMPI_COMM_WORLD_RANK",
    "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca btl self,vader"
    " --mca pml ob1 --mca oob_tcp_if_include lo --mca btl_vader_single_copy_mechanism none"
    " --mca mpi_yield_when_idle {yields}")

HYDRA = Launcher(
    "hydra", "mpicc.mpich", "mpifort.mpich", "PMI_RANK",
    "mpiexec.hydra -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -genv UCX_TLS self,sm")

LAUNCHERS = [OPEN_MPI, HYDRA]

each_mpi = pytest.mark.parametrize("mpi", LAUNCHERS, ids=str)
