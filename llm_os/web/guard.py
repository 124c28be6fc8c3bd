"""Middleware that refuses other sites' requests, forbids remote images and tells the page who is visiting."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

# Set on every request, replacing whatever the visitor sent.
LOCAL_HEADER = "x-llm-os-local"
ADDRESS_HEADER = "x-llm-os-address"

_FORWARDING = ("forwarded", "x-forwarded-", "x-real-ip", "via", "cf-connecting-ip", "true-client-ip")
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "img-src 'self' data: blob:; media-src 'self' data: blob:; frame-ancestors 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        headers = MutableHeaders(scope=scope)
        if scope.get("method") not in ("GET", "HEAD") and _is_cross_site(headers):
            refusal = PlainTextResponse("Requests from other sites are refused.", 403)
            await (refusal if scope["type"] == "http" else WebSocketClose(1008))(scope, receive, send)
            return
        peer = (scope.get("client") or [""])[0]
        headers[LOCAL_HEADER] = "yes" if is_plainly_local(peer, headers) else "no"
        headers[ADDRESS_HEADER] = peer

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        await self._app(scope, receive, send_with_policy)


def is_plainly_local(peer: str, headers: Headers) -> bool:
    """A proxy on this machine makes every peer loopback, and a rebound DNS name does the same for a web page."""
    if any(name.startswith(_FORWARDING) for name in headers):
        return False
    urls = [f"//{headers.get('host', '')}", *headers.getlist("origin")]
    try:
        hosts = [peer, *(urlsplit(url).hostname or "" for url in urls)]
        return all(host == "localhost" or ipaddress.ip_address(host).is_loopback for host in hosts)
    except ValueError:
        return False


def _is_cross_site(headers: Headers) -> bool:
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] not in (
        headers.get("host"),
        headers.get("x-forwarded-host"),
    )
