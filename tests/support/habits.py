"""Synthetic comments by a login with a habit, and traffic of a podling that graduates."""

import random
from datetime import timedelta

from tests.support.traffic import NOON, event, shuffled, traffic

BUILD_REPORT = "Test build #{n} has finished: https://ci.example/job/{n}/{who} for commit {commit}."

_WORDS = "the lock cache test reader why rename move this here check null size order copy free".split()  # noqa: SIM905


def comments(actor, write, count=30, *, pull_requests=30, minutes_apart=7 * 60):
    """``write`` may hold {n}, {prose}, {commit} and {who}. They go back in time from ``NOON``."""
    chance = random.Random(actor)

    def comment(n):
        prose, commit = " ".join(chance.choices(_WORDS, k=12)), f"{chance.getrandbits(160):040x}"
        text = write.format(n=n, prose=prose, commit=commit, who=chance.choice(_WORDS) + str(n))
        time, number = NOON - timedelta(minutes=n * minutes_apart), 1 + n % pull_requests
        return event("comment", actor=actor, number=number, time=time, comment_id=f"{actor}{n}", text=text)

    return [comment(n) for n in range(count)]


def graduating(events):
    """The same events, with those of over eight days ago under their repository's name in the incubator."""
    day = NOON.date() - timedelta(8)
    return [_moved(one, "/incubator-") if one.day and one.day < day else one for one in events]


def finding_traffic(seed):
    """About 600 events up to ``NOON``, from which the bot maria and a graduated podling are found.

    The login otto writes so nearly like a bot that the verdict tips back and forth as they arrive.
    """
    mixed = comments("otto", BUILD_REPORT, 270)[:245] + comments("otto", "{prose}", 270)[245:]
    ordinary = traffic(seed, 150, repos=["acme/widgets"])
    events = graduating(ordinary + comments("maria", BUILD_REPORT) + mixed)
    return [_moved(one, "-labs/") for one in shuffled(seed, events)]


def _moved(one, slash):
    return one.model_copy(update={name: getattr(one, name).replace("/", slash, 1) for name in ("id", "repo")})
