import hashlib

import pytest

REMOTE_ID = hashlib.sha256(b"example.com/team/shop").hexdigest()[:12]


def project_id(world, cwd=None):
    return world.status(cwd=cwd)["project"]["id"]


def declare(repo, content):
    (repo / ".apiary").mkdir(exist_ok=True)
    (repo / ".apiary" / "project.json").write_bytes(content)


def test_clones_worktrees_and_subfolders_are_one_project(world):
    world.git("remote", "add", "origin", "git@example.com:team/shop.git")
    clone = world.new_repo("clone", "https://user:hunter2@Example.com/team/shop/")
    places = (world.repo, world.repo / "src", world.new_worktree(), clone)
    assert {project_id(world, place) for place in places} == {REMOTE_ID}


def test_without_a_remote_worktrees_and_local_clones_agree_and_strangers_do_not(world):
    world.git("clone", "-q", ".", "../clone")
    ours = {
        project_id(world, p) for p in (world.repo, world.new_worktree(), world.repo / "../clone")
    }
    assert len(ours) == 1
    assert project_id(world, world.new_repo("other")) not in ours


def test_gaining_a_remote_keeps_the_history_even_if_a_clone_got_there_first(world):
    clone = world.new_repo("clone", "https://example.com/team/shop")
    world.person("memory", "add", "Known to the clone", cwd=clone)
    world.cli("say", "From the clone", agent="ada", cwd=clone)
    agent = world.agent()
    agent.write("src/a.py")
    world.person("memory", "add", "Known before the remote")
    world.cli("say", "From before", agent="ada")

    world.git("remote", "add", "origin", "git@example.com:team/shop.git")

    assert project_id(world) == REMOTE_ID
    assert world.holders() == {"src/a.py": agent.name}
    assert len(world.cli("memory", "search", "known", "--json").json) == 2
    assert world.cli("board", "--json").json["count"] == 2
    assert len(world.sql("SELECT * FROM projects")) == 1


@pytest.mark.parametrize(
    "content",
    [
        b'{"id": "shop"}',
        b'\xef\xbb\xbf{\r\n  "ID": " Shop "\r\n}\r\n',
        b'// ours\n{"id": "shop",}',
    ],
)
def test_a_declared_id_wins_and_keeps_the_history(world, content):
    world.git("remote", "add", "origin", "git@example.com:team/shop.git")
    world.cli("say", "Earlier")
    declare(world.repo, content)
    assert project_id(world) == project_id(world, world.new_worktree()) == "id-shop"
    assert world.cli("board", "--json").json["count"] == 1


def test_a_declared_id_cannot_reach_into_a_derived_project(world):
    world.person(
        "memory", "add", "Private", cwd=world.new_repo("real", "https://example.com/team/shop")
    )
    declare(world.repo, f'{{"id": "{REMOTE_ID}"}}'.encode())
    assert world.cli("memory", "list", "--json").json == []


@pytest.mark.parametrize(
    "content", [b"", b"[]", b'{"id": 7}', b'{"id": "a/b"}', b"[" * 50_000], ids=len
)
def test_a_bad_project_file_is_named_and_ignored(world, content):
    before = project_id(world)
    declare(world.repo, content)
    done = world.cli("status", "--json")
    assert done.json["project"]["id"] == before
    assert "project.json: " in done.err


def test_nothing_appears_in_git_status(world):
    world.agent().write("src/a.py")
    world.person("memory", "add", "A fact")
    assert world.git("status", "--porcelain", "--ignored") == ""
