"""What stands between the network and Gradio."""

import re
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from demo.options import is_loopback
from demo.server.logins import Logins

VISITOR_COOKIE = "fewsight_visitor"

# Gradio's ways to serve files and to fetch addresses. The page uses none of them.
_CLOSED = re.compile(r"/(file[=/]|proxy=|deep_link|process_recording|stream/|vibe-|dev/reload)")
# Gradio asks itself for the last of these as it starts.
_OPEN_TO_ALL = ("/login", "/logout", "/favicon.ico", "/gradio_api/startup-events")
_HEADERS = {
    "content-security-policy": (
        "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'"
    ),
    "referrer-policy": "same-origin",
}


class Guard:
    """Refuses other websites' requests and strangers, and gives each browser a random name."""

    def __init__(self, app: ASGIApp, loopback_only: bool, logins: Logins | None = None) -> None:
        self.app, self.loopback_only, self.logins = app, loopback_only, logins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        if refusal := self._refusal(request):
            return await PlainTextResponse(refusal, 403)(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if scope["path"] == "/":
                    headers["cache-control"] = "no-store"  # or Back shows it after signing out
                    token = request.cookies.get(VISITOR_COOKIE, "")
                    token = token if re.fullmatch("[0-9a-f]{32}", token) else secrets.token_hex(16)
                    rules = "HttpOnly; SameSite=Lax; Path=/; Max-Age=31536000"
                    headers.append("set-cookie", f"{VISITOR_COOKIE}={token}; {rules}")
            await send(message)

        await (self._challenge(request) or self.app)(scope, receive, with_headers)

    def _challenge(self, request: HTTPConnection) -> Response | None:
        """For a visitor who has yet to sign in."""
        path = request.scope["path"]
        request.state.user = self.logins and self.logins.user(request)
        if not self.logins or request.state.user or path in _OPEN_TO_ALL:
            return None
        return self.logins.form(request) if path == "/" else PlainTextResponse("Sign in.", 401)

    def _refusal(self, request: HTTPConnection) -> str | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        # A foreign site can point its own name at 127.0.0.1, but the Host header gives it away.
        if self.loopback_only and not is_loopback(re.sub(r":\d+$", "", host)):
            return "Open this page as 127.0.0.1 or localhost."
        foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if (origin and urlsplit(origin).netloc != host) or (
            foreign and request.scope["path"] != "/"
        ):
            return "Other websites may not use this page."
        return "This page serves no files." if _CLOSED.search(request.scope["path"]) else None
