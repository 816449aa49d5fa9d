"""What each kind of event means. A new kind is one entry in ``KINDS``.

The list is open: an event of a kind that is not here is valid, is kept, and counts for nothing.
"""

from typing import Literal, NamedTuple

Kind = str


class Meaning(NamedTuple):
    token: Literal["comment", "review", "moment"]
    """What ends its id: GitHub's number of a comment or of a review, or a ``moment_token``."""
    is_act: bool = True
    """Its actor took part in the pull request at that time."""
    is_speech: bool = False
    """It is read as a response, a turn or an endorsement."""
    state: Literal["open", "closed", "merged"] | None = None
    """The state to which it changes the pull request."""
    rank: int = 2
    """Its place among the events of one second. Of a review's several, the verdict is the last word."""


KINDS: dict[Kind, Meaning] = {
    "opened": Meaning("moment", state="open", rank=0),
    "reopened": Meaning("moment", state="open", rank=0),
    "closed": Meaning("moment", state="closed", rank=8),
    "merged": Meaning("moment", state="merged", rank=9),
    "comment": Meaning("comment", is_speech=True, rank=4),
    "inline_comment": Meaning("comment", is_speech=True, rank=3),
    "comment_edited": Meaning("comment", is_act=False),
    "comment_removed": Meaning("comment", is_act=False),
    "approved": Meaning("review", is_speech=True, rank=5),
    "changes_requested": Meaning("review", is_speech=True, rank=6),
    "reviewed": Meaning("review", is_speech=True, rank=4),  # With no verdict, and often with no text.
    "review_dismissed": Meaning("review", rank=7),
    "review_requested": Meaning("moment"),
    "review_request_removed": Meaning("moment"),
    "pushed": Meaning("moment"),
    "converted_to_draft": Meaning("moment", rank=1),
    "ready_for_review": Meaning("moment", rank=1),
    "status": Meaning("moment", is_act=False, rank=10),  # No happening: it only carries a status.
}

PERSON_FIELDS = ("actor", "reviewer", "status.author", "status.requested", "reading.mentions", "reading.asks")
"""Where an event holds logins, whatever its kind. ``EventRecord.with_logins`` goes by this."""

ACTS = frozenset(kind for kind, meaning in KINDS.items() if meaning.is_act)
SPEECH = frozenset(kind for kind, meaning in KINDS.items() if meaning.is_speech)
STATE_CHANGES = frozenset(kind for kind, meaning in KINDS.items() if meaning.state)
COMMENTS = frozenset(kind for kind in SPEECH if KINDS[kind].token == "comment")
"""The kinds that ``comments`` counts."""
REVIEWS = SPEECH - COMMENTS
VERDICTS = REVIEWS - {"reviewed"}
