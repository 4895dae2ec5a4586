"""The patterns "receive", "synchronous_send" and "allreduce" of mpi_delays.c, with rank 1 late."""
import time
import zlib

from mpi4py import MPI

world = MPI.COMM_WORLD
rank = world.Get_rank()
word = bytearray(1)


def planted_delay() -> None:
    """Its time is in zlib, whose functions samples can name."""
    block = bytes(range(256)) * 4096
    end_s = time.thread_time() + 0.15
    while time.thread_time() < end_s:
        zlib.compress(block)


def receive() -> None:
    world.send("pickled", 0) if rank == 1 else world.recv(source=1)


def synchronous_send() -> None:
    world.Ssend(word, 1) if rank == 0 else world.Recv(word, 0)


def allreduce() -> None:
    world.Allreduce(MPI.IN_PLACE, word, MPI.BOR)


with open(f"stamps.{rank}", "w") as stamps:
    for pattern in receive, synchronous_send, allreduce:
        world.Barrier()
        start_ns = time.monotonic_ns()
        if rank == 1:
            planted_delay()
        arrival_ns = time.monotonic_ns()
        pattern()
        print(pattern.__name__, start_ns, arrival_ns, arrival_ns, 0, file=stamps)
