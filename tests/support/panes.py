"""A Claude Code session at a terminal, whose inbox is the test's own socket."""

import json
import socket
from contextlib import chdir, suppress
from threading import Thread

from tests.support.sessions import ATTENDED, Session


class Pane(Session):
    def __init__(self, world, *, env=None, **options):
        super().__init__(world, "claude", **options)
        self.wakes, self._taken = [], 0
        inbox = world.enter_context(socket.socket(socket.AF_UNIX))
        with chdir(world.home):  # its whole path may be too long
            inbox.bind(self.id)
        inbox.listen()
        world.callback(inbox.shutdown, socket.SHUT_RDWR)
        Thread(target=self._listen, args=[inbox], daemon=True).start()
        given = {"CLAUDE_CODE_MESSAGING_SOCKET": self.id, "CLAUDE_CODE_MESSAGING_TOKEN": "secret"}
        host = ["sh", "-c", '"$@"; :', "sh"]
        self.process = world.mcp(env=given | (env or {}), cwd=world.home, under=host).process
        self.env = ATTENDED | {"CLAUDE_PID": self.process.pid} | (env or {})
        self.start()
        self.prompt()
        world.until(lambda: self.row()["can_be_woken"])

    def row(self):
        return next(x for x in self.world.status(cwd=self.cwd)["agents"] if x["name"] == self.name)

    def woken(self):
        """Waits for a wake, and begins the turn as the host would."""
        self.world.until(lambda: self.wakes[self._taken :])
        self._taken += 1
        return self.prompt(prompt=self.wakes[self._taken - 1])

    def show_status(self, status):
        file = self.world.home / ".claude/sessions" / f"{self.process.pid}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"status": status}))

    def _listen(self, inbox):
        with suppress(OSError):
            while True:
                with inbox.accept()[0] as link, link.makefile() as lines:
                    auth, message = map(json.loads, lines)
                    assert auth == {"type": "auth", "token": "secret"}
                    self.wakes.append(message["message"]["content"])


def until_the_waker_has_looked(world):
    """It has woken another agent for something that came later."""
    witness = Pane(world)
    witness.stop()
    world.cli("say", "Are you there?", "--to", witness.name)
    witness.woken()
