"""Failures in OpenAI's shape. What concerns the server's own files and accounts goes only to its log."""

import logging
import os
import re
import traceback
from collections.abc import Mapping
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from theatergen import errors

RETRY_AFTER = 5  # seconds
_SEE_LOG = "The server's log says why."
# The first that fits gives the status, the code, and the words that stand in for the error's own.
_KINDS: list[tuple[type[BaseException], int, str, str | None]] = [
    (errors.RefusedError, 400, "content_policy_violation", None),
    (errors.UnsafePictureError, 400, "content_policy_violation", None),
    (errors.InputError, 400, "invalid_input", None),
    (errors.ConflictError, 409, "conflict", None),
    (errors.JobCancelledError, 409, "cancelled", None),
    (errors.BusyError, 429, "queue_full", None),
    (ClientDisconnect, 499, "disconnected", "The client did not wait."),
    (errors.LLMError, 502, "llm_failed", f"The language model failed. {_SEE_LOG}"),
    (errors.ModelError, 503, "model_failed", f"The models could not be loaded or run. {_SEE_LOG}"),
    (errors.OutageError, 503, "storage_unreachable", "The stories are out of reach for now. Try again shortly."),
    (errors.StoreError, 503, "storage_failed", f"The stories could not be read or written. {_SEE_LOG}"),
    (BaseException, 500, "internal_error", f"The server failed. {_SEE_LOG}"),
]
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}

logger = logging.getLogger("theatergen.http")


class Problem(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class Failure(BaseModel):
    error: Problem


class ApiError(HTTPException):
    def __init__(
        self, status: int, code: str, message: str, param: str | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, message, headers)
        type = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
        self.problem = Problem(message=message.encode(errors="replace").decode(), type=type, param=param, code=code)

    @classmethod
    def of(cls, error: BaseException) -> ApiError:
        if isinstance(error, ApiError):
            return error
        if isinstance(error, HTTPException):
            return cls(error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail, None, error.headers)
        if isinstance(error, RequestValidationError):
            first = error.errors()[0]
            param, message = ".".join(map(str, first["loc"][1:]))[:200], first["msg"].removeprefix("Value error, ")
            return cls(400, "invalid_input", f"{param or 'The body'}: {message[:500]}", param or None)
        _, status, code, instead = next(kind for kind in _KINDS if isinstance(error, kind[0]))
        if isinstance(error, errors.LLMError) and not error.__cause__:  # it quotes no provider
            instead = None
        return cls(status, code, instead or str(error))

    def response(self) -> JSONResponse:
        headers = dict(self.headers or {})
        if self.status_code == 429 or self.problem.code == "storage_unreachable":
            headers["Retry-After"] = str(RETRY_AFTER)
        elif self.status_code >= 500 or self.problem.code == "cancelled":
            headers["X-Should-Retry"] = "false"  # or OpenAI's clients would play the turn twice more
        return JSONResponse(Failure(error=self.problem).model_dump(), self.status_code, headers)


def not_found(message: str) -> ApiError:
    return ApiError(404, "not_found", message)


def logged(error: BaseException) -> ApiError:
    """What the client is told, once the operator has been told the rest."""
    told = ApiError.of(error)
    if told.status_code >= 500 and told is not error:
        known = isinstance(error, errors.TheaterError)
        logger.error("%s", _without_secrets(str(error) if known else "".join(traceback.format_exception(error))))
    return told


def _without_secrets(text: str) -> str:
    """A provider's error may quote the key that it was sent, whole or cut short."""
    for name, value in os.environ.items():
        if re.search("KEY|TOKEN|SECRET|PASSWORD", name) and len(value) >= 8:
            text = text.replace(value, "[secret]")
    return re.sub(r"\bsk-[\w*-]+|(?<=Bearer )\S+|(?<![/\w-])(?=[\w-]*\d)[\w-]{24,}", "[secret]", text)
