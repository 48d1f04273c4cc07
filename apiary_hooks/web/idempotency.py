"""Applies a write once for each idempotency key. The key commits with the write, or not at all."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.errors import InputError, RefusedError

ANSWER_KEPT_FOR = 600  # seconds; the key itself is kept as long as events are


class AppliedError(RefusedError):
    def __init__(self, answer: str | None) -> None:
        super().__init__("A request with this key was applied already. Look for its result.")
        self.answer = answer


def apply(store: Store, key: str, work: Callable[[Store], str], *, keeps_answer: bool) -> str:
    """What `work` answers, or answered the first time."""
    try:
        with store.read() as tx:
            _check(tx, key)
        with ExitStack() as stack:
            joined = _Joined(store, stack, key)
            answer = work(joined)
            if joined.tx:
                kept = answer if keeps_answer else None
                joined.tx.run("requests.add", id=key, token=store.access.token or "", answer=kept)
        return answer
    except AppliedError as earlier:
        if earlier.answer is None:
            raise
        return earlier.answer


def _check(tx: Transaction, key: str) -> None:
    if row := tx.one("requests.by_id", id=key):
        raise AppliedError(row["answer"] if row["token"] == (tx.access.token or "") else None)


class _Joined(Store):
    """From its first write on, its transactions are parts of one. Until then it locks nothing."""

    commits_later = True

    def __init__(self, store: Store, stack: ExitStack, key: str) -> None:
        self.access, self.index_folder = store.access, store.index_folder
        self.is_local = store.is_local
        self.tx: Transaction | None = None
        self._store, self._stack, self._key = store, stack, key

    def read(self) -> AbstractContextManager[Transaction]:
        return _part_of(self.tx) if self.tx else self._store.read()

    def write(self) -> AbstractContextManager[Transaction]:
        if not self.tx:
            self.tx = self._stack.enter_context(self._store.write())
            _check(self.tx, self._key)  # again, now that no twin can get in between
        return _part_of(self.tx)


@contextmanager
def _part_of(tx: Transaction) -> Iterator[Transaction]:
    tx.mark("part")
    try:
        yield tx
        tx.settle("part", keep=True)  # where a write that nobody waited for may fail
    except (InputError, RefusedError):  # any other ends the whole
        tx.settle("part", keep=False)
        raise
