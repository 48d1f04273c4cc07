"""What the commands do, done on the pages, while agents are at work."""

import pytest

from tests.support.world import NPM_PACKAGES

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect


def test_work_is_planned_and_an_edit_spares_what_an_agent_changed_meanwhile(dashboard, team):
    first = team.cli("task", "add", "Schema", "--json").json["id"]
    page = dashboard.open("tasks?tab=plans")
    page.get_by_text("A new plan").press("Enter")
    page.get_by_label("Title", exact=True).fill("VAT")
    page.get_by_label("The plan").fill(
        "# Goal\n\n- **All** rates\n\n<b>raw</b> ![x](//a.invalid/x)"
    )
    dashboard.press("Add plan")
    expect(page.locator(".prose li strong")).to_have_text("All")
    expect(page.locator(".prose b, .prose img")).to_have_count(0)

    dashboard.follow("New task with details")
    form = page.locator("#new-task")
    form.get_by_label("Title").fill("Port")
    form.get_by_label("Description").fill("In\tcents")
    form.get_by_label("Priority").select_option("High")
    form.get_by_label("Paths").fill("src/\nlong.txt")
    form.get_by_label("Schema").press("Space")
    dashboard.press("Add task")
    expect(page.locator("#column-1")).to_contain_text("After “Schema”")
    dashboard.follow("Graph")
    expect(page.locator(".graph .edge")).to_have_count(1)
    page.locator(".node", has_text="Port").press("Enter")
    task = team.cli("task", "list", "--json").json[0]["id"]

    page.get_by_text("Edit the task").press("Enter")
    page.get_by_label("Title").fill("Port billing")
    page.get_by_label("Owner").select_option(team.a.name)
    page.get_by_label("Schema").press("Space")
    team.cli("task", "update", task, "--priority", "low", "--note", "Seen", agent=team.b.name)
    expect(page.locator(".note")).to_contain_text("Seen")
    dashboard.press("Save")
    dashboard.says("Saved the task")
    now = team.cli("task", "show", task, "--json").json
    fields = ("title", "body", "priority", "paths", "owner", "depends_on")
    assert [now[x] for x in fields] == [
        "Port billing",
        "In\tcents",
        3,
        ["long.txt", "src/"],
        team.a.name,
        [],
    ]
    assert now["plan"]
    team.cli("task", "update", first, "--status", "cancelled")
    expect(dashboard.open("tasks?tab=finished").locator("#main li")).to_contain_text(first)


def test_an_agents_hunks_are_rejected_commented_on_and_committed(dashboard, team):
    for line in (2, 20, 38):
        team.a.edit("long.txt", f"line {line}\n", f"new {line}\n")
    page = dashboard.open(f"agents/{team.a.name}")
    dashboard.press("Reject", page.locator(".reviewed", has_text="new 20"))
    expect(page.locator(".reviewed")).to_have_count(2)
    assert "new 20" not in team.long.read_text()
    page.get_by_label("A comment on").last.fill("Too terse")
    page.keyboard.press("Control+Enter")
    dashboard.says("Sent your comment")
    assert "Too terse" in team.a.prompt().context

    page.get_by_role("checkbox").first.press("Space")
    team.a.create("later.txt", "unseen\n")
    expect(page.locator(".reviewed")).to_have_count(3)
    page.get_by_label("Commit message").fill("Two")
    dashboard.press("Commit accepted")
    dashboard.says("Committed")
    added = [x for x in team.git("show", "--format=", "-U0").splitlines() if x[:2] in ("+n", "+u")]
    assert added == ["+new 2"]


def test_a_turn_is_undone_after_a_preview_and_only_the_one_that_was_shown(dashboard, team):
    team.a.edit("long.txt", "line 2\n", "first\n")
    team.a.stop()
    team.a.prompt()
    team.a.edit("long.txt", "line 30\n", "second\n")
    team.a.send("PermissionRequest-Write")
    page = dashboard.open(f"agents/{team.a.name}?tab=turns")
    expect(page.locator(".state")).to_have_text("Waits for permission")
    expect(page.locator(".diff .add")).to_have_text(["+second", "+first"])
    dashboard.follow("Undo this turn")
    expect(page.locator("#preview .del")).to_have_text("-second")
    dashboard.server.person.post("undo", 409, agent=team.a.name, numbers=[99])
    dashboard.press("Undo it")
    dashboard.says("Undid 1 turn")
    expect(page.locator(".diff .add")).to_have_text(["+first"])
    assert ("first" in team.long.read_text(), "second" in team.long.read_text()) == (True, False)
    dashboard.press("Undo", page.locator("#toasts"))
    team.until(lambda: "second" in team.long.read_text())


def test_branches_show_their_distance_and_conflicts_and_land(dashboard, world):
    for name, file in (("good", "b.py"), ("clash", "src/a.py")):
        agent = world.agent(cwd=world.new_worktree(name))
        agent.create(file, f"{name}\n")
        agent.shell(f"git add . && git commit -qm {name}")
        agent.end()
    (world.repo / "src/a.py").write_text("ours\n")
    world.commit_all()
    page = dashboard.open("branches")
    expect(page.locator("#branch-clash")).to_contain_text("Conflicts with mainsrc/a.py")
    expect(page.locator("#branch-good")).to_contain_text("1 ahead1 behind")
    dashboard.press("Land", page.locator("#branch-clash"))
    dashboard.says("was not landed")
    dashboard.press("Land", page.locator("#branch-good"))
    dashboard.says("Landed 1 commit")
    dashboard.press("Remove", page.locator("#branch-good"))
    expect(page.locator("#branch-good")).to_have_count(0)
    assert (world.repo / "b.py").exists()
    dashboard.allow("409")


def test_memory_is_imported_edited_in_every_part_and_synced(dashboard, world):
    agent = world.agent()
    (world.repo / "AGENTS.md").write_text("## Port 6379\n\nRedis is on\t6379\n")
    page = dashboard.open("memory?tab=sharing")
    dashboard.press("Import")
    page.get_by_text("Edit", exact=True).press("Enter")
    expect(page.get_by_label("Text")).to_have_value("Redis is on\t6379")
    typed = {"Text": "Redis is on\t6380", "Title": "Port 6380", "Tags": "cache", "Paths": "src/"}
    for label, text in (typed | {"Commands": "redis-cli"}).items():
        page.get_by_label(label).fill(text)
    dashboard.press("Save and approve")
    dashboard.says("approved")
    assert "Port 6380: Redis is on 6380" in agent.prompt().context

    dashboard.follow("Sharing")
    dashboard.press("Sync")
    dashboard.says("Changed 1 file")
    (file,) = (world.repo / ".apiary/memory").iterdir()
    assert all(word in file.read_text() for word in (*typed.values(), "redis-cli"))
    file.write_text(file.read_text().replace("6380", "6381"))
    expect(dashboard.open("memory?tab=sharing").locator(".add").last).to_contain_text("6381")
    dashboard.press("Accept")
    dashboard.says("Accepted 1 change")
    assert "6381" in agent.prompt().context


def test_a_loss_says_who_and_how_and_many_come_back_at_once(dashboard, lenient):
    team = lenient
    for name in "abcde":
        team.a.create(f"{name}.txt", "mine\n")
    team.a.edit("long.txt", "line 2\n", "mine\n")
    team.a.stop()
    team.b.shell("git clean -fq")
    team.b.shell("git checkout long.txt")
    page = dashboard.open("files")
    expect(page.locator(".need").last).to_contain_text(f"by {team.b.name}: git clean -fq")
    dashboard.press("Restore all")
    expect(page.locator("#conflicts")).to_have_count(0)
    assert sum("mine" in file.read_text() for file in team.repo.glob("*.txt")) == 6


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_axe_finds_nothing_serious_and_every_page_fits(dashboard, team, scheme, width):
    branch = team.agent(cwd=team.new_worktree())
    branch.create("b.py", "b\n")
    branch.shell("git add . && git commit -qm B")
    team.a.edit("long.txt", "line 2\n", "two\n")
    team.a.create("gone.txt", "x\n")
    (team.repo / "gone.txt").unlink()
    team.b.before_write("long.txt")
    team.a.send("PermissionRequest-Write")
    api = dashboard.server.agent
    api.post("plans", title="VAT", body="- One")
    task = api.post("tasks", title="Port", depends_on=[api.post("tasks", title="Schema")["id"]])
    card = api.post("board", summary="Cents?", kind="question", to="HUMAN")["id"]
    api.post("memories", content="Use cents", tags=["money"])
    memory = dashboard.server.person.post("memories", content="Dates are UTC", confirm=True)["id"]
    tabs = {
        "tasks": "board graph finished plans decisions new",
        "memory": "review confirmed journal vaults sharing",
        f"agents/{team.a.name}": "review turns undo",
    }
    names = [f"{name}?tab={tab}" for name in tabs for tab in tabs[name].split()]
    names += ["../../", "agents", "files", "files/diff?path=long.txt", "branches", "timeline"]
    names += ["board", f"board/{card}", f"tasks/{task['id']}", f"memory/{memory}", "activity"]
    page, found = dashboard.page, {}
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 700})

    def check(name):
        page.evaluate("document.querySelectorAll('details').forEach((x) => (x.open = true))")
        page.evaluate((NPM_PACKAGES / "axe/node_modules/axe-core/axe.min.js").read_text("utf-8"))
        for each in page.evaluate("axe.run({preload: false})")["violations"]:
            if each["impact"] in ("serious", "critical"):
                found[name, each["id"]] = each["nodes"][0]["html"]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name

    for name in names:
        dashboard.open(name)
        check(name)
    dashboard.press("Sign out")
    expect(page.locator("h1")).to_have_text("Sign in to apiary")
    check("signed out")
    assert found == {}
