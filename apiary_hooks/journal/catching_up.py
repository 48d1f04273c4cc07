"""A background process that records the files which a hook had no time for."""

import sys

from filelock import FileLock

from apiary_hooks import home
from apiary_hooks.db.store import Store
from apiary_hooks.errors import ApiaryError
from apiary_hooks.journal import calls, recording
from apiary_hooks.journal.journal import Journal
from apiary_hooks.workspace import checkout, faults


def main(root: str) -> None:
    with FileLock(home.path("catching-up.lock"), mode=0o600), Store(durable=False) as store:
        journal = Journal(store, checkout.around(root))
        ended = [call for call in calls.in_checkout(root) if call.ended_at]
        for call in ended:
            recording.settle(journal, call)
        if not ended:
            journal.look()


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except (ApiaryError, OSError) as error:  # the next look tries again
        faults.record(faults.describe("", "", f"Some changes are not yet recorded: {error}"))
