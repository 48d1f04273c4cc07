"""What goes wrong in ordinary use of a page: double clicks, reloads, lost answers, other tabs."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from apiary_hooks.db.store import Store
from apiary_hooks.hub import tokens
from tests.knowledge.memory.test_recall import crowd_out

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect

PHRASE = "correct horse battery"


def double_click(page, label, gap):
    box = page.get_by_role("button", name=label, exact=True).first.bounding_box()
    for pause in (gap, 900):
        page.mouse.click(box["x"] + box["width"] - 8, box["y"] + box["height"] / 2)
        page.wait_for_timeout(pause)


def cards(world):
    return [(x["summary"], x["to"]) for x in world.cli("board", "--all", "--json").json["items"]]


@pytest.mark.parametrize("gap", [100, 400])
def test_a_double_click_does_one_thing_which_is_named_and_can_be_undone(dashboard, team, gap):
    def states():
        return sorted(x["state"] for x in team.cli("memory", "list", "--json").json)

    def undo():
        dashboard.page.keyboard.press("Control+z")
        dashboard.says("That is undone")

    for fact in ("Cents", "Dates"):
        dashboard.server.agent.post("memories", content=fact)
    double_click(dashboard.open("memory"), "Approve", gap)
    dashboard.says("Approved “Cents”")
    assert states() == ["confirmed", "pending"]
    undo()
    assert states() == ["pending", "pending"]

    team.person("memory", "approve", "--all")
    double_click(dashboard.open("memory?tab=confirmed"), "Forget", gap)
    assert states() == ["confirmed"]
    undo()
    assert states() == ["confirmed", "confirmed"]

    for agent, file in ((team.a, "a.txt"), (team.b, "b.txt")):
        agent.create(file, "x\n")
    team.git("clean", "-fq")
    assert len(team.status()["losses"]) == 2
    double_click(dashboard.open("files"), "Dismiss", gap)
    assert len(team.status()["losses"]) == 1
    undo()
    assert len(team.status()["losses"]) == 2

    task = team.person("task", "add", "Port", "--assign", team.a.name, "--json").json["id"]
    double_click(dashboard.open(f"tasks/{task}"), "Mark done", gap)
    assert team.cli("task", "show", task, "--json").json["status"] == "done"
    undo()
    now = team.cli("task", "show", task, "--json").json
    assert (now["status"], now["owner"]) == ("in_progress", team.a.name)


def test_a_draft_and_its_addressee_outlast_pages_reloads_and_the_agent(dashboard, team):
    page, name = dashboard.open("board"), team.a.name
    page.get_by_label("A new card").fill("Only for you")
    page.locator("select").select_option(name)
    dashboard.follow("Tasks")
    expect(page.locator("h1")).to_have_text("Tasks")
    dashboard.follow("Board")
    expect(page.get_by_label("A new card")).to_have_value("Only for you")
    team.a.end()
    expect(page.get_by_text("That agent has left")).to_be_visible()
    page.reload()
    expect(page.get_by_text("That agent has left")).to_be_visible()
    dashboard.press("Post")
    dashboard.says("Posted")
    assert cards(team) == [("Only for you", name)]
    expect(page.get_by_label("A new card")).to_have_value("")


def test_typing_on_during_a_save_is_kept_and_a_retry_posts_once(dashboard, team):
    page, held = dashboard.open("board"), []
    box = page.get_by_label("A new card")
    page.route("**/api/projects/*/board", lambda route: held.append(route), times=1)
    box.fill("One")
    dashboard.press("Post")
    box.press_sequentially(" and more")
    typed = box.input_value()
    held[0].continue_()
    dashboard.says("Posted")
    expect(box).to_have_value(typed)

    page.route("**/api/projects/*/board", lambda route: route.fetch() and route.abort(), times=1)
    box.fill("Two")
    dashboard.press("Post")
    dashboard.says("does not answer")
    page.reload()
    dashboard.press("Post")
    expect(box).to_have_value("")
    assert [text for text, _ in cards(team)] == ["One", "Two"]
    dashboard.allow("net::ERR_")


def test_a_page_shows_the_present_without_a_reload(dashboard, team):
    team.a.edit("long.txt", "line 2\n", "two\n")
    page = dashboard.open("agents")
    expect(page.get_by_text("Changed", exact=True)).to_be_visible()
    team.commit_all()
    expect(page.get_by_text("Changed", exact=True)).to_have_count(0, timeout=15_000)

    team.a.edit("long.txt", "line 9\n", "nine\n")
    dashboard.open("../../")
    team.git("reset", "-q", "--hard")
    expect(page.get_by_text("lost uncommitted work")).to_be_visible(timeout=15_000)
    dashboard.press("Dismiss")
    team.cli("say", "Cents?", "--kind", "question", "--to", "HUMAN", agent=team.b.name)
    page.get_by_label(f"Answer {team.b.name}").fill("Yes")
    dashboard.press("Answer and close")
    team.a.prompt()
    team.b.prompt()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()

    dashboard.server.agent.post("memories", content="Deploy on Fridays")
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("Text").fill("Never on Fridays")
    page.get_by_text("Edit", exact=True).click()
    dashboard.press("Reject")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    expect(page.get_by_label("Your text")).to_have_value("Never on Fridays")


def test_a_list_that_is_cut_has_a_count_and_more(dashboard, team):
    def reaches_all(name, rows, shown, total):
        page = dashboard.open(name)
        expect(page.locator(".more")).to_contain_text(f"{shown} of {total}.")
        while (count := page.locator(rows).count()) < total:
            dashboard.follow("Show more")
            expect(page.locator(rows)).not_to_have_count(count)
        expect(page.locator(".more")).to_have_count(0)

    api = dashboard.server.person
    for number in range(15):
        team.a.edit("long.txt", f"line {number + 1}\n", f"new {number}\n")
    reaches_all("files/diff?path=long.txt", ".version", 12, 15)
    for number in range(25):
        api.post("memories", content=f"Rule {number}", paths=["src/a.py"], confirm=True)
    (team.repo / "src/a.py").unlink()
    reaches_all("memory?tab=stale", "article", 20, 25)
    crowd_out(team, 262)
    reaches_all("memory?q=filler", "article", 50, 262)
    task = api.post("tasks", title="Port")["id"]
    for number in range(53):
        api.patch(f"tasks/{task}", note=f"Note {number}")
    reaches_all(f"tasks/{task}", ".note", 50, 53)


@pytest.mark.parametrize("how", ["signed out", "revoked", "stopped"])
def test_every_tab_clears_and_says_why(dashboard, world, how):
    world.person("memory", "add", "Zebrafish")
    first, token = dashboard.page, dashboard.page.evaluate("localStorage.token")
    second = dashboard.sign_in(first.context)
    for tab in (first, second):
        expect(dashboard.open("memory?tab=confirmed", tab).locator(".words")).to_have_text(
            "Zebrafish"
        )
    assert dashboard.server.client(token).get("/api/projects").status_code == 401
    if how == "signed out":
        dashboard.press("Sign out")
    elif how == "revoked":
        world.cli("token", "revoke", world.cli("token", "list", "--json").json[0]["name"])
    else:
        dashboard.server.kill()
    for tab in (first, second):
        expect(tab.locator("#reason")).to_contain_text(how)
        assert "Zebrafish" not in tab.content()
    if how == "stopped":
        dashboard.server.start()
        expect(second.locator(".words")).to_have_text("Zebrafish")
    dashboard.allow("net::ERR_", "401")


def test_a_vault_is_made_and_filled_and_its_text_leaves_every_tab_when_it_locks(dashboard, world):
    page = dashboard.open("memory?tab=vaults")
    for label, text in (("Name", "safe"), ("New passphrase", PHRASE), ("The same again", PHRASE)):
        page.get_by_label(label).fill(text)
    dashboard.press("Create vault")
    page.get_by_label("A new memory in safe").fill("Zebrafish")
    assert not re.search(
        "Zebrafish|horse", page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    )
    dashboard.press("Add")
    dashboard.says("encrypted")
    other = dashboard.open("memory?tab=confirmed", dashboard.new_tab(page.context))
    expect(other.locator(".words")).to_have_text("Zebrafish")
    other.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    other.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    world.cli("vault", "lock")
    expect(other.locator(".words")).to_contain_text("encrypted")
    assert b"Zebrafish" not in world.store.read_bytes()


def test_times_names_and_whose_memories_they_are_do_not_mislead(dashboard, world):
    zone = "Pacific/Kiritimati"
    world.cli("say", "Now")
    page = dashboard.sign_in(dashboard.new_browser(timezone_id=zone))
    at = datetime.fromisoformat(world.cli("log", "--json").json[0]["at"]).astimezone(ZoneInfo(zone))
    expect(dashboard.open("activity", page).locator(".event time")).to_have_text(f"{at:%H:%M:%S}")

    for folder in ("work/api", "play/api"):
        world.agent(cwd=world.new_repo(folder))
    expect(dashboard.open("board", page).locator("nav .other span:last-child")).to_have_count(2)
    assert sorted(page.locator("nav .other span:last-child").all_inner_texts()) == [
        "api (play/api)",
        "api (work/api)",
    ]

    with Store() as store, store.write() as tx:
        page.evaluate("(x) => (localStorage.token = x)", tokens.create(tx, "ada", "person")[1])
    expect(dashboard.open("memory", page).locator(".notice")).to_contain_text("--person HUMAN")


def test_pages_speak_to_a_reader(dashboard, world):
    task = world.cli("task", "add", "Port", "--json").json["id"]
    page = dashboard.open(f"tasks/{task}")
    page.get_by_label("A note").fill("Halfway")
    dashboard.press("Add note")
    expect(page.locator("#toasts p")).to_have_text("Added your note.")
    page.goto(f"{dashboard.server.url}/no/such/page")
    expect(page.locator("#main")).to_contain_text("There is no page at this address")
    dashboard.allow("404")


def test_a_notice_undoes_only_its_own_deed(dashboard, team):
    for line in (2, 30):
        team.a.edit("long.txt", f"line {line}\n", f"new {line}\n")
    page = dashboard.open(f"agents/{team.a.name}")
    dashboard.press("Reject")
    expect(page.locator(".reviewed")).to_have_count(1)
    team.person("undo", team.a.name, "--yes")
    dashboard.press("Undo")
    dashboard.says("Nothing was undone")
    assert "new" not in team.long.read_text()
    dashboard.allow("409")


def test_tabs_keep_their_own_drafts_and_a_field_changed_meanwhile_is_shown(dashboard, world):
    task = world.cli("task", "add", "Port", "--json").json["id"]
    page, asked = dashboard.open(f"tasks/{task}"), []
    other = dashboard.open(f"tasks/{task}", dashboard.new_tab(page.context))
    for tab, text in ((page, "Mine"), (other, "Theirs")):
        tab.get_by_text("Edit the task").press("Enter")
        tab.get_by_label("Description").fill(text)
    dashboard.press("Save", other)
    page.reload()
    expect(page.locator(".prose")).to_have_text("Theirs")
    page.on("dialog", lambda dialog: asked.append(dialog.message))
    dashboard.press("Save")
    expect(page.locator(".prose")).to_have_text("Mine")
    assert "Theirs" in asked[0]
