"""Parses YAML that may have arrived with a clone."""

import yaml

from apiary_hooks.errors import ConfigError

MAX_DEPTH = 20

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def parse(source: bytes, *, as_text: bool = False) -> object:
    """`as_text` leaves every value as it was written, so that 1.10 and `no` stay so."""
    try:
        loader = (yaml.BaseLoader if as_text else _LOADER)(source)
        if (root := loader.get_single_node()) is None:
            return None
        _check(root, depth=0, seen=set())
        return loader.construct_document(root)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = _where(source, mark.line) if mark else ""
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise ConfigError(f"{where}{problem}. Correct it, and save it as UTF-8 YAML.") from error


def _where(source: bytes, number: int) -> str:
    """The line is shown with its escapes, since a tab or a no-break space is a common cause."""
    line = "".join(source.decode(errors="replace").split("\n")[number : number + 1])
    return f"line {number + 1} ({line.rstrip()!r:.60}): "


def _check(node: yaml.Node, depth: int, seen: set[yaml.Node]) -> None:
    """Refuses what is ambiguous, and aliases, with which a small file can grow without limit."""
    where = f"line {node.start_mark.line + 1}"
    if node in seen:
        raise ConfigError(f"{where}: this value is used again through an alias. Write it out.")
    if depth > MAX_DEPTH:
        raise ConfigError(f"{where}: nesting is deeper than {MAX_DEPTH} levels. Flatten it.")
    seen.add(node)
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check(item, depth + 1, seen)
    elif isinstance(node, yaml.MappingNode):
        keys = set()
        for key, value in node.value:
            _check(key, depth + 1, seen)
            _check(value, depth + 1, seen)
            if (name := str(key.value)) in keys:
                raise ConfigError(f"line {key.start_mark.line + 1}: {name} is set twice. Keep one.")
            keys.add(name)
