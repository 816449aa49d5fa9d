"""TLS and SASL, as aiokafka's options."""

import ssl
import time
from base64 import b64encode
from functools import cache
from typing import Any
from urllib.parse import quote_plus

from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import AuthenticationFailedError
from pydantic import BaseModel, ValidationError

from revtide.settings import Settings
from revtide.settings.secrets import read_secret
from revtide.support.errors import RevtideError

_TOKEN_SECONDS = 5
_GIVE_PASSWORD = "REVTIDE_SASL_PASSWORD or --sasl-password-file"


def security_options(settings: Settings) -> dict[str, Any]:
    options: dict[str, Any] = {"security_protocol": "PLAINTEXT"}
    if tls := settings.tls or settings.tls_ca_file or settings.tls_cert_file:
        options = {"security_protocol": "SSL", "ssl_context": _tls_context(settings)}
    if settings.sasl_mechanism or settings.sasl_username or settings.sasl_token_url:
        options |= {"security_protocol": "SASL_SSL" if tls else "SASL_PLAINTEXT", **_sasl_options(settings)}
    return options


def _tls_context(settings: Settings) -> ssl.SSLContext:
    file = settings.tls_ca_file
    try:
        context = ssl.create_default_context(cafile=file)
        if file := settings.tls_cert_file:
            context.load_cert_chain(file, settings.tls_key_file)
    except OSError as error:
        raise RevtideError(f"cannot use the TLS certificate in {file}: {error.strerror}") from None
    return context


def _sasl_options(settings: Settings) -> dict[str, Any]:
    secret = read_secret(settings.sasl_password, settings.sasl_password_file)
    if settings.sasl_mechanism == "OAUTHBEARER":
        if not secret or (settings.sasl_token_url and not settings.sasl_username):
            raise RevtideError(
                f"OAUTHBEARER needs a token in {_GIVE_PASSWORD}; or --sasl-token-url,"
                " with the client's id in --sasl-username and its secret in place of the token"
            )
        return {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": _Tokens(settings)}
    if settings.sasl_token_url:
        raise RevtideError("--sasl-token-url needs --sasl-mechanism OAUTHBEARER")
    if not (settings.sasl_mechanism and settings.sasl_username and secret):
        raise RevtideError(f"SASL needs --sasl-mechanism, --sasl-username, and {_GIVE_PASSWORD}")
    return {
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": secret,
    }


class NoTokenError(AuthenticationFailedError):  # type: ignore[misc]
    """One of aiokafka's errors, so that a client that is reconnecting tries again later."""


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """Asked for each new connection, so a token or a secret that has been replaced is picked up."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def extensions(self) -> dict[str, str]:
        pairs = (one.partition("=") for one in (self._settings.sasl_extensions or "").split(",") if one)
        return {name: value for name, _, value in pairs}

    async def token(self) -> str:
        settings = self._settings
        try:
            secret = read_secret(settings.sasl_password, settings.sasl_password_file) or ""
        except RevtideError as error:
            raise NoTokenError(str(error)) from None
        if not settings.sasl_token_url:
            return secret.strip()
        return await _issuer(
            settings.sasl_token_url, settings.sasl_username, secret, settings.sasl_scope
        ).token()


class _Grant(BaseModel):
    access_token: str
    expires_in: float = 60


class _Issuer:
    """OAuth's client credentials grant (RFC 6749, section 4.4). A token is used for half of its life."""

    def __init__(self, url: str, client: str, secret: str, scope: str | None) -> None:
        login = f"{quote_plus(client)}:{quote_plus(secret)}"
        self._url, self._login = url, b64encode(login.encode()).decode()
        self._form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        self._token, self._renew_at = "", 0.0

    async def token(self) -> str:
        if time.time() >= self._renew_at:
            grant = await self._ask()
            self._token, self._renew_at = grant.access_token, time.time() + grant.expires_in / 2
        return self._token

    async def _ask(self) -> _Grant:
        import aiohttp

        try:
            async with aiohttp.request(
                "POST",
                self._url,
                data=self._form,
                headers={"Authorization": f"Basic {self._login}"},
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(_TOKEN_SECONDS),
            ) as response:
                if response.status == 200:
                    return _Grant.model_validate_json(await response.read())
                problem = f"answered {response.status}; check the client's id, its secret and --sasl-scope"
        except ValidationError:
            problem = "did not answer with a token"
        except (aiohttp.ClientError, TimeoutError) as error:
            problem = f"cannot be reached ({str(error) or 'no answer'})"
        raise NoTokenError(f"the token service at {self._url} {problem}")


_issuer = cache(_Issuer)
