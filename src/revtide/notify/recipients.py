"""Who gets a message. A destination's URL is a secret, so no part of it leaves this module."""

import copy
import hashlib
import re
from typing import Any
from urllib.parse import unquote

import apprise
from apprise.plugins import url_to_dict

from revtide.model.selection import Selection
from revtide.notify.digest import Message
from revtide.notify.failures import listening
from revtide.settings import Settings
from revtide.settings.secrets import read_secret
from revtide.support.errors import RevtideError

_OWNER = re.compile(r"@?([\w-]+)\s*[\s=:,]\s*(?=\w+://)")
_NEXT_URL = re.compile(r"[\s,]+(?=\w+://)")
"""A comma or a space parts two only before a scheme, since either may be inside one."""


class Recipient:
    """One address, channel or room of a destination. Each is served, tried again and remembered alone."""

    def __init__(self, url: str, target: str | None, service: Any, name: str, login: str | None) -> None:
        self.name, self.login = f"{name} ({service.service_name})", login
        self.url_secret = hashlib.sha256(url.encode()).digest()
        self.secret = hashlib.sha256(f"{url} {target}".encode()).digest() if target else self.url_secret
        self._url, self._service = url, service

    def fits(self, message: Message) -> bool:
        """Whether the service would get it whole, once Apprise has escaped it and added its subject."""
        service, bodies = copy.copy(self._service), list[str]()
        for sender in ("send", "send_text", "send_html", "send_markdown"):
            setattr(service, sender, lambda body, **_: bodies.append(body))
        for overflow in (apprise.OverflowMode.UPSTREAM, apprise.OverflowMode.TRUNCATE):
            _notify(service, message, overflow)
        if len(set(bodies)) != 1:
            return False
        text = f"{message.subject}\r\n{bodies[0]}" if service.overflow_amalgamate_title else bodies[0]
        length = len(text.encode("utf-16-le")) // 2  # An emoji can count twice.
        lines = message.body.count("\n") + 1 + (service.title_maxlen <= 0)
        return length <= service.body_maxlen and not 0 < service.body_max_line_count < lines

    def send(self, message: Message, deadline_seconds: float) -> None:
        """It blocks, and raises a DeliveryError. The caller keeps the deadline."""
        service = copy.copy(self._service)
        # Apprise would give up on a slow answer after 4 seconds, and each further try would be a copy.
        service.socket_connect_timeout = service.socket_read_timeout = deadline_seconds + 1
        if service.protocol == "json":
            service.payload_extras = message.data | service.payload_extras
        with listening() as evidence:
            try:
                if _notify(service, message, apprise.OverflowMode.TRUNCATE):
                    return
            except Exception as error:  # A plugin's own fault must not end the run for the others.
                evidence.complaint = evidence.complaint or repr(error)
        failure = evidence.failure()
        failure.args = (self._without_url(str(failure)),)
        raise failure

    def _without_url(self, text: str) -> str:
        rest = self._url.partition("://")[2]
        names = re.findall(r"[?&](\w+)=", rest)
        secrets = set(re.findall(r"\w+", f"{rest} {unquote(rest)}".lower())) - set(names)
        return re.sub(
            r"\w+", lambda word: "*" if word[0].lower() in secrets else word[0], " ".join(text.split())
        )


def _notify(service: Any, message: Message, overflow: apprise.OverflowMode) -> bool:
    text = apprise.NotifyFormat.TEXT
    return bool(service.notify(message.body, message.subject, overflow=overflow, body_format=text))


def readers_of(settings: Settings, login: str | None) -> dict[Recipient, str | None]:
    """Whose queue each recipient of this run gets. None stands for the attention list."""
    recipients = _recipients(settings)
    if not settings.everyone:
        theirs = [one for one in recipients if login and one.login == Selection(key=login).key]
        if recipients and not (theirs := theirs or [one for one in recipients if one.login is None]):
            whose = f"none is {login}'s" if login else "the attention list needs one that is nobody's"
            raise RevtideError(f"each URL has a login before it, and {whose}; see --everyone")
        return dict.fromkeys(theirs, login)
    if login is not None:
        raise RevtideError("give a login or --everyone, not both")
    if not any(one.login for one in recipients):
        raise RevtideError(
            "--everyone needs lines such as `octocat URL` in REVTIDE_NOTIFY_URL or --notify-url-file"
        )
    return {one: one.login for one in recipients}


def _recipients(settings: Settings) -> list[Recipient]:
    """A line holds URLs, after the login of the person whose own they are, if they are anyone's."""
    urls: dict[tuple[str, str | None], None] = {}
    text = read_secret(settings.notify_url, settings.notify_url_file) or ""
    for line in map(str.strip, text.splitlines()):
        if line and not line.startswith("#"):
            owner = _OWNER.match(line)
            login, rest = (owner[1].lower(), line[owner.end() :]) if owner else (None, line)
            urls.update({(url, login): None for url in _NEXT_URL.split(rest)})
    recipients = []
    for position, (url, login) in enumerate(urls, 1):
        with listening():
            services = _services(url, position)
        for place, (target, service) in enumerate(services.items(), 1):
            name = f"URL number {position}" + (f", recipient {place}" if target else "")
            recipients.append(Recipient(url, target, service, name, login))
    return recipients


def _services(url: str, position: int) -> dict[str | None, Any]:
    """By target, or under None where the URL has only one."""

    def service_for(**changes: object) -> Any:
        asset = apprise.AppriseAsset(interpret_emojis=False)
        return apprise.Apprise.instantiate(copy.deepcopy(parts) | {"retry": 0} | changes, asset=asset)

    parts = url_to_dict(url)  # type: ignore[no-untyped-call]
    if not parts or (whole := service_for()) is None:
        hint = "jsons://HOST/PATH for a webhook, or mailtos://USER:PASSWORD@HOST for mail"
        raise RevtideError(f"URL number {position} is not one that Apprise can use: write {hint}")
    if whole.protocol == "mailto":
        addresses = [*(address for _, address in whole.targets), *sorted(whole.cc | whole.bcc)]
        each = {address: service_for(targets=[address], cc=None, bcc=None) for address in addresses}
    else:
        each = {str(target): service_for(targets=[target]) for target in parts.get("targets") or ()}
        if None in each.values() or sum(map(len, each.values())) != len(whole):
            each = {}  # One request serves them all.
    return {**each} if len(each) > 1 else {None: whole}
