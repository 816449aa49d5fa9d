"""One account of health, from the feeds to the aggregates.

A feed keeps a ``FeedMonitor`` and writes its ``FeedReport`` to the store. A ``HealthWatch``, in any process,
reads those reports and the runner's status, and judges them into a ``Health``.
"""

from revtide.health.account import FeedHealth, Health, Problem
from revtide.health.watch import HealthWatch

__all__ = ["FeedHealth", "Health", "HealthWatch", "Problem"]
