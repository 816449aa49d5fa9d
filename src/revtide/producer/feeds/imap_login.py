"""Reads an ``imaps://`` source, and logs in to the server that it names."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import unquote

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from revtide.producer.feeds.feed import OutageError
from revtide.settings import Settings
from revtide.settings.secrets import read_secret
from revtide.support.errors import RevtideError

TIMEOUT_SECONDS = 60

_URL = re.compile(
    r"(?i)imaps://(?P<user>[^/]+)@(?P<host>[\w.-]+|\[[0-9a-f:]+\])(?::(?P<port>[0-9]{1,5}))?(?:/(?P<box>.*))?"
)


class Mailbox(NamedTuple):
    user: str
    host: str
    port: int
    folder: str

    def __str__(self) -> str:
        port = "" if self.port == 993 else f":{self.port}"
        return f"imaps://{self.user}@{self.host}{port}/{self.folder}"


def read_url(source: str) -> Mailbox:
    """No error repeats the source, which may hold a password."""
    if not source.lower().startswith("imaps:"):
        raise RevtideError("imap:// would send the password unencrypted: use imaps://")
    match = _URL.fullmatch(source)
    if match and ":" in match["user"]:
        raise RevtideError(
            "a password in an imaps:// source shows in process lists: "
            "remove it, and set REVTIDE_IMAP_PASSWORD or --imap-password-file"
        )
    if not match or not 0 < (port := int(match["port"] or 993)) < 65536:
        raise RevtideError("write an IMAP source as imaps://USER@HOST[:PORT]/MAILBOX, with no password")
    folder = unquote(match["box"] or "").strip("/") or "INBOX"
    return Mailbox(unquote(match["user"]), match["host"].lower(), port, folder)


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise RevtideError(
            f"the server's certificate is not trusted ({error.verify_message}); "
            "for a private CA, give --imap-ca-file"
        ) from None
    except (IMAPClientError, OSError) as error:
        raise OutageError(f"the connection failed: {getattr(error, 'strerror', None) or error}") from None


def log_in(mailbox: Mailbox, settings: Settings) -> IMAPClient:
    """Secrets are read anew each time, as a token lasts about an hour. A token beats a password."""
    token = read_secret(settings.imap_token, settings.imap_token_file)
    secret = token or read_secret(settings.imap_password, settings.imap_password_file)
    if not secret:
        raise RevtideError(
            "no password or token: set REVTIDE_IMAP_PASSWORD or REVTIDE_IMAP_TOKEN, "
            "or give --imap-password-file or --imap-token-file"
        )
    host = mailbox.host.strip("[]")
    client = IMAPClient(host, mailbox.port, ssl_context=_trust(settings), timeout=TIMEOUT_SECONDS)
    try:
        if token:
            client.oauth2_login(mailbox.user, token)
        elif (mailbox.user + secret).isascii():
            client.login(mailbox.user, secret)
        else:
            client.plain_login(mailbox.user, secret)  # LOGIN takes only ASCII.
    except BaseException as error:
        hang_up(client)
        if not isinstance(error, IMAPClientError):
            raise
        answer = re.sub(r"^b(['\"])(.*)\1$", r"\2", str(error)).replace(secret, "…")
        # The library reports a line that drops during the login as a refusal.
        dropped = not isinstance(error, LoginError) or isinstance(error.__context__, IMAPClientAbortError)
        if dropped or "[UNAVAILABLE]" in answer:
            raise OutageError(f"the login failed: {answer}") from None
        raise RevtideError(f"the server refused the login: {answer}") from None
    return client


def hang_up(client: IMAPClient) -> None:
    """Without a goodbye, which a dead server would keep waiting."""
    with suppress(OSError):
        client.shutdown()


def _trust(settings: Settings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.imap_ca_file)
    except OSError as error:
        raise RevtideError(f"cannot use the CA file {settings.imap_ca_file}: {error.strerror}") from None
