"""The two programs behind cluster.py. This file runs alone, without the rest of the harness.

    node.py keep FOLDER NAME     holds a node's namespaces and serves its remote shell, as root
    node.py shell FOLDER [-OPTION]... NAME WORD...     stands in for ssh
"""
import contextlib
import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import uuid
from pathlib import Path

KEPT_VARIABLES = "PATH", "HOME", "TMPDIR", "SYSTEM_TEST_JOB"
REQUEST_BYTES_MAX = 65536


def furnish(folder, name):
    """Gives the node what each real one has for itself. The mounts are its namespace's."""
    socket.sethostname(name)
    subprocess.run(["mount", "-t", "sysfs", "sysfs", "/sys"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/dev/shm"], check=True)
    boot_id = folder / f"{name}.boot_id"
    boot_id.write_text(f"{uuid.uuid4()}\n")
    subprocess.run(["mount", "--bind", boot_id, "/proc/sys/kernel/random/boot_id"], check=True)
    subprocess.run(["mount", "--bind", folder / "hosts", "/etc/hosts"], check=True)


def serve(connection):
    """Runs one command line as the user who asks, on the descriptors that they send."""
    with connection:
        _, uid, gid = struct.unpack(
            "iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        request, descriptors, _, _ = socket.recv_fds(connection, REQUEST_BYTES_MAX, 3)
        line, environment = json.loads(request)
        stdin, stdout, stderr = descriptors
        child = subprocess.Popen(
            ["/bin/sh", "-c", line], stdin=stdin, stdout=stdout, stderr=stderr, env=environment,
            cwd=environment["HOME"], user=uid, group=gid, extra_groups=[], start_new_session=True)
        for descriptor in descriptors:
            os.close(descriptor)
        status = child.wait()
        with contextlib.suppress(BrokenPipeError):
            connection.send(bytes([status if status >= 0 else 255]))


def end_residents():
    """Whatever is in the node's network namespace was started by the test, and would keep it."""
    own = os.readlink("/proc/self/ns/net")
    found = True
    while found:
        found = False
        for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
            with contextlib.suppress(OSError):
                if pid != os.getpid() and os.readlink(f"/proc/{pid}/ns/net") == own:
                    os.kill(pid, signal.SIGKILL)
                    found = True


def keep(folder, name):
    """Lives until its input ends, which it does however the test ends."""
    if os.readlink("/proc/self/ns/net") == os.readlink(f"/proc/{os.getppid()}/ns/net"):
        sys.exit("node.py: `keep` needs namespaces of its own; cluster.py starts it in them")
    furnish(folder, name)
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    os.chdir(folder)  # A socket's path must be short.
    listener.bind(f"{name}.socket")
    os.chmod(f"{name}.socket", 0o666)
    listener.listen()
    print("ready", flush=True)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        threading.Thread(target=serve, args=[listener.accept()[0]], daemon=True).start()
    end_residents()


def shell(folder, *words):
    while words[0].startswith("-"):
        words = words[1:]
    name, *command = words
    environment = {key: os.environ[key] for key in KEPT_VARIABLES if key in os.environ}
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    os.chdir(folder)
    connection.connect(f"{name}.socket")
    socket.send_fds(connection, [json.dumps([" ".join(command), environment]).encode()], [0, 1, 2])
    sys.exit((connection.recv(1) or b"\xff")[0])


if __name__ == "__main__":
    {"keep": keep, "shell": shell}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
