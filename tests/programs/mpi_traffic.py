"""The traffic of mpi_traffic.c, through mpi4py."""
from array import array

import mpi4py

# The same call to start with as in C.
mpi4py.rc.threads = False

from mpi4py import MPI  # noqa: E402

world = MPI.COMM_WORLD
rank = world.Get_rank()
out, room = array("i", [0] * 10), array("i", [0] * 10)

backwards = world.Split(0, 1 - rank)
if rank == 0:
    backwards.Send(out[:3], dest=0)
else:
    backwards.Recv(room)
part = out[:5]
MPI.Request.Waitall([world.Irecv(room, 1 - rank, 1), world.Isend(part, 1 - rank, 1)])
world.Allgather(MPI.IN_PLACE, room[:4])
backwards.Barrier()
backwards.Free()
