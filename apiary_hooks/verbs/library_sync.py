"""Fills a collection from a folder, or from the hosts' past conversations."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.hosts import config_files
from apiary_hooks.hosts.model import Dialect
from apiary_hooks.knowledge.library import collections, documents, folders, transcripts
from apiary_hooks.knowledge.library.documents import Document
from apiary_hooks.redaction import redact
from apiary_hooks.text import storable
from apiary_hooks.verbs import library
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.views import View
from apiary_hooks.workspace.secret_files import is_secret
from apiary_hooks.workspace.targets import contains

DEFAULT_GLOBS = ("*.md", "*.txt")
CONVERSATIONS = "conversations"

_BATCH_CHARACTERS = 2_000_000  # in a transaction, so that hooks get their turn

Progress = Callable[[Sequence[Any]], Iterable[Any]]


@dataclass
class Sync:
    collection: str
    path: str
    source_id: str | None = None
    globs: Sequence[str] = ()
    exclude_globs: Sequence[str] = ()
    doc_id_prefix: str = ""
    prune: bool = False
    follow_symlinks: bool = False
    dry_run: bool = False


def sync_path(ctx: Context, sync: Sync, *, confined: bool, progress: Progress = iter) -> View:
    """A `confined` caller reads only in the project and in the roots that the person allowed."""
    source_id = library.source_label(sync.source_id)
    if sync.prune and not source_id:
        raise InputError("Pruning needs a source_id, so that it spares other sources. Give one.")
    if sync.prune and Path(ctx.caller.cwd, sync.path).is_file():
        raise InputError("Pruning would delete all but this one file. Name its folder.")
    reading = _Reading(ctx, sync, _roots(ctx) if confined else None)
    known = {row["id"]: row for row in library.listed(ctx, sync.collection, source_id)}
    due = [
        x for x in reading.files if x not in known or known[x]["signature"] != reading.signature(x)
    ]
    counts = Counter(unchanged=len(reading.files) - len(due))
    for batch in batches(reading.documents(progress(due))):
        if sync.dry_run:
            same = sum(
                x.id in known and known[x.id]["content_hash"] == x.content_hash for x in batch
            )
            counts.update(unchanged=same, indexed=len(batch) - same)
            continue
        collection, outcome = library.store(ctx, sync.collection, batch, (), source_id)
        counts.update([*outcome.statuses.values(), "batches"])
        for doc_id in (x for x, status in outcome.statuses.items() if status.startswith("skipped")):
            reading.skip(doc_id, "another source has this id; give a prefix for ids")
    prunes = sync.prune and not reading.has_failed
    own = (doc_id for doc_id in known if doc_id.startswith(sync.doc_id_prefix))
    gone = [x for x in own if x not in reading.present or x in reading.unfit] if prunes else []
    view = {
        "collection": sync.collection,
        "source_id": source_id,
        "scanned_files": reading.scanned,
        "candidate_files": reading.candidates,
        "prune_blocked_by_errors": sync.prune and reading.has_failed,
        "errors": reading.errors,
    }
    if sync.dry_run:
        would = {"would_index": counts["indexed"], "would_unchanged": counts["unchanged"]}
        return view | would | {"would_delete": len(gone), "dry_run": True}
    collection, _ = library.store(ctx, sync.collection, (), gone, source_id)
    library.index_now(ctx, collection)
    committed = counts["batches"] + bool(gone)
    return view | {
        "indexed": counts["indexed"],
        "unchanged": counts["unchanged"],
        "deleted": len(gone),
        "prune_executed": prunes,
        "atomic": committed <= 1,
        "committed_batches": committed,
        "manifest_digest": library.digest_now(ctx, sync.collection, source_id),
    }


def sync_conversations(
    ctx: Context, name: str, hosts: Sequence[Dialect], progress: Progress
) -> View:
    """One document for each prompt and what followed it, of the sessions held in this project."""
    if ctx.hub:
        raise RefusedError("Conversations hold prompts, which go to no hub. Set APIARY_MODE=local.")
    with ctx.store.read() as tx:
        roots = [x["root"] for x in tx.all("library.checkouts", project_id=ctx.place.project_id)]
        collection = collections.find_or_blank(tx, ctx.place.project_id, name)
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
    for host, reader, file in progress(found):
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

    def __init__(self, ctx: Context, sync: Sync, roots: list[str] | None) -> None:
        self._ctx = ctx
        self.files: dict[str, Path] = {}
        self.errors: list[View] = []
        self.unfit: set[str] = set()
        self.has_failed = False  # a file that could not be read may well be there
        top = Path(ctx.caller.cwd, os.path.expanduser(sync.path)).resolve()
        if not _is_within(top, roots):
            raise RefusedError(
                f"{top} is outside this project. The person can `apiary library allow` it."
            )
        if not top.exists():
            raise InputError(f"There is no {top}. Check the path.")
        listed = folders.walk(top, follow_links=sync.follow_symlinks)
        named = {x.relative_to(top if top.is_dir() else top.parent).as_posix(): x for x in listed}
        wanted = _spec(sync.globs or (DEFAULT_GLOBS if top.is_dir() else ["*"]))
        unwanted = _spec(sync.exclude_globs)
        chosen = [
            x for x in named if wanted.match_file(x.lower()) and not unwanted.match_file(x.lower())
        ]
        self.present = {redact(storable(sync.doc_id_prefix + name))[0] for name in named}
        if not named:
            ctx.caller.warn(f"{top} is empty, or git is told to ignore it.")
        self.scanned, self.candidates = len(named), len(chosen)
        if len(chosen) > folders.MAX_FILES:
            raise InputError(
                f"Over {folders.MAX_FILES:,} files match. Narrow the folder or the globs."
            )
        for name in chosen:
            doc_id, file = redact(storable(sync.doc_id_prefix + name))[0], named[name]
            if objection := self._objection(doc_id, file, sync.follow_symlinks, roots):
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
        return "its name cannot be told from another's; rename it" * (doc_id in self.files)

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
                text, encoding = folders.read(self.files[doc_id])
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
