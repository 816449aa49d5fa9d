"""Secrets come from the environment or a file, never from a flag."""

from pathlib import Path

from pydantic import SecretStr

from revtide.support.errors import RevtideError


def read_secret(value: SecretStr | None, file: Path | None) -> str | None:
    """The file wins, and is read on every call, so a rotated secret is picked up."""
    if file is None:
        return value.get_secret_value() if value else None
    try:
        return file.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise RevtideError(f"cannot read the secret in {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RevtideError(f"cannot read the secret in {file}: it is not UTF-8 text") from None
