"""The routes that a Streamlit script cannot be: those that set a cookie, downloads, and the health check."""

from collections.abc import Callable
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from assistants import front_matter
from llm_os.service.accounts import LOGIN_SECONDS
from llm_os.service.core import Account
from llm_os.service.export import Download, export, workspace_file
from llm_os.service.memory_files import give_out
from llm_os.web.process import service, worker
from storage.errors import NotFoundError, UserError

COOKIE = "llm_os_session"


def _sign_in(request: Request) -> Response:
    try:
        token = service().accounts.redeem(request.headers.get("x-ticket", ""))
    except UserError as error:
        return PlainTextResponse(str(error), 403)
    response = Response(status_code=204)
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, token, max_age=LOGIN_SECONDS, httponly=True, samesite="lax", secure=secure)
    return response


def _sign_out(request: Request) -> Response:
    service().accounts.sign_out(request.cookies.get(COOKIE, ""))
    response = Response(status_code=204)
    response.delete_cookie(COOKIE)
    return response


def _download(make: Callable[[Account, Request], Download]) -> Callable[[Request], Response]:
    """Streamlit's own downloads need no sign-in, so private files go through here."""

    def respond(request: Request) -> Response:
        if (user := service().accounts.user_for(request.cookies.get(COOKIE, ""))) is None:
            return PlainTextResponse("Sign in first.", 401)
        try:
            file = make(service().account(user), request)
        except UserError as error:
            return PlainTextResponse(str(error), 404 if isinstance(error, NotFoundError) else 400)
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}",
            "Cache-Control": "private, no-store",
        }
        return Response(file.content, headers=headers, media_type=file.media_type)

    return respond


def _export(account: Account, request: Request) -> Download:
    path, query = request.path_params, request.query_params
    return export(account.conversations, path["conversation"], path["format"], query.get("run"))


def _file(account: Account, request: Request) -> Download:
    return workspace_file(account.conversations, request.path_params["conversation"], request.path_params["version"])


def _memory(account: Account, request: Request) -> Download:
    return give_out(account.memory, f"{request.path_params['name']}.md")


def _assistant(account: Account, request: Request) -> Download:
    role = account.assistants.named(request.path_params["name"])
    return Download(f"{role.name}.md", "text/markdown; charset=utf-8", front_matter.write(role).encode())


def _health(_request: Request) -> Response:
    try:
        service().accounts.owner()
        database = True
    except UserError:
        database = False
    ok = database and worker().alive
    return JSONResponse(
        {"status": "ok" if ok else "failing", "database": database, "worker": worker().alive}, 200 if ok else 503
    )


ROUTES = [
    Route("/auth/sign-in", _sign_in, methods=["POST"]),
    Route("/auth/sign-out", _sign_out, methods=["POST"]),
    Route("/export/{conversation}.{format}", _download(_export)),
    Route("/files/{conversation}/{version:int}", _download(_file)),
    Route("/memory/{name}.md", _download(_memory)),
    Route("/assistants/{name}.md", _download(_assistant)),
    Route("/health", _health),
]
