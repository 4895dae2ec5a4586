"""Frames for tests of delivery: a node's first one, and then noise that cannot be compressed."""
import random

from .handmade import TIMELINE, File, frame


def make_frames(count, size=100, host="node0"):
    noise = random.Random(host)
    return [frame(0, TIMELINE, File(host).rows),
            *(frame(number, TIMELINE, noise.randbytes(size)) for number in range(1, count))]
