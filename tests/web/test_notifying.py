import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import anyio
import pytest

from apiary_hooks.notify import sending
from apiary_hooks.notify.webhooks import Webhook
from tests.support.world import posix_only

pytestmark = posix_only


class Receiver(ThreadingHTTPServer):
    """Answers with `statuses` in turn, and then with 200."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.got, self.statuses = f"http://127.0.0.1:{self.server_port}", [], []

    def bodies(self, path):
        return [body for at, _, body in self.got if at == path]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.got.append((self.path, self.headers["Apiary-Delivery"], body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        Thread(target=receiver.serve_forever, args=[0.01], daemon=True).start()
        yield receiver
        receiver.shutdown()


def test_the_server_and_no_hook_tells_of_questions_conflicts_and_proposals(world, receiver):
    world.person("notify", "add", f"{receiver.url}/json")
    for form in ("slack", "discord"):
        world.person(
            "notify", "add", f"{receiver.url}/{form}", "--format", form, "--events", "Question"
        )
    holder, other = world.agent(), world.agent()
    holder.write("src/a.py")
    other.read("src/a.py")
    for _ in range(2):
        assert other.before_write("src/a.py").denial
    world.cli("say", "<!channel> @everyone [a](http://b)?", "--kind", "question", agent="ADA")
    world.cli("say", "Only a remark", agent="ADA")
    world.cli("say", "Elsewhere?", "--kind", "question", cwd=world.new_repo("private"))
    world.cli("memory", "propose", "Use cents", agent="ADA")
    world.person("memory", "add", "The person's own")
    assert receiver.got == []

    server = world.serve()
    world.until(lambda: len(world.sql("SELECT 1 FROM webhooks WHERE outcome = 'delivered'")) == 3)
    ((told,), (slack,), (discord,)) = map(receiver.bodies, ("/json", "/slack", "/discord"))
    assert [event["topic"] for event in told["events"]] == ["conflicts", "questions", "proposals"]
    assert slack["text"] == "repo: ADA asks: &lt;!channel&gt; @everyone [a](http://b)?"
    assert discord["allowed_mentions"] == {"parse": []}
    assert r"\@everyone \[a\](http://b)" in discord["content"]

    server.kill()
    world.cli("memory", "propose", "Use UTC", agent="ADA")
    server.start()
    world.until(lambda: receiver.bodies("/json")[1:])
    assert receiver.bodies("/json")[1]["text"] == "repo: ADA proposes: Use UTC"


@pytest.mark.parametrize(
    ("statuses", "tries", "outcome"),
    [([500, 429], 3, "delivered"), ([503] * 9, 4, "503"), ([404], 1, "404"), ([307], 1, "307")],
)
def test_retries_are_bounded_and_only_for_what_may_pass(receiver, statuses, tries, outcome):
    receiver.statuses = statuses
    hook = Webhook(
        id="hook_1",
        project_id="p",
        url=receiver.url,
        format="discord",
        topics="",
        told_seq=0,
        outcome=None,
    )
    items = [{"seq": seq, "project_name": "shop", "text": "*" * 500} for seq in range(50)]

    assert outcome in anyio.run(sending.deliver, hook, items, [0] * len(sending.PAUSES))
    assert [delivery for _, delivery, _ in receiver.got] == ["hook_1-49"] * tries
    assert len(receiver.got[0][2]["content"]) <= 2000


def test_webhooks_are_the_persons_to_add_and_their_secret_is_not_shown(world, receiver):
    url = f"{receiver.url}/s3cret"
    assert "Only the person" in world.cli("notify", "add", url, agent="ADA", code=1).err
    assert "https://" in world.person("notify", "add", "hooks.example/abc", code=1).err
    added = world.person("notify", "add", f" {url}\r\n", "--json").json
    assert "already" in world.person("notify", "add", url, code=1).err
    assert (
        "s3cret" not in world.cli("notify", "list").out + world.cli("notify", "list", "--json").out
    )

    assert "delivered" in world.person("notify", "test").out
    receiver.statuses = [410]
    assert "answered 410" in world.person("notify", "test", added["id"], code=1).out
    world.person("notify", "remove", added["id"])
    assert world.cli("notify", "list", "--json").json == []


@pytest.mark.parametrize(
    "variables",
    [
        {"ALL_PROXY": "socks5://127.0.0.1:9"},
        {"NO_PROXY": "[::1]", "HTTP_PROXY": "http://127.0.0.1:9"},
        {"SSL_CERT_FILE": "gone.pem"},
    ],
    ids=lambda variables: next(iter(variables)),
)
def test_x4_the_notifier_fails_alone_and_health_shows_it(world, receiver, variables):
    world.person("notify", "add", f"{receiver.url}/json")
    world.env |= variables
    server = world.serve()
    anyone = server.client()
    with server.person.stream() as frames:
        world.cli("say", "Why?", "--kind", "question", agent="ADA")
        world.until(lambda: anyone.get("/api/health").json()["failing"] == ["notifier"])
        world.cli("say", "Still here", agent="ADA")
        assert any("Still here" in json.dumps(frame) for frame in frames)
    assert anyone.get("/api/health").json()["status"] == "degraded"
    world.until(lambda: "proxy variables" in world.person("notify", "list", "--json").out)
