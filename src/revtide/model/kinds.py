"""What each kind of event means. A new kind is one entry in ``KINDS``.

The list is open: an event of a kind that is not here is valid, is kept, and counts for nothing.
"""

from typing import Literal, NamedTuple

Kind = str


class Meaning(NamedTuple):
    words: str
    """What the actor did, to follow their name."""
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
    "opened": Meaning("opened it", "moment", state="open", rank=0),
    "reopened": Meaning("reopened it", "moment", state="open", rank=0),
    "closed": Meaning("closed it", "moment", state="closed", rank=8),
    "merged": Meaning("merged it", "moment", state="merged", rank=9),
    "comment": Meaning("commented", "comment", is_speech=True, rank=4),
    "inline_comment": Meaning("commented on code", "comment", is_speech=True, rank=3),
    "comment_edited": Meaning("edited a comment", "comment", is_act=False),
    "comment_removed": Meaning("removed a comment", "comment", is_act=False),
    "approved": Meaning("approved it", "review", is_speech=True, rank=5),
    "changes_requested": Meaning("requested changes", "review", is_speech=True, rank=6),
    "reviewed": Meaning("reviewed it", "review", is_speech=True, rank=4),
    "review_dismissed": Meaning("dismissed a review", "review", rank=7),
    "review_requested": Meaning("requested a review", "moment"),
    "review_request_removed": Meaning("withdrew a review request", "moment"),
    "pushed": Meaning("pushed", "moment"),
    "converted_to_draft": Meaning("marked it as a draft", "moment", rank=1),
    "ready_for_review": Meaning("marked it ready for review", "moment", rank=1),
    "status": Meaning("is its author", "moment", is_act=False, rank=10),
}
UNKNOWN_KIND = Meaning("did something else", "moment", is_act=False)

PERSON_FIELDS = ("actor", "reviewer", "status.author", "status.requested", "reading.mentions", "reading.asks")
"""Where an event holds logins, whatever its kind. ``EventRecord.with_logins`` goes by this."""

ACTS = frozenset(kind for kind, meaning in KINDS.items() if meaning.is_act)
SPEECH = frozenset(kind for kind, meaning in KINDS.items() if meaning.is_speech)
STATE_CHANGES = frozenset(kind for kind, meaning in KINDS.items() if meaning.state)
COMMENTS = frozenset(kind for kind in SPEECH if KINDS[kind].token == "comment")
"""The kinds that ``comments`` counts."""
REVIEWS = SPEECH - COMMENTS
VERDICTS = REVIEWS - {"reviewed"}
