"""Brings rules over from instruction files, each as a proposal."""

import difflib
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.memory import changing, entries, instruction_files, rules
from apiary_hooks.knowledge.memory.entries import Memory
from apiary_hooks.text import counted
from apiary_hooks.verbs import memory_ties, memory_transfer, recall
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import verb
from apiary_hooks.verbs.memory_transfer import Imported, Row
from apiary_hooks.workspace import status

MAX_RULES = 2000
UNSHARED = "local"  # a label, which `memory sync` leaves at home as it does every vault


class ImportedRules(Imported):
    files: list[str]


def is_one(file: Path) -> bool:
    is_named_so = file.suffix.lower() in instruction_files.SUFFIXES or file.name.endswith("rules")
    return is_named_so or file.is_dir()


@verb(
    "import_instructions",
    route="POST /memories/import",
    person_only="import memories",
    is_idempotent=False,
)
def detect(ctx: Context) -> Result[ImportedRules]:
    """Propose each rule in the hosts' instruction files, such as AGENTS.md. For the person."""
    if not ctx.checkout.is_present:
        raise InputError("That checkout's folder is not on this machine. Import it there.")
    return import_files(ctx, instruction_files.detect(ctx.checkout))


def import_path(ctx: Context, path: Path) -> Result[ImportedRules]:
    files = instruction_files.in_folder(path) if path.is_dir() else [path]
    return import_files(ctx, instruction_files.with_includes(map(Path.absolute, files)))


def import_files(ctx: Context, files: Sequence[Path]) -> Result[ImportedRules]:
    known = recall.in_states(ctx, entries.STATES)
    rows: list[Row] = []
    read, problems, private = {}, [], _private_among(ctx, files)
    for file in sorted(files, key=private.__contains__):  # a rule in both kinds is the team's
        source = _source(ctx, file)
        try:
            found = _rows(ctx, file, source, known, is_private=file in private)
        except (InputError, OSError) as error:
            problems.append(f"{source} was left out: {error}")
        else:
            rows, read[source] = rows + found, len(found)
    if len(rows) > MAX_RULES:
        raise InputError(f"That is {len(rows):,} rules, and {MAX_RULES:,} is the most. Name fewer.")
    done = memory_transfer.import_rows(ctx, rows, [([], problems)])
    added = counted(done.view["memories"], "new proposal")
    lines = [
        *(f"{source}: {counted(count, 'rule')}" for source, count in read.items()),
        f"{added}; {done.view['known']:,} known already."
        if files
        else "No instruction file found.",
        "Next: `apiary memory review`, or `apiary memory approve --all`."
        * bool(done.view["memories"]),
    ]
    return Result(
        ImportedRules(**done.view, files=list(read)), "\n".join(filter(None, lines)), done.ok
    )


def _rows(
    ctx: Context, file: Path, source: str, known: Sequence[Memory], *, is_private: bool
) -> list[Row]:
    parsed = rules.parse(instruction_files.read(file))
    if len(parsed.rules) > MAX_RULES:
        raise InputError(f"it has over {MAX_RULES:,} rules. Import it in parts.")
    hosts = instruction_files.of_all_hosts()
    is_personal = parsed.is_about_person or file in map(instruction_files.user_file, hosts)
    paths = parsed.globs or _own_folder(ctx, file)
    if len(paths) > changing.MAX_TIES:
        raise InputError(f"it has over {changing.MAX_TIES} globs. Give it fewer.")
    # A key says what was imported, whatever the person has since made of it.
    by_key = {_digest(rule.content, rule.title, *paths): rule for rule in parsed.rules}
    earlier = {x.client_id: x for x in known if x.source == source and x.state != "discarded"}
    outdated = {x.content: x.id for key, x in earlier.items() if key not in by_key}
    rows = []
    for key, rule in by_key.items():
        alike = [] if key in earlier else difflib.get_close_matches(rule.content, outdated, 1, 0.7)
        former = outdated[alike[0]] if alike else None
        # The same at every import, so that what was rejected does not come again.
        memory_id = entries.ID_PREFIX + (_digest(key, former) if former else _digest(rule.content))
        about = [] if is_personal else paths or memory_ties.files_named(ctx, rule.content)
        row = {
            "id": earlier[key].id if key in earlier else memory_id,
            "client_id": key,
            "state": "pending",
            "source": source,
            "scope": "user" if is_personal else "project",
            "vault": UNSHARED if is_private and not is_personal else entries.DEFAULT_VAULT,
            "paths": [[x.kind, x.path, x.sketch] for x in memory_ties.from_root(ctx, about)],
            "supersedes": former,
        }
        rows.append(row | vars(rule))
    return rows


def _private_among(ctx: Context, files: Sequence[Path]) -> set[Path]:
    """Those that colleagues cannot read: a host's notes, and what git ignores or they include."""
    hosts, sources = instruction_files.of_all_hosts(), {x: _source(ctx, x) for x in files}
    notes = [x.parent for host in hosts if (x := instruction_files.notes_of(host, ctx.checkout))]
    inside = [x for x in sources.values() if Path(ctx.checkout.root, x).exists()]
    ignored = status.ignored(ctx.checkout.root, inside, None) if ctx.checkout.is_git else set()
    named = (x for x in files if any(x.name in host.private for host in hosts))
    return {
        *instruction_files.with_includes(named),
        *(x for x in files if sources[x] in ignored or any(map(x.is_relative_to, notes))),
    }


def _digest(*texts: str) -> str:
    return hashlib.sha256(ascii([text.split() for text in texts]).encode()).hexdigest()[:16]


def _source(ctx: Context, file: Path) -> str:
    place = Path(os.path.realpath(file.parent), file.name)
    if place.is_relative_to(ctx.checkout.root):
        return place.relative_to(ctx.checkout.root).as_posix()
    home = Path.home().resolve()
    return f"~/{place.relative_to(home).as_posix()}" if place.is_relative_to(home) else file.name


def _own_folder(ctx: Context, file: Path) -> list[str]:
    folder, _, name = _source(ctx, file).rpartition("/")
    is_for_folder = name in instruction_files.names_for_folders()
    return [f"{folder}/"] if is_for_folder and folder[:1] not in ("", ".", "~") else []
