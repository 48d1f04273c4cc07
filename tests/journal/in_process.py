"""Runs the hook and the commands inside the test, for when thousands of them are needed."""

import json
import os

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
        reply = Reply(written.append)
        reply.entry, reply.deadline = entry, reply.deadline + 600
        handler.handle(reply, event, payload, handler.open_store).close()
        return Answer(json.loads(written[0] or "null"))

    def cli(self, *arguments, agent=None, code=0):
        os.chdir(self.repo)
        env = {"APIARY_AGENT": agent}
        done = CliRunner().invoke(
            apiary, list(map(str, arguments)), env=env, catch_exceptions=False
        )
        assert code in (None, done.exit_code), done.output
        return Result(done.exit_code, done.stdout, done.stderr)
