"""``revtide serve`` as a process."""

import socket

from revtide.support.clock import today
from tests.support.mails import mbox, notification
from tests.support.processes import eventually
from tests.support.traffic import event
from tests.web.serving import client_of


def test_sigterm_ends_open_streams_and_exits_zero(embedded):
    embedded.write([event("comment", actor="bob")])
    server = embedded.spawn("serve", "--port", 0, "--as-of", "2024-07-20")
    api = client_of(server)
    row = api.get("reviewers/bob")
    assert [row["windows"][window]["review_comments"] for window in ("7d", "30d")] == [0, 1]
    with api.stream("topic=reviewers") as frames:
        assert next(frames).data == row
        assert server.stop() == 0
        assert list(frames) == []
    assert server.err == f"Serving on {api.url} (Ctrl-C stops)\n"


def test_sources_are_read_in_the_same_process_as_of_today(embedded, tmp_path):
    (path := tmp_path / "dev.mbox").write_bytes(mbox([notification("comment", actor="bob")]))
    started = today()
    server = embedded.spawn("serve", path, "--port", 0)
    api = client_of(server)
    assert eventually(lambda: api.items("reviewers"))[0]["login"] == "bob"
    eventually(lambda: api.get("status")["as_of"] in (str(started), str(today())))
    assert server.stop() == 0


def test_mistaken_source_is_refused_and_leaves_no_store(embedded):
    assert "a source is empty" in embedded.refusal("serve", "", "--port", 0)
    assert not embedded.db.exists()


def test_port_in_use_is_named(embedded):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: Address already in use" in embedded.refusal("serve", "--port", port)


def test_other_address_without_a_token_is_refused(embedded):
    assert "set REVTIDE_TOKEN" in embedded.refusal("serve", "--host", "0.0.0.0", "--port", 0)


def test_file_that_is_no_store_is_refused(embedded):
    embedded.db.write_text("From nobody\n" * 100)
    assert str(embedded.db) in embedded.refusal("serve", "--port", 0)
