"""A real `apiary serve` on a free loopback port, and clients for it."""

import json
import subprocess
import uuid
from contextlib import contextmanager
from functools import cached_property

import httpx

from apiary_hooks.db.store import Store
from apiary_hooks.hub import tokens


class Server:
    def __init__(self, world, *options):
        self.world, self._options, self.port = world, options, 0
        self._log = world.home.parent / f"server-{uuid.uuid4().hex}.log"
        self.start()
        world.callback(self._check_log)
        world.callback(self.kill)

    def start(self):
        command = ["apiary", "serve", "--json", "--port", str(self.port), *map(str, self._options)]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, env=self.world.env, cwd=self.world.home
            )
        with self.process.stdout as announced:
            self.url = json.loads(announced.readline() or self._log.read_text())["url"]
        self.port = int(self.url.rpartition(":")[2])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def token(self, name, role="agent"):
        with Store() as store, store.write() as tx:
            return tokens.create(tx, name, role, person="HUMAN")[1]

    def client(self, token=None, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=120, **options)
        return self.world.enter_context(client)

    @cached_property
    def person(self):
        return Api(self, self.token("owner", "person"))

    @cached_property
    def agent(self):
        return Api(self, self.token("bot"))

    @cached_property
    def project(self):
        return self.world.status()["project"]["id"]

    def _check_log(self):
        assert "Traceback" not in self._log.read_text(), self._log.read_text()


class Api:
    """A path that does not start with a slash is under the project of the world's repository."""

    def __init__(self, server, token):
        self._server, self.token, self.http = server, token, server.client(token)

    def get(self, path, status=200, /, **query):
        return self._json(self.http.get(self._url(path), params=query), status)

    def post(self, path, status=None, /, **body):
        return self._json(self.http.post(self._url(path), json=body), status)

    def patch(self, path, status=200, /, **body):
        return self._json(self.http.patch(self._url(path), json=body), status)

    def items(self, path, **query):
        """Of all its pages."""
        page = self.get(path, **query)
        rest = self.items(path, **query | {"cursor": page["next"]}) if page["next"] else []
        return page["items"] + rest

    @contextmanager
    def stream(self, after=None, path="stream"):
        """Yields the frames, each as a dict of its fields."""
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        with self.http.stream("GET", self._url(path), headers=headers) as answer:
            assert answer.headers["content-type"].startswith("text/event-stream")
            yield _frames(answer.iter_lines())

    def _url(self, path):
        return (
            path if path[:1] == "/" else f"/api/projects/{self._server.project}/{path}".rstrip("/")
        )

    def _json(self, answer, status):
        assert answer.status_code == status if status else answer.is_success, answer.text
        return answer.json()


def _frames(lines):
    frame = {}
    for line in lines:
        name, _, value = line.partition(": ")
        if name:
            frame[name] = json.loads(value) if name in ("id", "data") else value
        elif not line and frame:
            yield frame
            frame = {}
