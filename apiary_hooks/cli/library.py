"""Commands that fill and empty the library."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import click

from apiary_hooks.cli import library_search, output
from apiary_hooks.cli.caller import ASK_THEM, open_context, require_person, transaction
from apiary_hooks.cli.library_search import checked, collection_argument, pairs
from apiary_hooks.cli.options import json_option, text_or_stdin
from apiary_hooks.errors import InputError
from apiary_hooks.hosts import catalog
from apiary_hooks.knowledge.library import documents, folders, notes
from apiary_hooks.text import counted
from apiary_hooks.verbs import library as api
from apiary_hooks.verbs import library_sync
from apiary_hooks.verbs.library import Delta, Upsert
from apiary_hooks.verbs.library_sync import Sync
from apiary_hooks.verbs.views import View

_metadata = click.option(
    "--meta", "metadata", metavar="KEY=VALUE", multiple=True, callback=pairs, help="Repeatable."
)
_source = click.option("--source", "source_id", metavar="ID", help="Where the documents come from.")
_notes = click.option(
    "--collection",
    "name",
    default=notes.DEFAULT_COLLECTION,
    show_default=True,
    help="Where notes go.",
)
_input = click.argument("file", type=click.File("rb"), default="-")


@click.group(
    commands=library_search.COMMANDS,
    context_settings={"token_normalize_func": lambda word: word.replace("_", "-")},
)
def library() -> None:
    """Documents, notes and past conversations, searched on request."""


@library.command("sync-path")
@collection_argument
@click.argument("path", type=click.Path(exists=True))
@click.option(
    "--glob",
    "globs",
    multiple=True,
    help=f"Files to take, as in a .gitignore; else {' and '.join(library_sync.DEFAULT_GLOBS)}.",
)
@click.option("--exclude", "exclude_globs", multiple=True, help="Files to leave out. Repeatable.")
@click.option("--prefix", "doc_id_prefix", default="", help="Put this before each document's id.")
@click.option("--source", "source_id", metavar="ID", help="A name for these documents' source.")
@click.option("--prune", is_flag=True, help="Delete the documents of files that are not there.")
@click.option("--follow-symlinks", is_flag=True, help="Read through links.")
@click.option("--dry-run", is_flag=True, help="Count what would change, and change nothing.")
@json_option
def sync_path(name: str, as_json: bool, **options: Any) -> None:
    """Index the files of a folder that have changed, as .gitignore allows."""
    sync = Sync(name, **options)
    sync.source_id = sync.source_id or f"files:{sync.doc_id_prefix}"[:200]
    with open_context() as ctx:
        view = library_sync.sync_path(ctx, sync, confined=False, progress=_with_progress)
    counts = (
        ("would_index", "would_unchanged", "would_delete")
        if sync.dry_run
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
    require_person("index past conversations", ASK_THEM, or_script=True)
    readable = {dialect.name: dialect for dialect in catalog.usable() if dialect.transcripts}
    if unknown := [host for host in hosts if host.lower() not in readable]:
        raise InputError(f"{unknown[0]}'s transcripts cannot be read. Use {', '.join(readable)}.")
    chosen = [readable[host.lower()] for host in hosts or readable]
    with open_context() as ctx:
        view = library_sync.sync_conversations(ctx, name, chosen, _with_progress)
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
        text, _ = folders.decode(_read(file, documents.MAX_TEXT_BYTES))
    except InputError as error:
        raise InputError(f"Nothing was indexed: {error}. Give a text file.") from error
    with open_context() as ctx:
        view = api.index(ctx, name, Upsert(doc_id=doc_id, text=text, metadata=metadata))
    output.report(as_json, view | {"id": view["doc_id"]}, f"Indexed {view['doc_id']} in {name}.")


@library.command("index-batch")
@collection_argument
@_input
@_source
@json_option
def index_batch(name: str, file: BinaryIO, source_id: str | None, as_json: bool) -> None:
    """Add or replace documents from a JSON array of {doc_id, text, metadata}, all or none."""
    docs = checked(list[Upsert], _read(file, 2 * documents.MAX_BATCH_BYTES))
    _apply(name, Delta(source_id=source_id, upsert_docs=docs), as_json)


@library.command("sync-delta")
@collection_argument
@_input
@json_option
def sync_delta(name: str, file: BinaryIO, as_json: bool) -> None:
    """Apply a JSON object with the arguments of the tool sync_delta, all or none."""
    _apply(name, checked(Delta, _read(file, 2 * documents.MAX_BATCH_BYTES)), as_json)


@library.command()
@collection_argument
@click.argument("doc_id")
@json_option
def delete(name: str, doc_id: str, as_json: bool) -> None:
    """Delete a document."""
    with open_context() as ctx:
        output.report(as_json, api.delete(ctx, name, doc_id), f"Deleted {doc_id}.")


@library.command("delete-batch")
@collection_argument
@click.argument("doc_ids", nargs=-1, required=True)
@_source
@json_option
def delete_batch(name: str, doc_ids: tuple[str, ...], source_id: str | None, as_json: bool) -> None:
    """Delete several documents."""
    _apply(name, Delta(source_id=source_id, delete_doc_ids=list(doc_ids)), as_json)


@library.command("drop-collection")
@collection_argument
@json_option
def drop_collection(name: str, as_json: bool) -> None:
    """Delete a collection and its documents."""
    with open_context() as ctx:
        view = api.drop(ctx, name)
    output.report(as_json, view, f"Dropped {name}." if view["dropped"] else f"There is no {name}.")


@library.command()
@click.argument("text")
@_notes
@click.option("--kind", type=click.Choice(notes.KINDS), default=notes.KINDS[0], help="What it is.")
@_source
@click.option("--id", "doc_id", default="", help="An id, in place of one made from its text.")
@_metadata
@click.option("--force", is_flag=True, help="Keep it even if it is short or noisy.")
@json_option
def remember(
    text: str, name: str, kind: str, source_id: str | None, force: bool, as_json: bool, **more: Any
) -> None:
    """Keep an unconfirmed note. `-` reads standard input."""
    given = Upsert(text=text_or_stdin(text, documents.MAX_TEXT_BYTES), **more)
    with open_context() as ctx:
        view = api.remember(ctx, name, given, kind, source_id, force)
    kept = f"{'Already kept' if view['deduplicated'] else 'Kept'} as {view['doc_id']}."
    text = kept if view["doc_id"] else f"Refused: {view['low_signal_reason']}."
    output.report(as_json, view | {"id": view["doc_id"]}, text)
    sys.exit(0 if view["doc_id"] else 1)


@library.command()
@click.argument("doc_id", required=False)
@_notes
@click.option("--source", "source_id", metavar="ID", help="Every document of this source.")
@json_option
def forget(doc_id: str | None, name: str, source_id: str | None, as_json: bool) -> None:
    """Delete a note, or all of one source."""
    with open_context() as ctx:
        view = api.forget(ctx, name, doc_id, source_id)
    output.report(as_json, view, f"Deleted {counted(view['deleted'], 'document')}.")


@library.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), required=False)
@click.option("--remove", is_flag=True, help="Take the permission back.")
@json_option
def allow(folder: Path | None, remove: bool, as_json: bool) -> None:
    """Let agents' tools sync from a folder outside the project, and list those allowed."""
    if folder:
        require_person("choose what agents may read", ASK_THEM)
    with transaction() as (_, tx):
        if folder:
            tx.run("library.disallow" if remove else "library.allow", root=str(folder.resolve()))
        roots = [row["root"] for row in tx.all("library.roots")]
    output.report(as_json, roots, "\n".join(roots) or "No folder outside a project is allowed.")


def _read(file: BinaryIO, limit: int) -> bytes:
    if len(raw := file.read(limit + 1)) > limit:
        raise InputError(f"the input is over {limit >> 20} MB")
    return raw


def _apply(name: str, delta: Delta, as_json: bool) -> None:
    with open_context() as ctx:
        view = api.apply_delta(ctx, name, delta)
    lines = [f"{result['doc_id']}: {result['status']}" for result in view["results"]]
    output.report(as_json, view, "\n".join(lines) or "The batch is empty.")


def _with_progress(items: Sequence[Any]) -> Iterable[Any]:
    with click.progressbar(
        items, label="Reading", show_pos=True, file=sys.stderr, hidden=not items
    ) as bar:
        yield from bar


def _report_sync(as_json: bool, view: View, text: str) -> None:
    for error in view["errors"]:
        output.warn(f"Skipped {error['path']}: {error['reason']}")
    output.report(as_json, view, text)
