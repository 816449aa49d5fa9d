"""The tutorial job's arithmetic, for the Python peers: count comments by day, and publish window sums.

It keeps only the days that a window can hold. Keeping years of them would slow the peers for nothing.
"""

import argparse
from datetime import date

COMMENTS = ("comment", "inline_comment")
WINDOWS = {"1d": 1, "7d": 7, "30d": 30, "90d": 90}


def arguments():
    parser = argparse.ArgumentParser()
    for name in ("broker", "source", "name", "folder"):
        parser.add_argument(name)
    parser.add_argument("as_of", type=date.fromisoformat)
    parser.add_argument("partitions", type=int)
    parser.add_argument("--only-topics", action="store_true")
    return parser.parse_args()


def count(counters, day, as_of):
    """The counters with one more comment. Days are kept as their distance from the as-of day."""
    counters = counters or {"comments": 0, "days": {}}
    counters["comments"] += 1
    age = (as_of - date.fromisoformat(day)).days
    if age < WINDOWS["90d"]:
        counters["days"][str(age)] = counters["days"].get(str(age), 0) + 1
    return counters


def row(counters):
    days = [(int(age), comments) for age, comments in counters["days"].items()]
    sums = {name: sum(comments for age, comments in days if age < span) for name, span in WINDOWS.items()}
    return {"comments": counters["comments"], **sums}
