"""Where a result goes and in which format. A file appears whole or not at all."""

import os
import secrets
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from revtide.support.errors import RevtideError

DRAFTS = ".revtide-*.part"


def destination(output: Path | None, store: Path) -> Path | None:
    """None stands for standard output."""
    if output is None or str(output) == "-":
        return None
    path = output.expanduser()
    if path.exists() and store.exists() and path.samefile(store):
        raise RevtideError(f"{output} is the store itself: give --output another name")
    return path


def choose_format(asked: str | None, path: Path | None, spellings: Mapping[str, str]) -> str:
    """The format asked for, else the one that the suffix tells, else the first of ``spellings``."""
    formats = list(dict.fromkeys(spellings.values()))
    choices = f"{', '.join(formats[:-1])} or {formats[-1]}"
    word = asked or (path.suffix[1:] if path else "")
    if not word:
        return formats[0]
    if (known := spellings.get(word.strip().lower())) is not None:
        return known
    if asked:
        raise RevtideError(f"--format: there is no format {asked!r} here: choose {choices}")
    raise RevtideError(f"{path}: revtide does not write .{word} files: give --format {choices}")


@contextmanager
def written_whole(path: Path | None) -> Iterator[BinaryIO]:
    """An older file stays as it is until the block has ended well."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with path.open("wb") as out:
            yield out
    else:
        yield from _replacing(path)


def _replacing(path: Path) -> Iterator[BinaryIO]:
    """What is written has no name until it is whole, so that not even a killed process leaves it behind."""
    final = path.resolve()
    draft = final.with_name(DRAFTS.replace("*", secrets.token_hex(4)))
    try:
        nameless = tempfile.TemporaryFile(dir=final.parent)  # noqa: SIM115
    except OSError as error:
        raise RevtideError(f"cannot write {path}: {error.strerror}") from None
    with nameless:
        yield nameless
        nameless.seek(0)
        usual = signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
        try:
            with draft.open("xb") as out:
                if final.exists():
                    draft.chmod(final.stat().st_mode)
                shutil.copyfileobj(nameless, out)
                out.flush()
                os.fsync(out.fileno())
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
            signal.signal(signal.SIGTERM, usual)
