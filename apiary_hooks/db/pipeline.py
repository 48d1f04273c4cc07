"""Sends statements to PostgreSQL without waiting for each, and waits when an answer is needed.

Writers take turns, so a hub is as fast as its round trips are few. psycopg's own pipeline mode
adds as much to each statement as it saves, so this uses psycopg's libpq layer.
"""

from collections import deque
from collections.abc import Sequence
from selectors import EVENT_READ, EVENT_WRITE, DefaultSelector
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ConnStatus, ExecStatus, PipelineStatus
from psycopg.pq.abc import PGresult

_PACKET = 4  # statements, which the database runs while the next are being put together
# Statements. A plan made while a table was nearly empty is ten times too slow once it has grown.
_PLANS_LAST = 10_000
_SILENT_FOR = 30  # seconds. The kernel of a frozen database still answers keepalives.


class _Statement:
    """A prepared one. Its columns never change, so how to read them is worked out once."""

    def __init__(self, name: bytes, session: psycopg.Connection[Any]) -> None:
        self.name, self._values = name, Transformer(session)
        self._columns: list[str] = []

    def rows_of(self, result: PGresult) -> list[dict[str, Any]]:
        self._values.set_pgresult(result, set_loaders=not self._columns)
        if not self._columns:
            self._columns = [(result.fname(at) or b"").decode() for at in range(result.nfields)]
        rows = self._values.load_rows(0, result.ntuples, tuple)
        return [dict(zip(self._columns, row, strict=True)) for row in rows]


class Answer:
    result: PGresult | None = None  # until it has come

    def __init__(self, statement: _Statement | None = None) -> None:
        self.statement = statement


class Pipeline:
    def __init__(self, session: psycopg.Connection[Any]) -> None:
        self._session, self._link = session, session.pgconn
        self._values = Transformer(session)
        self._prepared: dict[tuple[str, tuple[int, ...]], _Statement] = {}
        self._unsent: list[Answer] = []
        self._unanswered: deque[Answer] = deque()
        self._count = 0
        self._socket = self._link.socket
        self._selector = DefaultSelector()
        self._selector.register(self._socket, EVENT_READ)

    def close(self) -> None:
        self._selector.close()

    def send(self, sql: str, values: Sequence[object] = ()) -> Answer:
        """If it fails, the call that waits for it or for a later statement raises the error."""
        dumped = self._values.dump_sequence(values, [PyFormat.TEXT] * len(values))
        statement = self._prepare(sql, self._values.types or ())
        self._open()
        self._link.send_query_prepared(statement.name, dumped)
        self._unsent.append(answer := Answer(statement))
        self._count += 1
        if self._count % _PLANS_LAST == 0:
            self.send("DISCARD PLANS")  # never before, since a BEGIN must come first
        if len(self._unsent) >= _PACKET:
            self._flush()
        return answer

    def outcome(self, answer: Answer) -> tuple[list[dict[str, Any]], int]:
        """The rows, and how many were changed."""
        if answer in self._unsent:
            self._flush()
        while not (result := answer.result):
            self._take_answer()
        if not (result.ntuples and answer.statement):
            return [], result.command_tuples or 0
        return answer.statement.rows_of(result), result.ntuples

    def finish(self) -> None:
        """Wait for all that was sent. Until the next `send`, psycopg may use the session."""
        self._flush()
        while self._unanswered:
            self._take_answer()
        self._link.exit_pipeline_mode()

    def _prepare(self, sql: str, types: tuple[int, ...]) -> _Statement:
        if (sql, types) not in self._prepared:
            name = b"apiary_%d" % len(self._prepared)
            self.finish()  # so that no earlier failure can leave the name in doubt
            self._open()
            self._link.send_prepare(name, sql.encode(), types)
            self._unsent.append(Answer())
            self.finish()
            self._prepared[sql, types] = _Statement(name, self._session)
        return self._prepared[sql, types]

    def _open(self) -> None:
        if self._link.pipeline_status == PipelineStatus.OFF:
            self._link.enter_pipeline_mode()

    def _flush(self) -> None:
        """Each packet ends in a sync, or the database would never time out a frozen hub."""
        if not self._unsent:
            return
        self._unanswered += [*self._unsent, Answer()]  # the sync is answered too
        self._unsent = []
        self._link.pipeline_sync()
        while self._link.flush():
            self._selector.modify(self._socket, EVENT_READ | EVENT_WRITE)
            self._receive()
            self._selector.modify(self._socket, EVENT_READ)

    def _take_answer(self) -> None:
        result = self._unanswered.popleft().result = self._next_result()
        if result.status == ExecStatus.FATAL_ERROR:
            self._flush()
            while self._unanswered and self._link.status == ConnStatus.OK:
                self._unanswered.popleft()  # these fail only because this one did
                self._next_result()
            raise psycopg.errors.error_from_result(result)

    def _next_result(self) -> PGresult:
        while self._link.status == ConnStatus.OK:
            if self._link.is_busy():
                self._receive()
            elif result := self._link.get_result():  # None parts one statement's from the next
                return result
        raise psycopg.OperationalError("the connection was lost")

    def _receive(self) -> None:
        if not self._selector.select(_SILENT_FOR):
            self._link.finish()
            raise psycopg.OperationalError(f"it has not answered for {_SILENT_FOR} s")
        self._link.consume_input()
