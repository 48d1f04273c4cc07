"""A plugin file that apiary owns: a template from `assets`, with two constants filled in."""

import json
import re
from pathlib import Path

from apiary_hooks import home
from apiary_hooks.errors import ConfigError
from apiary_hooks.install import entries
from apiary_hooks.install.hosts import Host

_HOOK = re.compile(r"^(const HOOK: string\[\] = )(\[.*\])", re.MULTILINE)
_TOOLS = re.compile(r"^(const TOOLS = new RegExp)\(.*\)", re.MULTILINE)


def render(host: Host) -> str:
    text = Path(home.data("assets", host.install.template or "")).read_text(encoding="utf-8")
    hook = json.dumps([entries.program(), host.dialect.name, *entries.home_option()])
    text = _HOOK.sub(lambda line: line[1] + hook, text)
    return _TOOLS.sub(lambda line: f"{line[1]}({json.dumps(host.install.matcher or '')})", text)


def hook_of(text: str) -> list[str]:
    """The program and arguments that an installed copy runs."""
    line = _HOOK.search(text)
    try:
        program, *arguments = json.loads(line[2] if line else "")
    except ValueError as error:
        raise ConfigError("it is not a plugin that apiary wrote.") from error
    return [str(word) for word in (program, *arguments)]
