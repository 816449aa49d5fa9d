"""Seeded synthetic review traffic: three years of it, ending on the as-of day."""

import random
from datetime import UTC, date, datetime
from typing import NamedTuple

AS_OF = date(2025, 6, 30)
COMMENTS = ("comment", "inline_comment")
BOTS = ("github-actions[bot]", "codecov-commenter")
DAY = 86400
END = int(datetime(AS_OF.year, AS_OF.month, AS_OF.day, tzinfo=UTC).timestamp()) + DAY
START = END - 3 * 365 * DAY

_EVENTS_PER_REPOSITORY = 25_000
_MEDIAN_LIFE = 5 * DAY


class Happening(NamedTuple):
    time: int
    kind: str
    repo: str
    number: int
    actor: str
    title: str
    comment_id: int = 0
    position: int = 0
    """In its batch. Later comments of a batch share the first one's mail and id."""
    path: str | None = None
    text: str | None = None


class World:
    """Repositories, people and prose, drawn from one seed."""

    def __init__(self, seed, count):
        self.rng = rng = random.Random(seed)
        syllables = [first + second for first in "bcdfghklmnprstvw" for second in "aeiou"]
        self.words = ["".join(rng.choices(syllables, k=rng.randint(1, 4))) for _ in range(3000)]
        self._prose = " ".join(rng.choices(self.words, [1 / rank for rank in range(1, 3001)], k=200_000))
        self.repos = [f"acme/project-{n}" for n in range(max(4, count // _EVENTS_PER_REPOSITORY))]
        self._comment_id = 10**9

    def skip_ids(self):
        """So that what follows repeats no comment of another world."""
        self._comment_id += 10**12

    def skewed(self, size, power):
        """A number under ``size``; the higher the power, the more the small ones are favoured."""
        return int(size * self.rng.random() ** power)

    def prose(self, length):
        start = self.rng.randrange(len(self._prose) - length)
        return self._prose[start : start + length].strip()

    def person(self, repo, power):
        """Of a repository's 200 people, five write over half of the reviews. Some work next door too."""
        return f"Dev{self.repos.index(repo) * 150 + self.skewed(200, power)}"

    def path(self):
        module, name = self.words[self.skewed(30, 2)], self.words[self.skewed(60, 2)]
        return f"{module}/src/main/java/org/acme/{module}/{name.title()}.java"

    def remark(self, on, time, actor, *, inline=0):
        """One mail about the pull request of ``on``: a plain comment, or a batch of inline ones."""
        self._comment_id += self.rng.randint(1, 5000)
        kind = "inline_comment" if inline else "comment"
        return [
            Happening(
                time, kind, on.repo, on.number, actor, on.title, self._comment_id, position,
                self.path() if inline else None, self.prose(20 + self.skewed(600, 3)),
            )
            for position in range(inline or 1)
        ]  # fmt: skip

    def opening(self, time, repo, number):
        author, title = self.person(repo, 2), self.prose(self.rng.randint(30, 80))
        return Happening(time, "opened", repo, number, author, title, text=self.prose(400))

    def story(self, opening, *, abandoned):
        """What follows an opening, in order. The median pull request lives for five days."""
        rng, told = self.rng, [opening]
        life = 600 + min(int(_MEDIAN_LIFE * rng.lognormvariate(0, 1.2)), 120 * DAY)
        reviewers = [self.person(opening.repo, 6) for _ in range(rng.randint(1, 3))]
        if rng.random() < 0.6:
            told += self.remark(opening, opening.time + 300, rng.choice(BOTS))
        for delay in sorted(rng.randrange(301, life) for _ in range(int(rng.expovariate(1 / 6)))):
            actor = opening.actor if rng.random() < 0.35 else rng.choice(reviewers)
            inline = 0 if rng.random() < 0.4 else 1 if rng.random() < 0.84 else rng.randint(2, 6)
            told += self.remark(opening, opening.time + delay, actor, inline=inline)
        if not abandoned:
            kind = "merged" if rng.random() < 0.85 else "closed"
            told.append(opening._replace(time=opening.time + life, kind=kind, actor=reviewers[0], text=None))
        return told


def end_of(day):
    """The second after its last."""
    return END - (AS_OF - day).days * DAY


def ordinary(seed, count):
    """One pull request in thirty is left open for good."""
    world = World(seed, count)
    return _in_order(_stories(world, count, START, END, first_number=1, abandoned=1 / 30))


def long_quiet(seed, repos):
    """One pull request in each repository, merged in 2014, and then one comment on the last day."""
    world, told = World(seed, 0), []
    for number in range(repos):
        on = world.opening(1_400_000_000 + number * 3600, world.repos[0], 1)
        on = on._replace(repo=f"acme/quiet-{number}")
        told += [on, on._replace(time=on.time + 60, kind="merged")]
    return told + world.remark(told[0], END - 1, "late-reader")


def one_comment_each(seed, count, logins):
    """``count`` pull requests, each known only by a comment from one of ``logins`` bots."""
    world, told = World(seed, count), []
    for number in range(1, count + 1):
        on = world.opening(START + (END - START) * (number - 1) // count, world.repos[number % 4], number)
        told += world.remark(on, on.time, f"checker-{number % logins}[bot]")
    return told


def long_threads(seed, threads, comments):
    """Pull requests that are still open after this many comments each, over the last 120 days."""
    world, told = World(seed, 0), []
    for number in range(1, threads + 1):
        told.append(on := world.opening(END - 120 * DAY, world.repos[0], number))
        for _ in range(comments):
            time, actor = world.rng.randrange(on.time + 1, END), world.person(on.repo, 3)
            told += world.remark(on, time, actor, inline=world.rng.randint(0, 1))
    return _in_order(told)


def long_and_short_threads(seed, long, short):
    """One pull request with ``long`` comments, and fifty with ``short``."""
    others = [one._replace(number=one.number + 1) for one in long_threads(seed + 1, 50, short)]
    return _in_order(long_threads(seed, 1, long) + others)


def _stories(world, count, start, end, *, first_number, abandoned):
    told, number = [], first_number
    while len(told) < count:
        repo = world.repos[world.skewed(len(world.repos), 2)]
        opening = world.opening(world.rng.randrange(start, end), repo, number)
        story = world.story(opening, abandoned=world.rng.random() < abandoned)
        told += [one for one in story if one.time < END]
        number += 1
    return told[:count]


def _in_order(told):
    """The sort is stable, so a batch stays together."""
    return sorted(told, key=lambda one: one.time)
