"""Leases, uncommitted changes, and the versions that were kept of them."""

from typing import Annotated

from pydantic import Field

from apiary_hooks.errors import InputError
from apiary_hooks.team import leases
from apiary_hooks.verbs import changes, overview, recovery, versions
from apiary_hooks.verbs import leases as files
from apiary_hooks.verbs.context import Result
from apiary_hooks.verbs.views import View
from apiary_hooks.web import shapes
from apiary_hooks.web.endpoint import (
    DEFAULT_PAGE,
    IN_PROJECT,
    CheckoutId,
    Cursor,
    HttpCall,
    Limit,
    Seq,
    endpoint,
    paged,
)
from apiary_hooks.web.shapes import Done, Page


@endpoint("GET", f"{IN_PROJECT}/leases", Page[shapes.Lease])
def list_leases(call: HttpCall, cursor: Cursor = "", limit: Limit = DEFAULT_PAGE) -> View:
    """The leases in force, in all checkouts, by path."""
    return paged(overview.held(call.ctx()), ["path", "id"], cursor, limit)


@endpoint("POST", f"{IN_PROJECT}/leases", shapes.Claim, 201)
def claim(
    call: HttpCall,
    paths: Annotated[list[str], Field(min_length=1)],
    ttl: Annotated[int, Field(ge=1, le=leases.MAX_TTL)] | None = None,
    checkout: CheckoutId = "",
) -> Result:
    """Lease files, folders or globs, from the checkout's root: all, or with 409 none."""
    return files.claim(call.ctx(checkout), paths, ttl, wait=0)


@endpoint("POST", f"{IN_PROJECT}/leases/release", Done[shapes.Lease])
def release(
    call: HttpCall,
    paths: list[str] | None = None,
    id: str = "",
    agent: str = "",
    all: bool = False,
    force: bool = False,
    checkout: CheckoutId = "",
) -> Result:
    """Release `paths`, one lease by `id`, `all`, or an `agent`'s. The person can `force` it."""
    if force:
        call.require_person("force a release")
    if sum(map(bool, (paths, id, agent, all))) != 1 or (agent and not force):
        raise InputError("Nothing was released. Give paths, or id, or all, or agent with force.")
    return files.release(call.ctx(checkout), paths or [], force=force, name=agent, lease_id=id)


@endpoint("GET", f"{IN_PROJECT}/changes", Page[shapes.Change])
def list_changes(
    call: HttpCall,
    agent: str = "",
    diff: bool = False,
    checkout: CheckoutId = "",
    cursor: Cursor = "",
    limit: Limit = DEFAULT_PAGE,
) -> View:
    """What is uncommitted in a checkout, and whose it is, by path."""
    ctx = call.ctx(checkout)
    page = paged(changes.listing(ctx, agent, with_diff=False), ["path"], cursor, limit)
    if diff:
        only = {change["path"] for change in page["items"]}
        page["items"] = changes.listing(ctx, agent, with_diff=True, only=only)
    return page


@endpoint("GET", f"{IN_PROJECT}/changes/versions", Page[shapes.Version])
def list_versions(
    call: HttpCall,
    path: str = "",
    agent: str = "",
    checkout: CheckoutId = "",
    cursor: Cursor = "",
    limit: Limit = DEFAULT_PAGE,
) -> View:
    """The versions of files that can be restored, oldest first."""
    ctx = call.ctx(checkout)
    found = versions.listing(ctx, [path] if path else [], agent, None, with_diff=False)
    return paged(found, ["at", "version"], cursor, limit)


@endpoint("POST", f"{IN_PROJECT}/changes/restore", Done[shapes.Version])
def restore(
    call: HttpCall,
    paths: list[str] | None = None,
    agent: str = "",
    version: Seq | None = None,
    loss: Seq | None = None,
    dry_run: bool = False,
    checkout: CheckoutId = "",
) -> Result:
    """Merge in what was lost in `paths`, by an `agent`, or of the version that `loss` numbers.

    `version` replaces its whole file instead. What is replaced is kept.
    """
    if not (paths or agent or version or loss) or (version and loss):
        raise InputError("Nothing was restored. Give paths, an agent, and a version or a loss.")
    ctx = call.ctx(checkout)
    if loss:
        return recovery.restore_lost(ctx, paths or [], agent, loss, previews=dry_run)
    return recovery.restore(ctx, paths or [], agent, version or None, previews=dry_run)


@endpoint("POST", f"{IN_PROJECT}/changes/dismiss", shapes.Said)
def dismiss(call: HttpCall, version: Seq, checkout: CheckoutId = "") -> Result:
    """Take a lost version off the list of conflicts. For the person."""
    call.require_person("dismiss a loss")
    return recovery.dismiss(call.ctx(checkout), [], None, version)
