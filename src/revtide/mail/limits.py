"""How much one input may ask of revtide. Each limit is far above real use."""

MIB = 1024 * 1024

MAX_MAIL_BYTES = 32 * MIB
"""For one mail, or one copied page."""

MAX_RECORD_BYTES = MIB
"""For one line of events. Parsed JSON can take a hundred times its size."""

MAX_HEADER_BYTES = MIB // 4
MAX_LINES = 1_000_000
MAX_PARTS = 50_000
"""These three bound what the MIME parser builds for one mail, and are checked before it sees the mail."""

MAX_NESTING = 8
"""For archives in archives, and again for mails in mails."""

MAX_PIECES = 10_000
"""For the mails within one mail, at any depth, and for the comments of one batch."""

MAX_EVENTS = 100_000
"""For all the mails within one mail, and for the entries of one copied page."""

LONGEST_PREAMBLE = 10_000
MOST_TEXT_PARTS = 10
"""How far a notification's first line is looked for, below what a gateway or a list put before it."""

MAX_EXPANSION = 500
FREE_EXPANSION_BYTES = 64 * MIB
"""A file may unpack to this much, plus ``MAX_EXPANSION`` times what has been read of it."""

TOO_LARGE = f"larger than the limit of {MAX_MAIL_BYTES // MIB} MiB"
TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"


class PastLimitError(Exception):
    """The message names the limit."""
