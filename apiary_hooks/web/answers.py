"""How the server answers in JSON, and what each failure becomes."""

import json
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from apiary_hooks.errors import ForbiddenError, InputError, NotFoundError, StoreError

_STATUSES = (
    (ForbiddenError, 403),
    (NotFoundError, 404),
    (InputError, 400),
    (StoreError, 503),
    (OSError, 503),
)
_REFUSED = 409
_UNSAID = {
    404: "There is nothing at this address. /api/openapi.json lists the routes.",
    405: "This address does not take that method. /api/openapi.json lists the routes.",
}


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()  # in ASCII, since a file's name may not be Unicode


def status_of(error: Exception) -> int:
    if isinstance(error, HTTPException):
        return error.status_code
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), _REFUSED)


def message_of(error: Exception) -> str:
    return (
        _UNSAID.get(error.status_code, error.detail)
        if isinstance(error, HTTPException)
        else str(error)
    )


def failure(error: Exception) -> Json:
    headers = error.headers if isinstance(error, HTTPException) else None
    return Json({"error": message_of(error)}, status_of(error), headers)
