"""The words of a title."""

import re

MOST_WORDS = 30
_EMPTY = """
    about above after again against all also among and another any are around back because been before being
    below between both but can cannot could did does doesn don down during each either else even ever every
    for from had has have here how instead into isn its just least less like many may might more most much
    must need needs new non nor not now off once one only onto other our out over own per same several
    should since some still such than that the their them then there these they this those through too two
    under unless until upon very via was were what when where whether which while who why will with within
    without would yet you your
    add added adding adds allow avoid change changes fix fixed fixes fixing get improve make makes minor move
    remove removed removes set update updated updates use used uses using wip
"""
EMPTY_WORDS = frozenset(_EMPTY.split())
"""They tell a reader nothing of what a pull request is about."""

_WORD = re.compile(r"\b[a-z][a-z0-9_]{2,}")


def words_of(title: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_WORD.findall((title or "").lower())))[:MOST_WORDS]
