"""OAUTHBEARER, on a real broker that checks a token's life and scope, and hangs up when it runs out."""

import asyncio
import json
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

import pytest

from revtide.kafka.login import security_options
from revtide.model.rules import Rules
from revtide.runners import open_reader, open_sink
from revtide.settings import Settings
from revtide.support.errors import RevtideError, UnavailableError
from tests.support.broker import started_broker
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.processes import complete
from tests.support.runners import KafkaRunner
from tests.support.traffic import AS_OF, event, traffic

pytestmark = [pytest.mark.kafka, pytest.mark.own_server]

SECRET = "synthetic Passw0rd+"


def token(seconds=3600, scope="kafka"):
    """Unsigned, which is what the validator that comes with Kafka takes."""
    claims = {"sub": "revtide", "scope": scope, "iat": time.time() - 60, "exp": time.time() + seconds}
    parts = [urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in ({"alg": "none"}, claims)]
    return b".".join([*parts, b""]).decode()


class TokenService(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        login = b64decode(self.headers["Authorization"].removeprefix("Basic "))
        known = login == b"revtide:synthetic+Passw0rd%2B" and form["grant_type"] == "client_credentials"
        self.send_response(200 if known else 401)
        self.end_headers()
        if known:
            self.server.issued += 1
            grant = {"access_token": token(self.server.life, form["scope"]), "expires_in": self.server.life}
            self.wfile.write(json.dumps(grant).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with HTTPServer(("127.0.0.1", 0), TokenService) as server:
        server.issued, server.life = 0, 3600
        server.login = {
            "sasl_token_url": f"http://127.0.0.1:{server.server_port}/token",
            "sasl_username": "revtide",
            "sasl_password": SECRET,
            "sasl_scope": "kafka",
        }
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
    options = 'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka"'
    properties = {
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.tokens.oauthbearer.sasl.jaas.config": f"{module} required {options};",
        "connections.max.reauth.ms": 3_600_000,
    }
    folder = tmp_path_factory.mktemp("tokens")
    with started_broker(folder, listeners={"TOKENS": "SASL_PLAINTEXT"}, properties=properties) as broker:
        yield f"127.0.0.1:{broker.ports['TOKENS']}"


@pytest.fixture
def client(address, tmp_path):
    with closing(KafkaRunner(tmp_path, address)) as runner:
        runner.configure(sasl_mechanism="OAUTHBEARER")
        yield runner


def test_a_producer_and_a_worker_go_on_as_their_tokens_run_out_and_log_no_secret(client, service):
    service.life, events = 4, traffic(16, 100)
    client.configure(
        **service.login, sasl_extensions="logicalCluster = one, identityPoolId=two", verbose=True
    )
    client.write(events[:50])
    client.catch_up(AS_OF)

    async def outlive_a_token():
        async with open_sink(client.settings()) as sink:
            await sink.write(events[50:75])
            await asyncio.sleep(service.life)
            await sink.write(events[75:])

    complete(outlive_a_token())

    assert_same_rows(client.all_rows(), expected_rows(events, AS_OF, Rules()))
    assert "Passw0rd" not in client.workers[0].err
    assert token().partition(".")[0] not in client.workers[0].err


def test_one_token_serves_every_connection_while_it_is_fresh(client, service):
    client.configure(**service.login)
    client.write([event("comment")])
    client.write([event("comment")])

    assert service.issued == 1


def test_a_token_in_a_file_is_read_again_for_each_connection(client, tmp_path):
    (file := tmp_path / "token").write_text(token() + " \r\n")
    client.configure(sasl_password_file=file)
    client.write([event("comment")])
    provider = security_options(client.settings())["sasl_oauth_token_provider"]
    file.write_text("another\n")

    assert complete(provider.token()) == "another"


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ({"sasl_token_url": None, "sasl_password": token(-5)}, "refused the token"),
        ({"sasl_scope": "mail"}, "refused the token"),
        ({"sasl_password": "not-the-Passw0rd"}, "token service at .* answered 401"),
        ({"sasl_token_url": None, "sasl_mechanism": "PLAIN"}, "does not offer PLAIN"),
    ],
    ids=["expired", "scope", "secret", "mechanism"],
)
def test_a_mistake_is_named(client, service, mistake, named):
    async def connect():
        async with open_reader(client.settings(**service.login | mistake)):
            pass

    with pytest.raises(UnavailableError, match=named) as refused:
        complete(connect())
    assert "Passw0rd" not in str(refused.value)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"sasl_mechanism": "oauthbearer"}, "needs a token"),
        ({"sasl_token_url": "https://login.example.org/token"}, "needs --sasl-mechanism OAUTHBEARER"),
    ],
)
def test_an_incomplete_login_is_refused_before_any_connection(given, named):
    with pytest.raises(RevtideError, match=named):
        security_options(Settings(**given))
