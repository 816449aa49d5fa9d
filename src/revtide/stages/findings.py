"""The findings stage: which logins are bots, and which podlings have graduated.

It judges evidence, and each verdict goes to every partition of the pull-request stage, which then reads again
the pull requests that it concerns. Evidence is taken from copies of facts as they arrive, and no verdict
changes those. So the loop ends after one round.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from hashlib import blake2b
from zlib import crc32

import msgspec

from revtide.model.keys import number_of, repo_of
from revtide.model.kinds import VERDICTS
from revtide.model.rules import Finding, Rules, graduated
from revtide.stages import signals
from revtide.stages.decoding import Copies
from revtide.stages.facts import NO_TIME, Fact
from revtide.stages.forms import SHORTHAND
from revtide.stages.stage import EVERYWHERE, FIRST_STAGE, Handoff, Outputs, RowTopic, Stage
from revtide.stages.table import Parts, Table, pack

SAMPLE = 100
LEAST_COMMENTS = 20
LEAST_PULL_REQUESTS = 5
LETTER_PULL_REQUESTS = 3
"""A form that is on this many pull requests is a form letter."""
PROMPT_SECONDS = 120
LEAST_LETTERS = 0.5
MOST_ONE_OFFS = 0.1
LEAST_HOURS = 12
LEAST_RETURNS = 5
"""A person too may paste one letter on many pull requests, but does it in a few sittings and once on each."""

FINDINGS = RowTopic("findings", Finding, "bot:login, or renamed:owner/repo")

Clue = tuple[int, int, int, int, int]
"""A stored format: the day, the place in the sample, and a comment's form, pull request number and hour."""

_DECISIONS = VERDICTS | {"merged"}
"""Each counts as a one-off, whatever its words, since a committer's stock thanks can be long."""
_MOST_IN_A_PART = 10_000
_DECLARED = -1
"""The place of the clue that GitHub calls the account a bot."""
_unpack = msgspec.msgpack.Decoder(list[Clue]).decode


def evidence_of_bots(copies: Copies) -> list[Handoff]:
    """A runner hands it on with all facts that arrive, even repeats, since a crash may have lost it.

    The repository plays no part, or one history under several names would look like repetition.
    """
    clues: dict[str, list[Clue]] = defaultdict(list)
    for key, facts in copies.items():
        number = number_of(key)
        for fact in facts:
            if fact.kind in _DECISIONS:
                clues[fact.actor].append(_clue(fact, number, crc32(fact.name.encode(), number) | SHORTHAND))
            elif fact.form:
                clues[fact.actor].append(_clue(fact, number, fact.form))
            if fact.automated:
                clues[fact.actor].append((fact.day, _DECLARED, 0, 0, 0))
    prompt = [one for key, facts in copies.items() for one in evidence_of_promptness(key, facts, facts)]
    return [_handoff(f"bot:{login}", some) for login, some in clues.items()] + prompt


def evidence_of_promptness(key: str, arrived: Collection[Fact], held: Collection[Fact]) -> list[Handoff]:
    """What comes straight after another's opening is no shorthand. Its clue sorts first, so it wins.

    Whoever joins copies that have ``arrived`` to those ``held`` must ask again, since the two may have come
    apart. Those held include the arrivals.
    """
    concerned = held if any(fact.kind == "opened" for fact in arrived) else arrived
    short = [fact for fact in concerned if fact.form & SHORTHAND and fact.kind not in _DECISIONS]
    return [
        _handoff(f"bot:{fact.actor}", [_clue(fact, number_of(key), fact.form - SHORTHAND)])
        for opening in (held if short else ())
        if opening.kind == "opened" and opening.time != NO_TIME
        for fact in short
        if 0 <= fact.time - opening.time <= PROMPT_SECONDS and fact.actor != opening.actor
    ]


def _clue(fact: Fact, number: int, form: int) -> Clue:
    hour = fact.day * 24 if fact.time == NO_TIME else fact.time // 3600
    return fact.day, crc32(fact.name.encode(), number), form, number, hour


def evidence_of_rename(podling_key: str, one: Iterable[Fact], other: Iterable[Fact]) -> list[Handoff]:
    """From all the copies of one number, under a podling's name and under the name that it would get."""
    here, there = _titles(one), _titles(other)
    days = [max(day, there[title]) for title, day in here.items() if title in there]
    clue = min(days, default=0), number_of(podling_key), 0, 0, 0
    return [_handoff(f"renamed:{repo_of(podling_key)}", [clue])] if days else []


def _handoff(key: str, clues: list[Clue]) -> Handoff:
    """The part is named after its content, since it adds to those before it."""
    value = pack(_worth_keeping(clues) if len(clues) > _MOST_IN_A_PART else clues)
    return STAGE.name, key, blake2b(value, digest_size=8).hexdigest(), value


def _titles(copies: Iterable[Fact]) -> dict[str, int]:
    """Each with the first day on which it was seen."""
    return {fact.title: fact.day for fact in sorted(copies, key=lambda one: -one.day) if fact.title}


def _worth_keeping(clues: Iterable[Clue]) -> list[Clue]:
    """Those that are in the sample of any day, which is the clues up to that day with the smallest places.

    Neither order nor repeats change them, and they grow only with the logarithm of the comments.
    """
    kept: list[Clue] = []
    seen: set[int] = set()
    smallest: list[int] = []  # A heap of the places, negated.
    for clue in sorted(clues):
        place = clue[1]
        if (len(smallest) < SAMPLE or place < -smallest[0]) and place not in seen:
            (heapq.heappush if len(smallest) < SAMPLE else heapq.heapreplace)(smallest, -place)
            seen.add(place)
            kept.append(clue)
    return kept


class Findings:
    """Its table holds one part for each key, which serves every day."""

    def __init__(self, _stage: Stage, table: Table, rules: Rules, _readers: Sequence[Stage]) -> None:
        self._table, self._rules = table, rules
        self._arrivals: dict[str, list[bytes]] = defaultdict(list)
        """They are merged when their key is published, which is before their offsets are committed."""

    def absorb(self, key: str, parts: Parts) -> Collection[str]:
        self._arrivals[key] += filter(None, parts.values())
        return (key,)

    def publish(self, keys: Iterable[str], day: int, since: int | None = None) -> Outputs:
        outputs = Outputs()
        for key in keys:
            clues = held = self._clues(key)
            if arrivals := self._arrivals.pop(key, None):
                clues = _worth_keeping([*held, *(clue for value in arrivals for clue in _unpack(value))])
                if clues != held:
                    self._table.write(key, {"clues": pack(clues)})
            values = {}
            if finding := self._judge(key, [clue for clue in clues if clue[0] <= day]):
                verdict = finding.model_copy(update={"evidence": ""})  # It changes far less often.
                values[signals.to_topic(FINDINGS.name, key)] = finding.model_dump_json().encode()
                values[signals.to_stage(FIRST_STAGE, EVERYWHERE)] = verdict.model_dump_json().encode()
            outputs.signals += signals.compare(self._table, key, values)
            outputs.due[key] = _next_day(clues, day)
        return outputs

    def due(self, key: str, day: int) -> int | None:
        return _next_day(self._clues(key), day)

    def forget(self) -> None:
        """It holds nothing that the table could give again."""

    def _clues(self, key: str) -> list[Clue]:
        return _unpack(value) if (value := self._table.part(key, "clues")) else []

    def _judge(self, key: str, clues: list[Clue]) -> Finding | None:
        kind, _, subject = key.partition(":")
        sample = sorted(clues, key=lambda clue: clue[1])[:SAMPLE]
        if not sample:
            return None
        if kind == "renamed":
            evidence = f"#{sample[0][1]} has the same title under both names"
            return Finding(kind="renamed", subject=subject, renamed_to=graduated(subject), evidence=evidence)
        if subject in self._rules.people or not self._rules.is_person(subject):
            return None
        habit = "GitHub gives the account's type as Bot" if sample[0][1] == _DECLARED else _habit(sample)
        return Finding(kind="bot", subject=subject, renamed_to=None, evidence=habit) if habit else None


def _next_day(clues: list[Clue], day: int) -> int | None:
    return next(clue[0] for clue in clues if clue[0] > day) if clues and clues[-1][0] > day else None


def _habit(sample: list[Clue]) -> str | None:
    """In words, what shows that these are a bot's comments."""
    if len(sample) < LEAST_COMMENTS:
        return None
    spread = Counter(form for form, _ in {clue[2:4] for clue in sample})
    letters = [clue for clue in sample if spread[clue[2]] >= LETTER_PULL_REQUESTS and not clue[2] & SHORTHAND]
    one_offs = sum(spread[clue[2]] == 1 for clue in sample)
    if len(letters) < LEAST_LETTERS * len(sample) or one_offs > MOST_ONE_OFFS * len(sample):
        return None
    pull_requests, hours = len({clue[3] for clue in letters}), len({clue[4] for clue in letters})
    comes_back = len(letters) - len({clue[2:4] for clue in letters}) >= LEAST_RETURNS
    if pull_requests < LEAST_PULL_REQUESTS or not (hours >= LEAST_HOURS or comes_back):
        return None
    return (
        f"{len(letters)} of {len(sample)} sampled comments are form letters, on {pull_requests} pull requests"
    )


STAGE = Stage(
    name="findings",
    reads=(FIRST_STAGE,),
    keyed_by="kind:subject",
    publishes=(FINDINGS,),
    processor=Findings,
    can_wait=True,
)
