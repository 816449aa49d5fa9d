"""TLS and SASL, on a real broker that demands them."""

import json
from contextlib import closing

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from revtide.model.rules import Rules
from revtide.settings.loading import COMMANDS
from tests.support.broker import free_port, started_broker
from tests.support.mail_traffic import mail_traffic
from tests.support.mails import mbox
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.processes import eventually, fetch
from tests.support.runners import KafkaRunner
from tests.support.traffic import AS_OF

pytestmark = [pytest.mark.kafka, pytest.mark.own_server]

USER, PASSWORD = "reader", "synthetic-Passw0rd"
SCRAMS = ("SCRAM-SHA-256", "SCRAM-SHA-512")
LISTENERS = {"MUTUAL": "SSL", "LOGIN": "SASL_PLAINTEXT", "BOTH": "SASL_SSL"}


def write_certificate(authority, name, path):
    """Key and chain in one file. Java reads a key only as PKCS #8."""
    leaf = authority.issue_cert(name)
    key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(key + leaf.cert_chain_pems[0].bytes())


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("guarded"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    write_certificate(authority, "127.0.0.1", folder / "broker.pem")
    write_certificate(authority, "client.example.org", folder / "client.pem")
    (folder / "password").write_text(PASSWORD + "\n")
    modules = "org.apache.kafka.common.security"
    logins = {"PLAIN": f'{modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'}
    logins |= dict.fromkeys(SCRAMS, f"{modules}.scram.ScramLoginModule required;")
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": ",".join(logins),
    } | {
        f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config": login
        for listener in ("login", "both")
        for mechanism, login in logins.items()
    }
    users = [f"--add-scram={mechanism}=[name={USER},password={PASSWORD}]" for mechanism in SCRAMS]
    with started_broker(folder, listeners=LISTENERS, properties=properties, format_options=users) as broker:
        yield broker


def client(guarded, folder, listener, mechanism=None, **overrides):
    runner = KafkaRunner(folder, f"127.0.0.1:{guarded.ports[listener]}")
    settings = {} if listener == "LOGIN" else {"tls_ca_file": guarded.folder / "ca.pem"}
    if mechanism:
        settings |= {"sasl_mechanism": mechanism, "sasl_username": USER, "sasl_password": PASSWORD}
    runner.configure(**{name: value for name, value in (settings | overrides).items() if value is not None})
    return closing(runner)


def test_every_command_works_over_tls_with_scram_and_never_shows_the_password(guarded, tmp_path):
    mails, events = mail_traffic(13, 200)
    (tmp_path / "list.mbox").write_bytes(mbox(mails[1:]))
    said = {}

    with client(guarded, tmp_path, "BOTH", "SCRAM-SHA-512", verbose=True) as runner:

        def run(command, *args, **options):
            done = runner.run(command, *args, **options)
            said[command] = done.stdout + done.stderr
            return done.stdout

        runner.start(AS_OF)
        run("ingest", "list.mbox")
        run("deliver", stdin=mails[0])
        server = runner.spawn("serve", "--port", port := free_port())
        assert_same_rows(runner.all_rows(), expected_rows(events, AS_OF, Rules()))
        assert "alice" in run("show", "reviewers")
        assert "alice" in run("subscribe", "reviewers", "--once")
        assert "alice" in run("export", "reviewers")
        assert "alice" in run("report")
        assert json.loads(run("status", "--format", "jsonl"))["caught_up"]
        run("rejected")
        run("inbox", "alice")
        run("suggest", next(iter(runner.published(["pull-requests"])["pull-requests"])))
        run("notify", "alice", "--dry-run")
        run("bots")
        run("init")
        eventually(lambda: "alice" in fetch(port, "/api/v1/reviewers")[1])
        said |= {"serve": server.err, "worker": runner.workers[0].err}
        runner.stop_workers()
        run("rebuild")
        run("forget", "alice")

    assert said.keys() == set(COMMANDS) - {"parse", "backup"}
    assert [command for command, text in said.items() if PASSWORD in text] == []


@pytest.mark.parametrize(
    ("listener", "mechanism"), [("MUTUAL", None), ("LOGIN", "SCRAM-SHA-256"), ("BOTH", "PLAIN")]
)
def test_a_client_certificate_or_a_password_in_a_file_lets_a_producer_and_a_worker_in(
    guarded, tmp_path, listener, mechanism
):
    secret = (
        {"sasl_password": None, "sasl_password_file": guarded.folder / "password"}
        if mechanism
        else {"tls_cert_file": guarded.folder / "client.pem"}
    )
    mails, events = mail_traffic(14, 50)

    with client(guarded, tmp_path, listener, mechanism, **secret) as runner:
        runner.start(AS_OF)
        runner.run("ingest", "-", stdin=mbox(mails))
        assert_same_rows(runner.all_rows(), expected_rows(events, AS_OF, Rules()))


@pytest.mark.parametrize(
    ("mechanism", "mistake", "named"),
    [
        ("PLAIN", {"sasl_password": "not-the-Passw0rd"}, "login"),
        ("SCRAM-SHA-256", {"sasl_password": "not-the-Passw0rd"}, "login"),
        ("PLAIN", {"tls_ca_file": None, "tls": True}, "certificate"),
        ("PLAIN", {"tls_ca_file": None}, "--tls"),
        (None, {}, "--sasl-mechanism"),
    ],
    ids=["plain-password", "scram-password", "unknown-authority", "no-tls", "no-login"],
)
def test_a_mistake_in_logging_in_is_named(guarded, tmp_path, mechanism, mistake, named):
    with client(guarded, tmp_path, "BOTH", mechanism, **mistake) as runner:
        refusal = runner.refusal("status")

    assert named in refusal
    assert "Passw0rd" not in refusal
