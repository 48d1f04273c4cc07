"""Commands that look into the library."""

import json
import shutil
import sys
from collections.abc import Container
from contextlib import suppress
from typing import Any

import click
from pydantic import TypeAdapter, ValidationError

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context, require_person
from apiary_hooks.cli.from_verb import command
from apiary_hooks.cli.options import json_option, several
from apiary_hooks.db.store import Store
from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.library.collections import Collection
from apiary_hooks.knowledge.library.index import LibraryIndex, Where
from apiary_hooks.knowledge.search import dense, model_files
from apiary_hooks.text import blockquote, one_line
from apiary_hooks.verbs import arguments, library
from apiary_hooks.verbs import library_search as api
from apiary_hooks.verbs.arguments import REQUIRED, explain_faults, model_of, parameters_of
from apiary_hooks.verbs.definition import Verb
from apiary_hooks.verbs.library_search import RoundState
from apiary_hooks.verbs.views import View

collection_argument = click.argument("name", metavar="COLLECTION")


def pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    """KEY=VALUE, where a value that reads as JSON, such as 3 or true, is taken for that."""
    found: dict[str, Any] = {}
    for key, equals, value in (pair.partition("=") for pair in given):
        if not equals or key in found:
            raise click.BadParameter(f"write {key}=VALUE, and each key once.")
        found[key] = value
        with suppress(ValueError, RecursionError):
            found[key] = json.loads(value)
    return found


def checked(kind: Any, raw: bytes | str) -> Any:
    try:
        return TypeAdapter(kind).validate_python(json.loads(raw))
    except ValidationError as error:
        raise InputError(f"{explain_faults(error.errors())}. Correct the JSON.") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"That is not JSON ({error}). Correct it.") from error


def arguments_in(verb: Verb[..., Any], raw: bytes | str, *, only: Container[str] = ()) -> View:
    """A JSON object with a verb's optional arguments, or with `only` these."""
    optional = (x for x in parameters_of(verb.function) if x.default is not REQUIRED)
    model = model_of(verb.name, (x for x in optional if not only or x.name in only))
    return arguments.checked(model, checked(dict, raw))


_BUDGET = "fetch_top_n max_chars_per_doc max_total_chars max_rounds low_gain_threshold"

_question_options = several(
    collection_argument,
    click.argument("words", nargs=-1, required=True),
    click.option(
        "--limit",
        type=click.IntRange(1, api.MAX_HITS),
        default=api.DEFAULT_HITS,
        show_default=True,
        help="How many documents.",
    ),
    click.option(
        "--where", metavar="KEY=VALUE", multiple=True, callback=pairs, help="Only this metadata."
    ),
    click.option("--after", metavar="DATE", help="Only documents from this time on."),
    click.option("--before", metavar="DATE", help="Only documents up to this time."),
    click.option(
        "--dense-alpha",
        "alpha",
        type=click.FloatRange(0, 1),
        default=dense.DEFAULT_ALPHA,
        help="With a dense model: 1 ranks by words alone, and 0 by meaning alone.",
    ),
    json_option,
)


@click.command()
@_question_options
def search(as_json: bool, **asked: Any) -> None:
    """Find the best passage of each matching document."""
    with open_context() as ctx:
        view = api.search(ctx, **_query(**asked))
    if "hint" in view:
        raise InputError(view["hint"])
    output.report(as_json, view["hits"], _hits(view))


@click.command("search-iterative")
@_question_options
@click.option("--session", metavar="ID", help="Leave out what this session has been shown.")
def search_iterative(session: str | None, as_json: bool, **asked: Any) -> None:
    """Search round by round, with no document twice."""
    with open_context() as ctx:
        view = api.search_on(ctx, **_query(**asked), session_id=session or "")
    more = "That was all." if view["exhausted"] else f"For more: --session {view['session_id']}"
    output.report(as_json, view, f"{_hits(view)}\n\n{more}")


@click.command("interleave-round")
@_question_options
@click.option("--state", default="{}", metavar="JSON", help="The state from the round before.")
@click.option("--budget", default="{}", metavar="JSON", help="Limits, named as in the tool.")
def interleave_round(state: str, budget: str, as_json: bool, **asked: Any) -> None:
    """Search, and fetch the best new documents within a budget. It always prints JSON."""
    carried = checked(RoundState, state)
    limits = arguments_in(api.interleave, budget, only=_BUDGET.split())
    with open_context() as ctx:
        output.emit(api.interleave(ctx, **_query(**asked), state=carried, **limits))


@click.command("dense")
@click.argument("model", required=False)
@click.option("--off", is_flag=True, help="Remove the model.")
@json_option
def set_up_dense(model: str | None, off: bool, as_json: bool) -> None:
    """Set up ranking by meaning, with an ONNX model from a folder or the Hugging Face hub."""
    if model and off:
        raise click.UsageError("Give a model or --off, and not both.")
    require_person("set up a model", or_script=True)
    if off:
        shutil.rmtree(model_files.folder(), ignore_errors=True)
    else:
        model_files.require_extra()
        _embed_all(model or model_files.DEFAULT_MODEL)
    text = (
        "Dense ranking is off."
        if off
        else "Ready. Prompts and memory searches use it. Search the library with --dense-alpha 0.2."
    )
    output.report(as_json, {"enabled": not off}, text)


def _embed_all(source: str) -> None:
    from apiary_hooks.knowledge.search import model
    from apiary_hooks.knowledge.search.vectors import Vectors

    model.set_up(source)
    with Store() as store:
        with store.read() as tx:
            found = [Collection(**row) for row in tx.all("library.all_collections")]
        for collection in found:
            index = LibraryIndex(store, collection)
            size = index.ask(lambda engine: engine.size)
            with click.progressbar(length=size, label=collection.name, file=sys.stderr) as bar:
                Vectors(index).catch_up(bar.update)


def _hits(view: View) -> str:
    blocks = (
        f"{one_line(x['doc_id'], 600)}  {x['score']:.2f}\n{blockquote(x['snippet'])}"
        for x in view["hits"]
    )
    return "\n\n".join(blocks) or "Nothing matches."


def _query(name: str, words: tuple[str, ...], limit: int, alpha: float, **only: Any) -> View:
    where = Where(
        where_eq=only["where"], created_after=only["after"], created_before=only["before"]
    )
    asked = {"collection": name, "query": " ".join(words), "top_k": limit}
    return asked | {"filter": where, "dense_alpha": alpha}


def _manifest(view: View) -> str:
    lines = [f"{x['content_hash'][:12]}  {one_line(x['doc_id'], 600)}" for x in view["entries"]]
    lines += [f"For more: --cursor {view['next_cursor']}"] if view["next_cursor"] else []
    return "\n".join(lines) or "No documents."


def _names(found: list[str]) -> str:
    return "\n".join(found) or "None. `apiary library sync-path` fills one."


def _counts(view: View) -> str:
    return "\n".join(f"{key}: {value}" for key, value in view.items())


def _session_dropped(view: View) -> str:
    return "Dropped." if view["dropped"] else "There is no such session."


COMMANDS = [
    search,
    command("fetch-doc", library.fetch, show=lambda view: view["text"].expandtabs(4)),
    search_iterative,
    command("drop-session", api.drop_session, show=_session_dropped),
    interleave_round,
    command("list-collections", library.names, show=_names),
    command("stats", library.stats, show=_counts),
    command(
        "manifest", library.manifest, show=_manifest, source_id="--source", doc_id_prefix="--prefix"
    ),
    set_up_dense,
]
