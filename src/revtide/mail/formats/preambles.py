"""Text that a gateway or a list puts before a notification."""

import re
from itertools import islice

from revtide.mail.formats import gitbox, jira, mirror, other_notices
from revtide.mail.message import Mail

_LONGEST_PREAMBLE = 10_000
_MOST_PARTS = 10

_OPENINGS = "|".join((gitbox.OPENING, mirror.OPENING, other_notices.DISCUSSION, jira.OPENING))
# What people write is indented in these formats, so a first line at the margin is the notifier's own.
_OPENING = re.compile(r"(?m)^ ?(?:\[[^\]\n]{1,60}\] )?(?=" + re.sub(r"\(\?P<\w+>", "(?:", _OPENINGS) + ")")


def past_preamble(mail: Mail) -> Mail | None:
    """For a mail that an ASF notifier sent: the mail from its first line on, in whichever part that is."""
    for text in islice(mail.texts("text/plain"), _MOST_PARTS):
        if opening := _OPENING.search(text, 0, _LONGEST_PREAMBLE):
            return mail.with_text(text[opening.end() :])
    return None
