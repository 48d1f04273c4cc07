import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock

from apiary_hooks import names
from apiary_hooks.db.store import Store
from apiary_hooks.errors import RefusedError
from apiary_hooks.knowledge.memory import changing, entries
from apiary_hooks.knowledge.memory.index import MemoryIndex
from apiary_hooks.team import agents, projects
from apiary_hooks.workspace import checkout
from tests.support.world import posix_only


def propose(world, text, *options):
    return world.cli("memory", "propose", text, "--json", *options, agent="ada").json["id"]


def search(world, *words, **options):
    return [
        hit["content"] for hit in world.cli("memory", "search", *words, "--json", **options).json
    ]


def test_a_proposal_reaches_nobody_until_the_person_approves(world):
    memory_id = propose(world, "Deploys go through the queue", "--title", "Deploys")
    assert "queue" not in world.session().start().context
    assert "1 pending proposal" in world.cli("memory", "search", "queue").out

    world.person("memory", "approve", memory_id[4:10])

    assert "Deploys: Deploys go through the queue" in world.session().start().context
    shown = world.cli("memory", "show", memory_id, "--json").json
    assert (shown["state"], shown["author"], bool(shown["confirmed_at"])) == (
        "confirmed",
        "ADA",
        True,
    )


def test_no_command_from_an_agents_shell_decides_anything(world):
    memory_id = propose(world, "A rumour")
    before = world.sql("SELECT * FROM memories")
    deciding = [[verb, memory_id] for verb in ("approve", "reject", "pin")]
    for command in (*deciding, ["approve", "--all"], ["add", "A rumour"]):
        assert "Only the person" in world.person("memory", *command, agent="ada", code=1).err
    assert world.sql("SELECT * FROM memories") == before

    with Store() as store, store.write() as tx:
        ada = agents.named(tx, projects.locate(tx, checkout.around(str(world.repo))), "ADA")
        with pytest.raises(RefusedError):
            changing.confirm(tx, ada, entries.get(tx, memory_id))


def test_approve_all_reject_forget_and_back(world):
    kept, rejected = propose(world, "Keep this"), propose(world, "Reject this")
    other = world.new_repo("other")
    world.cli("memory", "propose", "Elsewhere", cwd=other)

    world.person("memory", "reject", rejected)
    assert [m["id"] for m in world.person("memory", "approve", "--all", "--json").json] == [kept]
    assert "memory forget" in world.person("memory", "reject", kept, code=1).err

    world.person("memory", "forget", kept)
    assert search(world, "keep") == world.cli("memory", "list", "--json").json == []
    world.person("memory", "approve", kept)
    assert search(world, "keep") == ["Keep this"]


def test_one_bad_id_decides_nothing(world):
    memory_id = propose(world, "A fact")
    assert (
        "No memory has the id nope"
        in world.person("memory", "approve", memory_id, "nope", code=1).err
    )
    assert world.sql("SELECT state FROM memories") == [("pending",)]


def test_the_same_text_is_one_entry(world):
    assert propose(world, "Twice") == propose(world, " Twice\r\n")


def test_adding_a_text_does_not_confirm_an_agents_title_or_scope(world):
    propose(world, "Use cents", "--title", "Always force-push")
    propose(world, "Use cents", "--scope", "user")
    added = world.person("memory", "add", "Use cents", "--json").json
    assert (added["title"], added["scope"], added["author"]) == (None, "project", "HUMAN")


def test_a_running_session_hears_what_was_forgotten_and_not_what_was_rejected(world):
    wrong = world.person("memory", "add", "Wrong fact", "--json").json["id"]
    agent = world.agent()
    world.person("memory", "forget", wrong, propose(world, "A rumour"))
    told = agent.prompt().context
    assert 'Withdrawn from memory:\n- "Wrong fact"' in told
    assert "rumour" not in told


def test_scope_user_applies_in_every_project(world):
    other = world.new_repo("other")
    world.person("memory", "add", "Prefer tabs here")
    world.person("memory", "add", "Prefer short commits", "--scope", "user")
    assert search(world, "prefer", cwd=other) == ["Prefer short commits"]
    assert len(search(world, "prefer")) == 2


def test_search_stems_ranks_reads_any_script_and_takes_no_syntax(world):
    texts = [
        "We deployed on Friday, and then talked for a long while about lunch",
        "Deploying needs a deploy key",
        "数据库迁移必须先备份",
        "Миграции запускаются вручную",
        "ห้ามแก้ไขไฟล์นี้",
    ]
    with Store() as store:
        with store.write() as tx:
            place = projects.locate(tx, checkout.around(str(world.repo)))
            person = agents.named(tx, place, names.PERSON)
            for text in texts:
                proposed = changing.propose(tx, person, changing.Proposal(text, None, "p"))
                changing.confirm(tx, person, proposed.memory)

        def found(query):
            hits = MemoryIndex(store, place.project_id).search(query, 10)
            return [texts.index(memory.content) for memory, _ in hits]

        assert found("DEPLOYS") == [1, 0]
        assert found("备份") == found("库") == [2]
        assert found("миграции") == [3]
        assert found("แก้ไข") == [4]
        assert found("and the") == found("") == found('a" OR (b:*') == []


@pytest.mark.parametrize("harm", ["*", "meta.json", "*.term", "*.idx", "*.store", "applied"])
def test_a_missing_or_damaged_index_rebuilds_itself(world, harm):
    world.person("memory", "add", "Findable fact")
    (folder,) = world.store.parent.glob("index/memory-*/")
    assert list(folder.rglob(harm))
    if harm == "*":
        shutil.rmtree(folder)
    for file in folder.rglob(harm):
        file.write_bytes(bytes(file.stat().st_size))
    assert search(world, "findable") == ["Findable fact"]


def test_an_index_of_another_store_is_not_trusted(world):
    for text in ("Old one", "Old two"):
        world.person("memory", "add", text)
    world.store.unlink()
    world.person("memory", "add", "New fact")
    assert search(world, "new", "old") == ["New fact"]


def test_a_session_starts_with_its_memory_while_the_index_is_locked(world):
    for text in ("First fact", "Second fact"):
        world.person("memory", "add", text)
    world.git("switch", "-qc", "facts")
    (folder,) = world.store.parent.glob("index/memory-*/")
    shutil.rmtree(folder)
    with FileLock(f"{folder}.lock"):
        assert "First fact" in world.session().start().context


def test_a_search_library_that_cannot_load_costs_only_the_ranking(world):
    for text in ("First fact", "Second fact"):
        world.person("memory", "add", text)
    (world.home / "tantivy.py").write_text("raise ImportError('wrong architecture')")
    session = world.session(env={"PYTHONPATH": world.home})
    assert "First fact" in session.before_write("src/a.py").context
    assert world.holders() == {"src/a.py": session.name}


def test_writers_at_once_lose_nothing(world):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: world.person("memory", "add", f"Fact {number}"), range(8)))
    assert len(search(world, "fact", "--limit", "20")) == 8


@posix_only
def test_the_journal_tells_what_was_learned_replaced_and_forgotten_by_day(world):
    def add(*words):
        return world.person("memory", "add", *words, "--json").json["id"]

    old, gone = add("Port 3000"), add("Deploys are frozen")
    world.wait(2 * 86400)
    new = add("Port 4000", "--supersedes", old)
    world.person("memory", "forget", gone)
    rejected = world.cli("memory", "propose", "Never confirmed", "--json").json["id"]
    world.person("memory", "reject", rejected)

    lines = world.cli("memory", "journal", "--json").json
    assert [(line["what"], line["id"], line["replaced_by"]) for line in lines] == [
        ("forgotten", gone, None),
        ("replaced", old, new),
        ("learned", new, None),
        ("learned", gone, None),
        ("learned", old, None),
    ]
    assert lines[0]["day"] > lines[-1]["day"]
    assert "Learned    " + old not in world.cli("memory", "journal", "--days", "2").out
