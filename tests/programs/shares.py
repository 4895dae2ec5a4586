"""Spends known CPU time in its functions, in a library and in a forked child."""
import os
import time
import zlib


def burn(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(20000):
            pass


class Solver:
    def step(self) -> None:
        burn(0.3)


def pack() -> None:
    data = os.urandom(1 << 16)
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        zlib.compress(data)


def in_child() -> None:
    burn(0.1)


def main() -> None:
    print(os.getpid(), flush=True)
    Solver().step()
    pack()
    if os.fork() == 0:
        print(os.getpid(), flush=True)
        in_child()
        os._exit(0)
    os.wait()


main()
