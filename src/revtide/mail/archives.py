"""Opens folders, and compression and archives by their first bytes, down to the plain files in them."""

import bz2
import codecs
import gzip
import lzma
import os
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from revtide.mail.limits import FREE_EXPANSION_BYTES, MAX_EXPANSION, MAX_NESTING, TOO_DEEP, PastLimitError
from revtide.mail.streams import Tap

T = TypeVar("T")

_NEVER_MAIL = {".git", "__MACOSX"}


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A file that could not be read to its end."""

    place: str
    reason: str


_WRAPPERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\xff\xfe|\xfe\xff": lambda stream: codecs.EncodedFile(stream, "utf-8", "utf-16", "replace"),
}
_UNSUPPORTED = {b"\x28\xb5\x2f\xfd": "Zstandard", b"7z\xbc\xaf": "7-Zip", b"Rar!": "RAR", b"!BDN": "Outlook"}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, UnicodeError)
_ENCRYPTED = 0x1
_EXPANDS = f"it expands past the limit of {MAX_EXPANSION} times its size"


class Unpacker(Generic[T]):
    """Gives each plain file within one input to ``read``. Everything in that input shares one allowance."""

    def __init__(
        self, read: Callable[[Tap, str], Iterator[T]], advance: Callable[[int], None] | None = None
    ) -> None:
        self._read, self._advance = read, advance
        self._allowance = FREE_EXPANSION_BYTES

    def unpack(
        self, open_input: Callable[[], Any], place: str, *, seekable: bool = False, depth: int = 0
    ) -> Iterator[T | Unreadable]:
        """``open_input`` gives a context manager of a stream. A failure ends only the file that it is in."""
        try:
            if depth > MAX_NESTING:
                raise PastLimitError(f"archives are {TOO_DEEP}")
            with open_input() as stream:
                tap = Tap(
                    stream, self._spend if depth else self._earn, seekable=seekable and stream.seekable()
                )
                yield from self._contents(tap, place, depth)
        except (PastLimitError, NotImplementedError, *_DAMAGE) as failure:
            yield Unreadable(place, _reason(failure))

    def _contents(self, tap: Tap, place: str, depth: int) -> Iterator[T | Unreadable]:
        head = tap.head(512)
        descend = partial(self.unpack, depth=depth + 1)
        if wrapper := next((opener for magic, opener in _WRAPPERS.items() if re.match(magic, head)), None):
            yield from descend(partial(wrapper, tap), place)
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            for name, open_member in _zip_members(tap, self._credit if not depth else lambda _: None):
                yield from descend(open_member, f"{place}/{name}")
        elif head[257:263] in (b"ustar\x00", b"ustar ") and b"\x00" in head[:157]:
            for name, open_member in _tar_members(tap):
                yield from descend(open_member, f"{place}/{name}")
        elif kind := _UNSUPPORTED.get(head[:4]):
            raise NotImplementedError(f"{kind} files are not supported; unpack or export it first")
        else:
            yield from self._read(tap, place)

    def _earn(self, amount: int) -> None:
        self._credit(amount)
        if self._advance:
            self._advance(amount)

    def _credit(self, amount: int) -> None:
        self._allowance += amount * MAX_EXPANSION

    def _spend(self, amount: int) -> None:
        self._allowance -= amount
        if self._allowance < 0:
            self._allowance = 0  # The next member of an archive starts without this one's debt.
            raise PastLimitError(_EXPANDS)


def _zip_members(tap: Tap, reread: Callable[[int], None]) -> Iterator[tuple[str, Callable[[], IO[bytes]]]]:
    """A zip file's index is at its end, so one that comes as a stream goes to disk first."""
    with ExitStack() as stack:
        source: IO[bytes] = tap.stream
        if not tap.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(tap.stream, copy)
            source = Tap(copy, reread, seekable=True).stream
        archive = stack.enter_context(zipfile.ZipFile(source))
        for member in archive.infolist():
            if not member.is_dir() and not member.filename.startswith("__MACOSX/"):
                yield member.filename, partial(_open_zip_member, archive, member)


def _open_zip_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & _ENCRYPTED:
        raise NotImplementedError("it is encrypted; unpack it first")
    if member.file_size > FREE_EXPANSION_BYTES + MAX_EXPANSION * member.compress_size:
        raise PastLimitError(_EXPANDS)
    return archive.open(member)


def _tar_members(tap: Tap) -> Iterator[tuple[str, Callable[[], Any]]]:
    with tarfile.open(fileobj=tap.stream, mode="r|") as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # It would remember every one.
            if member.isfile() and not member.issparse():
                yield member.name, partial(archive.extractfile, member)


def _reason(failure: Exception) -> str:
    if isinstance(failure, PastLimitError | NotImplementedError):
        return str(failure)
    if isinstance(failure, EOFError):
        return "it is cut short, as after an interrupted download; the whole mails before the cut were read"
    if isinstance(failure, OSError) and failure.strerror:
        return failure.strerror
    return f"it is damaged or cut short ({failure})"


def files_under(path: Path) -> Iterator[Path | Unreadable]:
    """The path itself, or every regular file below it, by name. A folder is entered once, however linked."""
    if not os.path.isdir(path):
        yield path
        return
    failures: list[OSError] = []
    seen = {os.path.realpath(path)}
    for folder, folders, names in os.walk(path, onerror=failures.append, followlinks=True):
        # A Maildir's tmp holds mail that is still being written.
        skipped = _NEVER_MAIL | {"tmp"} if "cur" in folders and "new" in folders else _NEVER_MAIL
        folders[:] = [name for name in sorted(folders) if name not in skipped and _is_new(folder, name, seen)]
        for name in sorted(names):
            file = Path(folder, name)
            if os.path.isfile(file) or not os.path.exists(file):  # Opening a pipe would wait for ever.
                yield file
    for failure in failures:
        yield Unreadable(str(failure.filename), failure.strerror or str(failure))


def _is_new(parent: str, name: str, seen: set[str]) -> bool:
    known = len(seen)
    seen.add(os.path.realpath(os.path.join(parent, name)))
    return len(seen) > known
