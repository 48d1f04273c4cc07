"""Desktop notifications, through the program that each system has for them."""

import html
import os
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress

from apiary_hooks.team.attention import Need
from apiary_hooks.text import one_line

AFTER = 30  # seconds of waiting

# The words reach these scripts as variables, so they are never read as code.
_APPLESCRIPT = (
    'display notification (system attribute "APIARY_TEXT") '
    'with title (system attribute "APIARY_TITLE")'
)
_POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms; $n = New-Object Windows.Forms.NotifyIcon; "
    "$n.Icon = [Drawing.SystemIcons]::Information; $n.Visible = $true; "
    "$n.ShowBalloonTip(5000, $env:APIARY_TITLE, $env:APIARY_TEXT, 'Info'); Start-Sleep 5"
)


class Desktop:
    def __init__(self) -> None:
        self._told: set[tuple[str, str, str, float]] = set()

    def tell(self, project: str, needs: list[Need], own: Collection[str]) -> None:
        """Once for each wait of the agents that are this machine's `own`."""
        for need in needs:
            key = (project, need.agent, need.kind, need.since)
            if need.agent in own and time.time() - need.since >= AFTER and key not in self._told:
                self._told.add(key)
                _show(f"apiary: {one_line(project, 60)}", need.text)


def _show(title: str, text: str) -> None:
    command = {
        "darwin": ["osascript", "-e", _APPLESCRIPT],
        "win32": ["powershell", "-NoProfile", "-Command", _POWERSHELL],
    }.get(sys.platform, ["notify-send", "--", title, html.escape(text, quote=False)])
    with suppress(OSError):  # such a machine has no desktop
        subprocess.Popen(command, env=os.environ | {"APIARY_TITLE": title, "APIARY_TEXT": text})
