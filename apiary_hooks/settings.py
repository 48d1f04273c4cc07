"""Settings: the environment, then the project's file, then the person's."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from apiary_hooks import home
from apiary_hooks.errors import ConfigError
from apiary_hooks.formats import file_cache

PROBLEMS = "problems"

_MAX_PROBLEMS = 3


class Setting(NamedTuple):
    choices: tuple[str, ...]  # loosest first
    default: str
    variables: tuple[str, ...]


SETTINGS = {
    "enforcement": Setting(
        choices=("off", "nag", "block"),
        default="block",
        variables=("APIARY_ENFORCEMENT", "SUCCUBUS_ENFORCEMENT"),
    ),
    "daemon": Setting(choices=("on", "off"), default="on", variables=("APIARY_DAEMON",)),
    "lease_scope": Setting(
        choices=("checkout", "project"), default="checkout", variables=("APIARY_LEASE_SCOPE",)
    ),
}


@dataclass
class Settings:
    values: dict[str, str]
    sources: dict[str, str]
    problems: list[str]  # sources that were skipped; one bad file must not end all protection


def user_file() -> str:
    return home.path("config.yaml")


def project_file(root: str) -> str:
    return os.path.join(root, ".apiary", "config.yaml")


def load(roots: Iterable[str] = ()) -> Settings:
    """The settings in force for work that touches the checkouts at `roots`."""
    settings = Settings(
        values={key: setting.default for key, setting in SETTINGS.items()},
        sources=dict.fromkeys(SETTINGS, "default"),
        problems=[],
    )
    _apply_file(settings, user_file(), may_loosen=True)
    for root in dict.fromkeys(roots):
        _apply_file(settings, project_file(root), may_loosen=False)  # it arrives with a clone
    _apply_environment(settings)
    return settings


def is_looser(key: str, value: str, than: str) -> bool:
    choices = SETTINGS[key].choices
    return choices.index(value) < choices.index(than)


def spelt(key: object) -> str:
    return str(key).strip().lower().replace("-", "_")


def check_key(key: object) -> str:
    if (name := spelt(key)) not in SETTINGS:
        raise ConfigError(f"{key} is not a setting. The settings are {', '.join(SETTINGS)}.")
    return name


def check_value(key: str, value: object) -> str:
    is_switch = isinstance(value, bool)  # as YAML reads on and off
    word = ("on" if value else "off") if is_switch else str(value).strip().lower()
    if word not in SETTINGS[key].choices:
        problem = "has no value" if value is None else f"cannot be {value!r:.40}"
        raise ConfigError(f"{key} {problem}. Use one of {', '.join(SETTINGS[key].choices)}.")
    return word


def check_document(document: object) -> dict[str, str]:
    if not isinstance(document, dict | None):
        raise ConfigError("expected lines such as `enforcement: block`, with a space after `:`.")
    values: dict[str, str] = {}
    for written, value in (document or {}).items():
        if (key := check_key(written)) in values:
            raise ConfigError(f"{key} is set twice. Keep one.")
        values[key] = check_value(key, value)
    return values


def parse(source: bytes) -> dict[str, Any]:
    """Its settings, and under PROBLEMS the lines that were skipped, if any."""
    from apiary_hooks.formats import yaml_parsing

    try:
        return check_document(yaml_parsing.parse(source))
    except ConfigError as error:
        values: dict[str, Any] = {}
        problems = []
        for number, line in enumerate(source.splitlines(), start=1):
            try:
                found = check_document(yaml_parsing.parse(line.strip()))
            except ConfigError as in_line:
                problems.append(f"line {number}: {str(in_line).removeprefix('line 1 ')}")
            else:  # of a setting that is there twice, the stricter
                values |= {x: y for x, y in found.items() if not is_looser(x, y, values.get(x, y))}
        return values | {PROBLEMS: problems[:_MAX_PROBLEMS] or [str(error)]}


def _apply_file(settings: Settings, file: str, *, may_loosen: bool) -> None:
    try:
        values = dict(file_cache.load(file, parse) or {})
    except ConfigError as error:
        settings.problems.append(f"{error} The file is ignored for now.")
        return
    settings.problems += (f"{file}: {x} The other lines apply." for x in values.pop(PROBLEMS, ()))
    for key, value in values.items():
        if may_loosen or not is_looser(key, value, than=settings.values[key]):
            settings.values[key], settings.sources[key] = value, file


def _apply_environment(settings: Settings) -> None:
    for key, setting in SETTINGS.items():
        if variable := next((name for name in setting.variables if os.environ.get(name)), None):
            try:
                settings.values[key] = check_value(key, os.environ[variable])
                settings.sources[key] = variable
            except ConfigError as error:
                settings.problems.append(f"{variable}: {error} It is ignored for now.")
