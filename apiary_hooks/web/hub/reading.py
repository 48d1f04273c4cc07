"""Reads a client's message, or says which of the two is to be upgraded."""

import json
from typing import TypeVar

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request

from apiary_hooks import __version__
from apiary_hooks.errors import InputError
from apiary_hooks.hub import checking
from apiary_hooks.hub.messages import PROTOCOL, PROTOCOL_HEADER, VERSION_HEADER
from apiary_hooks.verbs.arguments import explain_faults
from apiary_hooks.web.bodies import body_of

MAX_MESSAGE = 48 * 1024 * 1024  # a batch of documents may have 32 MB

Message = TypeVar("Message")


async def message_of(request: Request, shape: type[Message]) -> Message:
    theirs = request.headers.get(PROTOCOL_HEADER, "")
    if theirs != str(PROTOCOL):
        is_newer = theirs.isdecimal() and len(theirs) < 9 and int(theirs) > PROTOCOL
        raise HTTPException(
            426,
            f"It runs apiary {__version__} and this client {request.headers.get(VERSION_HEADER)}, "
            f"which cannot work together. Upgrade {'the hub' if is_newer else 'this client'}.",
        )
    try:
        message: Message = checking.restored(shape, json.loads(await body_of(request, MAX_MESSAGE)))
    except ValidationError as error:
        raise not_understood(explain_faults(error.errors())) from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"The message is not JSON ({error}). Send it with apiary.") from error
    return message


def not_understood(problem: str) -> InputError:
    return InputError(
        f"The hub did nothing: {problem}. It runs apiary {__version__}; if this client is newer, "
        "upgrade the hub."
    )
