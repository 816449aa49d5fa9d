"""How much one input may ask of revtide. Each limit is far above real use."""

MIB = 1024 * 1024

MAX_MAIL_BYTES = 32 * MIB
"""For one mail, one copied page or one line of events."""

MAX_NESTING = 8
"""For archives in archives, and again for mails in mails."""

MAX_PIECES = 10_000
"""For the mails of one digest, and the comments of one batch."""

MAX_EXPANSION = 500
FREE_EXPANSION_BYTES = 64 * MIB
"""A file may unpack to this much, plus ``MAX_EXPANSION`` times what has been read of it."""

TOO_LARGE = f"larger than the limit of {MAX_MAIL_BYTES // MIB} MiB"
TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"
