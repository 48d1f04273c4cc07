"""`json.loads` and `json.dumps` for the hook, straight from the accelerator behind them.

Importing `json` brings `re`, `enum`, `functools` and `collections`, a third of a hook's time.
"""

from __future__ import annotations

from _json import encode_basestring_ascii, make_encoder, make_scanner

from apiary_hooks.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults(Record):
    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_int, parse_float, parse_constant = int, float, float


_scan: Any = make_scanner(_Defaults())  # type: ignore[arg-type]


def loads(source: str | bytes) -> Any:
    try:
        text = (source if isinstance(source, str) else source.decode()).strip(" \t\r\n")
        value, end = _scan(text, 0)
        if end == len(text):
            return value
    except Exception:  # noqa: BLE001
        pass

    import json  # for a BOM or another encoding, or to say what is wrong

    return json.loads(source)


def dumps(value: object) -> str:
    encode = make_encoder(
        None, _refuse, encode_basestring_ascii, None, ": ", ", ", False, False, True
    )
    return "".join(encode(value, 0))


def _refuse(value: object) -> None:
    raise TypeError(f"{type(value).__name__} has no form in JSON")
