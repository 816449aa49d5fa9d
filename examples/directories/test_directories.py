"""Run it with pytest, once the package is installed."""

from revtide_directories import STAGE

from revtide import Event
from revtide.extend import check_stage


def event(kind, actor, day, path=None):
    about = {"repo": "demo/lantern", "number": 1, "target": "pull_request"}
    return Event(id=f"{kind}/{actor}/{day}", kind=kind, actor=actor, day=day, path=path, **about)


def test_only_reviewers_comments_count():
    events = [
        event("opened", "demo-ann", "2025-03-01"),
        event("inline_comment", "demo-ben", "2025-03-02", "src/wick.py"),
        event("inline_comment", "demo-ann", "2025-03-03", "src/wick.py"),
        event("inline_comment", "demo-ben", "2025-03-20", "src/glass.py"),
    ]
    row = check_stage(STAGE, events)["demo/lantern:src"]
    assert (row["review_comments"], row["windows"]["7d"]["review_comments"]) == (2, 1)
