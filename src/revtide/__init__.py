"""Exact, rolling code-review aggregates from the GitHub notifications on mailing lists.

``subscribe`` follows a topic, ``table`` gives a whole table and ``parse`` reads mail. Each name is loaded
when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Alert",
    "Deleted",
    "Event",
    "Finding",
    "History",
    "PullRequest",
    "QueueRow",
    "Rejected",
    "RejectedPart",
    "Repository",
    "Reviewer",
    "RevtideError",
    "parse",
    "subscribe",
    "table",
]

if TYPE_CHECKING:
    from revtide.client import Deleted, parse, subscribe, table
    from revtide.model.events import Event
    from revtide.model.queue import QueueRow
    from revtide.model.rejected import Rejected, RejectedPart
    from revtide.model.rows import Alert, History, PullRequest, Repository, Reviewer
    from revtide.model.rules import Finding
    from revtide.support.errors import RevtideError
else:  # Hidden from type checkers, which would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'revtide' has no attribute {name!r}")
        return getattr(import_module("revtide.client"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
