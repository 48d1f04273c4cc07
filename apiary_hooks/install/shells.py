"""How an entry is written for each way in which hosts run one, and how they then run it.

Every form ends in "no opinion" if the program is gone, which some hosts would take for a denial.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

from apiary_hooks.install.hosts import Host

_POSIX_ENDING = " 2>/dev/null || echo '{}'"
_CMD_ENDING = " 2>nul || echo {}"
# Windows PowerShell would pipe the payload as ASCII.
_AS_UTF8 = "$OutputEncoding = [Text.UTF8Encoding]::new($false)"
_HEREDOC_END = "APIARY_DOCTOR_EOF"


def of(host: Host) -> str:
    shell = host.install.windows_shell if os.name == "nt" else "posix"
    if os.name == "nt" and shell == "posix" and not _git_bash():
        return "powershell"
    return posix_of(host) if shell == "posix" else shell


def posix_of(host: Host) -> str:
    return "posix_group" if host.install.heredoc_from else "posix"


def command_line(words: list[str], shell: str) -> str:
    quoted = " ".join(w if w.isalnum() else "'" + w.replace("'", "''") + "'" for w in words)
    match shell:
        case "powershell":
            return f"try {{ & {quoted} 2>$null }} catch {{ '{{}}' }}; exit 0"
        case "powershell_pipeline":
            return f"& {{ {_AS_UTF8}; try {{ $input | & {quoted} 2>$null }} catch {{ '{{}}' }} }}"
        case "cmd":  # without `call`, cmd.exe may strip the first and the last quotation mark
            return "call " + " ".join(w if w.isalnum() else f'"{w}"' for w in words) + _CMD_ENDING
        case "posix_group":  # or a heredoc after it would go to `echo`
            return f"{{ {shlex.join(words)}{_POSIX_ENDING}; }}"
    return shlex.join(words) + _POSIX_ENDING


def words_of(command: str) -> list[str]:
    """The program and arguments of a command in one of our forms, or bare. Else none."""
    if found := re.search(r"try \{ (?:\$input \| )?& (.*) 2>\$null", command):
        parts = re.findall(r"'((?:[^']|'')*)'|(\w+)", found[1])
        words = [quoted.replace("''", "'") or plain for quoted, plain in parts]
    elif command.startswith("call "):
        parts = re.findall(r'"([^"]*)"|(\w+)', command[5:].removesuffix(_CMD_ENDING))
        words = [quoted or plain for quoted, plain in parts]
    else:
        try:
            words = shlex.split(command.removeprefix("{ ").partition(_POSIX_ENDING)[0])
        except ValueError:
            return []
    forms = ("posix", "posix_group", "powershell", "powershell_pipeline", "cmd")
    is_ours = command in (shlex.join(words), *(command_line(words, form) for form in forms))
    return words if is_ours else []


def as_run(command: str, shell: str, payload: Path) -> list[str] | str:
    """What to start, with the file `payload` on its input, to run a command as its host does."""
    powershell = [shutil.which("pwsh") or "powershell", "-NoProfile", "-Command"]
    match shell:
        case "powershell":
            return [*powershell, command]
        case "powershell_pipeline":
            file = str(payload).replace("'", "''")
            return [
                *powershell,
                f"Get-Content -LiteralPath '{file}' -Raw | & {{ $input | {command} }}",
            ]
        case "cmd":
            return f'cmd.exe /d /s /c "{command}"'
        case "heredoc":
            heredoc = f"<<'{_HEREDOC_END}'\n{payload.read_text('utf-8')}\n{_HEREDOC_END}"
            return [_git_bash() or "sh", "-c", f"exec </dev/null; {command} {heredoc}"]
    return [_git_bash() or "sh", "-c", command]


def _git_bash() -> str | None:
    if os.name != "nt" or not (git := shutil.which("git")):
        return None
    named = os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", "")
    beside = (str(folder / "bin" / "bash.exe") for folder in Path(git).parents)
    return next(filter(os.path.isfile, (named, *beside)), None)
