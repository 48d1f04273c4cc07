"""Commands that look into the library."""

from __future__ import annotations

import json
import shutil
import sys
from contextlib import suppress
from typing import Any

import click
from pydantic import TypeAdapter, ValidationError

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import ASK_THEM, open_context, require_person
from apiary_hooks.cli.options import json_option, several
from apiary_hooks.db.store import Store
from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.library.collections import Collection
from apiary_hooks.knowledge.library.index import LibraryIndex, Where
from apiary_hooks.knowledge.search import dense, model_files
from apiary_hooks.text import blockquote, one_line
from apiary_hooks.verbs import library
from apiary_hooks.verbs import library_search as api
from apiary_hooks.verbs.checking import explain_faults
from apiary_hooks.verbs.library_search import Budget, RoundState, SearchQuery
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
        raise InputError(f"{explain_faults(error)}. Correct the JSON.") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"That is not JSON ({error}). Correct it.") from error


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
        view = api.search(ctx, _question(**asked))
    if "hint" in view:
        raise InputError(view["hint"])
    output.report(as_json, view["hits"], _hits(view))


@click.command("search-iterative")
@_question_options
@click.option("--session", metavar="ID", help="Leave out what this session has been shown.")
def search_iterative(session: str | None, as_json: bool, **asked: Any) -> None:
    """Search round by round, with no document twice."""
    with open_context() as ctx:
        view = api.search_on(ctx, _question(**asked), session)
    more = "That was all." if view["exhausted"] else f"For more: --session {view['session_id']}"
    output.report(as_json, view, f"{_hits(view)}\n\n{more}")


@click.command("drop-session")
@click.argument("session")
@json_option
def drop_session(session: str, as_json: bool) -> None:
    """End a session of search-iterative."""
    with open_context() as ctx:
        view = api.drop_session(ctx, session)
    output.report(as_json, view, "Dropped." if view["dropped"] else "There is no such session.")


@click.command("interleave-round")
@_question_options
@click.option("--state", default="{}", metavar="JSON", help="The state from the round before.")
@click.option("--budget", default="{}", metavar="JSON", help="Limits, named as in the tool.")
def interleave_round(state: str, budget: str, as_json: bool, **asked: Any) -> None:
    """Search, and fetch the best new documents within a budget. It always prints JSON."""
    carried, limits = checked(RoundState, state), checked(Budget, budget)
    with open_context() as ctx:
        output.emit(api.interleave(ctx, _question(**asked), carried, limits))


@click.command("fetch-doc")
@collection_argument
@click.argument("doc_id")
@json_option
def fetch_doc(name: str, doc_id: str, as_json: bool) -> None:
    """Print a document."""
    with open_context() as ctx:
        view = library.fetch(ctx, name, doc_id)
    output.report(as_json, view, view["text"].expandtabs(4))


@click.command("list-collections")
@json_option
def list_collections(as_json: bool) -> None:
    """List this project's collections."""
    with open_context() as ctx:
        names = library.names(ctx)
    output.report(as_json, names, "\n".join(names) or "None. `apiary library sync-path` fills one.")


@click.command()
@collection_argument
@json_option
def stats(name: str, as_json: bool) -> None:
    """Count a collection's documents, chunks and words."""
    with open_context() as ctx:
        view = library.stats(ctx, name)
    output.report(as_json, view, "\n".join(f"{key}: {value}" for key, value in view.items()))


@click.command()
@collection_argument
@click.option("--source", metavar="ID", help="Only this source's documents.")
@click.option("--prefix", default="", help="Only ids that begin so.")
@click.option(
    "--limit",
    type=click.IntRange(1, library.MAX_MANIFEST),
    default=library.DEFAULT_MANIFEST,
    show_default=True,
    help="Documents on a page.",
)
@click.option("--cursor", help="Go on from the page before.")
@json_option
def manifest(
    name: str, source: str | None, prefix: str, limit: int, cursor: str | None, as_json: bool
) -> None:
    """List a collection's documents and their hashes."""
    with open_context() as ctx:
        view = library.manifest(ctx, name, source, prefix, limit, cursor)
    lines = [f"{x['content_hash'][:12]}  {one_line(x['doc_id'], 600)}" for x in view["entries"]]
    lines += [f"For more: --cursor {view['next_cursor']}"] if view["next_cursor"] else []
    output.report(as_json, view, "\n".join(lines) or "No documents.")


@click.command("dense")
@click.argument("model", required=False)
@click.option("--off", is_flag=True, help="Remove the model.")
@json_option
def set_up_dense(model: str | None, off: bool, as_json: bool) -> None:
    """Set up ranking by meaning, with an ONNX model from a folder or the Hugging Face hub."""
    if model and off:
        raise click.UsageError("Give a model or --off, and not both.")
    require_person("set up a model", ASK_THEM, or_script=True)
    if off:
        shutil.rmtree(model_files.folder(), ignore_errors=True)
    else:
        model_files.require_extra()
        _embed_all(model or model_files.DEFAULT_MODEL)
    text = "Dense ranking is off." if off else "Ready. Search with --dense-alpha 0.2."
    output.report(as_json, {"enabled": not off}, text)


COMMANDS = [
    *(search, fetch_doc, search_iterative, drop_session, interleave_round),
    *(list_collections, stats, manifest, set_up_dense),
]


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


def _question(
    name: str, words: tuple[str, ...], limit: int, alpha: float, **only: Any
) -> SearchQuery:
    where = Where(
        where_eq=only["where"], created_after=only["after"], created_before=only["before"]
    )
    return SearchQuery(name, " ".join(words), limit, where, alpha)


def _hits(view: View) -> str:
    blocks = (
        f"{one_line(x['doc_id'], 600)}  {x['score']:.2f}\n{blockquote(x['snippet'])}"
        for x in view["hits"]
    )
    return "\n\n".join(blocks) or "Nothing matches."
