"""What a dialect file may hold. Every error names the key at fault."""

import json
from collections.abc import Callable
from typing import Any

from apiary_hooks.errors import ConfigError
from apiary_hooks.hosts.model import ACTIONS

Check = Callable[[Any, str], Any]  # takes a value and its key, and returns the value to keep


def check(document: Any) -> dict[str, Any]:
    document = _DIALECT(document, "")
    for name, tool in document["tools"].items():
        if tool["does"] == "write" and not tool.get("paths"):
            raise ConfigError(f"tools.{name}.paths is missing. Say where this tool names its file.")
    if install := document.get("install"):
        needed = "template" if install["layout"] == "plugin" else "entry"
        if needed not in install:
            raise ConfigError(
                f"install.{needed} is missing. The {install['layout']} layout needs it."
            )
    return dict(document)


def _typed(kind: type, description: str) -> Check:
    def check(value: Any, key: str) -> Any:
        if not isinstance(value, kind):
            found = "empty" if value is None else f"{value!r:.40}"
            raise ConfigError(f"{key or 'the file'} must be {description}, and it is {found}.")
        return value

    return check


_text = _typed(str, "text")
_flag = _typed(bool, "true or false")
_list = _typed(list, "a list, such as [a, b]")
_mapping = _typed(dict, "a mapping of keys to values")


def _one_of(*choices: str) -> Check:
    def check(value: Any, key: str) -> str:
        if (word := str(value).lower()) not in choices:
            raise ConfigError(f"{key} cannot be {value!r:.40}. Use one of {', '.join(choices)}.")
        return word

    return check


def _list_of(item: Check) -> Check:
    return lambda value, key: [item(x, f"{key}[{i}]") for i, x in enumerate(_list(value, key))]


def _map_of(item: Check) -> Check:
    return lambda value, key: {
        _text(name, f"a key of {key}"): item(element, f"{key}.{name}")
        for name, element in _mapping(value, key).items()
    }


def _table(required: dict[str, Check], **optional: Check) -> Check:
    fields = required | optional

    def check(value: Any, key: str) -> dict[str, Any]:
        prefix = f"{key}." if key else ""
        checked = {}
        for written, element in _mapping(value, key).items():
            if (name := str(written).lower()) not in fields:
                raise ConfigError(f"{prefix}{written} is not a known key. Use {', '.join(fields)}.")
            if name in checked:
                raise ConfigError(f"{prefix}{name} is set twice. Keep one.")
            checked[name] = fields[name](element, prefix + name)
        if missing := [name for name in required if name not in checked]:
            raise ConfigError(f"{prefix}{missing[0]} is missing. Add it.")
        return checked

    return check


def _template(*placeholders: str) -> Check:
    def check(value: Any, key: str) -> Any:
        try:
            text = json.dumps(_mapping(value, key))
        except TypeError as error:
            raise ConfigError(f"{key} must be plain JSON data. Quote any dates.") from error
        for placeholder in placeholders:
            if f'"{placeholder}"' not in text:
                raise ConfigError(f"{key} must have {placeholder} as one of its values.")
        return value

    return check


_texts = _list_of(_text)

_EVENT = _table(
    {"name": _text, "moment": _one_of(*ACTIONS)},
    when=_map_of(_text),
    context=_one_of("delivered", "unsure", "dropped"),
    tells_person=_flag,
    extends=_flag,
    interrupts=_flag,
    clears=_flag,
    install=_flag,
    matcher=_text,
    entry=_template(),
)
_TOOL = _table(
    {"does": _one_of("write", "read", "shell")},
    paths=_texts,
    reader=_one_of("path", "patch", "searched_path"),
    content=_texts,
    old=_texts,
    new=_texts,
    edits=_texts,
    result_paths=_texts,
    command=_texts,
    workdir=_texts,
    effect=_one_of("edits", "overwrites", "removes"),
)
_INSTALL = _table(
    {"layout": _one_of("grouped", "flat", "plugin"), "user": _texts, "project": _text},
    commands=_texts,
    project_in_main_worktree=_flag,
    under=_text,
    top_level=_template(),
    entry=_template("$command"),
    matcher=_text,
    hides=_texts,
    template=_text,
    windows_shell=_one_of("posix", "powershell", "powershell_pipeline", "cmd"),
    heredoc_from=_texts,
    off_switch=_map_of(_flag),
    also_reads=_texts,
    approval=_one_of("app_server"),
    next_step=_text,
    status_line=_template("$command"),
)
_DIALECT = _table(
    {
        "title": _text,
        "payload": _table(
            {"session": _texts},
            event=_texts,
            source=_texts,
            subagent=_texts,
            running_subagents=_texts,
            parent=_texts,
            cwd=_texts,
            tool=_texts,
            arguments=_texts,
            prompt=_texts,
            call=_texts,
            continued=_texts,
        ),
        "events": _list_of(_EVENT),
        "tools": _map_of(_TOOL),
        "answers": _table(
            {"context": _template("$text"), "deny": _template("$text")},
            ask=_template("$text"),
            tell_person=_template("$text"),
            extend=_template("$text"),
            silent=_template(),
        ),
    },
    subagents=_one_of("distinct", "unlinked", "merged"),
    keeps_last_answer=_flag,
    borrowed_by=_map_of(_text),
    process=_table(
        {},
        variable=_text,
        field=_text,
        names=_texts,
        shared=_flag,
        shared_with_argument=_text,
        attended_if=_text,
        headless_with=_texts,
    ),
    shell=_table(
        {},
        session=_text,
        subagent=_text,
        markers=_texts,
        in_subagents=_one_of("own", "parents", "unknown"),
    ),
    mcp=_table({}, tool_prefixes=_texts, session=_texts, subagent=_texts, call=_texts),
    install=_INSTALL,
    server=_table(
        {"user": _texts, "project": _text, "under": _text, "entry": _template()},
        approve_with=_template(),
        approve_in=_table({"list": _text, "prefix": _text}),
    ),
    resident=_template(),  # no longer read, and still in copies of older dialects
    transcripts=_table(
        {"user": _texts, "files": _text, "reader": _one_of("messages", "rollout", "chat")},
        of_session=_text,
    ),
    instructions=_table({"project": _texts}, private=_texts, user=_texts, notes=_texts),
    wake=_table(
        {"by": _one_of("inbox", "command", "plugin")},
        socket=_text,
        token=_text,
        arguments=_texts,
        own_prompts=_texts,
    ),
    launch=_table(
        {"program": _text, "interactive": _texts, "headless": _texts},
        checked=_texts,
        unchecked=_texts,
        resume=_texts,
        headless_prompt=_texts,
    ),
    status_file=_table({"user": _texts, "field": _text, "idle": _text, "working": _text}),
    bundle=_table({"manifest": _text}, marketplace=_text, servers=_text),
)
