"""Has the user's service manager keep `apiary serve` running: systemd, or launchd."""

import os
import plistlib
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from apiary_hooks import home
from apiary_hooks.errors import ConfigError
from apiary_hooks.install.entries import program

_MARK = "Written by `apiary service install`"
_UNIT, _LABEL = "apiary.service", "dev.apiary.serve"

Command = list[str]


@dataclass
class Service:
    file: Path
    content: bytes
    start: list[Command]
    stop: Command
    after_removal: list[Command]
    asks_if_running: Command
    log: str

    @property
    def is_installed(self) -> bool:
        return self.file.exists()

    @property
    def is_running(self) -> bool:
        asked = _run(self.asks_if_running, may_fail=True)
        return asked.returncode == 0 and "state = not running" not in asked.stdout

    def install(self) -> None:
        self._refuse_a_strangers()
        before = self.file.read_bytes() if self.is_installed else None
        _run(self.stop, may_fail=True)
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_bytes(self.content)
        try:
            for command in self.start:
                _run(command)
        except ConfigError:
            self.file.write_bytes(before) if before else self.file.unlink()
            raise

    def uninstall(self) -> None:
        self._refuse_a_strangers()
        _run(self.stop, may_fail=True)
        self.file.unlink()
        for command in self.after_removal:
            _run(command, may_fail=True)

    def _refuse_a_strangers(self) -> None:
        if self.is_installed and _MARK.encode() not in self.file.read_bytes():
            raise ConfigError(
                f"apiary did not write {self.file}, and left it alone. Move it aside."
            )


def is_installed() -> bool:
    return sys.platform in ("linux", "darwin") and of_this_system(port=0).is_installed


def of_this_system(port: int, platform: str = sys.platform) -> Service:
    command = [program("apiary"), "serve", "--port", str(port)]
    # A service starts with next to no PATH, and the server runs git.
    variables = {"APIARY_HOME": home.path(), "PATH": os.environ.get("PATH", os.defpath)}
    if platform == "linux":
        return _systemd(command, variables)
    if platform == "darwin":
        return _launchd(command, variables)
    raise ConfigError(
        "Only systemd and launchd are supported. Have your system run `apiary serve` when you log "
        "in, or let `apiary dashboard` start it."
    )


def _systemd(command: Command, variables: dict[str, str]) -> Service:
    lines = [
        f"# {_MARK}",
        "[Unit]",
        "Description=apiary's dashboard and API",
        "[Service]",
        f"ExecStart=:{' '.join(map(_quoted, command))}",  # the colon leaves a $ as it is
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
        "Restart=on-failure",
        "RestartSec=5",
        "[Install]",
        "WantedBy=default.target",
    ]
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    control = ["systemctl", "--user"]
    return Service(
        file=config / "systemd" / "user" / _UNIT,
        content=os.fsencode("\n".join(lines) + "\n"),
        start=[[*control, "daemon-reload"], [*control, "enable", "--now", _UNIT]],
        stop=[*control, "disable", "--now", _UNIT],
        after_removal=[[*control, "daemon-reload"]],
        asks_if_running=[*control, "is-active", "--quiet", _UNIT],
        log=f"`journalctl --user -u {_UNIT}`",
    )


def _launchd(command: Command, variables: dict[str, str]) -> Service:
    log = home.path("server.log")
    job = {
        "Label": _LABEL,
        "Comment": _MARK,
        "ProgramArguments": command,
        "EnvironmentVariables": variables,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    file, domain = (
        Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist",
        f"gui/{os.getuid()}",
    )
    return Service(
        file=file,
        content=plistlib.dumps(job),
        start=[["launchctl", "bootstrap", domain, str(file)]],
        stop=["launchctl", "bootout", f"{domain}/{_LABEL}"],
        after_removal=[],
        asks_if_running=["launchctl", "print", f"{domain}/{_LABEL}"],
        log=log,
    )


def _quoted(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n"}
    return f'"{word.translate(str.maketrans(escapes))}"'


def _run(command: Command, *, may_fail: bool = False) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        done = subprocess.CompletedProcess(command, 1, "", str(error))
    if done.returncode and not may_fail:
        raise ConfigError(
            f"`{' '.join(command)}` failed: {done.stderr.strip()[-500:]}\nWithout a service "
            "manager for your user, let `apiary dashboard` start the server."
        )
    return done
