"""Brings mail to a sink: a file per kind of source, listed in ``sources``."""

from revtide.feeds.running import Feeds, run_feeds

__all__ = ["Feeds", "run_feeds"]
