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
_MAX_TEXT = 4000


class Setting(NamedTuple):
    default: str
    choices: tuple[str, ...] = ()  # loosest first. Without any it is a text
    variables: tuple[str, ...] = ()
    is_personal: bool = False  # no project can set it


SETTINGS = {
    "enforcement": Setting(
        "block", ("off", "nag", "block"), ("APIARY_ENFORCEMENT", "SUCCUBUS_ENFORCEMENT")
    ),
    "lease_scope": Setting("checkout", ("checkout", "project"), ("APIARY_LEASE_SCOPE",)),
    "shared_files": Setting("CHANGELOG*, CHANGES*"),
    "main_branch": Setting(""),
    "setup": Setting(""),
    "test": Setting(""),
    "wake": Setting("on", ("on", "off")),
    "notifications": Setting("on", ("off", "on"), is_personal=True),
    "daemon": Setting("on", ("on", "off"), ("APIARY_DAEMON",), is_personal=True),
}


@dataclass
class Settings:
    """The values in force, and where each came from."""

    values: dict[str, str]
    sources: dict[str, str]
    problems: list[str]  # sources that were skipped; one bad file must not end all protection

    @property
    def shared_files(self) -> list[str]:
        return _items(self.values["shared_files"])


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
        _apply_file(settings, project_file(root), may_loosen=False)
    _apply_environment(settings)
    return settings


def is_looser(key: str, value: str, than: str) -> bool:
    choices = SETTINGS[key].choices
    return choices.index(value) < choices.index(than) if choices else value != than


def spelt(key: object) -> str:
    return str(key).strip().lower().replace("-", "_")


def check_key(key: object) -> str:
    if (name := spelt(key)) not in SETTINGS:
        raise ConfigError(f"{key} is not a setting. The settings are {', '.join(SETTINGS)}.")
    return name


def check_value(key: str, value: object) -> str:
    if not SETTINGS[key].choices:
        return _check_text(key, value)
    is_switch = isinstance(value, bool)  # as YAML reads on and off
    word = ("on" if value else "off") if is_switch else str(value).strip().lower()
    if word not in SETTINGS[key].choices:
        problem = "has no value" if value is None else f"cannot be {value!r:.40}"
        raise ConfigError(f"{key} {problem}. Use one of {', '.join(SETTINGS[key].choices)}.")
    return word


def _check_text(key: str, value: object) -> str:
    is_list = isinstance(value, list) and key == "shared_files"
    parts = value if isinstance(value, list) and is_list else [value]
    parts = [str(x).lower() if isinstance(x, bool) else x for x in parts]  # as in `test: true`
    if not all(isinstance(part, str) and len(part) <= _MAX_TEXT for part in parts):
        raise ConfigError(f"{key} cannot be {value!r:.40}. Give a text, in quotes.")
    return ", ".join(map(str, parts)).strip()


def _items(text: str) -> list[str]:
    return [item.strip().removeprefix("./") for item in text.split(",") if item.strip()]


def _may_project_set(key: str, value: str, in_force: str) -> bool:
    """Its file arrives with a clone, and so may only tighten a policy, or name files of its own."""
    if key == "shared_files":
        return not any(item.rpartition("/")[2][:1] in ("", "*", "?", "[") for item in _items(value))
    if not SETTINGS[key].choices:
        return True  # a command in it runs only once the person has approved it
    return not (SETTINGS[key].is_personal or is_looser(key, value, than=in_force))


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
        if may_loosen or _may_project_set(key, value, settings.values[key]):
            settings.values[key], settings.sources[key] = value, file


def _apply_environment(settings: Settings) -> None:
    for key, setting in SETTINGS.items():
        if variable := next((name for name in setting.variables if os.environ.get(name)), None):
            try:
                settings.values[key] = check_value(key, os.environ[variable])
                settings.sources[key] = variable
            except ConfigError as error:
                settings.problems.append(f"{variable}: {error} It is ignored for now.")
