"""Reads a file as text, in whatever encoding it was saved."""

from pathlib import Path

import chardet

from apiary_hooks.errors import InputError


def read(file: Path, max_bytes: int) -> tuple[str, str]:
    """The text, with plain line ends, and the encoding that it was read in."""
    if file.stat().st_size > max_bytes:
        raise InputError(f"it is over {max_bytes >> 20} MB")
    return decode(file.read_bytes())


def decode(raw: bytes) -> tuple[str, str]:
    era = chardet.EncodingEra.MODERN_WEB
    sample = raw.replace(b"\x1b[", b"")  # a log's colours would make it look binary
    if not (
        encoding := chardet.detect(sample, encoding_era=era, max_bytes=len(raw) or 1)["encoding"]
    ):
        raise InputError("it is binary, and not text")
    return raw.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n"), encoding
