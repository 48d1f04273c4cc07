import re
import ssl
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from apiary_hooks.web.bodies import MAX_BODY
from apiary_hooks.web.dashboard import pages
from apiary_hooks.workspace import local_server
from tests.support.world import posix_only


def test_nothing_but_health_answers_without_a_valid_token(server):
    name = server.world.agent().name
    described = server.agent.get("/api/openapi.json")["paths"]
    routes = [
        (method, path) for path in described.keys() - {"/api/health"} for method in described[path]
    ]
    routes += [("GET", x.path) for x in pages.ROUTES] + [("POST", "/keyring/read")]
    routes += [("GET", "/api/stream"), ("GET", "/api/openapi.json"), ("POST", "/mcp")]
    for client in (server.client(), server.client("apiary_" + "0" * 64)):
        for method, path in routes:
            answer = client.request(method, re.sub(r"\{.*?\}", server.project, path))
            assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer"), path
        assert client.get("/api/health").json()["status"] == "ok"

    in_a_browser = server.client().get(
        f"/p/{server.project}/agents", headers={"Accept": "text/html"}
    )
    assert "Sign in" in in_a_browser.text
    assert name not in in_a_browser.text
    assert server.client().get("/api/projects", params={"token": server.agent.token}).is_error


def test_a_foreign_host_or_origin_is_refused_even_with_a_token(world):
    server = world.serve("--allow-host", "Dev.Example")
    http = server.person.http
    for host in (
        "evil.example",
        f"evil.example:{server.port}",
        "localhost.evil.example",
        "a@localhost",
        "[",
    ):
        for path in ("/api/projects", "/api/health", "/", "/mcp"):
            assert http.get(path, headers={"Host": host}).status_code == 403
    for origin in (
        "https://evil.example",
        "null",
        "http://127.0.0.1:1",
        f"{server.url}.evil.example",
    ):
        answer = http.post(
            f"/api/projects/{server.project}/board",
            json={"summary": "Hi"},
            headers={"Origin": origin},
        )
        assert answer.status_code == 403
    assert server.person.items("board") == []
    for headers in (
        {"Origin": server.url},
        {"Host": "dev.example", "Origin": "https://dev.example"},
    ):
        answer = http.get("/", headers=headers)
        assert answer.status_code == 200
        assert "default-src 'none'" in answer.headers["content-security-policy"]
        assert "unsafe" not in answer.headers["content-security-policy"]


@posix_only
def test_an_agents_token_cannot_do_what_is_the_persons(server):
    agent, holder = server.agent, server.world.agent()
    holder.write("src/a.py")
    proposed = agent.post("memories", 201, content="Deploy on Fridays")["id"]
    lease = agent.items("leases")[0]["id"]

    agent.post(f"memories/{proposed}/approve", 403)
    agent.post("memories", 403, content="Deploy on Fridays", confirm=True)
    agent.post(f"memories/{proposed}/forget")
    assert agent.post(f"memories/{proposed}/restore")["state"] == "pending"
    agent.post("leases/release", 403, id=lease, force=True)
    agent.post("leases/release", 409, id=lease)
    agent.post("/api/vaults/any/unlock", 403, passphrase="whatever it is")
    agent.post("/api/session", 403)
    assert (agent.items("memories"), server.world.holders()) == ([], {"src/a.py": holder.name})

    assert server.person.post(f"memories/{proposed}/approve")["state"] == "confirmed"
    server.person.post("leases/release", id=lease, force=True)
    assert server.world.holders() == {}


@posix_only
def test_tokens_are_the_persons_to_make_are_stored_hashed_and_can_be_revoked(server):
    world = server.world
    assert "Only the person" in world.cli("token", "create", "x", code=1).err
    assert "Only the person" in world.person("token", "create", "x", agent="ADA", code=1).err
    made = world.person("token", "create", "ci", "--role", "person", "--json").json
    brief = world.person("token", "create", "brief", "--ttl", "1h").out.strip()
    assert "already" in world.person("token", "create", "CI", code=1).err
    assert "[redacted apiary token]" in world.cli("say", made["token"], "--json").json["summary"]

    assert [x["name"] for x in world.cli("token", "list", "--json").json] == ["CI", "BRIEF"]
    for file in (file for file in world.store.parent.rglob("*") if file.is_file()):
        assert made["token"].encode() not in file.read_bytes()
    clients = server.client(made["token"]), server.client(brief)
    assert [client.get("/api/projects").status_code for client in clients] == [200, 200]
    world.person("token", "revoke", "ci")
    world.wait(3601)
    assert [client.get("/api/projects").status_code for client in clients] == [401, 401]


def test_the_key_for_local_agents_opens_nothing_but_the_keyring(server):
    local = server.client(local_server.find().keyring_key)
    assert local.post("/keyring/unlocked").json() == {}
    assert local.get("/api/projects").status_code == 401
    assert server.agent.http.post("/keyring/unlocked").status_code == 401


def test_bad_bodies_are_refused_with_the_cause(server):
    def post(content):
        answer = server.agent.http.post(f"/api/projects/{server.project}/tasks", content=content)
        return answer.status_code, answer.json().get("error")

    assert post(b" " * (MAX_BODY + 1))[0] == 413
    assert post(iter([b" " * 65536] * 20))[0] == 413
    assert post(b"[" * 100_000)[0] == 400
    assert "titel" in post(b'{"title": "A", "titel": "B"}')[1]
    assert "empty" in post(b'{"title": " "}')[1]
    assert server.agent.items("tasks") == []
    assert post(b'\xef\xbb\xbf{"title": "Saved by Notepad"}\r\n') == (201, None)


def test_off_loopback_it_needs_tls_and_a_second_server_is_refused(world):
    assert "--tls-cert" in world.cli("serve", "--bind", "0.0.0.0", code=1).err
    pem = world.home / "server.pem"
    pem.write_text("not a certificate")
    assert "certificate" in world.cli("serve", "--port", "0", "--tls-cert", pem, code=1).err

    pem.write_bytes(self_signed("localhost"))
    server = world.serve("--tls-cert", pem)
    trusting = server.client(verify=ssl.create_default_context(cafile=pem))
    assert trusting.get(f"https://localhost:{server.port}/api/health").is_success
    assert local_server.post("/keyring/unlocked", {}) == {}
    assert server.url in world.cli("serve", "--port", "0", code=1).err


def self_signed(name):
    key, subject = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string(f"CN={name}"),
    )
    day = timedelta(1)
    builder = x509.CertificateBuilder(
        subject, subject, key.public_key(), 1, datetime.now() - day, datetime.now() + day
    )
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return builder.sign(key, hashes.SHA256()).public_bytes(pem) + private
