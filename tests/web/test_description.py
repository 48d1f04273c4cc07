"""schemathesis, against the description that the server itself publishes."""

import json

import pytest

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)


@pytest.mark.browser
def test_no_request_is_a_server_error_and_answers_are_as_described(server):
    world, api = server.world, server.person
    world.agent().edit("src/a.py", "1", "2")
    world.prompted("vault", "create", "safe", answers=["open sesame"] * 2)
    real = {
        "project": server.project,
        "task": api.post("tasks", title="A task")["id"],
        "plan": api.post("plans", title="A plan")["id"],
        "card": api.post("board", summary="Why?", kind="question")["id"],
        "memory": api.post("memories", content="A fact")["id"],
        "vault": "safe",
    }
    config = world.home / "schemathesis.toml"

    # With real ids it gets past the 404s, and with only the project's it tries odd ones.
    for given in (real, {"project": server.project}):
        lines = (f'"path.{name}" = {json.dumps(value)}' for name, value in given.items())
        config.write_text("\n".join(["[parameters]", *lines]))
        done = world.run(
            [
                *("schemathesis", "--config-file", config, "run", f"{server.url}/api/openapi.json"),
                *("--header", f"Authorization: Bearer {api.token}", "--checks", CHECKS),
                *(
                    "--exclude-path-regex",
                    "stream$",
                    "--seed",
                    "1",
                    "--max-examples",
                    "12" if given is real else "4",
                ),
                *("--phases", "fuzzing"),
            ],
            cwd=world.home,
        )
        assert done.code == 0, done.out[-6000:]
    assert len(api.items("tasks", status="all")) > 1


def test_the_description_is_published_and_names_only_public_routes(server):
    described = server.agent.get("/api/openapi.json")
    assert all(path.startswith("/api/") for path in described["paths"])
