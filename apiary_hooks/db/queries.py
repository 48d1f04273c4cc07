"""Named queries. `leases.take` is the block headed `-- name: take` in queries/leases.sql."""

from functools import cache

from apiary_hooks import home


def sql(name: str) -> str:
    subject, _, query = name.partition(".")
    return read(subject)[query]


@cache
def read(subject: str) -> dict[str, str]:
    with open(home.data("store", "queries", f"{subject}.sql"), encoding="utf-8") as stream:
        blocks = stream.read().split("-- name: ")[1:]
    return {name: text for name, _, text in (block.partition("\n") for block in blocks)}
