"""Synthetic traffic as mail, for tests that begin at the producer."""

from revtide.producer.intake import read_mail
from tests.support.mails import mbox, notification
from tests.support.traffic import traffic


def mail_traffic(seed, count, **options):
    """Mails, and the events that they parse to. The options are those of ``traffic``."""
    mails = [_mail(one) for one in traffic(seed, count, **options) if one.time]
    return mails, [one for raw in mails for parsed in read_mail(raw, "synthetic") for one in parsed.events]


def write_mbox(path, seed, count, **options):
    """Gives the events that the file holds."""
    mails, events = mail_traffic(seed, count, **options)
    path.write_bytes(mbox(mails))
    return events


def _mail(event):
    token = event.id.rpartition("/")[2]
    return notification(
        event.kind,
        repo=event.repo,
        number=event.number,
        actor=event.actor,
        time=event.time,
        target=event.target,
        comment_id=int(token) if token.isdigit() else None,
        title=event.title or "Untitled",
        path=event.path or "README.md",
    )
