"""Types for settings that people write in TOML, on a command line or in a variable."""

import json
import re
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from revtide.model.events import LOGIN_PATTERN


def split_words(value: Any) -> Any:
    """``a,b`` and ``["a", "b"]`` mean the same, and so does a flag given twice."""
    if isinstance(value, str):
        value = json.loads(value) if value.lstrip().startswith("[") else [value]
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return [word.strip() for item in value for word in item.split(",") if word.strip()]
    return value


def split_pairs(value: Any) -> Any:
    """``old=new,older=new`` means the same as a table."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        return json.loads(value)
    if not isinstance(value, str | list):
        return value
    entries = (re.sub(r"\s*=\s*", "=", str(entry)) for entry in split_words(value))
    pairs = [word.partition("=") for entry in entries for word in entry.split()]
    if not all(equals for _, equals, _ in pairs):
        raise ValueError("write each entry as old=new")
    return {old: new for old, _, new in pairs}


def login_of(typed: str, *, wildcards: bool = False) -> str:
    """In lower case and without ``@``. Raises ValueError if it cannot be a login."""
    login = typed.strip().removeprefix("@").lower()
    if not re.fullmatch(LOGIN_PATTERN, login.replace("*", "x") if wildcards else login):
        raise ValueError(f"{typed!r} is not a GitHub login")
    return login


def _logins_in(entries: tuple[str, ...], *, wildcards: bool = False) -> tuple[str, ...]:
    typed = " ".join(entries).replace(";", " ").split()
    return tuple(sorted({login_of(one, wildcards=wildcards) for one in typed}))


Words = Annotated[tuple[str, ...], BeforeValidator(split_words)]
Pairs = Annotated[dict[str, str], BeforeValidator(split_pairs)]
Login = Annotated[str, AfterValidator(login_of)]
Logins = Annotated[Words, AfterValidator(_logins_in)]
"""Apart by commas or spaces. They come out sorted."""
LoginPatterns = Annotated[Words, AfterValidator(partial(_logins_in, wildcards=True))]
