"""From any input to outcomes: every mail is parsed, ignored or rejected, and the account says how many."""

from revtide.producer.intake.files import input_size, read_again, read_path, read_stream
from revtide.producer.intake.mails import read_mail
from revtide.producer.intake.outcomes import Account, Ignored, Outcome, Parsed, Rejected, Unreadable

__all__ = [
    "Account",
    "Ignored",
    "Outcome",
    "Parsed",
    "Rejected",
    "Unreadable",
    "input_size",
    "read_again",
    "read_mail",
    "read_path",
    "read_stream",
]
