import smtplib
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from revtide.producer.feeds import lmtp
from revtide.support.errors import RevtideError
from tests.feeds.harness import Following, comment, comments, once, unreadable
from tests.feeds.servers import listening
from tests.support.broker import free_port
from tests.support.processes import eventually


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def feed(sink, port):
    with Following(sink, f"lmtp://127.0.0.1:{port}") as following:
        eventually(lambda: listening(port))
        yield following


def connect(*address):
    return closing(smtplib.LMTP(*address, local_hostname="client.test"))


def hand_over(client, raw, recipients=("anyone@example.org",)):
    """The answer for each recipient."""
    client.ehlo_or_helo_if_needed()
    assert client.mail("")[0] == 250
    assert [client.rcpt(recipient)[0] for recipient in recipients] == [250] * len(recipients)
    first = client.data(raw.replace(b"\n", b"\r\n"))[0]
    return [first, *(client.getreply()[0] for _ in recipients[1:])]


def test_each_recipient_gets_an_answer_and_the_mail_is_stored_once(sink, feed, port):
    with connect("127.0.0.1", port) as client:
        assert hand_over(client, comment(1), ["a@x.test", "b@y.test", "c@z.test"]) == [250] * 3
        assert hand_over(client, comment(2)) == [250]
    assert sink.taken == [1, 2]


def converse(port, *groups):
    """Sends each group of commands in one piece, and gives the starts of as many replies as it names."""
    with socket.create_connection(("127.0.0.1", port)) as line, line.makefile("rb") as answers:
        line.sendall(b"LHLO client.test\r\n")
        offered = list(iter(answers.readline, b"250 HELP\r\n"))
        assert {b"250-PIPELINING\r\n", b"250-ENHANCEDSTATUSCODES\r\n"} <= set(offered)
        replies = []
        for commands, count in groups:
            line.sendall(commands.replace(b"\n", b"\r\n"))
            replies += [" ".join(answers.readline().decode().split()[:2]) for _ in range(count)]
        return replies


def test_pipelined_mails_are_answered_in_order_with_status_codes(sink, feed, port):
    start = b"MAIL FROM:<a@x.test>\nRCPT TO:<b@x.test>\nRCPT\nRCPT TO:<c@x.test>\nDATA\n"
    opening = ["250 2.1.0", "250 2.1.5", "501 5.5.4", "250 2.1.5", "354 End"]
    stored = ["250 2.0.0"] * 2
    replies = converse(port, (start, 5), (comment(1) + b".\n" + start, 7), (comment(2) + b".\nQUIT\n", 3))
    assert replies == [*opening, *stored, *opening, *stored, "221 2.0.0"]
    assert sink.taken == [1, 2]


def test_every_reply_to_a_pipeline_that_goes_wrong_has_a_status_code(sink, feed, port):
    expected = {
        "RCPT TO:<b@x.test>": "503 5.5.1",
        "MAIL FROM:<a@x.test> SIZE=99999999999": "552 5.3.4",
        "MAIL FROM:<a@x.test> COLOUR=red": "555 5.5.4",
        "MAIL": "501 5.5.4",
        "DATA": "503 5.5.1",
        "EHLO client.test": "500 5.5.2",
        "VRFY <b@x.test>": "252 2.0.0",
        "HELP": "250 2.0.0",
        "NOOP": "250 2.0.0",
        "RSET": "250 2.0.0",
    }
    commands = "".join(f"{command}\n" for command in expected).encode()
    assert converse(port, (commands, len(expected))) == list(expected.values())


def test_store_that_is_down_answers_451_to_each_recipient_until_it_is_back(sink, feed, port, caplog):
    with connect("127.0.0.1", port) as client:
        sink.down = True
        assert hand_over(client, comment(1), ["a@x.test", "b@x.test"]) == [451, 451]
        assert hand_over(client, comment(1)) == [451]
        sink.down = False
        assert hand_over(client, comment(1)) == [250]
    assert sink.taken == [1]
    assert caplog.text.count("the store is down; answered 451") == 1


def test_stop_lets_the_mail_in_flight_finish_and_its_250_waits_for_the_sink(sink, feed, port):
    sink.gate.clear()
    with connect("127.0.0.1", port) as client, ThreadPoolExecutor() as thread:
        answer = thread.submit(hand_over, client, comment(1))
        eventually(lambda: sink.writing)
        feed.stop()
        eventually(lambda: not listening(port))
        assert not answer.done()
        sink.gate.set()
        assert answer.result() == [250]
    assert sink.taken == [1]


def test_long_lines_and_leading_dots_arrive_whole(sink, feed, port):
    with connect("127.0.0.1", port) as client:
        assert hand_over(client, comment(1, text=".hidden\n" + "x" * 400_000)) == [250]
    assert sink.events[0].text.startswith(".hidden\nxxx")


def test_mail_that_cannot_be_parsed_is_accepted_and_kept(sink, feed, port):
    with connect("127.0.0.1", port) as client:
        assert hand_over(client, unreadable()) == hand_over(client, b"\xff\x00 no mail\n") == [250]
    assert sink.rejected[0].raw == unreadable()


def test_size_limit_is_stated_and_refused_for_each_recipient(sink, feed, port, monkeypatch):
    monkeypatch.setattr(lmtp, "MAX_MAIL_BYTES", 5000)
    with connect("127.0.0.1", port) as client:
        assert hand_over(client, comment(1, text="word\n" * 2000), ["a@x.test", "b@x.test"]) == [552, 552]
        assert client.esmtp_features["size"] == "5000"
        assert hand_over(client, comment(2)) == [250]
    assert sink.taken == [2]


@pytest.mark.parametrize("spelling", ["lmtp://{}", "lmtp:unix:{}", "lmtp+unix://{}"])
def test_unix_socket_takes_mail_is_not_stolen_and_is_removed(sink, tmp_path_factory, spelling):
    path = tmp_path_factory.mktemp("s") / "lmtp"

    def delivered():
        try:
            with connect(str(path)) as client:
                return hand_over(client, comment(1)) == [250]
        except OSError:
            return False

    with Following(sink, spelling.format(path)):
        eventually(delivered)
        with pytest.raises(RevtideError, match="another program listens"):
            once(sink, spelling.format(path))
    assert (sink.taken, path.exists()) == ([1], False)


def test_port_in_use_is_named(sink, feed, port):
    with pytest.raises(RevtideError, match="already in use"):
        once(sink, f"lmtp://127.0.0.1:{port}")


def test_postfix_keeps_mail_while_the_store_is_down_and_bounces_none(sink, postfix):
    sink.down = True
    with Following(sink, f"lmtp://127.0.0.1:{postfix.lmtp_port}"):
        postfix.send(["a@lmtp.test", "b@lmtp.test"], *comments(1, 2), unreadable())
        eventually(lambda: postfix.log.count("said: 451") >= 6)
        sink.down = False
        eventually(lambda: postfix.count("sent") == 6)
    assert (sink.taken, len(sink.rejected), postfix.count("bounced")) == ([1, 2], 1, 0)
