import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.sessions import PAYLOADS
from tests.support.world import posix_only

TOKEN = "ghp_" + "Zz9y" * 9


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def sync(world, folder, *options):
    return world.cli("library", "sync-path", "docs", folder, "--json", *options).json


def found(world, query, collection="docs"):
    return world.cli("library", "search", collection, query, "--limit=999", "--json").json


@pytest.mark.parametrize("in_git", [True, False])
def test_a_sync_is_incremental_and_honours_gitignore(world, in_git):
    files = {"a.md": "apple", "sub/B.TXT": "bean", "sub/c.md": "cut", "out/d.md": "", "e.py": "eel"}
    folder = put((world.repo if in_git else world.home) / "notes", files)
    put(folder, {".gitignore": "\ufeffout/\r\n", "sub/.gitignore": "c.md"})
    assert sync(world, folder, "--dry-run")["would_index"] == sync(world, folder)["indexed"] == 2

    put(folder, {"a.md": "apricot", "new.md": "nut"})
    again = sync(world, folder)
    assert (again["indexed"], again["unchanged"]) == (2, 1)
    (folder / "new.md").unlink()
    assert sync(world, folder, "--prune")["deleted"] == 1
    hits = found(world, "apple apricot bean cut eel nut")
    assert {hit["doc_id"] for hit in hits} == {"a.md", "sub/B.TXT"}


def test_files_as_people_save_them_and_those_that_are_no_text(world):
    texts = {
        "utf-8-sig": "Die Größe ändert sich\nüber Nacht\n",
        "utf-16": "数据库迁移\n必须先备份\n",
        "utf-16-le": "Plain words\nwithout a mark\n",
        "cp1252": "Die Größe der Tür\nändert sich über Nacht\n",
        "cp1251": "Миграции запускаются вручную перед выпуском\n",
        "shift_jis": "データベースの移行は\n手動で行います\n",
    }
    files = {f"{code}.txt": text.replace("\n", "\r\n").encode(code) for code, text in texts.items()}
    unfit = {"image.txt": b"\x89PNG\r\n\x1a\n" + bytes(99), "huge.txt": b"word " * 2_100_000}
    done = world.cli("library", "sync-path", "docs", put(world.repo, files | unfit))

    for code, text in texts.items():
        assert (
            world.cli("library", "fetch-doc", "docs", f"{code}.txt", "--json").json["text"] == text
        )
    for told in (
        "image.txt: it is binary",
        "huge.txt: it is over 10 MB",
        "cp1251.txt is not Unicode",
    ):
        assert told in done.err


@posix_only
def test_a_tool_reads_only_in_the_project_and_where_the_person_allows(world):
    outside = put(world.home / "private", {"diary.md": "dear diary"})
    (world.repo / "link.md").symlink_to(outside / "diary.md")
    (world.repo / "linked").symlink_to(outside)
    server = world.mcp("--tools", "library")

    def attempt(path):
        arguments = {"collection": "docs", "path": str(path), "follow_symlinks": True}
        return json.dumps(server.ask("tools/call", name="sync_path", arguments=arguments))

    assert all("outside this project" in attempt(x) for x in (outside, "..", "linked"))
    assert attempt(".").count("leads outside") == 2
    assert world.sql("SELECT * FROM documents") == []
    world.person("library", "allow", outside, agent="ada", code=1)
    world.person("library", "allow", outside)
    attempt(outside)
    assert found(world, "diary")


def place_transcripts(world, prompt):
    files = {
        "claude": ".claude/projects/p/session.jsonl",
        "codex": ".codex/sessions/2026/12/25/rollout-1.jsonl",
        "gemini": ".gemini/tmp/project/chats/session-1.jsonl",
    }
    for host, name in files.items():
        sample = (PAYLOADS / host / "transcript.jsonl").read_text("utf-8")
        text = sample.replace("/home/dev/project", json.dumps(str(world.repo))[1:-1])
        if host == "gemini":
            here = hashlib.sha256(str(world.repo).encode()).hexdigest()
            text = text.replace(json.loads(sample.splitlines()[0])["projectHash"], here)
        text = text.replace("Update the greeting", prompt).replace("Set x to 2", prompt)
        put(world.home, {name: text + '{"cut off', name.replace(".jsonl", "-away.jsonl"): sample})


def test_past_conversations_of_this_project_are_found_whichever_host_held_them(world):
    place_transcripts(world, "Work out the zebra crossing")
    assert world.cli("library", "conversations", "--json").json["conversations"] == 3
    assert world.cli("library", "conversations", "--json").json["indexed"] == 0

    hits = found(world, "zebra greeting", "conversations")
    assert sorted(hit["metadata"]["host"] for hit in hits) == ["claude", "codex", "gemini"]
    for hit in hits:
        text = world.cli("library", "fetch-doc", "conversations", hit["doc_id"]).out
        assert text.startswith("User: Work out the zebra crossing\n\nAgent: [")
        assert text.count("Agent: done") == 1
    world.cli("library", "conversations", agent="ada", code=1)


def test_m3_a_token_reaches_no_file_of_ours(world):
    agent = world.agent()
    world.person("memory", "add", "Rotate the API key monthly")
    agent.prompt(prompt=f"Rotate the API key {TOKEN}")
    agent.create(".gitignore", ".env\n")
    agent.create(".env", f"TOKEN={TOKEN}")
    agent.create(world.home / "outside.md", TOKEN)
    agent.shell(f"echo {TOKEN} >> .env")
    world.cli("say", TOKEN, "--body", TOKEN, "--task", TOKEN)
    world.cli("task", "add", TOKEN, "--body", TOKEN)
    server = world.mcp("--tools", "memory,library")
    straddling = "t" * 100 + f" {TOKEN}"
    server.call(
        "propose", content=TOKEN, title=straddling, tags=[TOKEN], vault=TOKEN, client_id=TOKEN
    )
    world.person("memory", "approve", "--all")
    secrets = {TOKEN: [TOKEN], "password": TOKEN[4:]}
    server.call("remember", text=TOKEN, force=True, doc_id=TOKEN, source_id=TOKEN, metadata=secrets)
    sync(world, world.repo, "--glob", "*")
    sync(world, world.home / "outside.md")
    place_transcripts(world, f"Use {TOKEN}")
    world.cli("library", "conversations")
    world.cli("memory", "export", "--out", world.store.parent / "export.json")

    assert "Rotate the API key monthly" in (world.store.parent / "export.json").read_text()
    for file in filter(Path.is_file, world.store.parent.rglob("*")):
        assert TOKEN[4:16].lower().encode() not in file.read_bytes().lower(), file


def test_after_a_kill_during_indexing_results_are_right(world):
    put(world.repo, {f"docs/{n}.md": f"common {'filler words ' * 800}" for n in range(150)})
    command = [shutil.which("apiary"), "library", "sync-path", "docs", "docs"]
    with subprocess.Popen(command, cwd=world.repo, env=world.env, stderr=subprocess.DEVNULL) as run:
        world.until(lambda: list(world.store.parent.glob("index/*/chunks/*.store")))
        run.kill()
    assert not list(world.store.parent.glob("index/*/applied"))
    assert len(found(world, "common")) == 150


def test_a_moved_folder_updates_its_documents_and_pruning_spares_files_that_exist(world):
    folder = put(world.repo / "old", {"a.md": "apple", "b.txt": "\x1b[1mbean\x1b[0m"})
    sync(world, folder)
    moved = put(folder.rename(world.repo / "new"), {"a.md": "apricot"})
    done = sync(world, moved, "--glob", "*.md", "--prune")
    assert (done["indexed"], done["deleted"], done["errors"]) == (1, 0, [])
    put(world.repo, {".gitignore": "local.txt", "local.txt": "private"})
    assert [sync(world, world.repo / x)["indexed"] for x in ("local.txt", ".git/config")] == [0, 0]
    assert world.cli("library", "stats", "docs", "--json").json["num_documents"] == 2
