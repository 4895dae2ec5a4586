"""What a collector and its senders refuse."""
import socket
import ssl
import threading

import pytest

from harness import wait_for
from harness.collector import (FLUSH, FRAME, OPEN, Collector, Refused, contents, deliver, frames_of,
                               packet)
from harness.handmade import UPDATE, frame
from harness.installation import run_tool
from harness.processes import TIMEOUT_S


def tree(space):
    return {path: path.is_file() and path.read_bytes() for path in space.path.rglob("*")}


@pytest.fixture
def collector(space):
    return Collector(space)


@pytest.fixture(scope="module")
def shared_collector(module_space):
    return Collector(module_space)


@pytest.fixture
def site(space):
    """An authority, and the key and certificate that it has given to 127.0.0.1."""
    def make(name, *options):
        run_tool("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                 "-nodes", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem",
                 *options, cwd=space.path)
        (space.path / f"{name}.key").chmod(0o644)

    make("authority")
    make("stranger")
    make("site", "-CA", "authority.pem", "-CAkey", "authority.key", "-addext",
         "subjectAltName=IP:127.0.0.1")


@pytest.mark.parametrize("change, at_sender, at_collector", [
    ({"token": "guess"}, "the token is wrong", "the token is wrong"),
    ({"fingerprint": "ab" * 32}, "its certificate has the fingerprint",
     "does not accept this collector's certificate"),
    ({"fingerprint": None}, "its certificate is not trusted",
     "does not accept this collector's certificate"),
], ids=["token", "fingerprint", "no fingerprint"])
def test_wrong_credentials_are_refused_on_both_sides_and_the_job_is_kept(
        space, collector, change, at_sender, at_collector):
    job = space.perfd_run(*collector.altered(**change), "--send-wait", "10m", "echo", "ran")
    assert job.stdout == "ran\n" and job.stderr.count(at_sender) == 1
    collector.await_log(f"Refused 127.0.0.1:.*{at_collector}")
    assert not collector.names() and space.recording().json()["complete"]
    for secret in "guess", collector.settings["token"]:
        assert secret not in job.stderr + collector.job.stderr


def test_peers_that_speak_something_else_are_refused(space, collector):
    request = b"GET / HTTP/1.1\r\nHost: collector\r\n\r\n"
    with socket.create_connection(("127.0.0.1", collector.port), TIMEOUT_S) as plain:
        plain.sendall(request)
        collector.await_log("does not speak perfd's protocol over TLS")
    sender = collector.sender()
    sender.socket.sendall(request)
    with pytest.raises(Refused, match="does not speak perfd's protocol"):
        sender.receipt()
    collector.await_log("does not speak perfd's protocol$")
    with pytest.raises(Refused, match="version 2 of the protocol, and the collector 1"):
        collector.sender().hello(version=2).receipt()
    assert not collector.names()


@pytest.mark.parametrize("has_tls", [False, True])
def test_server_that_speaks_something_else_is_refused(space, site, has_tls):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(space.path / "site.pem", space.path / "site.key")
    heard = []

    def answer_once():
        peer = server.accept()[0]
        with context.wrap_socket(peer, server_side=True) if has_tls else peer as stream:
            heard.append(stream.recv(65536))
            stream.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            done.wait(TIMEOUT_S)

    (space.path / "token").write_text("secret\n")
    done = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer_once, daemon=True).start()
        job = space.perfd_run("--send-to", f"perfd://127.0.0.1:{server.getsockname()[1]}",
                              "--token-file", "token", "--tls-ca", "authority.pem", "true")
        done.set()
    assert ("does not speak perfd's protocol" if has_tls else "does not speak TLS") in job.stderr
    assert (b"secret" in heard[0]) == has_tls


def test_sites_certificate_and_token_are_used(space, site):
    (space.path / "token").write_bytes(b"\xef\xbb\xbfsite-token\r\n")
    collector = Collector(space, "--tls-cert", "site.pem", "--tls-key", "site.key", "--token-file",
                          "token")
    assert [path.name for path in collector.folder.glob("collector.*")] == ["collector.conf"]
    recording = space.record("true")

    def send(host, *options, status):
        return space.perfd("send", recording, "--send-to", f"perfd://{host}:{collector.port}",
                           "--token-file", "token", *options, status=status).stderr

    assert "not trusted" in send("127.0.0.1", "--tls-ca", "stranger.pem", status=1)
    assert "hostname mismatch" in send("localhost", "--tls-ca", "authority.pem", status=1).lower()
    assert not collector.names()
    send("127.0.0.1", "--tls-ca", "authority.pem", status=0)
    assert contents(collector.recording().path) == contents(recording.path)
    printed = run_tool("openssl", "x509", "-in", space.path / "site.pem", "-noout", "-fingerprint",
                       "-sha256")
    send("localhost", "--fingerprint", printed.strip(), status=0)
    assert "cannot use the key" in space.perfd(
        "collect", "--dir", "other", "--tls-cert", "site.pem", "--tls-key", "stranger.key",
        status=1).stderr


def test_names_cannot_leave_the_folder(space, collector):
    before = tree(space)
    for name in ("../out.perfd", str(space.path / "out.perfd"), "a/b.perfd", "..", ".perfd", "",
                 "collector.conf", "a\nb.perfd", "x" * 300 + ".perfd"):
        with pytest.raises(Refused, match="no plain name"):
            collector.sender().hello().open(name, frames_of()[0])
    assert tree(space) == before

    deliver(collector, "job.perfd", frames_of("../../out"))
    assert set(tree(space)) - set(before) == {
        collector.folder / "job.perfd", collector.folder / "job.perfd" / "_._.._out.0.pb.zst"}


def test_links_in_the_folder_are_not_followed(space, collector):
    (space.path / "outside").mkdir(0o777)
    (space.path / "outside").chmod(0o777)
    (collector.folder / "job.perfd").symlink_to(space.path / "outside")
    assert deliver(collector, "job.perfd", frames_of()).endswith("/job.2.perfd")
    (collector.folder / "job.2.perfd" / "node1.0.pb.zst").symlink_to(space.path / "outside/file")
    deliver(collector, "job.perfd", frames_of("node1"))
    assert not list((space.path / "outside").iterdir())


@pytest.mark.parametrize("data, reason", [
    (bytes([FRAME, 0xff, 0xff, 0xff]), "past the limit"),
    (packet(FRAME, frames_of()[1][:-1]), "wrong size"),
    (packet(FRAME, frames_of()[1][:-1] + b"?"), "frame 1 is damaged"),
    (packet(FRAME, frame(1, UPDATE, b"", version=2)), "format version 2"),
    (packet(OPEN), "out of place"),
    (packet(FLUSH) * 2, "does not wait for its receipts"),
], ids=["huge", "short", "damaged", "newer", "order", "flood"])
def test_bad_packet_is_refused_and_not_stored(collector, data, reason):
    sender = collector.sender().hello()
    sender.open("job.perfd", frames_of()[0])
    sender.socket.sendall(data)
    with pytest.raises(Refused, match=reason):
        sender.receipt()
        sender.receipt()
    collector.await_log(reason)
    assert contents(collector.folder / "job.perfd") == {"node0.0.pb.zst": frames_of()[0]}


def test_silent_and_slow_peers_do_not_hold_up_the_others(space):
    collector = Collector(space, before=["prlimit", "--nofile=200:200"])
    slow = [collector.sender().hello() for _ in range(8)]
    for number, sender in enumerate(slow):
        sender.open("slow.perfd", frames_of(f"node{number}")[0])
        sender.socket.sendall(packet(FRAME, frames_of()[1])[:30])
    silent = [socket.create_connection(("127.0.0.1", collector.port), TIMEOUT_S)
              for _ in range(300)]
    silent[-1].sendall(b"\x16\x03\x01")

    space.perfd_run(*collector.options, "-o", "copy.perfd", "true")
    assert contents(collector.folder / "copy.perfd") == contents(space.path / "copy.perfd")
    assert silent[0].recv(1) == b""
    slow[0].socket.sendall(packet(FRAME, frames_of()[1])[30:])
    assert slow[0].send([]).receipt().next == 2
    for peer in silent:
        peer.close()


def test_senders_past_the_limit_wait_their_turn(space):
    collector = Collector(space, "--max-senders", 1)
    holder = collector.sender().hello()
    holder.open("first.perfd", frames_of()[0])
    job = space.start_recording("true", options=[*collector.options, "--send-wait", "60s"])
    collector.await_log("raise its --max-senders")
    holder.close()
    job.finish()
    assert contents(collector.folder / job.recording.path.name) == contents(job.recording.path)


def test_flood_of_refusals_does_not_flood_the_log(collector):
    for _ in range(120):
        with socket.create_connection(("127.0.0.1", collector.port), TIMEOUT_S) as peer:
            peer.sendall(b"not a handshake")
            wait_for(lambda: not peer.recv(100))
    assert 50 <= collector.job.stderr.count("Refused") < 120


@pytest.mark.parametrize("arguments, status, message", [
    (["collect"], 2, "give a folder"),
    (["collect", "here"], 2, "use --dir"),
    (["collect", "--dir", "no/parent"], 1, "create its parent"),
    (["collect", "--dir", "collected"], 1, "another collector serves"),
    (["collect", "--dir", "d", "--listen", "7373"], 2, "is not HOST:PORT"),
    (["collect", "--dir", "d", "--listen", "127.0.0.1:PORT"], 1, "choose another port"),
    (["collect", "--dir", "d", "--rate", 9], 2, "--rate is no option of this verb"),
    (["send"], 2, "name a recording"),
    (["send", "x.perfd"], 2, "say where to"),
    (["send", "x.perfd", "--config", "collected/collector.conf"], 1, "cannot open the recording"),
    (["run", "--send-to", "127.0.0.1:PORT", "true"], 125,
     "neither perfd://HOST:PORT nor nats://"),
    (["run", "--send-to", "perfd://127.0.0.1", "true"], 125, "is not perfd://HOST:PORT"),
    (["run", "--send-to", "perfd://127.0.0.1:PORT", "true"], 125, "needs its token"),
    (["run", "--send-to", "perfd://me:SECRET@127.0.0.1:PORT", "true"], 125,
     "could read a password"),
    (["run", "--token", "SECRET", "true"], 125, "use --token-file or --config"),
    (["run", "--config", "collected/collector.token", "true"], 125, "goes with --token-file"),
    (["run", "--token-file", "collected/collector.conf", "true"], 125, "holds no token"),
    (["run", "--fingerprint", "abc", "true"], 125, "64 hexadecimal digits"),
    (["run", "--listen", ":0", "true"], 125, "only a flag of `perfd collect`"),
])
def test_wrong_request_names_the_cause_and_no_secret(shared_collector, arguments, status, message):
    token = shared_collector.settings["token"]
    words = [str(word).replace("PORT", str(shared_collector.port)).replace("SECRET", token)
             for word in arguments]
    refusal = shared_collector.space.perfd(*words, status=status).stderr
    assert message in refusal and token[:16] not in refusal


def test_token_in_the_environment_is_refused(space):
    assert "use --token-file" in space.perfd_run("true", env={"PERFD_TOKEN": "x"},
                                                 status=125).stderr
