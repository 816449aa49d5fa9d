"""A copied archive page to its outcomes."""

from collections.abc import Iterator

from revtide.mail.formats import read_notification
from revtide.mail.formats.pages import Entry, page_entries
from revtide.mail.formats.snippets import as_mailed
from revtide.mail.message import Mail
from revtide.producer.intake.mails import NOT_A_NOTIFICATION, rejection
from revtide.producer.intake.outcomes import Outcome, Parsed
from revtide.producer.intake.records import read_record


def read_page(raw: bytes, place: str) -> Iterator[Outcome]:
    for entry in page_entries(raw.decode(errors="replace")):
        yield _read_entry(entry, f"{place}, line {entry.line}")


def _read_entry(entry: Entry, place: str) -> Outcome:
    try:
        mail = Mail(as_mailed(entry.body), entry.subject, entry.when, list_id=entry.list_id, via="page")
        reading = read_notification(mail)
    except Exception as failure:
        return rejection(entry.source.encode(), place, failure)
    return (
        Parsed(reading, None, entry.list_id) if isinstance(reading, list) else reading or NOT_A_NOTIFICATION
    )


__all__ = ["read_page", "read_record"]
