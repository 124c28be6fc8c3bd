"""The routes that a Streamlit script cannot be: those that set a cookie, and the health check."""

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from llm_os.service.accounts import LOGIN_SECONDS
from llm_os.web.process import service, worker
from storage.errors import UserError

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
    Route("/health", _health),
]
