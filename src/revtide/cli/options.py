"""Turns settings into flags, so that each flag is also a variable and a key in the file."""

import inspect
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from revtide.cli.terminal import start_logging
from revtide.model.rules import Rules
from revtide.settings import Settings
from revtide.settings.loading import flag_name, load_settings

KAFKA = (
    "broker", "prefix", "partitions", "replication", "tls", "tls_ca_file", "tls_cert_file", "tls_key_file",
    "sasl_mechanism", "sasl_username", "sasl_password_file",
    "sasl_token_url", "sasl_scope", "sasl_extensions", "keep_replica",
)  # fmt: skip
STORE = ("db", *KAFKA)
RULES = (*Rules.model_fields, "stages")

_LISTING_EVERY_FLAG = ("init", "worker", "rebuild")
_SELDOM_NEEDED = {*RULES, *KAFKA} - {"broker", "prefix"}
_UNLISTED = "Further flags, such as the rules and Kafka's TLS and SASL, are listed by `revtide init --help`."
_METAVARS = {"as_of": "DAY", "broker": "HOST:PORT", "sasl_mechanism": "NAME"}

Command = Callable[..., None]


def with_settings(*keys: str, describe: Mapping[str, str] | None = None) -> Callable[[Command], Command]:
    """Give a command a flag for each of these settings, and pass it ``settings`` as its first argument.

    ``describe`` replaces the help of flags that mean something narrower in this command.
    """

    def decorate(function: Command) -> Command:
        names = list(dict.fromkeys((*keys, *["project"] * ("repo" in keys), "config", "verbose")))

        def command(**arguments: Any) -> None:
            flags = {name: arguments.pop(f"flag_{name}") for name in names}
            settings = load_settings({k: v for k, v in flags.items() if v != []}, function.__name__)
            start_logging(verbose=settings.verbose)
            function(settings, **arguments)

        hidden = () if function.__name__ in _LISTING_EVERY_FLAG else _SELDOM_NEEDED.intersection(names)
        own = list(inspect.signature(function, eval_str=True).parameters.values())[1:]
        parameters = [
            *own,
            *(_flag(name, (describe or {}).get(name), hidden=name in hidden) for name in names),
        ]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        command.__name__, command.__doc__ = function.__name__, function.__doc__
        command.epilog = _UNLISTED if hidden else None  # type: ignore[attr-defined]
        return command

    return decorate


def _flag(key: str, description: str | None, *, hidden: bool) -> inspect.Parameter:
    """Values stay text here: the settings model alone decides what is valid."""
    field, name = Settings.model_fields[key], flag_name(key)
    types = {field.annotation, *typing.get_args(field.annotation)}
    help_text = description or field.description or ""
    kind: Any = str | None
    if field.annotation is bool:
        kind = bool | None
    elif typing.get_origin(field.annotation) in (tuple, list, dict):
        kind = list[str] | None
    elif field.default is not None:
        help_text += f" Default: {field.default}."
    metavar = _METAVARS.get(key) or ("PATH" if Path in types else "N" if types & {int, float} else "TEXT")
    option = typer.Option(
        f"--{name}/--no-{name}" if key in ("drop_text", "keep_replica") else f"--{name}",
        *(["-o"] if key == "output" else []),
        help=help_text,
        metavar=metavar,
        show_default=False,
        hidden=hidden,
    )
    return inspect.Parameter(
        f"flag_{key}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )
