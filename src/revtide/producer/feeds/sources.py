"""Tells what kind of source a word names."""

import os
import re
from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from revtide.producer.feeds.feed import Context, Feed
from revtide.producer.feeds.read_once import STANDARD_INPUT, Files
from revtide.support.errors import RevtideError


class Kind(NamedTuple):
    pattern: str
    module: str
    """Has ``feed_for(source, context)``. It is loaded only when needed, and its library with it."""
    endless: bool = False


# A saved archive is often named after its list; if it is missing, that is no reason to ask a server.
_FILE_ENDING = r"\.(mbox|mbx|eml|txt|html?|gz|tgz|bz2|xz|zst|zip|tar)$"

KINDS = (
    Kind(r"asf:", "asf_project"),
    Kind(r"imaps?:", "imap"),
    Kind(r"lmtp(\+unix)?:", "lmtp", endless=True),
    Kind(rf"https?://|lists\.apache\.org/|(?!.*{_FILE_ENDING})[\w.+-]+@[\w-]+(\.[\w-]+)+$", "ponymail"),
)


def kind_of(source: str) -> Kind | None:
    """None for a path. A file that exists is a file, whatever its name looks like."""
    if os.path.lexists(source):
        return None
    for kind in KINDS:
        if re.match(kind.pattern, source, re.IGNORECASE):
            return kind
    if scheme := re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", source):  # The rest may hold a password.
        raise RevtideError(
            f"{scheme[0]} is no kind of source: use a path, a list, asf:PROJECT, imaps:// or lmtp://"
        )
    return None


def endless(sources: Sequence[str]) -> bool:
    """Whether one of these makes sense only when following."""
    return any(kind and kind.endless for kind in map(kind_of, sources))


def feeds_for(sources: Sequence[str], context: Context) -> list[Feed]:
    feeds: list[Feed] = []
    paths: list[str] = []
    for source in sources:
        if not source.strip():
            raise RevtideError("a source is empty: is a variable not set?")
        if kind := kind_of(source):
            feeds.append(import_module(f"revtide.producer.feeds.{kind.module}").feed_for(source, context))
        elif context.follow and source != STANDARD_INPUT:
            feeds.append(import_module("revtide.producer.feeds.growing").feed_for(_expanded(source), context))
        else:
            paths.append(_expanded(source))
    distinct = {feed.name: feed for feed in feeds}
    return [*distinct.values(), *([Files(paths)] if paths else [])]


def _expanded(path: str) -> str:
    """No shell has seen a path from the config file."""
    return path if os.path.lexists(path) else os.path.expanduser(path)
