"""Brings mail to a sink: a file per kind of source, listed in ``sources``."""

from revtide.producer.feeds.running import Feeds

__all__ = ["Feeds"]
