"""NATS's own credentials and TLS, at both ends."""
import socket
import subprocess

import pytest

from harness import wait_for
from harness.collector import Collector
from harness.handmade import save
from harness.installation import run_tool
from harness.nats import Nats, NKey
from harness.noise import make_frames
from harness.processes import TIMEOUT_S, read_proc
from harness.streaming import Streaming

SECRET = "s3cret-of-the-site"
CONTENT = b"".join(make_frames(3))


def write(space, name, text):
    (space.path / name).write_text(text + "\n")
    return name


# Each returns the server's settings, right options, wrong ones, and the secret.
def by_token(space):
    return (f"authorization {{ token: '{SECRET}' }}",
            ["--token-file", write(space, "right", SECRET)],
            ["--token-file", write(space, "wrong", SECRET + "x")], SECRET)


def by_password(space):
    password = f"{SECRET} # it's"
    options = ["--nats-user", "ann", "--nats-password-file"]
    return (f'authorization {{ user: ann, password: "{password}" }}',
            [*options, write(space, "right", password)], [*options, write(space, "wrong", SECRET)],
            SECRET)


def by_nkey(space):
    user, other = NKey(space.path, "U"), NKey(space.path, "U")
    options = ["--nats-user", user.public, "--nats-creds"]
    return (f"authorization {{ users: [{{ nkey: {user.public} }}] }}",
            [*options, write(space, "right", user.seed)],
            [*options, write(space, "wrong", other.seed)], user.seed)


def by_jwt(space):
    operator, system, account, other, user = (NKey(space.path, kind) for kind in "OAAAU")
    unlimited = dict.fromkeys(["subs", "data", "payload"], -1)
    storage = dict.fromkeys(["disk_storage", "streams"], -1)
    accounts = ", ".join(
        f"{key.public}: {operator.vouch_for(key, type='account', limits={**unlimited, **more})}"
        for key, more in [(system, {"conn": -1}), (account, {"conn": -1, **storage})])

    def creds(name, issuer):
        return ["--nats-creds", write(space, name, "".join(
            f"-----BEGIN {title}-----\n{text}\n------END {title}------\n" for title, text in [
                ("NATS USER JWT", issuer.vouch_for(user, type="user", **unlimited)),
                ("USER NKEY SEED", user.seed)]))]

    return (f"operator: {operator.vouch_for(operator, type='operator')}\nresolver: MEMORY\n"
            f"system_account: {system.public}\nresolver_preload: {{ {accounts} }}",
            creds("right", account), creds("wrong", other), user.seed)


def refusals(space, url, *options):
    recording = save(space, CONTENT)
    return [space.perfd("send", recording, "--send-to", url, *options, status=1).stderr,
            space.perfd("collect", "--dir", "refused", "--nats", url, *options, status=1).stderr]


@pytest.mark.parametrize("method", [by_token, by_password, by_nkey, by_jwt])
def test_credentials_are_needed_and_stay_secret(space, program, method):
    settings, right, wrong, secret = method(space)
    nats = Nats(space, settings=settings)
    collector = Collector(space, "--nats", nats.url, *right)
    for line in refusals(space, nats.url) + refusals(space, nats.url, *wrong):
        assert "NATS refuses the credentials" in line and secret not in line

    streaming = Streaming(space, program, *collector.options)
    streaming.work()
    for pid in space.processes():
        assert secret.encode() not in read_proc(pid, "cmdline") + read_proc(pid, "environ")
    assert secret not in streaming.job.finish().stderr + collector.job.stderr
    recording = collector.recording()
    wait_for(lambda: '"complete": true' in space.perfd("report", recording, "--format", "json",
                                                       status=None).stdout)
    assert secret.encode() not in subprocess.check_output(["zstd", "-dc", *recording.files()])


def test_sender_needs_only_the_permissions_that_the_manual_lists(space):
    def user(name, *subjects):
        return (f"{{ user: {name}, password: {SECRET}, permissions: "
                f"{{ publish: {list(subjects)}, subscribe: ['_INBOX.>'] }} }}")

    users = [user("node", "perfd.v1.frames.*"), user("guest", "other"),
             user("collector", "$KV.PERFD_OWNERS.*", "$JS.API.STREAM.*.*",
                  "$JS.API.STREAM.MSG.*.*")]
    nats = Nats(space, settings=f"authorization {{ users: [{', '.join(users)}] }}")
    login = ["--nats-password-file", write(space, "password", SECRET), "--nats-user"]
    collector = Collector(space, "--nats", nats.url, *login, "collector")
    recording = save(space, CONTENT)
    refused = space.start("perfd", "send", recording, "--send-to", nats.url, *login, "guest",
                          "--send-wait", "80s")
    space.perfd("send", recording, "--send-to", nats.url, *login, "node")
    wait_for(lambda: collector.recording().files()[0].read_bytes() == CONTENT)
    assert "give this user that permission" in refused.finish(1).stderr


def certify(space, name, *options):
    run_tool("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", f"/CN={name}",
             "-keyout", space.path / f"{name}.key", "-out", space.path / f"{name}.pem", *options)
    (space.path / f"{name}.key").chmod(0o644)
    return ["--tls-cert", f"{name}.pem", "--tls-key", f"{name}.key"]


def test_certificates_are_checked_both_ways(space):
    certify(space, "authority")
    signed = ["-CA", space.path / "authority.pem", "-CAkey", space.path / "authority.key"]
    certify(space, "server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    client, stranger = certify(space, "client", *signed), certify(space, "stranger")
    trust = ["--tls-ca", "authority.pem"]
    nats = Nats(space, settings="tls { cert_file: server.pem, key_file: server.key, "
                                "ca_file: authority.pem, verify: true, timeout: 30 }")
    collector = Collector(space, "--nats", nats.url, *trust, *client)

    for url, options, cause in [
            (nats.url, [], "its certificate is not trusted"),
            (nats.url, ["--tls-ca", "stranger.pem", *client], "its certificate is not trusted"),
            (nats.url.replace("127.0.0.1", "localhost"), trust + client, "is not trusted"),
            (nats.url, trust, "check --tls-cert"),
            (nats.url, trust + stranger, "check --tls-cert"),
            (Nats(space).url, trust, "does not require TLS")]:
        for line in refusals(space, url, *options):
            assert cause in line
    # With no --tls-ca, it is the server that asks for TLS, and the system's authorities count.
    misnamed = space.perfd("collect", "--dir", "refused", "--nats",
                           nats.url.replace("127.0.0.1", "localhost"), status=1,
                           env={"SSL_CERT_FILE": "authority.pem"})
    assert "is not trusted" in misnamed.stderr and "mismatch" in misnamed.stderr
    assert not collector.names()
    space.perfd("send", space.path / "job.perfd", *collector.options, cwd="/")
    wait_for(lambda: collector.recording().files()[0].read_bytes() == CONTENT)


@pytest.mark.parametrize("greeting, cause", [
    (b"HTTP/1.1 400 Bad Request\r\n", "it is no NATS server"),
    (b'INFO {"max_payload":1048576,"headers":true}\r\n', "it is silent"),
], ids=["stranger", "falls silent"])
def test_peer_that_does_not_go_on_as_nats_is_given_up(space, greeting, cause):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(TIMEOUT_S)
        job = space.start("perfd", "collect", "--dir", "d", "--nats",
                          f"nats://127.0.0.1:{server.getsockname()[1]}")
        with server.accept()[0] as peer:
            peer.sendall(greeting)
            assert cause in job.finish(1).stderr


@pytest.fixture(scope="module")
def shared_nats(module_space):
    return Nats(module_space)


@pytest.mark.parametrize("arguments, message", [
    (["--nats", "127.0.0.1:PORT"], "is not nats://HOST:PORT"),
    (["--nats", "URL,127.0.0.1:x"], "is not nats://HOST:PORT"),
    (["--nats", f"nats://me:{SECRET}@127.0.0.1:PORT"], "could read a password"),
    (["--nats", "URL", "--listen", "127.0.0.1:0"], "contradicts"),
    (["--nats", "URL", "--nats-password", SECRET], "use --nats-password-file"),
    (["--nats", "URL", "--nats-password-file", "secret"], "needs --nats-user"),
    (["--nats", "URL", "--nats-user", "ann"], "needs --nats-password-file"),
    (["--nats", "URL", "--nats-creds", "secret"], "holds no user JWT"),
    (["--nats", "URL", "--nats-creds", "secret", "--token-file", "secret"], "only one of"),
])
def test_wrong_request_names_the_cause_and_no_secret(module_space, shared_nats, arguments, message):
    write(module_space, "secret", SECRET)
    words = [word.replace("URL", shared_nats.url).replace("PORT", str(shared_nats.ports[0]))
             for word in arguments]
    refusal = module_space.perfd("collect", "--dir", "d", *words, status=2).stderr
    assert message in refusal and SECRET not in refusal
