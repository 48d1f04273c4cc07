"""Reads a function's signature for what it takes, and checks a caller's arguments against that."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Literal,
    NamedTuple,
    get_args,
    get_origin,
    get_type_hints,
)

from apiary_hooks.errors import InputError
from apiary_hooks.text import MAX_BODY

if TYPE_CHECKING:
    from pydantic import BaseModel


REQUIRED: Any = ...


@dataclass(frozen=True, eq=False)
class Arg:
    """What every interface knows of a parameter: `Annotated[int, Arg("How many.")]`."""

    help: str = ""
    metavar: str | None = None  # on the command line, TIME is typed as 15m and a PATH is completed
    choices: Sequence[str] = ()
    between: tuple[float, float] | None = None
    words: Sequence[str] = ()  # that the command line takes for 1, 2, 3 and so on
    at_least_one: bool = False
    stdin_limit: int = 0  # if `-` on the command line stands for standard input

    def __get_pydantic_core_schema__(self, kind: Any, handler: Any) -> Any:
        from pydantic import Field

        low, high = self.between or (None, None)
        limits = Field(ge=low, le=high, min_length=1 if self.at_least_one else None)
        kind = Literal[tuple(self.choices)] if self.choices else kind
        return handler.generate_schema(Annotated[kind, limits])

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        return handler(schema) | ({"description": self.help} if self.help else {})


Id = Annotated[str, Arg(metavar="ID")]
Body = Annotated[str, Arg("Longer text, in Markdown.", stdin_limit=MAX_BODY)]
Paths = Annotated[Sequence[str], Arg("Files, folders or globs.", "PATH")]
SomePaths = Annotated[list[str], Arg("Files, folders or globs.", "PATH", at_least_one=True)]
OnlyAgent = Annotated[str, Arg("Only this agent's.", "NAME")]


class Parameter(NamedTuple):
    name: str
    hint: Any
    default: Any
    is_public: bool = True

    @property
    def described(self) -> tuple[Any, Arg]:
        """Its bare type, and what was said of it."""
        kind = get_args(self.hint)[0] if NoneType in get_args(self.hint) else self.hint
        kind, *notes = get_args(kind) if get_origin(kind) is Annotated else (kind,)
        return kind, next((note for note in notes if isinstance(note, Arg)), Arg())


def parameters_of(function: Callable[..., Any]) -> Iterator[Parameter]:
    """After the first. `**fields: Unpack[Fields]` stands for each of those fields."""
    hints = get_type_hints(function, include_extras=True)
    for each in list(inspect.signature(function).parameters.values())[1:]:
        if each.kind is each.VAR_KEYWORD:
            fields = get_type_hints(get_args(hints[each.name])[0], include_extras=True)
            yield from (Parameter(name, hint, None) for name, hint in fields.items())
        else:
            default = REQUIRED if each.default is each.empty else each.default
            yield Parameter(each.name, hints[each.name], default, each.kind != each.KEYWORD_ONLY)


def model_of(
    name: str,
    parameters: Iterable[Parameter],
    renamed: Mapping[str, str] = {},
    *,
    strict: bool = False,
) -> type[BaseModel]:
    from pydantic import ConfigDict, Field, create_model

    fields: dict[str, Any] = {
        x.name: (x.hint, Field(x.default, alias=renamed.get(x.name))) for x in parameters
    }
    return create_model(name, __config__=ConfigDict(extra="forbid", strict=strict), **fields)


def checked(model: type[BaseModel], given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments to call with. Some callers give null for those that they do not mean."""
    from pydantic import ValidationError

    names = [field.alias or name for name, field in model.model_fields.items()]
    try:
        meant = {k: v for k, v in given.items() if v is not None or k not in names}
        return given_in(model.model_validate(meant))
    except ValidationError as error:
        takes = ", ".join(names) or "no arguments"
        faults = explain_faults(error.errors())
        raise InputError(f"Nothing was done. {faults}. Try again; it takes {takes}.") from error


def given_in(values: BaseModel) -> dict[str, Any]:
    return {name: getattr(values, name) for name in values.model_fields_set}


def explain_faults(faults: Sequence[Any]) -> str:
    places = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in faults[:5])
    return "; ".join(f"{place:.60}: {message}" if place else message for place, message in places)


def refuse_with(given: str, **others: object) -> None:
    """No argument is accepted and then ignored."""
    if unused := [name for name, value in others.items() if value not in (None, False, ())]:
        raise InputError(f"{unused[0]} does not go with {given}. Nothing was done: leave one out.")
