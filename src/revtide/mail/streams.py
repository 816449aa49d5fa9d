"""Reading that never holds a whole file, and never loses what came before a failure."""

import io
from collections.abc import Callable, Iterator
from typing import IO, BinaryIO, cast

BLOCK_BYTES = 128 * 1024


def _reader(stream: IO[bytes]) -> Callable[[int], bytes]:
    """``read`` would drop what it had gathered when a cut archive raises; ``read1`` gathers nothing."""
    return stream.read1 if isinstance(stream, io.BufferedIOBase) else stream.read


def blocks(stream: IO[bytes]) -> Iterator[bytes]:
    read = _reader(stream)
    while block := read(BLOCK_BYTES):
        yield block


def read_up_to(stream: IO[bytes], limit: int) -> bytes:
    """Everything, or else a little more than the limit."""
    data = bytearray()
    for block in blocks(stream):
        data += block
        if len(data) > limit:
            break
    return bytes(data)


def line_batches(stream: IO[bytes], limit: int) -> Iterator[list[bytes]]:
    """Each block's lines, without their line feeds. One past the limit comes cut, but still past it."""
    held = bytearray()
    for block in blocks(stream):
        first, *others = block.split(b"\n")
        if len(held) <= limit:
            held += first
        if others:
            yield [bytes(held), *others[:-1]]
            held = bytearray(others[-1])
    if held:
        yield [bytes(held)]


class Tap(io.RawIOBase):
    """A stream whose start can be looked at before it is read, and that reports each amount it takes in."""

    def __init__(self, stream: IO[bytes], report: Callable[[int], None], *, seekable: bool = False) -> None:
        self._stream, self._read, self._report = stream, _reader(stream), report
        self._seekable = seekable
        self._ahead = b""
        self._failure: Exception | None = None

    @property
    def stream(self) -> BinaryIO:
        """The same object, under the type that readers ask for."""
        return cast(BinaryIO, self)

    def head(self, size: int) -> bytes:
        """The next bytes, left unread. A failure waits until the bytes before it have been read."""
        try:
            while len(self._ahead) < size and (block := self._take(size - len(self._ahead))):
                self._ahead += block
        except Exception as failure:
            if not self._ahead:
                raise
            self._failure = failure
        return self._ahead[:size]

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return self.readall()
        if not self._ahead:
            return self._take(size)
        block, self._ahead = self._ahead[:size], self._ahead[size:]
        return block

    def seekable(self) -> bool:
        return self._seekable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        unread, self._ahead = len(self._ahead), b""
        return self._stream.seek(offset - unread if whence == io.SEEK_CUR else offset, whence)

    def readable(self) -> bool:
        return True

    def _take(self, size: int) -> bytes:
        if self._failure:
            raise self._failure
        # A file on disk fills the request, as zipfile expects of it.
        block = self._stream.read(size) if self._seekable else self._read(size)
        self._report(len(block))
        return block
