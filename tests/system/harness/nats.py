"""Real NATS servers, and a client and a sender that are written from docs/nats.md alone."""
import base64
import binascii
import contextlib
import itertools
import json
import signal
import socket
import subprocess

from .processes import TIMEOUT_S, wait_for

FRAMES, OWNERS = "PERFD_FRAMES", "KV_PERFD_OWNERS"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


class Client:
    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port), TIMEOUT_S)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.sendall(b'CONNECT {"verbose":false,"headers":true,"no_responders":true}\r\n'
                             b"SUB _INBOX.test.%d 1\r\n" % id(self))
        # A request that meets a change of leader is never answered.
        self._socket.settimeout(2)

    def request(self, subject, data):
        """The answer, or {} if there is none. It closes the connection."""
        with self._socket, self._socket.makefile("rb") as lines, contextlib.suppress(TimeoutError):
            self._socket.sendall(b"PUB %s _INBOX.test.%d %d\r\n%s\r\n"
                                 % (subject.encode(), id(self), len(data), data))
            for line in lines:
                if line.startswith(b"HMSG"):
                    break
                if line.startswith(b"MSG"):
                    return json.loads(lines.read(int(line.split()[-1])))
        return {}


class Nats:
    """One server or a cluster. `before` enters a node, and then `host` is its address."""

    def __init__(self, space, count=1, settings="", before=(), host="127.0.0.1", jetstream=True):
        self.space = space
        self._before = before
        ports = free_ports(2 * count)
        self.ports, routes = ports[:count], ports[count:]
        self.url = ",".join(f"nats://{host}:{port}" for port in self.ports)
        self.jobs = {}
        for number, port in enumerate(self.ports):
            cluster = (f"cluster {{ name: test, listen: '{host}:{routes[number]}', routes: "
                       f"{json.dumps([f'nats://{host}:{route}' for route in routes])} }}")
            (space.path / f"nats{port}.conf").write_text("\n".join([
                f"server_name: s{number}", f"listen: '{host}:{port}'", settings,
                f"jetstream {{ store_dir: nats{port}, max_file_store: 256M }}" * jetstream,
                cluster * (count > 1), ""]))
            self.start(number)

    def start(self, number=0):
        self.jobs[number] = self.space.start(*self._before, "nats-server", "-c",
                                             f"nats{self.ports[number]}.conf")
        self.jobs[number].wait_for_output("Server is ready", stream="stderr")

    def kill(self, number=0, by=signal.SIGKILL):
        job = self.jobs.pop(number)
        job.signal(by)
        job.wait()

    def request(self, subject, data):
        """Repeats it until JetStream agrees."""
        answers = []

        def agreed():
            answers.append(Client(self.ports[min(self.jobs)]).request(subject, data))
            return "error" not in answers[-1] and answers[-1]

        return wait_for(agreed, lambda: f"{subject}, and got {answers[-1]}")

    def api(self, call, **question):
        return self.request(f"$JS.API.STREAM.{call}", json.dumps(question).encode())

    def info(self, stream=FRAMES):
        return self.api(f"INFO.{stream}")

    def make_stream(self, **settings):
        self.api(f"CREATE.{FRAMES}", name=FRAMES, subjects=["perfd.v1.frames.*"],
                 **{"discard": "new", **settings})

    def leader(self):
        return int(self.info()["cluster"]["leader"][1:])

    def await_replicas(self):
        wait_for(lambda: all(replica["current"] for stream in (FRAMES, OWNERS)
                             for replica in self.info(stream)["cluster"]["replicas"]))

    def message_count(self):
        return self.info()["state"]["messages"]

    def await_empty(self):
        wait_for(lambda: self.message_count() == 0, "an empty stream")


def recording_id(name, job_key="job"):
    value = 0xcbf29ce484222325
    for byte in f"{name}\0{job_key}\0".encode():
        value = (value ^ byte) * 0x100000001b3 % 2**64
    return f"{value:016x}"


def subject_of(name):
    return f"perfd.v1.frames.{recording_id(name)}"


def messages_of(name, frames, sender=1, parcel=1, size=2**20):
    """A parcel in pieces of that size. `frames` starts with the file's first."""
    whole = f"0 {name}\n".encode() + b"".join(frames)
    return [b"%x %x %x %x\n" % (sender, parcel, offset, len(whole)) + whole[offset:offset + size]
            for offset in range(0, len(whole), size)]


class NKey:
    """The kind is its first letter: O for an operator, A for an account, U for a user."""
    _numbers = itertools.count()

    def __init__(self, folder, kind):
        self._file = folder / f"nkey{next(self._numbers)}.pem"
        self._openssl("genpkey", "-algorithm", "ed25519", "-out", self._file)
        prefix = ord(kind) - ord("A") << 3
        self.public = self._spell(bytes([prefix]), "-pubout")
        self.seed = self._spell(bytes([18 << 3 | prefix >> 5, (prefix & 31) << 3]))

    @staticmethod
    def _openssl(*arguments):
        return subprocess.check_output(["openssl", *arguments])

    def _spell(self, prefix, *options):
        raw = prefix + self._openssl("pkey", "-in", self._file, "-outform", "DER", *options)[-32:]
        checksum = binascii.crc_hqx(raw, 0).to_bytes(2, "little")
        return base64.b32encode(raw + checksum).decode().rstrip("=")

    def vouch_for(self, other, **claims):
        """Returns a JWT."""
        def encode(data):
            return base64.urlsafe_b64encode(data).decode().rstrip("=")

        text = ".".join(encode(json.dumps(part).encode()) for part in (
            {"typ": "JWT", "alg": "ed25519-nkey"},
            {"jti": "x", "iat": 1, "iss": self.public, "sub": other.public,
             "nats": {"version": 2, **claims}}))
        signed = self._file.with_suffix(".txt")
        signed.write_text(text)
        return text + "." + encode(self._openssl("pkeyutl", "-sign", "-rawin", "-inkey", self._file,
                                                 "-in", signed))
