"""Fills a collection from a folder, or from the hosts' past conversations."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated

from pathspec import GitIgnoreSpec

from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.formats import text_files
from apiary_hooks.hosts import config_files
from apiary_hooks.hosts.model import Dialect
from apiary_hooks.knowledge.library import collections, documents, folders, transcripts
from apiary_hooks.knowledge.library.documents import Document
from apiary_hooks.redaction import redact
from apiary_hooks.text import storable
from apiary_hooks.verbs import library
from apiary_hooks.verbs.arguments import Arg
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import verb
from apiary_hooks.verbs.views import (
    View,
)
from apiary_hooks.workspace.secret_files import is_secret
from apiary_hooks.workspace.targets import contains

DEFAULT_GLOBS = ("*.md", "*.txt")
CONVERSATIONS = "conversations"

_BATCH_CHARACTERS = 2_000_000  # in a transaction, so that hooks get their turn


@verb("library.sync_path")
def sync_path(
    ctx: Context,
    collection: str,
    path: Annotated[str, Arg(metavar="PATH")],
    source_id: library.Source | None = None,
    globs: Annotated[Sequence[str], Arg("Files to take, as in a .gitignore.")] = (),
    exclude_globs: Annotated[Sequence[str], Arg("Files to leave out.")] = (),
    doc_id_prefix: Annotated[str, Arg("Put this before each document's id.")] = "",
    prune: Annotated[bool, Arg("Delete the documents of files that are not there.")] = False,
    follow_symlinks: Annotated[bool, Arg("Read through links.")] = False,
    dry_run: Annotated[bool, Arg("Count what would change, and change nothing.")] = False,
    *,
    confined: bool = True,  # to the project, and the folders that the person allowed
) -> View:
    """Index a project folder's changed files (by default *.md and *.txt), as .gitignore allows.
    prune deletes what is gone, and needs a source_id."""
    source_id = library.source_label(source_id)
    if prune and not source_id:
        raise InputError("Pruning needs a source_id, so that it spares other sources. Give one.")
    if prune and Path(ctx.caller.cwd, path).is_file():
        raise InputError("Pruning would delete all but this one file. Name its folder.")
    roots = _roots(ctx) if confined else None
    reading = _Reading(ctx, path, globs, exclude_globs, doc_id_prefix, follow_symlinks, roots)
    known = {row["id"]: row for row in library.listed(ctx, collection, source_id)}
    due = [
        x for x in reading.files if x not in known or known[x]["signature"] != reading.signature(x)
    ]
    counts = Counter(unchanged=len(reading.files) - len(due))
    for batch in batches(reading.documents(ctx.caller.progress(due))):
        if dry_run:
            same = sum(
                x.id in known and known[x.id]["content_hash"] == x.content_hash for x in batch
            )
            counts.update(unchanged=same, indexed=len(batch) - same)
            continue
        _, outcome = library.store(ctx, collection, batch, (), source_id)
        counts.update([*outcome.statuses.values(), "batches"])
        for doc_id in (x for x, status in outcome.statuses.items() if status.startswith("skipped")):
            reading.skip(doc_id, "another source has this id; give a prefix for ids")
    prunes = prune and not reading.has_failed
    own = (doc_id for doc_id in known if doc_id.startswith(doc_id_prefix))
    gone = [x for x in own if x not in reading.present or x in reading.unfit] if prunes else []
    view = {
        "collection": collection,
        "source_id": source_id,
        "scanned_files": reading.scanned,
        "candidate_files": reading.candidates,
        "prune_blocked_by_errors": prune and reading.has_failed,
        "errors": reading.errors,
    }
    if dry_run:
        would = {"would_index": counts["indexed"], "would_unchanged": counts["unchanged"]}
        return view | would | {"would_delete": len(gone), "dry_run": True}
    library.index_now(ctx, library.store(ctx, collection, (), gone, source_id)[0])
    committed = counts["batches"] + bool(gone)
    return view | {
        "indexed": counts["indexed"],
        "unchanged": counts["unchanged"],
        "deleted": len(gone),
        "prune_executed": prunes,
        "atomic": committed <= 1,
        "committed_batches": committed,
        "manifest_digest": library.digest_now(ctx, collection, source_id),
    }


def sync_conversations(ctx: Context, name: str, hosts: Sequence[Dialect]) -> View:
    """One document for each prompt and what followed it, of the sessions held in this project."""
    if ctx.hub:
        raise RefusedError("Conversations hold prompts, which go to no hub. Set APIARY_MODE=local.")
    with ctx.store.read() as tx:
        roots = [x["root"] for x in tx.all("library.checkouts", project_id=ctx.project_id)]
        collection = collections.find_or_blank(tx, ctx.project_id, name)
        signatures = {row["signature"] for row in documents.manifest(tx, collection, None)}
    folders_here = {*roots, ctx.caller.cwd}
    hashes = {hashlib.sha256(os.fsencode(folder)).hexdigest() for folder in folders_here}

    def is_here(place: str) -> bool:
        real = os.path.realpath(place) if os.path.isabs(place) else ""
        return place in hashes or any(contains(root, real) for root in roots)

    found = [
        (host.name, how.reader, file)
        for host in hosts
        if (how := host.transcripts)
        for file in sorted(Path(config_files.user_file(host, how)).glob(how.files))
    ]
    counts: Counter[str] = Counter()
    errors = []
    for host, reader, file in ctx.caller.progress(found):
        source_id = f"{host}/{file.stem}"
        try:
            if (signature := f"{source_id} {_signature(file)}") in signatures:
                counts["conversations"] += 1
                continue
            talk = transcripts.exchanges(file, reader, is_here)
            upserts = [_exchange(source_id, n, x, signature) for n, x in enumerate(talk, start=1)]
        except (InputError, OSError) as error:
            errors.append({"path": str(file), "reason": str(error)})
            continue
        if upserts:
            collection, outcome = library.store(ctx, name, upserts, (), source_id)
            counts.update(conversations=1, indexed=outcome.count("indexed"))
    library.index_now(ctx, collection)
    totals = {key: counts[key] for key in ("conversations", "indexed")}
    return {"collection": name, **totals, "errors": errors}


def is_conversation(listed: View) -> bool:
    """In whichever collection: only an exchange's signature begins with its source."""
    return (
        str(listed["signature"]).startswith(f"{listed['source_id']} ")
        and "/" in listed["source_id"]
    )


class _Reading:
    """The files of one sync, by their documents' ids, and what became of those left out."""

    def __init__(
        self,
        ctx: Context,
        path: str,
        globs: Sequence[str],
        exclude_globs: Sequence[str],
        doc_id_prefix: str,
        follow_symlinks: bool,
        roots: list[str] | None,
    ) -> None:
        self._ctx = ctx
        self.files: dict[str, Path] = {}
        self.errors: list[View] = []
        self.unfit: set[str] = set()
        self.has_failed = False  # a file that could not be read may well be there
        top = Path(ctx.caller.cwd, os.path.expanduser(path)).resolve()
        if not _is_within(top, roots):
            raise RefusedError(
                f"{top} is outside this project. The person can `apiary library allow` it."
            )
        if not top.exists():
            raise InputError(f"There is no {top}. Check the path.")
        listed = folders.walk(top, follow_links=follow_symlinks)
        named = {x.relative_to(top if top.is_dir() else top.parent).as_posix(): x for x in listed}
        wanted = _spec(globs or (DEFAULT_GLOBS if top.is_dir() else ["*"]))
        unwanted = _spec(exclude_globs)
        chosen = [
            x for x in named if wanted.match_file(x.lower()) and not unwanted.match_file(x.lower())
        ]
        self.present = {redact(storable(doc_id_prefix + name))[0] for name in named}
        if not named:
            ctx.caller.warn(f"{top} is empty, or git is told to ignore it.")
        self.scanned, self.candidates = len(named), len(chosen)
        if len(chosen) > folders.MAX_FILES:
            raise InputError(
                f"Over {folders.MAX_FILES:,} files match. Narrow the folder or the globs."
            )
        for name in chosen:
            doc_id, file = redact(storable(doc_id_prefix + name))[0], named[name]
            if objection := self._objection(doc_id, file, follow_symlinks, roots):
                self.skip(doc_id, objection)
            elif file.is_file():
                self.files[doc_id] = file

    def _objection(self, doc_id: str, file: Path, follows: bool, roots: list[str] | None) -> str:
        if file.is_symlink() and not follows:
            return "it is a link, and links are not followed"
        if not _is_within(file.resolve(), roots):
            return "it leads outside the project"
        if is_secret(file.name) or is_secret(file.resolve().name):
            return "its name is that of a file of secrets"
        return "its name cannot be told from another's; rename it" if doc_id in self.files else ""

    def signature(self, doc_id: str) -> str | None:
        try:
            return _signature(self.files[doc_id])
        except OSError:
            return None

    def skip(self, doc_id: str, reason: str) -> None:
        self.errors.append({"path": doc_id, "reason": reason})

    def documents(self, doc_ids: Iterable[str]) -> Iterator[Document]:
        for doc_id in doc_ids:
            try:
                signature = _signature(self.files[doc_id])
                text, encoding = text_files.read(self.files[doc_id], documents.MAX_TEXT_BYTES)
                document = documents.prepare(doc_id, text, {"path": doc_id})
            except (InputError, OSError) as error:
                self.has_failed |= isinstance(error, OSError)
                self.unfit.add(doc_id)
                self.skip(doc_id, str(error))
                continue
            if not encoding.lower().startswith(("utf", "ascii")):
                guess = f"{doc_id} is not Unicode, and was read as {encoding}."
                self._ctx.caller.warn(f"{guess} If that is wrong, save it as UTF-8.")
            document.signature = signature
            yield document


def _roots(ctx: Context) -> list[str]:
    """A server started outside any repository, as in the home folder, has no project to read."""
    with ctx.store.read() as tx:
        allowed = [row["root"] for row in tx.all("library.roots")]
    is_too_wide = contains(ctx.checkout.root, os.path.realpath(Path.home()))
    return allowed if is_too_wide else [ctx.checkout.root, *allowed]


def _is_within(real: Path, roots: list[str] | None) -> bool:
    return roots is None or any(contains(root, str(real)) for root in roots)


def _spec(globs: Sequence[str]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(glob.lower().removeprefix("./") for glob in globs)
    except ValueError as error:
        raise InputError(f"{error} Write globs as in a .gitignore.") from error


def _signature(file: Path) -> str:
    info = file.stat()
    return f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}"


def batches(stream: Iterator[Document]) -> Iterator[list[Document]]:
    while True:
        batch, size = [], 0
        for document in islice(stream, documents.MAX_BATCH):
            batch.append(document)
            if (size := size + len(document.text)) > _BATCH_CHARACTERS:
                break
        if not batch:
            return
        yield batch


def _exchange(
    source_id: str, number: int, exchange: transcripts.PromptTurn, signature: str
) -> Document:
    host, _, session = source_id.partition("/")
    metadata = {"host": host, "session": session, "created_at": exchange.at}
    document = documents.prepare(f"{source_id}/{number}", "\n\n".join(exchange.parts), metadata)
    document.signature = signature
    return document
