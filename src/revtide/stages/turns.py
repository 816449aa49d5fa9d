"""Whose turn it is on a pull request, and who endorses it. docs/metrics.md gives these rules in words."""

from msgspec import Struct

from revtide.model.events import GHOST
from revtide.model.rows import Needs
from revtide.stages.facts import Fact


class Turns(Struct):
    """Takes what people said and did, in order."""

    is_reviewed: bool = False
    endorsements: dict[str, Fact] = {}
    """Those that stand, by reviewer, stale ones too."""
    blocks: dict[str, Fact] = {}
    """The requests for changes that stand."""
    last_word: Fact | None = None
    """The latest that a reviewer said, remarks apart."""
    answer: Fact | None = None
    """The author's latest comment or push, or the latest mark that it is ready."""
    change: Fact | None = None
    """The author's latest push, or report of a change."""
    passes: set[str] = set()
    """The names of the reviewers' facts that gave the author something to answer."""
    rounds: int = 0

    def hear_reviewer(self, fact: Fact, author: str | None) -> None:
        self.is_reviewed = True
        kind, actor, tone = fact.kind, fact.actor, fact.tone
        if kind in ("inline_comment", "changes_requested") or (tone == "objects" and kind != "approved"):
            self.endorsements.pop(actor, None)
            if kind == "changes_requested" and actor != GHOST:  # Nobody is left to lift it.
                self.blocks[actor] = fact
            self.passes.add(fact.name)
        elif kind == "approved" or tone == "endorses":
            self.endorsements[actor] = fact
            self.blocks.pop(actor, None)
        elif self._asks_something(fact, author):
            self.passes.add(fact.name)
        else:
            return
        if self.last_word is None or self._is_answered(self.last_word):
            self.rounds += 1
        self.last_word = fact

    def _asks_something(self, fact: Fact, author: str | None) -> bool:
        if fact.tone == "asks" or author in fact.asks:
            return True
        is_empty = fact.kind == "reviewed" and not fact.text_length
        return fact.tone == "plain" and not is_empty and fact.actor not in self.endorsements

    def hear_author(self, fact: Fact) -> None:
        self.answer = fact
        if fact.reports_change or fact.kind == "pushed":
            self.change = fact

    def dismiss(self, token: str) -> None:
        for standing in (self.endorsements, self.blocks):
            for review in [one for one in standing.values() if one.kind != "comment" and one.token == token]:
                del standing[review.actor]
                self.passes.discard(review.name)

    def _is_answered(self, word: Fact) -> bool:
        return self.answer is not None and word < self.answer

    def is_stale(self, endorser: str) -> bool:
        return self.change is not None and self.endorsements[endorser] < self.change

    @property
    def fresh_endorsements(self) -> dict[str, Fact]:
        return {login: fact for login, fact in self.endorsements.items() if not self.is_stale(login)}

    @property
    def unanswered(self) -> Fact | None:
        """The latest word that waits for the author."""
        waiting = [self.last_word] if self.last_word and self.last_word.name in self.passes else []
        return max(
            (one for one in (*waiting, *self.blocks.values()) if not self._is_answered(one)), default=None
        )

    @property
    def needs(self) -> Needs:
        """If it is open, and no draft."""
        if not self.is_reviewed:
            return "first_review"
        if self.unanswered:
            return "author"
        last = self.last_word.actor if self.last_word else ""
        return (
            "merge" if last in self.endorsements and not self.blocks and not self.is_stale(last) else "review"
        )
