"""The oracle's second step: what a pull request's facts amount to on one day."""

import re
from collections import defaultdict
from functools import cached_property
from itertools import pairwise

from tests.support.oracle_facts import COMMENTS, NEAR, REVIEWS, VERDICTS

ENDS = ("closed", "merged")
_FLAG_AFTER = {"converted_to_draft": True, "ready_for_review": False}
_STATE_AFTER = {"opened": "open", "reopened": "open", "closed": "closed", "merged": "merged"}
_REQUESTS = ("review_requested", "review_request_removed")
_MARKERS = ("donotmerge", "dontmerge", "nomerge", "notformerge")


def pull_as_of(repo, number, facts, as_of):
    """None if it has no row on that day."""
    later = [one for one in facts if one.day and one.day > as_of]
    facts = [one for one in facts if not one.day or one.day <= as_of]
    removed = {one.token for one in facts if one.kind == "comment_removed"}
    told = [one for one in facts if one.kind != "comment_removed"]
    start = 0
    for position, one in enumerate(told):
        if one.kind == "opened" and Pull(repo, number, told[start:position], removed, as_of).yields_to(one):
            start = position
    pull = Pull(repo, number, told[start:], removed, as_of, reused=start > 0, later=later)
    return pull if pull.events else None


def has_draft_marker(title):
    low = title.lower().replace("’", "'")
    pieces = [" ".join(piece.replace("-", " ").split()) for piece in re.split(r"[\[\]()*:;,.!|/]| - ", low)]
    unmergeable = {one + yet for one in _MARKERS for yet in ("", "yet")}
    stands_alone = any(
        one in ("wip", "dnm", "work in progress") or re.sub("[ _']", "", one) in unmergeable for one in pieces
    )
    capitals = r"DO NOT MERGE|^[A-Z]+-\d+ WIP\b"
    elsewhere = r"\bdo not merge( this| yet)*\W*$|^\W*wip\b|\bwip:|^\W*draft *(:|- )|[\[(] *draft *[\])]"
    return bool(stands_alone or re.search(elsewhere, low)) or bool(re.search(capitals, title))


class Pull:
    """Every list is in the order of docs/metrics.md."""

    def __init__(self, repo, number, told, removed, as_of, reused=False, later=()):
        self.repo, self.number, self.key, self.as_of = repo, number, f"{repo}#{number}", as_of
        self.told, self.later, self.reused = told, later, reused
        self.events = events = [one for one in told if one.kind != "status"]
        self.opening = next((one for one in events if one.kind == "opened"), None)
        named = (one.status["author"] for one in told if one.status and one.status["author"])
        self.author = self.opening.actor if self.opening else next(named, None)
        self.visible = [
            one
            for one in events
            if not (one.kind in COMMENTS and one.token in removed)
            and not (one.kind in VERDICTS and one.actor == self.author)
        ]
        self.comments = self._of(*COMMENTS)
        self.comments_by = defaultdict(list)
        for one in self.comments:
            self.comments_by[one.actor].append(one)
        self.replies = [one for one in self.comments if not one.bot and one.actor == self.author]
        self.reviews = [one for one in self.comments if not one.bot and one.actor != self.author]
        """Its review comments."""
        self.verdicts = self._of(*REVIEWS)
        """Its reviews, those without a verdict too."""
        self.witnesses = sorted({witness for one in told for witness in one.witnesses})
        self.verdicts_known = any(one.startswith("github") for one in self.witnesses) or any(
            one.kind in VERDICTS for one in events
        )
        self.acts = [one for one in self.visible if not one.bot and one.kind != "comment_edited"]
        self.words = [one for one in self.acts if one.kind in COMMENTS + REVIEWS]
        self.answers = [one for one in self.words if one.actor != self.author]
        """What its reviewers said."""
        self.state, self.ending = self._outcome()
        self.unanswered = self.state == "open" and not self.answers

    def yields_to(self, opening):
        """Whether that later event opens a new pull request under this number."""
        if not (self.ending and self.ending.day and (opening.day - self.ending.day).days > 7):
            return False
        titles = self._whole_titles(self.events)
        is_retitled = titles and self._whole_titles([opening]) and opening.title not in titles
        return self.state == "merged" or bool(self.author and self.author != opening.actor and is_retitled)

    @property
    def title(self):
        cut = [one.title for one in self.told if one.title is not None]
        return (self._whole_titles(self.told) or cut or [None])[-1]

    @cached_property
    def first_response(self):
        responses = [
            one for one in self.acts if one.actor != self.author and one.kind in COMMENTS + REVIEWS + ENDS
        ]
        if not self.opening or not responses or (self.ending and responses[0].order > self.ending.order):
            return None
        if any(one.order < self.opening.order for one in responses + self.replies):
            return None
        return responses[0]

    @property
    def first_review_seconds(self):
        if not self.opening or not self.reviews or self.comments[0].order < self.opening.order:
            return None
        return self.seconds_until(self.reviews[0])

    @property
    def merger(self):
        """Who merged it for someone else."""
        return (
            self.ending.actor
            if self.state == "merged" and self.ending and self.ending.actor != self.author
            else None
        )

    @property
    def ready_since(self):
        """From when it waits for a first review."""
        return (self._of("ready_for_review") or [self.opening])[-1]

    @cached_property
    def draft(self):
        flag, changed = None, None
        for one in self.told:
            if self._says(one, "draft", changed):
                flag = one.status["draft"]
            if one.kind in _FLAG_AFTER:
                flag, changed = _FLAG_AFTER[one.kind], one
        for one in self.later:
            if flag is None and one.kind in _FLAG_AFTER:
                flag = one.kind == "ready_for_review"
            elif flag is None and one.status:
                flag = one.status["draft"]
        return has_draft_marker(self.title or "") if flag is None else flag

    @property
    def requested(self):
        standing, people, changed = set() if "github_api" in self.witnesses else None, set(), None
        for one in self.told:
            if self._says(one, "requested", changed):
                standing = set(one.status["requested"])
                people.update(one.status["people"])
            if one.kind in _REQUESTS:
                standing, changed = (standing or set()) - {one.reviewer}, one
                standing |= {one.reviewer} if one.kind == "review_requested" else set()
                people |= {one.reviewer} if one.reviewer_is_person else set()
            elif standing and one.actor in standing and one in self.verdicts:
                standing, changed = standing - {one.actor}, one
        return None if standing is None else sorted(standing & people)[:100]

    @cached_property
    def author_answers(self):
        own = [one for one in self.words + self._of("pushed") if one.actor == self.author]
        return sorted(own + self._of("ready_for_review"), key=lambda one: one.order)

    @cached_property
    def _stances(self):
        """What each reviewer's word is; and the endorsements and requests for changes that stand."""
        meanings, endorsements, requests = {}, {}, {}
        for one in sorted(self.answers + self._of("review_dismissed"), key=lambda one: one.order):
            if one.kind == "review_dismissed":
                for standing in (endorsements, requests):
                    for review in [
                        its for its in standing.values() if its.kind in REVIEWS and its.token == one.token
                    ]:
                        meanings[standing.pop(review.actor)] = "dismissed"
                continue
            meanings[one] = self._meaning(one, one.actor in endorsements)
            if meanings[one] == "objection":
                endorsements.pop(one.actor, None)
            elif meanings[one] == "endorsement":
                endorsements[one.actor] = one
                requests.pop(one.actor, None)
            if one.kind == "changes_requested" and one.actor != "ghost":
                requests[one.actor] = one
        return (
            {one: meaning for one, meaning in meanings.items() if meaning != "remark"},
            endorsements,
            requests,
        )

    def _meaning(self, word, is_endorser):
        if word.kind in ("inline_comment", "changes_requested") or (
            word.tone == "objects" and word.kind != "approved"
        ):
            return "objection"
        if word.kind == "approved" or word.tone == "endorses":
            return "endorsement"
        is_plain = word.tone == "plain" and not is_endorser and (word.has_text or word.kind in COMMENTS)
        return "question" if word.tone == "asks" or self.author in word.asked or is_plain else "remark"

    @property
    def endorsements(self):
        """Login to the one that stands."""
        return self._stances[1]

    @property
    def passing(self):
        """The reviewers' words that passed the turn."""
        return {one for one, meaning in self._stances[0].items() if meaning in ("objection", "question")}

    def endorses(self, login):
        return login in self.endorsements

    def is_stale(self, login):
        changes = [one for one in self.author_answers if one.kind == "pushed" or one.reports_change]
        return self.endorses(login) and any(one.order > self.endorsements[login].order for one in changes)

    @property
    def waiting_on(self):
        return self.needs and ("author" if self.needs == "author" else "reviewer")

    @cached_property
    def needs(self):
        if self.state != "open":
            return None
        if self.draft or not self.answers:
            return "author" if self.draft else "first_review"
        meanings, _, requests = self._stances
        last_word = [*meanings][-1:]
        for word in [*requests.values(), *self.passing.intersection(last_word)]:
            if not any(one.order > word.order for one in self.author_answers):
                return "author"
        is_endorsed = any(self.endorses(one.actor) and not self.is_stale(one.actor) for one in last_word)
        return "merge" if is_endorsed and not requests else "review"

    @property
    def rounds(self):
        said = sorted([*self._stances[0], *self.author_answers], key=lambda one: one.order)
        is_answer = [one not in self._stances[0] for one in said]
        return sum(before and not now for before, now in pairwise([True, *is_answer]))

    @property
    def asked(self):
        """Login to the latest act that asks them."""
        last_acts = {one.actor: one for one in self.acts}
        mentions = {login: one for one in self.acts for login in one.asked_people if login != one.actor}
        return {
            login: mention
            for login, mention in mentions.items()
            if login not in last_acts or last_acts[login].order < mention.order
        }

    @property
    def idle_days(self):
        days = [one.day for one in self.visible if one.day and not one.bot]
        return (self.as_of - max(days)).days if days and self.state == "open" else None

    @property
    def quiet_days(self):
        days = [one.day for one in self.events if one.day]
        if self.state != "open" or not days:
            return None
        return (self.as_of - min(days)).days if self.idle_days is None else self.idle_days

    def is_dormant(self, rules):
        return self.quiet_days is not None and self.quiet_days > rules.silent_days

    def reviews_by(self, login):
        """As a reviewer's row counts them, where all of a bot's comments are reviews."""
        return [one for one in self.comments_by[login] if one.bot or login != self.author]

    def awaits(self, login):
        reviewed = self.reviews_by(login) or any(
            one.actor == login and (one.bot or login != self.author) for one in self.verdicts
        )
        return bool(reviewed) and self.waiting_on == "reviewer"

    def seconds_until(self, fact):
        """From the opening; None unless both times are known and the opening is not the later."""
        if fact and self.opening and self.opening.time and fact.time and self.opening.time <= fact.time:
            return int((fact.time - self.opening.time).total_seconds())
        return None

    @staticmethod
    def _whole_titles(events):
        return [one.title for one in events if one.title is not None and not one.title_cut]

    def _of(self, *kinds):
        return [one for one in self.visible if one.kind in kinds]

    @staticmethod
    def _says(fact, part, changed):
        """Whether its status counts for that part, which the event ``changed`` changed last."""
        if not fact.status or fact.status[part] is None:
            return False
        if fact.kind == "status" or not changed:
            return True
        return bool(fact.time) and (not changed.time or fact.time - changed.time > NEAR)

    def _outcome(self):
        state, closes, changed = "unknown", [], None
        for one in self.told:
            if state != "merged" and self._says(one, "state", changed) and one.status["state"] != state:
                state, closes = one.status["state"], []
            if one.kind == "merged":
                return "merged", one
            if one.kind in _STATE_AFTER and state != "merged":
                state, closes, changed = _STATE_AFTER[one.kind], [*closes, one] * (one.kind == "closed"), one
        return state, next((one for one in closes if one.actor == closes[-1].actor), None)
