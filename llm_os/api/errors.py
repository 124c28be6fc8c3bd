"""Every refusal has OpenAI's shape, under `/api` too."""

from collections.abc import Mapping

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from knowledge.text import storable
from llm_os.service.quotas import QuotaError
from storage.errors import ConflictError, NotAllowedError, NotFoundError, OutageError, UserError

_KINDS = (
    (QuotaError, 429, "insufficient_quota"),
    (NotAllowedError, 403, "not_allowed"),
    (NotFoundError, 404, "not_found"),
    (ConflictError, 409, "conflict"),
    (OutageError, 503, "unavailable"),
    (UserError, 400, "invalid_request"),
)
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
# OpenAI's clients repeat a request after these, which would start another run or meet the same refusal.
_FINAL = {"insufficient_quota", "conflict", "run_failed"}


class Fault(BaseModel):
    message: str
    type: str
    code: str | None
    param: str | None


class Refusal(BaseModel):
    error: Fault


class ApiError(Exception):
    def __init__(
        self, status: int, code: str, message: str, param: str | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        kind = _TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
        kind = code if code == "insufficient_quota" else kind
        self.refusal = Refusal(error=Fault(message=storable(message), type=kind, code=code, param=param))
        self.status = status
        self.headers = {**(headers or {}), **({"x-should-retry": "false"} if code in _FINAL else {})}

    def response(self) -> JSONResponse:
        return JSONResponse(self.refusal.model_dump(), self.status, self.headers)


def explained(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case UserError():
            _, status, code = next(each for each in _KINDS if isinstance(error, each[0]))
            return ApiError(status, code, str(error))
        case RequestValidationError():
            first = error.errors()[0]
            if first["type"] == "json_invalid" or isinstance(first.get("input"), bytes):
                said = "The body is not JSON; send it as JSON, with Content-Type: application/json."
                return ApiError(400, "invalid_request", said)
            param = storable(".".join(map(str, first["loc"][1:])))[:200] or None
            return ApiError(400, "invalid_request", f"{param or 'The body'}: {first['msg']}.", param)
        case HTTPException(__cause__=ApiError() as cause):  # raised while the body was read
            return cause
        case HTTPException():
            said = f"{error.detail}; see /api/docs."
            return ApiError(error.status_code, "invalid_request", said, headers=error.headers)
    return ApiError(500, "internal_error", "An unexpected fault stopped this; see the server's log.")


def respond(_request: Request, error: Exception) -> JSONResponse:
    return explained(error).response()
