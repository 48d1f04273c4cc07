import hashlib
import shutil

import pytest

from tests.support.world import posix_only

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


def test_a_branch_or_clone_without_the_project_file_is_still_that_project(world):
    world.git("remote", "add", "origin", "https://example.com/team/shop")
    clone = world.new_repo("clone", "https://example.com/team/shop")
    declare(world.repo, b'{"id": "shop"}')
    world.agent().write("src/a.py")

    shutil.rmtree(world.repo / ".apiary")

    assert world.agent().before_write("src/a.py").denial
    assert project_id(world) == project_id(world, clone) == "id-shop"


def test_a_renamed_remote_and_a_moved_folder_keep_the_history(world):
    world.person("memory", "add", "Kept")
    world.repo = world.repo.rename(world.repo.with_name("moved"))
    for change in (
        ["status"],
        ["remote", "add", "origin", "a:b"],
        ["remote", "set-url", "origin", "a:c"],
    ):
        world.git(*change)
        assert len(world.cli("memory", "list", "--json").json) == 1


def test_a_clone_that_leaves_its_project_takes_its_agents_and_leases_and_no_more(world):
    world.git("remote", "add", "origin", "https://example.com/team/shop")
    clone = world.new_repo("clone", "https://example.com/team/shop")
    world.person("memory", "add", "Stays", cwd=clone)
    holder = world.agent()
    holder.write("src/a.py")

    world.git("remote", "set-url", "origin", "https://example.com/me/fork")

    assert holder.name in world.agent().before_write("src/a.py").denial
    assert holder.name in world.live_names()
    assert len(world.cli("memory", "list", "--json", cwd=clone).json) == 1


@posix_only
def test_another_repository_at_the_same_path_inherits_nothing(world):
    world.git("remote", "add", "origin", "https://example.com/team/shop")
    world.person("memory", "add", "Private")
    shutil.rmtree(world.repo)
    world.new_repo("repo", "https://example.com/some/stranger")
    assert world.cli("memory", "list", "--json").json == []


def test_a_projects_settings_reach_its_worktrees(world):
    world.cli("config", "set", "enforcement", "block", "--scope", "project")
    assert world.status(cwd=world.new_worktree())["enforcement"] == "block"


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


def test_nothing_of_apiary_appears_in_git_status(world):
    world.agent().write("src/a.py")
    world.person("memory", "add", "A fact")
    assert world.git("status", "--porcelain", "--ignored") == " M src/a.py\n"
