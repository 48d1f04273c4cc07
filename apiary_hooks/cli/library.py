"""Commands that fill and empty the library."""

import os
import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from apiary_hooks.cli import library_search, output
from apiary_hooks.cli.caller import open_context, require_person, transaction
from apiary_hooks.cli.from_verb import command, flags_of, given
from apiary_hooks.cli.library_search import arguments_in, checked, collection_argument, pairs
from apiary_hooks.cli.options import json_option
from apiary_hooks.errors import InputError
from apiary_hooks.formats import text_files
from apiary_hooks.hosts import catalog
from apiary_hooks.knowledge.library import documents
from apiary_hooks.text import counted
from apiary_hooks.verbs import library as api
from apiary_hooks.verbs import library_sync
from apiary_hooks.verbs.library import Upsert
from apiary_hooks.verbs.views import View

_metadata = click.option(
    "--meta", "metadata", metavar="KEY=VALUE", multiple=True, callback=pairs, help="Repeatable."
)
_source = click.option("--source", "source_id", metavar="ID", help="Where the documents come from.")
_input = click.argument("file", type=click.File("rb"), default="-")


def _statuses(view: View) -> str:
    lines = [f"{result['doc_id']}: {result['status']}" for result in view["results"]]
    return "\n".join(lines) or "The batch is empty."


def _dropped(view: View) -> str:
    return f"{'Dropped' if view['dropped'] else 'There is no'} {view['collection']}."


def _forgotten(view: View) -> str:
    return f"Deleted {counted(view['deleted'], 'document')}."


@click.group(
    commands=[
        *library_search.COMMANDS,
        command("delete", api.delete, show=lambda view: f"Deleted {view['deleted']}."),
        command("drop-collection", api.drop, show=_dropped),
        command("forget", api.forget, "doc_id", show=_forgotten, source_id="--source"),
    ],
    context_settings={"token_normalize_func": lambda word: word.replace("_", "-")},
)
def library() -> None:
    """Documents, notes and past conversations, searched on request."""


@library.command("sync-path")
@flags_of(
    library_sync.sync_path,
    source_id="--source",
    globs="--glob",
    exclude_globs="--exclude",
    doc_id_prefix="--prefix",
)
def sync_path(as_json: bool, **values: Any) -> None:
    """Index the changed files of a folder (by default *.md and *.txt), as .gitignore allows."""
    values["source_id"] = values["source_id"] or f"files:{values['doc_id_prefix'] or ''}"[:200]
    if not os.path.exists(values["path"]):
        raise click.BadParameter(f"{values['path']!r} does not exist.", param_hint="PATH")
    with open_context() as ctx:
        view = library_sync.sync_path(ctx, confined=False, **given(values))
    counts = (
        ("would_index", "would_unchanged", "would_delete")
        if values["dry_run"]
        else ("indexed", "unchanged", "deleted")
    )
    text = ", ".join(f"{view[key]:,} {key.replace('_', ' ')}" for key in counts)
    _report_sync(
        as_json,
        view,
        f"{view['candidate_files']:,} of {view['scanned_files']:,} files match: {text}.",
    )


@library.command()
@click.option("--host", "hosts", metavar="NAME", multiple=True, help="Only this host. Repeatable.")
@click.option(
    "--collection", "name", default=library_sync.CONVERSATIONS, show_default=True, help="Where to."
)
@json_option
def conversations(hosts: tuple[str, ...], name: str, as_json: bool) -> None:
    """Index the hosts' past conversations in this project, with secrets redacted."""
    require_person("index past conversations", or_script=True)
    readable = {dialect.name: dialect for dialect in catalog.usable() if dialect.transcripts}
    if unknown := [host for host in hosts if host.lower() not in readable]:
        raise InputError(f"{unknown[0]}'s transcripts cannot be read. Use {', '.join(readable)}.")
    chosen = [readable[host.lower()] for host in hosts or readable]
    with open_context() as ctx:
        view = library_sync.sync_conversations(ctx, name, chosen)
    found = counted(view["conversations"], "conversation")
    _report_sync(
        as_json, view, f"{found} here; {counted(view['indexed'], 'exchange')} indexed in {name}."
    )


@library.command()
@collection_argument
@click.argument("doc_id")
@_input
@_metadata
@json_option
def index(name: str, doc_id: str, file: BinaryIO, metadata: dict[str, Any], as_json: bool) -> None:
    """Add or replace one document, from FILE or standard input."""
    try:
        text, _ = text_files.decode(_read(file, documents.MAX_TEXT_BYTES))
    except InputError as error:
        raise InputError(f"Nothing was indexed: {error}. Give a text file.") from error
    with open_context() as ctx:
        view = api.index(ctx, name, doc_id, text, metadata)
    output.report(as_json, view | {"id": view["doc_id"]}, f"Indexed {view['doc_id']} in {name}.")


@library.command("index-batch")
@collection_argument
@_input
@_source
@json_option
def index_batch(name: str, file: BinaryIO, source_id: str | None, as_json: bool) -> None:
    """Add or replace documents from a JSON array of {doc_id, text, metadata}, all or none."""
    docs = checked(list[Upsert], _read(file, 2 * documents.MAX_BATCH_BYTES))
    with open_context() as ctx:
        output.draw(as_json, api.index_batch(ctx, name, source_id, docs=docs), _statuses)


@library.command("sync-delta")
@collection_argument
@_input
@json_option
def sync_delta(name: str, file: BinaryIO, as_json: bool) -> None:
    """Apply a JSON object with the arguments of the tool sync_delta, all or none."""
    delta = arguments_in(api.apply_delta, _read(file, 2 * documents.MAX_BATCH_BYTES))
    with open_context() as ctx:
        output.draw(as_json, api.apply_delta(ctx, name, **delta), _statuses)


@library.command()
@_metadata
@flags_of(api.remember, source_id="--source", doc_id="--id", metadata=None)
def remember(as_json: bool, **values: Any) -> None:
    """Keep an unconfirmed note. `-` reads standard input."""
    with open_context() as ctx:
        view = api.remember(ctx, **given(values))
    kept = f"{'Already kept' if view['deduplicated'] else 'Kept'} as {view['doc_id']}."
    text = kept if view["doc_id"] else f"Refused: {view['low_signal_reason']}."
    output.report(as_json, view | {"id": view["doc_id"]}, text)
    sys.exit(0 if view["doc_id"] else 1)


@library.command("delete-batch", help=api.delete_batch.__doc__)
@flags_of(api.delete_batch, source_id="--source", doc_ids=None)
@click.argument("doc_ids", nargs=-1, required=True)
def delete_batch(as_json: bool, **values: Any) -> None:
    with open_context() as ctx:
        output.draw(as_json, api.delete_batch(ctx, **given(values)), _statuses)


@library.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), required=False)
@click.option("--remove", is_flag=True, help="Take the permission back.")
@json_option
def allow(folder: Path | None, remove: bool, as_json: bool) -> None:
    """Let agents' tools sync from a folder outside the project, and list those allowed."""
    if folder:
        require_person("choose what agents may read")
    with transaction() as (_, tx):
        if folder:
            tx.run("library.disallow" if remove else "library.allow", root=str(folder.resolve()))
        roots = [row["root"] for row in tx.all("library.roots")]
    output.report(as_json, roots, "\n".join(roots) or "No folder outside a project is allowed.")


def _read(file: BinaryIO, limit: int) -> bytes:
    if len(raw := file.read(limit + 1)) > limit:
        raise InputError(f"the input is over {limit >> 20} MB")
    return raw


def _report_sync(as_json: bool, view: View, text: str) -> None:
    for error in view["errors"]:
        output.warn(f"Skipped {error['path']}: {error['reason']}")
    output.report(as_json, view, text)
