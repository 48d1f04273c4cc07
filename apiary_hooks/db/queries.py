"""Named queries. `leases.take` is the block headed `-- name: take` in queries/leases.sql."""

from apiary_hooks import home

_subjects: dict[str, dict[str, str]] = {}


def sql(name: str) -> str:
    subject, _, query = name.partition(".")
    if subject not in _subjects:
        _subjects[subject] = read(subject)
    return _subjects[subject][query]


def read(subject: str) -> dict[str, str]:
    with open(home.data("store", "queries", f"{subject}.sql"), "rb") as stream:
        blocks = stream.read().decode().replace("\r\n", "\n").split("-- name: ")[1:]
    return {name: text for name, _, text in (block.partition("\n") for block in blocks)}
