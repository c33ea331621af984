"""Serving over HTTP: loopback by default, and a token for any other address."""

import hmac
import ipaddress
from collections.abc import Sequence

from fastmcp import FastMCP
from fastmcp.server.auth import AccessToken, TokenVerifier
from starlette.applications import Starlette

from nuscope.model.errors import Refused

PATH = "/mcp"
MIN_TOKEN_CHARACTERS = 24
MAX_REQUEST_BYTES = 4 * 2**20
_MAKE_A_TOKEN = "Set NUSCOPE_TOKEN to a secret, such as the output of `openssl rand -hex 24`."


class _SharedSecret(TokenVerifier):
    def __init__(self, secret: str) -> None:
        super().__init__()
        self._secret = secret.encode()

    async def verify_token(self, token: str) -> AccessToken | None:
        if not hmac.compare_digest(token.encode(), self._secret):
            return None
        return AccessToken(token=token, client_id="token holder", scopes=[])


def http_app(server: FastMCP, host: str, token: str | None, names: Sequence[str] = ()) -> Starlette:
    """The application to serve at `host`. `names` are further host names that clients may use."""
    if not token and (names or not _is_loopback(host)):
        raise Refused("Other machines could reach this server, so it needs a token.", _MAKE_A_TOKEN)
    if token and len(token) < MIN_TOKEN_CHARACTERS:
        raise Refused(f"The token has under {MIN_TOKEN_CHARACTERS} characters.", _MAKE_A_TOKEN)
    # All given as arguments, so that no .env file in the working folder can loosen them.
    return server.http_app(
        PATH,
        host_origin_protection=True,
        allowed_hosts=[host, *names],
        allowed_origins=[],
        max_request_body_size=MAX_REQUEST_BYTES,
        auth=_SharedSecret(token) if token else None,
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
