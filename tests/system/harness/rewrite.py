"""Copies a real recording with one host's file changed, frame by frame."""
import shutil
import struct

import zstandard

from .handmade import HEADER_SIZE, frame, message_type


def read_frames(path):
    """Yields the arguments of handmade.frame."""
    data = path.read_bytes()
    while data:
        sequence, start_ns, end_ns, size, message_size, kind, flags = struct.unpack_from(
            "<QQQIIBB", data, 16)
        packed = zstandard.ZstdDecompressor().decompress(data[HEADER_SIZE:HEADER_SIZE + size],
                                                         message_size)
        yield {"sequence": sequence, "kind": kind, "message": message_type().FromString(packed),
               "flags": flags, "start_ns": start_ns, "end_ns": end_ns}
        data = data[HEADER_SIZE + size:]


def rewrite(recording, name, host, change):
    """`change` gets the messages of all the host's frames. Returns the copy."""
    copy = recording.workspace.recording(name)
    shutil.copytree(recording.path, copy.path)
    [path] = copy.path.glob(f"{host}.*.pb.zst")
    frames = list(read_frames(path))
    change([fields["message"] for fields in frames])
    path.write_bytes(b"".join(frame(**fields) for fields in frames))
    return copy
