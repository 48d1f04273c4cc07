"""Reads the paths that POSIX-minded programs give on Windows."""

import os


def native(path: str) -> str:
    return with_drive(path) if os.name == "nt" else path


def with_drive(path: str) -> str:
    """Git Bash writes /c/Users, Cygwin /cygdrive/c/Users, and Cursor /C:/Users."""
    root, drive, *rest = [*path.removeprefix("/cygdrive").split("/", 2), ""]
    letter = drive.removesuffix(":")
    is_drive = not root and len(letter) == 1 and letter.isalpha()
    return f"{letter.upper()}:/{''.join(rest)}" if is_drive else path
