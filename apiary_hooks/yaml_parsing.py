"""Parses YAML that may have arrived with a clone."""

from __future__ import annotations

import yaml

from apiary_hooks.errors import ConfigError

MAX_DEPTH = 20

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def parse(source: bytes) -> object:
    try:
        _refuse_deep_or_aliased(source)
        _refuse_repeated_keys(yaml.compose(source, _LOADER))
        return yaml.load(source, _LOADER)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1}: " if mark else ""
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise ConfigError(f"{where}{problem}. Correct it, and save it as UTF-8 YAML.") from error


def _refuse_deep_or_aliased(source: bytes) -> None:
    """The C parser recurses without a limit, and aliases let a small file grow without one."""
    depth = 0
    for event in yaml.parse(source, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise ConfigError(f"it nests deeper than {MAX_DEPTH} levels. Flatten it.")
        if isinstance(event, yaml.AliasEvent):
            raise ConfigError(f"it uses the alias *{event.anchor}. Write the value out.")


def _refuse_repeated_keys(node: yaml.Node | None) -> None:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if (name := str(key.value)) in seen:
                raise ConfigError(f"line {key.start_mark.line + 1}: {name} is set twice. Keep one.")
            seen.add(name)
            _refuse_repeated_keys(value)
