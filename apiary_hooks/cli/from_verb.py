"""Makes a command, or only its flags, of a verb."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, get_origin

import click

from apiary_hooks.cli import options, output
from apiary_hooks.cli.caller import open_context
from apiary_hooks.verbs.arguments import REQUIRED, Arg, Parameter, parameters_of
from apiary_hooks.verbs.context import Result
from apiary_hooks.verbs.definition import Verb

_AS_JSON = partial(json.dumps, indent=2)


def command(
    name: str,
    verb: Verb[..., Any],
    *arguments: str,
    show: Callable[[Any], str] = _AS_JSON,
    fixed: Mapping[str, Any] = {},
    help: str = "",
    even_if_unwritable: bool = False,
    **flags: str | None,
) -> click.Command:
    """`show` words a result that has no text of its own. The rest is as for `flags_of`."""

    @click.command(name, help=help or verb.__doc__)
    @flags_of(verb, *arguments, **dict.fromkeys(fixed), **flags)
    def run(as_json: bool, **values: Any) -> None:
        with open_context(even_if_unwritable=even_if_unwritable) as ctx:
            found = verb(ctx, **given(values), **fixed)
        if isinstance(found, Result):
            output.finish(as_json, found)
        else:
            output.draw(as_json, found, show)

    return run


def flags_of(verb: Verb[..., Any], *arguments: str, **flags: str | None) -> Callable[..., Any]:
    """A decorator with `--json`, and an argument or option for each of the verb's parameters.

    Required parameters are arguments, and so are those that `arguments` names. `flags` respells an
    option, as in `paths="--path"`, or with None leaves it out.
    """
    made = []
    for parameter in parameters_of(verb.function):
        name = parameter.name
        flag = flags.get(name, f"--{name.replace('_', '-')}")
        if flag and parameter.is_public:
            is_argument = name in arguments or parameter.default is REQUIRED
            made.append(_argument(parameter) if is_argument else _option(parameter, flag))
    return options.several(*made, options.json_option)


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without what was not typed, so that the verb's own defaults apply."""
    return {name: value for name, value in values.items() if value is not None}


def _argument(parameter: Parameter) -> Callable[..., Any]:
    kind, arg = parameter.described
    is_required, is_list = parameter.default is REQUIRED, _is_list(kind)
    metavar = None if is_list else arg.metavar
    return click.argument(
        parameter.name,
        required=is_required,
        nargs=-1 if is_list else 1,
        metavar=metavar if is_required or not metavar else f"[{metavar}]",
        type=_type(kind, arg),
    )


def _option(parameter: Parameter, flag: str) -> Callable[..., Any]:
    kind, arg = parameter.described
    names = (*flag.split(), parameter.name)
    if kind is bool:
        return click.option(*names, is_flag=True, help=arg.help)
    hints = (
        arg.words and f"Or {', '.join(arg.words)}.",
        arg.stdin_limit and "`-` reads standard input.",
        arg.metavar == "WHEN" and "Such as 2h, 9:30, yesterday or 2026-12-24.",
        _is_list(kind) and "Repeatable.",
    )
    settings: dict[str, Any] = {}
    if _is_list(kind):
        settings = {
            "multiple": True,
            "callback": _replacement if parameter.default is None else None,
        }
    elif parameter.default and arg.metavar != "TIME":
        settings = {"default": parameter.default, "show_default": True}
    told = " ".join(str(text) for text in (arg.help, *hints) if text)
    metavar = "|".join(map(str, range(1, len(arg.words) + 1))) or arg.metavar
    metavar = metavar or ("TEXT" if arg.stdin_limit else None)
    return click.option(*names, type=_type(kind, arg), metavar=metavar, help=told, **settings)


def _type(kind: Any, arg: Arg) -> Any:
    if arg.choices:
        return click.Choice(arg.choices, case_sensitive=False)
    if arg.words:
        return lambda typed: options.number_or_word(typed, arg.words)
    if arg.stdin_limit:
        return lambda typed: options.text_or_stdin(typed, limit=arg.stdin_limit)
    if arg.metavar == "TIME":
        return lambda typed: options.seconds(typed, between=arg.between)
    if arg.metavar == "WHEN":
        return options.moment
    if arg.metavar == "PATH":
        return click.Path(readable=False)
    if arg.between:
        low, high = arg.between
        return click.FloatRange(low, high) if kind is float else click.IntRange(int(low), int(high))
    return kind if kind in (int, float) else str


def _is_list(kind: Any) -> bool:
    return get_origin(kind) in (list, Sequence)


def _replacement(_: click.Context, __: click.Parameter, typed: Sequence[str]) -> list[str] | None:
    """An empty value stands for an empty list."""
    return list(filter(None, typed)) if typed else None
