"""The page's own routes. Each checks the visitor, and nothing that they send may be cached."""

import asyncio
import shutil
import threading
import time
from contextlib import suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from cachetools import TTLCache
from pydantic import BaseModel, Field, ValidationError
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from core.errors import FewsightError, UnreadableError
from demo.options import ServerOptions
from demo.page import gallery
from demo.page.actions.messages import act, upload
from demo.page.rendering import STATIC
from demo.page.screen import draw
from demo.page.visit import Place, Visit
from demo.server.guards import VISITOR_COOKIE
from demo.server.uploads import receive
from demo.work.jobs import explained
from demo.work.transfers import Transfers
from demo.work.workspace import Workspace

_PRIVATE = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
_PROGRESS_SECONDS, _CHECK_SECONDS, _LONGEST_WATCH_SECONDS = 0.3, 2, 20


class Caller(BaseModel):
    """With `place`, any request can begin a visit: after a reload, or after a restart."""

    visit: str = Field(max_length=64)
    place: Place


class Act(Caller):
    message: dict[str, Any]
    number: int = 0  # the page counts its messages


class Watch(Caller):
    version: str = ""
    shown: dict[str, str] = {}  # the stamp of each slot that the page has


class PageRoutes:
    def __init__(self, options: ServerOptions, transfers: Transfers, root: Path) -> None:
        self._options, self._transfers, self._root = options, transfers, root
        self._visits: TTLCache[tuple[str, str], Visit] = TTLCache(128, 1800)
        self._lock = threading.Lock()

    def routes(self) -> list[BaseRoute]:
        plotly = str(files("plotly") / "package_data" / "plotly.min.js")
        posts = (self.watch, self.act, self.upload)
        return [
            *(Route(f"/page/{h.__name__}", _answering(h), methods=["POST"]) for h in posts),
            Route("/page/picture/{project}/{mark}/{part}", self.picture),
            Route("/page/drawing/{name}", self.drawing),
            Route("/page/download/{token}", self.download),
            Route("/page/plotly.js", lambda _: FileResponse(plotly, media_type="text/javascript")),
            Mount("/page/static", _Scripts(directory=STATIC)),
        ]

    async def act(self, request: Request) -> dict[str, Any]:
        sent = Act.model_validate_json(await request.body())
        visit = await run_in_threadpool(self._visit, request, sent)
        await run_in_threadpool(act, visit, sent.message, sent.place.project, sent.number)
        return {}

    async def upload(self, request: Request) -> dict[str, Any]:
        scratch = self._transfers.scratch()
        try:
            announced, named = await receive(request.stream(), Path(scratch.name))
            caller = Caller.model_validate(announced.caller)
            visit = await run_in_threadpool(self._visit, request, caller)
        except BaseException:
            scratch.cleanup()
            raise
        meant = caller.place.project
        await run_in_threadpool(upload, visit, named, scratch, announced.target, meant)
        return {}

    async def watch(self, request: Request) -> dict[str, Any]:
        """Answers once there is something new to show, or progress to report."""
        sent = Watch.model_validate_json(await request.body())
        visit = await run_in_threadpool(self._visit, request, sent)
        news, opened = asyncio.Event(), visit.opened
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, news.set)
        opened.watchers.add(wake)
        visit.watchers.add(wake)
        try:
            end = time.monotonic() + _LONGEST_WATCH_SECONDS
            while sent.version == visit.version and time.monotonic() < end:
                # Drawing a large project must not take the time that its jobs need.
                pause = max(_PROGRESS_SECONDS, 10 * visit.drawing_seconds)
                with suppress(TimeoutError):
                    await asyncio.wait_for(news.wait(), pause if visit.busy else _CHECK_SECONDS)
                if visit.busy or news.is_set():
                    break
                await run_in_threadpool(visit.look_for_changes)
        finally:
            opened.watchers.discard(wake)
            visit.watchers.discard(wake)
        return await run_in_threadpool(draw, visit, sent.shown)

    def picture(self, request: Request) -> Response:
        project_id, mark_id, part = request.path_params.values()
        try:
            opened = self._workspace(request).open(project_id)
            try:
                content, kind = gallery.picture(opened.project, mark_id, part)
            except UnreadableError:
                opened.changed()  # so that the page names it
                raise
        except FewsightError:
            return PlainTextResponse("There is no such picture.", 404, _PRIVATE)
        return Response(content, headers=_PRIVATE, media_type=kind)

    def drawing(self, request: Request) -> Response:
        found = gallery.drawing(self._workspace(request).owner, request.path_params["name"])
        if found is None:
            return PlainTextResponse("There is no such picture.", 404, _PRIVATE)
        return Response(found[0], headers=_PRIVATE, media_type=found[1])

    def download(self, request: Request) -> Response:
        path = self._transfers.collect(request.path_params["token"], self._workspace(request).owner)
        if path is None:
            return PlainTextResponse("This download has been used. Ask for it again.", 404)
        remove = BackgroundTask(shutil.rmtree, path.parent, ignore_errors=True)
        return FileResponse(path, headers=_PRIVATE, filename=path.name, background=remove)

    def _workspace(self, request: Request) -> Workspace:
        browser = request.cookies.get(VISITOR_COOKIE, "")
        if self._options.public_demo and not browser:
            raise FewsightError(
                "This demo needs a cookie to keep your work apart. Allow it, and reload."
            )
        owner = request.state.user or (browser if self._options.public_demo else "")
        return Workspace(self._root, self._options, owner, browser)

    def _visit(self, request: Request, caller: Caller) -> Visit:
        workspace = self._workspace(request)
        key = workspace.owner, caller.visit
        with self._lock:
            visit = self._visits.get(key)
        visit = visit or Visit(workspace, self._transfers, request.state.user, caller.place)
        with self._lock:
            visit = self._visits[key] = self._visits.get(key, visit)
        return visit


class _Scripts(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        """Checked on each use, so that an upgrade never meets an old script."""
        response = super().file_response(*arguments, **options)
        response.headers["cache-control"] = "no-cache"
        if response.headers.get("content-type") and str(arguments[0]).endswith(".js"):
            response.headers["content-type"] = "text/javascript"  # Windows may say text/plain
        return response


def _answering(handler: Any) -> Any:
    """As JSON, with any failure in words for the page to show."""

    async def route(request: Request) -> Response:
        try:
            return JSONResponse(await handler(request), headers=_PRIVATE)
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            status = 400 if isinstance(error, FewsightError | ValidationError) else 500
            return JSONResponse({"problem": explained(error)}, status, _PRIVATE)

    return route
