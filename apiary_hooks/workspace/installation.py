"""Tells a long-lived process that apiary was upgraded under it.

From then on it must import nothing, or it would mix the modules of two releases.
"""

import os

import apiary_hooks


def stamp() -> str:
    """Differs once the package has been installed anew, or removed."""
    try:
        info = os.stat(apiary_hooks.__file__)
    except OSError:
        return ""
    return f"{info.st_ino} {info.st_mtime_ns} {info.st_ctime_ns}"


def has_changed() -> bool:
    return stamp() != _AT_START


_AT_START = stamp()
