import sqlite3
from contextlib import closing

import pytest

COLUMNS = {
    "projects": "id display_name root_path git_remote created_at last_seen_at",
    "agents": "id project_id name tool session_key pid cwd status registered_at last_heartbeat_at",
    "plans": "id project_id title body_md status created_by created_at updated_at",
    "tasks": "id project_id plan_id title body_md status priority sort_key assignee_agent_id "
    "assignee_name created_at updated_at done_at",
    "task_deps": "task_id depends_on_id",
    "messages": "id project_id parent_id kind author_id author_name mentions body_md resolved_at "
    "resolved_by created_at",
    "decisions": "id project_id kind title body_md author_agent_id author_name target_agent_name "
    "created_at ack_at",
}


@pytest.fixture
def source(world):
    """A live database, whose rows are still in its write-ahead log."""
    file = world.home / "succubus 100%.db"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        for table, columns in COLUMNS.items():
            database.execute(f"CREATE TABLE {table} ({', '.join(columns.split())})")

        def put(table, **given):
            row = {"project_id": "P", "created_at": 1_700_000_000_000} | given
            values = [row.get(column) for column in COLUMNS[table].split()]
            database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values)

        put("projects", id="P", display_name="shop", root_path=str(world.repo))
        put("plans", id="PL", title="Cents", body_md="All of it", status="active")
        put(
            "tasks",
            id="T1",
            plan_id="PL",
            title="Schema",
            status="in_progress",
            assignee_name="ORION",
        )
        put("tasks", id="T2", title="long " * 100, status="todo", priority=1)
        put("task_deps", task_id="T2", depends_on_id="T1")
        put("decisions", id="D", kind="decision", title="Half even", author_name="ORION")
        put(
            "decisions", id="H", kind="handoff", title="Yours", body_md="Steps", author_name="ORION"
        )
        put("messages", id="Q", kind="question", body_md="Which port?", author_name="ORION")
        put("messages", id="A", kind="answer", parent_id="Q", body_md="80?", author_name="HUMAN")
        yield file, put


def test_everything_comes_over_once_and_the_source_is_untouched(world, source):
    file, put = source
    world.cli("whoami", agent="orion")
    before = file.read_bytes(), file.with_name(f"{file.name}-wal").read_bytes()
    assert (
        "1 plan, 2 tasks, 1 decision, 3 messages added" in world.cli("import", "succubus", file).out
    )
    assert before == (file.read_bytes(), file.with_name(f"{file.name}-wal").read_bytes())

    waiting, ready = world.cli("task", "list", "--json").json
    assert (ready["ready"], waiting["waiting_for"]) == (True, [ready["id"]])
    assert waiting["body"].count("long") == 100
    assert ready["plan"] == world.cli("plan", "show", "--json").json["id"]
    assert "with ORION" in world.cli("task", "claim", agent="ada").out
    (question,) = world.cli("board", "--open", "--json").json["items"]
    assert question["from"] == "ORION-OLD"
    assert "80?" in world.cli("board", question["id"]).out
    told = world.session().start().context
    assert ("Which port?" in told, "Yours" in told) == (True, False)

    put("tasks", id="T3", title="Later", status="done")
    assert "0 plans, 1 task, 0 decisions, 0 messages" in world.cli("import", "succubus", file).out
    assert world.cli("task", "show", ready["id"], "--json").json["owner"] == "ADA"


def test_what_cannot_come_is_named_with_the_remedy(world, source):
    file, put = source
    put("projects", id="G", display_name="gone", root_path="/nowhere/at/all")
    put("tasks", id="T9", project_id="G", title="Orphan", status="todo")
    put("tasks", id="HUGE", title="Huge", body_md="x" * 200_000, status="todo")

    done = world.cli("import", "succubus", file, code=1)
    assert "--project G" in done.err
    assert "The task HUGE was left out" in done.err
    world.cli("import", "succubus", file, "--project", "gone")
    assert "Orphan" in world.cli("task", "list").out
    assert "cannot be read as" in world.cli("import", "succubus", "src/a.py", code=1).err
    assert "Only the person" in world.cli("import", "succubus", file, agent="ada", code=1).err


def test_a_late_dependency_comes_too_and_so_does_a_copy_for_another_repository(world, source):
    file, put = source
    world.cli("import", "succubus", file)
    put("tasks", id="T0", title="First of all", status="todo")
    put("task_deps", task_id="T1", depends_on_id="T0")
    world.cli("import", "succubus", file)
    assert [x["title"] for x in world.cli("task", "ready", "--json").json] == ["First of all"]
    copied = world.cli("import", "succubus", file, "--project", "P", cwd=world.new_repo("other"))
    assert "1 plan, 3 tasks" in copied.out
