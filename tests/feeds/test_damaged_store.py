"""Mail is acknowledged only if the file at the store's path holds it."""

import asyncio
import shutil
import smtplib
from contextlib import closing

import pytest

from revtide.cli.deliver import _deliver
from revtide.producer.feeds import Feeds
from revtide.producer.feeds.outlet import Outlet
from revtide.runners import open_reader, open_sink
from revtide.settings import Settings
from revtide.support.errors import UnavailableError
from tests.feeds.harness import comment
from tests.feeds.servers import listening
from tests.support.broker import free_port
from tests.support.processes import complete, eventually


def replace(path):
    shutil.copy(path, path.with_suffix(".copy"))
    path.with_suffix(".copy").replace(path)


DAMAGE = {
    "removed": lambda path: path.unlink(),
    "replaced": replace,
    "read-only": lambda path: path.chmod(0o444),
}


def answer_to(port, raw):
    eventually(lambda: listening(port))
    with closing(smtplib.LMTP("127.0.0.1", port, local_hostname="client.test")) as client:
        try:
            client.sendmail("", ["anyone@example.org"], raw.replace(b"\n", b"\r\n"))
        except smtplib.SMTPDataError as refusal:
            return f"{refusal.smtp_code} {refusal.smtp_error.decode()}"
    return "250"


@pytest.mark.parametrize("damage", DAMAGE)
def test_lmtp_defers_mail_and_says_why(tmp_path, damage, caplog):
    settings, port = Settings(db=tmp_path / "mail.db"), free_port()

    async def scenario():
        feeds, stop = Feeds([f"lmtp://127.0.0.1:{port}"], settings, follow=True), asyncio.Event()
        async with open_sink(settings, live=True) as sink:
            feeding = asyncio.create_task(feeds.run(sink, stop))
            assert await asyncio.to_thread(answer_to, port, comment(1)) == "250"
            DAMAGE[damage](settings.db)
            answer = await asyncio.to_thread(answer_to, port, comment(2))
            assert answer.startswith("451 4.3.0 ")
            assert all(damage in text for text in (answer, caplog.text, feeds.reports()[0].error))
            if damage == "read-only":
                settings.db.chmod(0o644)
                assert await asyncio.to_thread(answer_to, port, comment(2)) == "250"
                async with open_reader(settings) as reader:
                    assert (await reader.status()).events == 2
            stop.set()
            await feeding

    complete(scenario())


@pytest.mark.parametrize("damage", DAMAGE)
def test_deliver_fails_if_the_store_is_damaged_after_it_was_opened(embedded, damage, monkeypatch):
    embedded.write([])
    settings, take = embedded.settings(), Outlet.take

    async def damage_and_take(outlet, outcomes):
        DAMAGE[damage](settings.db)
        await take(outlet, outcomes)

    monkeypatch.setattr(Outlet, "take", damage_and_take)
    with pytest.raises(UnavailableError, match=damage):
        complete(_deliver(comment(1), settings))


def test_deliver_to_a_read_only_store_exits_75_with_the_cause(embedded):
    embedded.write([])
    embedded.db.chmod(0o444)
    done = embedded.run("deliver", stdin=comment(2), check=False)
    assert (done.returncode, done.stderr) == (75, f"revtide: the store {embedded.db} is read-only\n")
