"""`apiary-hook DIALECT --serve`: the resident lane for a plugin, with a line of JSON each way.

In: {"id", "event", "payload"}. Out: {"id", "answer"}. After an upgrade it leaves without
answering, and the plugin asks a new process.
"""

from __future__ import annotations

import json
import sys
from functools import partial
from threading import Lock

from apiary_hooks.hook import ending
from apiary_hooks.hook.resident import Resident
from apiary_hooks.workspace import installation


def serve(entry: str) -> None:
    resident, writing = Resident(), Lock()

    def write(number: object, answer: bytes) -> None:
        with writing:
            print(json.dumps({"id": number, "answer": json.loads(answer or "{}")}), flush=True)

    with ending.only_after(resident.finish):
        for line in sys.stdin.buffer:
            if installation.has_changed():
                break
            asked = json.loads(line)
            resident.answer(entry, asked["event"], asked["payload"], partial(write, asked["id"]))
