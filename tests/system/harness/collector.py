"""A real `perfd collect`, and a sender that is written from docs/collector.md alone."""
import signal
import socket
import ssl

from .handmade import CHECKPOINT, HEADER_SIZE, UPDATE, File, frame, message_type
from .processes import TIMEOUT_S, wait_for

HELLO, OPEN, FRAME, FLUSH, RECEIPT, REFUSAL = range(1, 7)


def read_config(path):
    lines = (line.partition(" = ") for line in path.read_text().splitlines() if line[0] != "#")
    return {key: value.strip('"') for key, _, value in lines}


def split_frames(content):
    frames, offset = [], 0
    while offset < len(content):
        end = offset + HEADER_SIZE + int.from_bytes(content[offset + 40:offset + 44], "little")
        frames.append(content[offset:end])
        offset = end
    return frames


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def packet(kind, body=b""):
    return bytes([kind]) + len(body).to_bytes(3, "little") + body


def message(kind, name, /, **fields):
    body = message_type("collector.proto", f"perfd.collector.v1.{name}")(**fields)
    return packet(kind, body.SerializeToString())


class Refused(Exception):
    pass


class Sender:
    def __init__(self, config, context=None):
        self.config = config
        host, _, port = config["send-to"].removeprefix("perfd://").rpartition(":")
        self.socket = (context or self.context()).wrap_socket(
            socket.create_connection((host, int(port)), TIMEOUT_S))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self.socket.makefile("rb")

    @staticmethod
    def context():
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    def close(self):
        self._input.close()
        self.socket.close()

    def hello(self, version=1):
        self.socket.sendall(message(HELLO, "Hello", version=version, token=self.config["token"]))
        return self

    def open(self, name, first_frame, resend_from=0):
        self.socket.sendall(message(OPEN, "Open", name=name, first_frame=first_frame,
                                    resend_from=resend_from))
        return self.receipt()

    def send(self, frames):
        self.socket.sendall(b"".join(packet(FRAME, each) for each in frames) + packet(FLUSH))
        return self

    def receipt(self):
        header = self._input.read(4)
        name = {RECEIPT: "Receipt", REFUSAL: "Refusal"}[header[0]]
        reply = message_type("collector.proto", f"perfd.collector.v1.{name}").FromString(
            self._input.read(int.from_bytes(header[1:], "little")))
        if header[0] == REFUSAL:
            raise Refused(reply.reason)
        return reply


class Collector:
    """`before` comes before the command, such as the words that enter a node."""

    def __init__(self, space, *options, folder="collected", before=()):
        self.space = space
        self.folder = space.path / folder
        self.config = self.folder / "collector.conf"
        self.options = ["--config", self.config]
        self._command = [*before, space.installation.perfd, "collect", "--dir", self.folder,
                         *options]
        self.start()

    def start(self):
        self.job = self.space.start(*self._command)
        self.job.wait_for_output("Record with", stream="stderr")

    def stop(self, number=signal.SIGTERM):
        self.job.signal(number)
        self.job.finish(0 if number == signal.SIGTERM else -number)

    @property
    def settings(self):
        return read_config(self.config)

    @property
    def port(self):
        return int(self.settings["send-to"].rpartition(":")[2])

    def names(self):
        return sorted(path.name for path in self.folder.glob("*.perfd"))

    def recording(self, name=None):
        """The one of that name, or else the only one, once it is there."""
        wait_for(lambda: list(self.folder.glob(f"{name or '*'}/*.pb.zst")))
        [name] = [name] if name else self.names()
        return self.space.recording(self.folder / name)

    def await_log(self, pattern, count=1):
        return self.job.wait_for_output(pattern, count, "stderr")

    def altered(self, **changes):
        """The options for a copy of its config file. A value of None drops that line."""
        path = self.space.path / "altered.conf"
        path.write_text("".join(f"{key} = {value}\n" for key, value in {
            **self.settings, **{key.replace("_", "-"): value for key, value in changes.items()}
        }.items() if value))
        return ["--config", path]

    def sender(self):
        return Sender(self.settings)


def frames_of(host="node0", key="job", count=4):
    """The frames of a handmade file."""
    file = File(host)
    file.node.job_key = key
    return [frame(number, UPDATE if number else CHECKPOINT, file.rows) for number in range(count)]


def deliver(collector, name, frames):
    """Sends a whole file, and returns the folder that it went to."""
    sender = collector.sender().hello()
    folder = sender.open(name, frames[0]).folder
    assert sender.send(frames[1:]).receipt().next == len(frames)
    sender.close()
    return folder
