"""Hosts and the store name files in UTF-8, whatever the locale says."""

import os
import sys

PYTHON = [sys.executable, "-P", "-X", "utf8"]


def ensure() -> None:
    """Python settles how it spells file names as it starts, so it may have to start again."""
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [*PYTHON, *sys.orig_argv[1:]])
