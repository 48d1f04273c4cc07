"""A home folder and a repository, with the installed programs run in them as real processes."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import daemons
from tests.support.mcp_client import McpClient
from tests.support.server import Server
from tests.support.sessions import Answer, Session

ROOT = Path(__file__).parents[2]

NPM_PACKAGES = Path(os.environ.get("HOSTS_DIR") or Path.home() / ".cache/apiary-hosts")

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell or terminal")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class World(ExitStack):
    def __init__(self, home):
        super().__init__()
        self.home = home
        self.env = dict(os.environ)
        self.store = home / ".apiary" / "apiary.db"
        self.repo = self.new_repo("repo")
        # A watcher ends with its call, which a test may never finish.
        self.callback(shutil.rmtree, home / ".apiary" / "watches", ignore_errors=True)

    def new_repo(self, name, remote=None):
        folder = self.home.parent / name
        (folder / "src").mkdir(parents=True)
        (folder / "src" / "a.py").write_text("x = 1\n")
        self.git("init", "-q", "-b", "main", cwd=folder)
        self.git("add", ".", cwd=folder)
        self.git("commit", "-qm", "Start", cwd=folder)
        if remote:
            self.git("remote", "add", "origin", remote, cwd=folder)
        return folder

    def new_worktree(self, name="worktree"):
        self.git("worktree", "add", "-q", f"../{name}")
        return self.repo.parent / name

    def git(self, *arguments, cwd=None):
        return subprocess.check_output(["git", *arguments], cwd=cwd or self.repo, text=True)

    def commit_all(self):
        self.git("add", ".")
        self.git("commit", "-qm", "Work so far")

    def session(self, host="claude", **options):
        """A session that has sent nothing yet."""
        return Session(self, host, **options)

    def agent(self, host="claude", **options):
        """A session that has started and been prompted."""
        session = self.session(host, **options)
        session.start()
        session.prompt()
        return session

    def hook(self, *arguments, payload, env=None, cwd=None):
        raw = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        done = self.run(["apiary-hook", *arguments], stdin=raw, env=env, cwd=cwd)
        assert (done.code, done.err) == (0, "")
        return Answer(done.json if done.out else None)

    def cli(self, *arguments, agent=None, env=None, code=0, **options):
        """Run `apiary` from a script, or as the agent named. `code` is the exit code to expect."""
        env = (env or {}) | ({"APIARY_AGENT": agent} if agent else {})
        done = self.run(["apiary", *arguments], env=env, **options)
        assert "Traceback" not in done.err, done.err
        assert code in (None, done.code), done
        return done

    def person(self, *arguments, typing="", **options):
        """Run `apiary` at a terminal."""
        with terminal(typing) as (_, keyboard):
            return self.cli(*arguments, stdin=keyboard, **options)

    def prompted(self, *arguments, answers, code=0):
        """Run `apiary` at a terminal, and type each answer once it is asked for in secret."""
        with terminal() as (screen, keyboard):
            process = subprocess.Popen(
                ["apiary", *arguments],
                stdin=keyboard,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self.repo,
                env=self.env,
                start_new_session=True,  # or it would ask at the developer's own terminal
            )
            self.callback(process.kill)
            said = b""
            for answer in answers:
                asked = b""
                while not re.search(rb"(assphrase( of [^:]+)?|confirmation): $", asked):
                    more = os.read(process.stderr.fileno(), 1)
                    assert more, said + asked
                    asked += more
                said += asked
                os.write(screen, f"{answer}\n".encode())
            out, err = process.communicate(timeout=240)
        done = Result(process.returncode, out.decode(), (said + err).decode())
        assert done.code == code, done
        return done

    def mcp(self, *options, **places):
        return McpClient(self, *options, **places)

    def serve(self, *options):
        return Server(self, *options)

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def run(self, command, *, stdin=b"", env=None, cwd=None):
        env = self.env | {name: str(value) for name, value in (env or {}).items()}
        done = subprocess.run(
            [shutil.which(command[0], path=env["PATH"]), *map(str, command[1:])],
            **{"input" if isinstance(stdin, bytes) else "stdin": stdin},
            cwd=cwd or self.repo,
            env=env,
            capture_output=True,
            timeout=240,
        )
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())

    def host_process(self):
        """A real process to stand for a host."""
        command = [sys.executable, "-I", "-S", "-c", "input()"]
        process = self.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))
        self.callback(process.kill)
        return process

    @contextmanager
    def read_only_home(self):
        """Yields the words to put before a command so that it cannot write to apiary's home."""
        folder = self.store.parent
        if os.name != "posix":
            pytest.skip("needs POSIX permissions")
        if os.geteuid() == 0:  # permissions do not bind root, but a read-only mount does
            mount = 'mount --bind -o ro "$0" "$0" && exec "$@"'
            confined = ["unshare", "--mount", "sh", "-c", mount, folder]
            if not shutil.which("unshare") or self.run([*confined, "true"]).code:
                pytest.skip("root needs a mount namespace to be confined")
            yield confined
            return
        modes = {path: path.stat().st_mode for path in (folder, *folder.rglob("*"))}
        try:
            for path, mode in modes.items():
                path.chmod(mode & ~0o222)
            yield []
        finally:
            for path, mode in modes.items():
                path.chmod(mode)

    def commands_in(self, config):
        found = re.findall(r'"command": (".*?[^\\]")', config.read_text(encoding="utf-8"))
        assert found
        return [json.loads(command) for command in found if "apiary-hook" in command]

    def status(self, **options):
        return self.cli("status", "--json", **options).json

    def holders(self, **options):
        return {lease["path"]: lease["holder"] for lease in self.status(**options)["leases"]}

    def live_names(self):
        return {agent["name"] for agent in self.status()["agents"]}

    def faults(self):
        log = self.store.with_name("hook.log")
        lines = log.read_text().splitlines() if log.exists() else []
        return [json.loads(line)["message"] for line in lines]

    def sql(self, statement, *values, database=None):
        with closing(sqlite3.connect(database or self.store)) as connection, connection:
            return connection.execute(statement, values).fetchall()

    def come_to_rest(self):
        """Leave the whole store in its one file, with no process that has it open."""
        daemons.end_all(self.home.parent)
        self.sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def wait(self, seconds):
        """Let time pass without sleeping, by moving every stored time into the past."""
        columns = self.sql(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND c.name GLOB '*_at'"
        )
        for table, column in columns:
            self.sql(f"UPDATE {table} SET {column} = {column} - ?", seconds)


@contextmanager
def terminal(typing=""):
    pty = pytest.importorskip("pty")
    screen, keyboard = pty.openpty()
    try:
        os.write(screen, typing.encode())
        yield screen, keyboard
    finally:
        os.close(screen)
        os.close(keyboard)
