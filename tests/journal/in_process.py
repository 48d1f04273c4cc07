"""Runs the hook and the commands inside the test, for when thousands of them are needed."""

import json
import os
import time

from click.testing import CliRunner

from apiary_hooks.__main__ import apiary
from apiary_hooks.hook import handler
from apiary_hooks.hook.reply import Reply
from tests.support.sessions import Answer
from tests.support.world import Result, World


class InProcessWorld(World):
    """Git, the shell and the files are as real as in any world."""

    def hook(self, entry, event, payload, env=None, cwd=None):
        written = []
        reply, raw = Reply(written.append, time.monotonic() + 600), json.dumps(payload).encode()
        handler.handle(reply, [entry, event], raw, os.getpid(), handler.open_store).close()
        return Answer(json.loads(b"".join(written) or "null"))

    def cli(self, *arguments, agent=None, code=0):
        os.chdir(self.repo)
        env = {"APIARY_AGENT": agent}
        done = CliRunner().invoke(
            apiary, list(map(str, arguments)), env=env, catch_exceptions=False
        )
        assert code in (None, done.exit_code), done.output
        return Result(done.exit_code, done.stdout, done.stderr)
