"""Signing in and out, for --logins. The form and `gradio_client` post to the same address."""

import secrets

from cachetools import TTLCache
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from demo.page.rendering import render

_COOKIE = "fewsight_login"
_MOST_FORM_BYTES = 4096


class Logins:
    def __init__(self, accounts: dict[str, str]) -> None:
        self._accounts = accounts
        self._signed_in: TTLCache[str, str] = TTLCache(100_000, 30 * 24 * 3600)

    def user(self, request: HTTPConnection) -> str | None:
        return self._signed_in.get(request.cookies.get(_COOKIE, ""))

    def form(self, request: HTTPConnection, refused: bool = False) -> Response:
        problem = "That name and password don't match." if refused else ""
        if _COOKIE in request.cookies and not refused:
            problem = "Please sign in again. Your work is saved."
        return HTMLResponse(render("login", problem), 401 if refused else 200)

    async def sign_in(self, request: Request) -> Response:
        if int(request.headers.get("content-length", _MOST_FORM_BYTES)) >= _MOST_FORM_BYTES:
            return self.form(request, refused=True)
        fields = await request.form()
        name, given = str(fields.get("username", "")).strip(), str(fields.get("password", ""))
        right = secrets.compare_digest(given.encode(), self._accounts.get(name, "").encode())
        if not (right and name in self._accounts):
            return self.form(request, refused=True)
        self._signed_in[token := secrets.token_urlsafe(32)] = name
        from_form = "text/html" in request.headers.get("accept", "")
        response = RedirectResponse("./", 303) if from_form else JSONResponse({"success": True})
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(_COOKIE, token, httponly=True, secure=secure)
        return response

    async def sign_out(self, request: Request) -> Response:
        self._signed_in.pop(request.cookies.get(_COOKIE, ""), None)
        response = RedirectResponse("./", 303)
        response.delete_cookie(_COOKIE)
        return response
